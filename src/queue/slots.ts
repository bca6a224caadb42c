import { setTimeout as sleep } from "node:timers/promises";
import type { Throttle } from "./throttle.ts";

/** An urgent sync that takes longer than this is waiting for Manager, and nothing need make way for it. */
const RIGHT_OF_WAY_MS = 100;
/** So many urgent syncs with right of way may run past the throttle, so that hung clusters hold up no edit. */
const OVERTAKERS = 1;
const OVERTAKING_GAP_MS = 1000;
const BUSY_PAUSE_MS = 50;
/**
 * Background syncs are admitted only while fewer than this are busy with anything but a wait for Manager. More would
 * just queue in this process and at the API server, ahead of the next edit.
 */
const MOST_BUSY = 8;

/** A running sync says when a call to Manager begins (1) and ends (-1). */
export type CallCounter = (change: 1 | -1) => void;

/** Admits syncs up to the throttle's limit, urgent ones first, and lets those overtake the ones that are running. */
export class Slots {
  #running = 0;
  #waitingForManager = 0;
  #recentlyUrgent = 0;
  #withRightOfWay = 0;
  readonly #waiting = { urgent: [] as (() => void)[], background: [] as (() => void)[] };
  #yielding: (() => void)[] = [];

  constructor(private readonly throttle: Throttle) {}

  /** Background work leaves an eighth of the slots free for edits. */
  get backgroundLimit(): number {
    const { limit, max } = this.throttle;
    return Math.min(limit, max - Math.floor(max / 8));
  }

  async run<Result>(urgent: boolean, work: (countCall: CallCounter) => Promise<Result>): Promise<Result> {
    let endings: (() => void)[] = [];
    await new Promise<void>((admit) => {
      this.#waiting[urgent ? "urgent" : "background"].push(() => {
        this.#running++;
        if (urgent) endings = [this.#countAsRecent(), this.#takeRightOfWay()];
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
      for (const end of endings) end();
      this.#admit();
    }
  }

  /** Background work awaits this before each call, so that an edit finds this process and the servers free. */
  giveWay(): Promise<void> | undefined {
    return this.#withRightOfWay ? new Promise((resume) => this.#yielding.push(resume)) : undefined;
  }

  /** For work that can wait: while syncs are running, it gets a turn only now and then. */
  async lull(): Promise<void> {
    if (this.#running) await sleep(this.#running > 1 ? BUSY_PAUSE_MS : 1);
    await this.giveWay();
  }

  /** Holds background work back until the returned function is called, or for a moment at most. */
  #takeRightOfWay(): () => void {
    this.#withRightOfWay++;
    return onceWithin(RIGHT_OF_WAY_MS, () => {
      this.#withRightOfWay--;
      // Even if another edit has come since: a stream of them slows background work, and must not stop it.
      for (const resume of this.#yielding.splice(0)) resume();
    });
  }

  #countAsRecent(): () => void {
    this.#recentlyUrgent++;
    return onceWithin(OVERTAKING_GAP_MS, () => {
      this.#recentlyUrgent--;
      this.#admit();
    });
  }

  #admit(): void {
    const { urgent, background } = this.#waiting;
    const { limit, max } = this.throttle;
    const mayOvertake = () => this.#running < max && this.#recentlyUrgent < OVERTAKERS;
    while (urgent.length && (this.#running < limit || mayOvertake())) urgent.shift()?.();
    const hasRoom = () => this.#running < this.backgroundLimit && this.#running - this.#waitingForManager < MOST_BUSY;
    while (background.length && hasRoom()) background.shift()?.();
  }
}

function onceWithin(milliseconds: number, action: () => void): () => void {
  let done = false;
  const finish = () => {
    if (done) return;
    done = true;
    clearTimeout(timer);
    action();
  };
  const timer = setTimeout(finish, milliseconds);
  return finish;
}
