import type { Clusters } from "../../kubernetes/clusters.ts";
import type { OperatorPresence } from "../../kubernetes/operator.ts";
import type { Policies } from "../../kubernetes/policies.ts";
import { clusterKeyOfToken, type Secrets } from "../../kubernetes/secrets.ts";
import type { Breaker } from "../../manager/breaker.ts";
import type { Claims } from "../../queue/claims.ts";
import type { KeyQueue } from "../../queue/key-queue.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { entriesOf } from "../../resources/scylla-cluster.ts";
import { sameJson } from "../../shared/json.ts";
import { presentFields, statusShowsSpec } from "../../tasks/status/cluster-status.ts";
import type { Directory } from "./directory.ts";
import type { Sweeper } from "./sweeper.ts";

interface TriggerUses {
  clusters: Clusters;
  secrets: Secrets;
  policies: Policies;
  operator: OperatorPresence;
  directory: Directory;
  breaker: Breaker;
  claims: Claims;
  queue: KeyQueue;
}

const REQUEUE_MS = 1000;

/** The Operator's other status writes, and our own, are no events. */
function isEvent(before: ScyllaCluster | undefined, after: ScyllaCluster | undefined): boolean {
  if (!before || !after) return true;
  if (before.uid !== after.uid || before.releasedByOperator !== after.releasedByOperator) return true;
  if (!sameJson(before.spec, after.spec)) return true;
  // A field that goes with its last task was removed by us.
  const present = presentFields(after.status);
  return presentFields(before.status).some((field) => !present.includes(field)) && !statusShowsSpec(after);
}

/** An edit made while the service was down, as against a cluster that is new, or that fails on every sync. */
const hasPendingEdit = (cluster: ScyllaCluster): boolean =>
  cluster.status.managerId !== undefined &&
  !statusShowsSpec(cluster) &&
  entriesOf(cluster.status).every(({ id }) => id);

/** Turns what the watches see into jobs. What the first lists show is left to the first sweep, but for edits. */
export class Triggers {
  #hasListed = false;
  /** Keys that Redis has not taken yet. A sweep would not do: it passes over a key that an earlier sweep is syncing. */
  #unqueued: Set<string> | undefined = new Set();

  constructor(
    private readonly uses: TriggerUses,
    private readonly sweeper: Sweeper,
  ) {
    const { clusters, secrets, policies, operator, breaker, claims, directory } = uses;
    clusters.watcher.onChange = (key, before, after) => {
      const isFirstSight = !this.#hasListed && !before && after !== undefined;
      if (isFirstSight ? hasPendingEdit(after) : isEvent(before, after)) this.#queue(key);
    };
    secrets.watcher.onChange = (secretKey, before, after) => {
      const key = clusterKeyOfToken(secretKey);
      if (this.#hasListed && before !== after && clusters.watcher.items.has(key)) this.#queue(key);
    };
    policies.watcher.onChange = (key, before, after) => {
      if (this.#hasListed && (before?.uid !== after?.uid || before?.generation !== after?.generation)) this.#queue(key);
    };
    operator.onChange = breaker.onChange = () => this.#sweep();
    claims.onRecovery = () => {
      // Redis may no longer know which clusters were registered after the last listing.
      directory.forget();
      this.#sweep();
    };
  }

  beginQueueing(): void {
    const keys = this.#unqueued ?? [];
    this.#unqueued = undefined;
    for (const key of keys) this.#queue(key);
  }

  endFirstListing(): void {
    this.#hasListed = true;
  }

  #queue(key: string): void {
    if (this.#unqueued) this.#unqueued.add(key);
    else this.uses.queue.addUrgent(key).catch(() => this.#queueLater(key));
  }

  #queueLater(key: string): void {
    if (!this.#unqueued) setTimeout(() => this.beginQueueing(), REQUEUE_MS).unref();
    this.#unqueued = (this.#unqueued ?? new Set<string>()).add(key);
  }

  #sweep(): void {
    if (this.#hasListed) this.sweeper.sweep().catch(() => {});
  }
}
