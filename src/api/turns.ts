import { setImmediate } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import { HttpError } from "./http-error.ts";

const MOST_WAITING = 100;

/** Lets a few requests of each key work at once, so that the memory they take has a bound. The others wait in line. */
export class Turns {
  readonly #lines = new Map<string, { inTurn: LimitFunction; length: number }>();

  constructor(
    private readonly atOnce: number,
    private readonly what: string,
  ) {}

  async take<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const line = this.#lines.get(key) ?? { inTurn: pLimit(this.atOnce), length: 0 };
    if (line.length >= this.atOnce + MOST_WAITING) {
      throw new HttpError(429, `too many ${this.what}; ${MOST_WAITING} may wait`, { "Retry-After": "1" });
    }
    this.#lines.set(key, line);
    line.length++;
    try {
      // Otherwise one would begin in the same turn of the event loop in which another has ended.
      return await line.inTurn(() => setImmediate().then(work));
    } finally {
      if (--line.length === 0) this.#lines.delete(key);
    }
  }
}
