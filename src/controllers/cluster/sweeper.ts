import { setTimeout as sleep } from "node:timers/promises";
import type { Clusters } from "../../kubernetes/clusters.ts";
import type { Policies } from "../../kubernetes/policies.ts";
import type { Claims } from "../../queue/claims.ts";
import type { KeyQueue } from "../../queue/key-queue.ts";
import { statusShowsSpec } from "../../tasks/status/cluster-status.ts";
import type { CensusUses } from "./census.ts";
import { Census } from "./census.ts";

interface SweeperUses extends CensusUses {
  clusters: Clusters;
  policies: Policies;
  claims: Claims;
  queue: KeyQueue;
}

/** The listing saves each cluster a call or two, but a Manager that is slow to list must not hold them all up. */
const LISTING_PATIENCE_MS = { onNews: 1000, atRest: 10_000 };
const TURN_CHECKS_PER_INTERVAL = 10;

/** Queues every cluster. */
export class Sweeper {
  readonly #census: Census;
  #queueing: Promise<void> | undefined;
  #isOwed = false;

  constructor(
    private readonly uses: SweeperUses,
    private readonly intervalMs: number,
  ) {
    this.#census = new Census(uses);
  }

  /** Replicas take turns, so the fleet is swept once in each interval however many there are. */
  async keepSweeping(signal: AbortSignal): Promise<void> {
    const { intervalMs } = this;
    // A turn that was taken under a longer interval, before a restart, must not hold up this one.
    const takeTurn = () => this.uses.claims.takeTurn(`sweep/${intervalMs}`, intervalMs).catch(() => false);
    await takeTurn();
    while (!signal.aborted) {
      await sleep(Math.min(intervalMs / TURN_CHECKS_PER_INTERVAL, 1000), undefined, { ref: false });
      if (this.#isOwed) await this.sweep().catch(() => {});
      else if (await takeTurn()) await this.sweep(Math.min(LISTING_PATIENCE_MS.atRest, intervalMs / 2)).catch(() => {});
    }
  }

  /** Resolves once every cluster is queued. One that is asked for meanwhile follows later, and is not run beside it. */
  sweep(patienceMs = LISTING_PATIENCE_MS.onNews): Promise<void> {
    this.#isOwed = this.#queueing !== undefined;
    this.#queueing ??= this.#queueAll(patienceMs)
      .catch((error) => {
        this.#isOwed = true;
        throw error;
      })
      .finally(() => {
        this.#queueing = undefined;
      });
    return this.#queueing;
  }

  async #queueAll(patienceMs: number): Promise<void> {
    await Promise.race([this.#census.take(), sleep(patienceMs, undefined, { ref: false })]);
    const { clusters, policies, queue } = this.uses;
    const keys = { behind: [] as string[], sweep: [] as string[] };
    for (const [key, cluster] of clusters.watcher.items) {
      const policy = policies.watcher.items.get(key);
      const isCurrent = statusShowsSpec(cluster) && policy?.generation === policy?.status.observedGeneration;
      keys[isCurrent ? "sweep" : "behind"].push(key);
    }
    for (const key of policies.watcher.items.keys()) if (!clusters.watcher.items.has(key)) keys.sweep.push(key);

    await queue.addBackground(keys.behind, "behind");
    await queue.addBackground(keys.sweep, "sweep");
  }
}
