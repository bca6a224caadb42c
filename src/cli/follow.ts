import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../shared/log.ts";
import { clip } from "../shared/text.ts";
import { MINUTE_MS } from "../shared/time.ts";
import { Unavailable } from "./api-client.ts";
import { printToStderr } from "./api-output.ts";
import { asLines } from "./check-output.ts";

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2000;
/** A run lasts hours, and outlives a restart of the service or of Manager. */
const OUTAGE_PATIENCE_MS = 5 * MINUTE_MS;
const BAR_WIDTH = 30;
const SIGNALS = ["SIGINT", "SIGTERM"] as const;

export interface Progress {
  /** Absent while nothing runs. */
  percent?: number;
  note?: string;
}

export interface Following<State> {
  read(): Promise<State>;
  /** Undefined once it has ended. */
  progressOf(state: State): Progress | undefined;
  /** What becomes of the work when this program no longer follows it. */
  farewell: string;
}

/** Resolves with the state at the end. Throws Unavailable only after a long outage. */
export async function follow<State>({ read, progressOf, farewell }: Following<State>): Promise<State> {
  const display = new Display();
  const leave = (signal: (typeof SIGNALS)[number]) => {
    display.clear();
    printToStderr([farewell]);
    process.exit(128 + constants.signals[signal]);
  };
  for (const signal of SIGNALS) process.on(signal, leave);
  let answeredAt = Date.now();
  try {
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS)) {
      try {
        const state = await read();
        const progress = progressOf(state);
        if (!progress) return state;
        answeredAt = Date.now();
        display.show(progress);
      } catch (error) {
        if (!(error instanceof Unavailable) || Date.now() - answeredAt > OUTAGE_PATIENCE_MS) throw error;
        display.show({ note: `trying again: ${error.message}` });
      }
      await sleep(pause);
    }
  } finally {
    display.clear();
    for (const signal of SIGNALS) process.off(signal, leave);
  }
}

/** For work that has begun, and does not depend on this program. */
export const followStarted = <State>(following: Following<State>): Promise<State> =>
  follow(following).catch((error) => {
    throw new Error(`cannot follow it any more: ${messageOf(error)}. ${following.farewell}`);
  });

/** On standard error: a bar in a terminal, and else a line for each tenth and each new note. */
class Display {
  #shown = "";

  show({ percent, note = "" }: Progress): void {
    const line = [percent !== undefined && bar(percent), note].filter(Boolean).join(" ");
    if (process.stderr.isTTY && percent !== undefined) {
      this.clear();
      // A line that wraps cannot be drawn over.
      process.stderr.write(clip(asLines([line]).trimEnd(), (process.stderr.columns || 80) - 1));
      return;
    }
    const step = `${Math.floor((percent ?? -1) / 10)} ${note}`;
    if (step === this.#shown) return;
    this.#shown = step;
    this.clear();
    printToStderr([line]);
  }

  clear(): void {
    if (process.stderr.isTTY) process.stderr.write("\r\u001b[K");
  }
}

export const bar = (percent: number) =>
  `[${"#".repeat((BAR_WIDTH * percent) / 100).padEnd(BAR_WIDTH, ".")}] ${percent}%`;
