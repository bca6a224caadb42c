import { bucketKey, distinctBy, type Location } from "./location.ts";
import { type RetentionMap, staleTags, type Verdict } from "./retention.ts";
import { plainSnapshot, type Snapshot, type StoredSnapshot } from "./snapshot.ts";
import { tagAt, wholeSecond } from "./tags.ts";

export const BUCKET_STATES = ["ok", "read-only", "denied", "missing"] as const;

export type BucketState = (typeof BUCKET_STATES)[number];

const PURGES_KEPT = 10_000;

export interface BucketRequests {
  list: number;
  head: number;
  get: number;
}

export interface Purge extends Verdict {
  snapshot: Snapshot;
  at: number;
  byTaskId: string;
  /** Whether a restore task that had not ended `DONE` named its tag and bucket. */
  whileRestoring: boolean;
}

interface PurgeOrder {
  clusterId: string;
  byTaskId: string;
  locations: Location[];
  rules: RetentionMap;
  at: number;
  isBeingRestored(tag: string, bucket: string): boolean;
}

/** What an agent answers when it cannot write its probe. */
export function probeRefusal(state: BucketState): string | undefined {
  if (state === "ok") return undefined;
  const answer =
    state === "missing"
      ? "404 Not Found: <Error><Code>NoSuchBucket</Code><Message>The specified bucket does not exist</Message></Error>"
      : "403 Forbidden: <Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>";
  return `giving up after 2 attempts: agent [HTTP 500] operation put: s3 upload: ${answer}`;
}

function stateByName(name: string): BucketState {
  if (name.includes("nosuchbucket")) return "missing";
  return name.includes("denied") ? "denied" : "ok";
}

/** The object storage, which knows nothing of Manager's own data. */
export class Buckets {
  readonly purges: Purge[] = [];
  readonly listeners = new Set<(purge: Purge) => void>();
  requests: BucketRequests = { list: 0, head: 0, get: 0 };
  private readonly states = new Map<string, BucketState>();
  /** By bucket, then by cluster id, so that a purge costs the same in a fleet of any size. */
  private readonly folders = new Map<string, Map<string, StoredSnapshot[]>>();

  state(name: string): BucketState {
    return this.states.get(name) ?? stateByName(name);
  }

  setState(name: string, state: BucketState): void {
    this.states.set(name, state);
  }

  all(): StoredSnapshot[] {
    return [...this.folders.values()].flatMap((byCluster) => [...byCluster.values()].flat());
  }

  list(location: Location, clusterId?: string): StoredSnapshot[] {
    const byCluster = this.folders.get(bucketKey(location));
    if (!byCluster || this.state(location.bucket) === "missing") return [];
    return clusterId === undefined ? [...byCluster.values()].flat() : (byCluster.get(clusterId) ?? []);
  }

  /** Overwrites the task's snapshot of the same tag. */
  store(location: Location, snapshot: StoredSnapshot): void {
    const byCluster = this.folders.get(bucketKey(location)) ?? new Map<string, StoredSnapshot[]>();
    const others = (byCluster.get(snapshot.clusterId) ?? []).filter(
      ({ taskId, takenAt }) => taskId !== snapshot.taskId || takenAt !== snapshot.takenAt,
    );
    this.folders.set(bucketKey(location), byCluster.set(snapshot.clusterId, [...others, snapshot]));
  }

  remove(doomed: StoredSnapshot[]): void {
    if (doomed.length === 0) return;
    const gone = new Set(doomed);
    for (const byCluster of this.folders.values()) {
      for (const clusterId of new Set(doomed.map(({ clusterId }) => clusterId))) {
        const kept = byCluster.get(clusterId)?.filter((snapshot) => !gone.has(snapshot));
        if (kept) byCluster.set(clusterId, kept);
      }
    }
  }

  /** Files a copy in the same bucket, under another cluster. */
  copy(snapshot: StoredSnapshot, clusterId: string, clusterName: string): void {
    const byCluster = [...this.folders.values()].find((folder) => folder.get(snapshot.clusterId)?.includes(snapshot));
    byCluster?.set(clusterId, [...(byCluster.get(clusterId) ?? []), { ...snapshot, clusterId, clusterName }]);
  }

  /** A task's snapshots are counted over all the locations together. */
  purge({ clusterId, byTaskId, locations, rules, at, isBeingRestored }: PurgeOrder): void {
    const buckets = distinctBy(locations, bucketKey);
    const listed = () => buckets.flatMap((location) => this.list(location, clusterId));
    // One temporary manifest makes a snapshot an abandoned upload, which no retention keeps.
    this.remove(listed().filter(({ manifests }) => manifests.some(({ state }) => state === "temporary")));
    const snapshots = listed();
    const stale = staleTags(snapshots, rules, at);
    if (stale.size === 0) return;
    for (const location of buckets) {
      const kept = this.list(location, clusterId).filter(({ takenAt }) => !stale.has(takenAt));
      this.folders.get(bucketKey(location))?.set(clusterId, kept);
    }
    for (const snapshot of snapshots) {
      const verdict = stale.get(snapshot.takenAt);
      if (!verdict) continue;
      const whileRestoring = isBeingRestored(tagAt(snapshot.takenAt), snapshot.bucket);
      const { rule, reason } = verdict;
      this.log({ snapshot: plainSnapshot(snapshot), at, byTaskId, rule: { ...rule }, reason, whileRestoring });
    }
  }

  age(ms: number): void {
    for (const snapshot of this.all()) snapshot.takenAt = wholeSecond(snapshot.takenAt - ms);
  }

  private log(purge: Purge): void {
    if (this.purges.push(purge) > PURGES_KEPT) this.purges.shift();
    for (const listener of this.listeners) listener(purge);
  }
}
