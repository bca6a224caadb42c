import { setTimeout as sleep } from "node:timers/promises";
import type { Clusters } from "../../kubernetes/clusters.ts";
import type { Policies } from "../../kubernetes/policies.ts";
import type { ListedCluster } from "../../manager/wire.ts";
import type { Claims } from "../../queue/claims.ts";
import type { KeyQueue } from "../../queue/key-queue.ts";
import { parseKey } from "../../resources/names.ts";
import type { Log } from "../../shared/log.ts";
import { messageOf } from "../../shared/log.ts";
import { LABEL } from "../../tasks/labels.ts";
import { statusShowsSpec } from "../../tasks/status/cluster-status.ts";
import type { Directory } from "./directory.ts";
import { REQUEST } from "./state.ts";

interface SweeperUses {
  instance: string;
  clusters: Clusters;
  policies: Policies;
  directory: Directory;
  claims: Claims;
  queue: KeyQueue;
  log: Log;
}

/** The listing saves each new cluster two calls, but a Manager that is slow to list must not hold them all up. */
const LISTING_PATIENCE_MS = 1000;
const LISTING_RETRY_MS = 10_000;
const TURN_CHECKS_PER_INTERVAL = 10;

/** Queues every cluster, and finds what Manager holds for clusters that are gone. */
export class Sweeper {
  #listing: Promise<void> | undefined;
  #listingRetry: NodeJS.Timeout | undefined;
  #queueing: Promise<void> | undefined;
  #isOwed = false;

  constructor(
    private readonly uses: SweeperUses,
    private readonly intervalMs: number,
  ) {}

  /** Replicas take turns, so the fleet is swept once in each interval however many there are. */
  async keepSweeping(signal: AbortSignal): Promise<void> {
    const { intervalMs } = this;
    // A turn that was taken under a longer interval, before a restart, must not hold up this one.
    const takeTurn = () => this.uses.claims.takeTurn(`sweep/${intervalMs}`, intervalMs).catch(() => false);
    await takeTurn();
    while (!signal.aborted) {
      await sleep(Math.min(intervalMs / TURN_CHECKS_PER_INTERVAL, 1000), undefined, { ref: false });
      if (this.#isOwed || (await takeTurn())) await this.sweep().catch(() => {});
    }
  }

  /** Resolves once every cluster is queued. One that is asked for meanwhile follows later, and is not run beside it. */
  sweep(): Promise<void> {
    this.#isOwed = this.#queueing !== undefined;
    this.#queueing ??= this.#queueAll()
      .catch((error) => {
        this.#isOwed = true;
        throw error;
      })
      .finally(() => {
        this.#queueing = undefined;
      });
    return this.#queueing;
  }

  async #queueAll(): Promise<void> {
    const { clusters, policies, queue } = this.uses;
    const keys = { behind: [] as string[], sweep: [] as string[] };
    const listing = this.#list();
    let hasNew = false;
    for (const [key, cluster] of clusters.watcher.items) {
      const policy = policies.watcher.items.get(key);
      const isCurrent = statusShowsSpec(cluster) && policy?.generation === policy?.status.observedGeneration;
      keys[isCurrent ? "sweep" : "behind"].push(key);
      hasNew ||= cluster.status.managerId === undefined;
    }
    for (const key of policies.watcher.items.keys()) if (!clusters.watcher.items.has(key)) keys.sweep.push(key);

    if (hasNew) await Promise.race([listing, sleep(LISTING_PATIENCE_MS, undefined, { ref: false })]);
    await queue.addBackground(keys.behind, "behind");
    await queue.addBackground(keys.sweep, "sweep");
  }

  #list(): Promise<void> {
    clearTimeout(this.#listingRetry);
    this.#listing ??= this.uses.directory
      .refresh()
      .then((listed) => this.#review(listed))
      .catch((error) => {
        this.uses.log.warn(
          { error: messageOf(error) },
          "cannot list Manager's clusters, so deleted ScyllaClusters are not found yet; trying again",
        );
        this.#listingRetry = setTimeout(() => this.#list(), LISTING_RETRY_MS).unref();
      })
      .finally(() => {
        this.#listing = undefined;
      });
    return this.#listing;
  }

  async #review(listed: ListedCluster[]): Promise<void> {
    const { instance, clusters, claims, queue } = this.uses;
    const keys: string[] = [];
    for (const { name: key, labels, hasCredentials } of listed) {
      const name = parseKey(key);
      if (labels[LABEL.instance] !== instance || !name || !clusters.watchesNamespace(name.namespace)) continue;
      if (!clusters.watcher.items.has(key)) keys.push(key);
      else if (labels[LABEL.credentialsVersion] && !hasCredentials) {
        // Only this listing shows whether Manager still has them.
        await claims.addRequest(key, REQUEST.credentialsLost);
        await queue.addRetry(key, 0);
      }
    }
    await queue.addBackground(keys, "sweep");
  }
}
