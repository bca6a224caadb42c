import { setTimeout as sleep } from "node:timers/promises";
import type { Throttle } from "./throttle.ts";

/**
 * An urgent sync may run past the throttle's limit unless another began this recently and is still running. Hung
 * clusters can fill a lowered limit, and must hold up no edit.
 */
const OVERTAKING_GAP_MS = 1000;
const BUSY_PAUSE_MS = 50;
/**
 * Background syncs are admitted only while fewer than this are busy with anything but a wait for Manager. More would
 * just queue in this process and at the API server, ahead of the next edit.
 */
const MOST_BUSY = 8;

/** A running sync says when a call to Manager begins (1) and ends (-1). */
export type CallCounter = (change: 1 | -1) => void;

/** Admits syncs up to the throttle's limit, urgent ones first. */
export class Slots {
  #running = 0;
  #waitingForManager = 0;
  readonly #recentlyUrgent = new Set<NodeJS.Timeout>();
  readonly #waiting = { urgent: [] as (() => void)[], background: [] as (() => void)[] };

  constructor(private readonly throttle: Throttle) {}

  /** Background work leaves an eighth of the slots free for edits, since hung clusters can fill all that it has. */
  get backgroundLimit(): number {
    const { limit, max } = this.throttle;
    return Math.min(limit, max - Math.floor(max / 8));
  }

  async run<Result>(urgent: boolean, work: (countCall: CallCounter) => Promise<Result>): Promise<Result> {
    let endRecent: (() => void) | undefined;
    await new Promise<void>((admit) => {
      this.#waiting[urgent ? "urgent" : "background"].push(() => {
        this.#running++;
        if (urgent) endRecent = this.#countAsRecent();
        admit();
      });
      this.#admit();
    });
    let [calls, hasEnded] = [0, false];
    const setCalls = (count: number) => {
      this.#waitingForManager += Math.sign(count) - Math.sign(calls);
      calls = count;
    };
    try {
      return await work((change) => {
        // A read that was begun ahead of need can outlast its sync.
        if (!hasEnded) setCalls(calls + change);
        if (change > 0) this.#admit();
      });
    } finally {
      hasEnded = true;
      setCalls(0);
      this.#running--;
      endRecent?.();
      this.#admit();
    }
  }

  /** For work that can wait: while syncs are running, it gets a turn only now and then. */
  async lull(): Promise<void> {
    if (this.#running) await sleep(this.#running > 1 ? BUSY_PAUSE_MS : 1);
  }

  /** Until the returned function is called, or the gap has passed. */
  #countAsRecent(): () => void {
    const end = () => {
      clearTimeout(timer);
      this.#recentlyUrgent.delete(timer);
      this.#admit();
    };
    const timer = setTimeout(end, OVERTAKING_GAP_MS);
    this.#recentlyUrgent.add(timer);
    return end;
  }

  #admit(): void {
    const { urgent, background } = this.#waiting;
    const { limit, max } = this.throttle;
    const mayOvertake = () => this.#running < max && this.#recentlyUrgent.size === 0;
    while (urgent.length && (this.#running < limit || mayOvertake())) urgent.shift()?.();
    const hasRoom = () => this.#running < this.backgroundLimit && this.#running - this.#waitingForManager < MOST_BUSY;
    while (background.length && hasRoom()) background.shift()?.();
  }
}
