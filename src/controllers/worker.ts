import { setTimeout as sleep } from "node:timers/promises";
import { type Claim, ClaimLost } from "../queue/claims.ts";
import type { Handler } from "../queue/key-queue.ts";
import { RedisUnavailable } from "../queue/redis.ts";
import type { ObjectName } from "../resources/names.ts";
import { parseKey } from "../resources/names.ts";
import { messageOf } from "../shared/log.ts";
import type { Context } from "./cluster/context.ts";
import { writeState } from "./cluster/state.ts";
import { Sync, type Turn } from "./cluster/sync.ts";

/** With the time that a read may hang, this keeps the catch-up after an outage within fifteen seconds. */
const LONGEST_OUTAGE_WAIT_MS = 8000;
const SHORTEST_OUTAGE_WAIT_MS = 500;
const WAIT_AFTER_BUG_MS = 30_000;
/** A sync that finds nothing to do is over in a few milliseconds, so an edit waits for it and not for a new turn. */
const CLAIM_PAUSES_MS = [2, 5, 10, 20, 40, 80];

/** Runs the syncs that the queue hands out. */
export class SyncWorker {
  #stopping = false;
  readonly #running = new Set<Promise<unknown>>();

  constructor(
    private readonly context: Context,
    private readonly onSynced: (seconds: number) => void,
  ) {}

  handle: Handler = async (key, urgent) => {
    const name = parseKey(key);
    if (!name) return "done";
    const work = this.context.slots.run(urgent, (countCall) => this.#claimAndSync(key, name, { urgent, countCall }));
    this.#running.add(work);
    try {
      return await work;
    } catch (error) {
      if (error instanceof RedisUnavailable || error instanceof ClaimLost) return "busy";
      const stack = error instanceof Error ? error.stack : undefined;
      this.context.log.error({ cluster: key, error: messageOf(error), stack }, "a sync failed unexpectedly");
      await this.context.queue.addRetry(key, WAIT_AFTER_BUG_MS);
      return "done";
    } finally {
      this.#running.delete(work);
    }
  };

  /** Begins no more syncs, and resolves when those that are running have ended. */
  async finish(): Promise<void> {
    this.#stopping = true;
    await Promise.allSettled(this.#running);
  }

  async #claimAndSync(key: string, name: ObjectName, turn: Turn): ReturnType<Handler> {
    const { urgent } = turn;
    const { claims, slots } = this.context;
    if (!urgent) await slots.giveWay();
    if (this.#stopping) return "busy";
    let claim = await claims.claim(key);
    for (const pause of urgent ? CLAIM_PAUSES_MS : []) {
      if (claim) break;
      await sleep(pause);
      claim = await claims.claim(key);
    }
    if (!claim) return "busy";
    await this.#sync(key, name, claim, turn);
    return "done";
  }

  async #sync(key: string, name: ObjectName, claim: Claim, turn: Turn): Promise<void> {
    const began = Date.now();
    let stored: Parameters<Claim["release"]>[0];
    try {
      const { state, report, dueAt, isOutage } = await new Sync(this.context, name, claim, turn).run();
      state.outages = isOutage ? (state.outages ?? 0) + 1 : undefined;
      stored = writeState(state, report);
      const retryAt = state.outages ? Math.min(dueAt, afterOutage(began, state.outages)) : dueAt;
      if (retryAt < Infinity) await this.context.queue.addRetry(key, retryAt - Date.now());
      this.onSynced((Date.now() - began) / 1000);
    } finally {
      await claim.release(stored);
    }
  }
}

/** Counted from the start of the sync, so that the time spent waiting for a reply is part of the wait. */
function afterOutage(began: number, outages: number): number {
  const wait = Math.min(SHORTEST_OUTAGE_WAIT_MS * 2 ** outages, LONGEST_OUTAGE_WAIT_MS) * (0.75 + Math.random() / 4);
  return Math.max(began + wait, Date.now() + SHORTEST_OUTAGE_WAIT_MS);
}
