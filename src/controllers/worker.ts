import type { Breaker } from "../manager/breaker.ts";
import { ClaimLost, ClaimTaken } from "../queue/claims.ts";
import type { Handler, KeyQueue } from "../queue/key-queue.ts";
import { RedisUnavailable } from "../queue/redis.ts";
import type { Slots } from "../queue/slots.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf, parseKey } from "../resources/names.ts";
import type { Log } from "../shared/log.ts";
import { messageOf } from "../shared/log.ts";
import type { Controller, Turn } from "./controller.ts";

/** With the time that a read may hang, this keeps the catch-up after an outage within fifteen seconds. */
const LONGEST_OUTAGE_WAIT_MS = 8000;
const SHORTEST_OUTAGE_WAIT_MS = 500;
const WAIT_AFTER_BUG_MS = 30_000;

/** Runs one controller on the keys that its queue hands out. */
export class ControllerWorker {
  #stopping = false;
  readonly #running = new Set<Promise<unknown>>();
  readonly #outages = new Map<string, number>();

  constructor(
    private readonly controller: Controller,
    private readonly uses: {
      queue: KeyQueue;
      slots: Slots;
      log: Log;
      /** Given where a sweep follows the end of Manager's outage. */
      breaker?: Pick<Breaker, "fleetOutage">;
      onReconciled(seconds: number): void;
    },
  ) {}

  handle: Handler = async (key, urgent) => {
    const { queue, slots, log } = this.uses;
    const name = parseKey(key);
    if (!name) return "done";
    const work = slots.run(urgent, (countCall) =>
      this.#reconcile(name, { urgent, countCall, outages: this.#outages.get(key) ?? 0 }),
    );
    this.#running.add(work);
    try {
      return await work;
    } catch (error) {
      if (error instanceof RedisUnavailable || error instanceof ClaimLost || error instanceof ClaimTaken) return "busy";
      const stack = error instanceof Error ? error.stack : undefined;
      const fields = { kind: this.controller.kind.kind, cluster: key, error: messageOf(error), stack };
      log.error(fields, "a sync failed unexpectedly; it is tried again in 30 seconds");
      await queue.addRetry(key, WAIT_AFTER_BUG_MS);
      return "done";
    } finally {
      this.#running.delete(work);
    }
  };

  /** Begins no more work, and resolves when all that is running has ended. */
  async finish(): Promise<void> {
    this.#stopping = true;
    await Promise.allSettled(this.#running);
  }

  async #reconcile(name: ObjectName, turn: Turn): ReturnType<Handler> {
    const { queue, breaker, onReconciled } = this.uses;
    if (this.#stopping) return "busy";
    const [key, began] = [keyOf(name), Date.now()];
    const { requeueAfterMs = Infinity, isOutage } = await this.controller.reconcile(name, turn);
    if (isOutage) this.#outages.set(key, turn.outages + 1);
    else this.#outages.delete(key);
    // Early retries would only hold up the clusters that have yet to show the outage.
    const outages = breaker?.fleetOutage ? Infinity : turn.outages + 1;
    const waitMs = Math.min(requeueAfterMs, isOutage ? afterOutage(began, outages) - Date.now() : Infinity);
    if (waitMs < Infinity) await queue.addRetry(key, waitMs);
    onReconciled((Date.now() - began) / 1000);
    return "done";
  }
}

/** Counted from the start of the sync, so that the time spent waiting for a reply is part of the wait. */
function afterOutage(began: number, outages: number): number {
  const wait = Math.min(SHORTEST_OUTAGE_WAIT_MS * 2 ** outages, LONGEST_OUTAGE_WAIT_MS) * (0.75 + Math.random() / 4);
  return Math.max(began + wait, Date.now() + SHORTEST_OUTAGE_WAIT_MS);
}
