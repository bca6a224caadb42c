import { bucketKey, distinctBy, type Location } from "./location.ts";
import { type Retention, type RetentionMap, staleTags, type Verdict } from "./retention.ts";
import { tagAt, wholeSecond } from "./tags.ts";

export const BUCKET_STATES = ["ok", "denied", "missing"] as const;

export type BucketState = (typeof BUCKET_STATES)[number];

/** What every node holds of every table. */
export const TABLE_BYTES = 10_240;

const PURGES_KEPT = 10_000;

export interface Snapshot {
  /** Its name, without the provider. */
  bucket: string;
  clusterId: string;
  clusterName: string;
  taskId: string;
  taskName: string;
  tag: string;
  /** The instant that the tag names, in milliseconds. */
  takenAt: number;
  /** 1, and one more for each time that the cluster's database had been replaced. */
  database: number;
  /** The task's own, when the snapshot was taken. */
  retention: Retention;
}

export interface StoredSnapshot extends Omit<Snapshot, "tag"> {
  /** How many wrote to this bucket. */
  nodes: number;
  tables: string[];
}

export interface Purge extends Verdict {
  snapshot: Snapshot;
  at: number;
  byTaskId: string;
}

interface PurgeOrder {
  clusterId: string;
  byTaskId: string;
  locations: Location[];
  rules: RetentionMap;
  at: number;
}

export function plainSnapshot({ nodes, tables, retention, ...rest }: StoredSnapshot): Snapshot {
  return { ...rest, tag: tagAt(rest.takenAt), retention: { ...retention } };
}

function stateByName(name: string): BucketState {
  if (name.includes("nosuchbucket")) return "missing";
  return name.includes("denied") ? "denied" : "ok";
}

/** The object storage, which knows nothing of Manager's own data. */
export class Buckets {
  readonly purges: Purge[] = [];
  readonly listeners = new Set<(purge: Purge) => void>();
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

  /** A task's snapshots are counted over all the locations together. */
  purge({ clusterId, byTaskId, locations, rules, at }: PurgeOrder): void {
    const buckets = distinctBy(locations, bucketKey);
    const snapshots = buckets.flatMap((location) => this.list(location, clusterId));
    const stale = staleTags(snapshots, rules, at);
    if (stale.size === 0) return;
    for (const location of buckets) {
      const kept = this.list(location, clusterId).filter(({ takenAt }) => !stale.has(takenAt));
      this.folders.get(bucketKey(location))?.set(clusterId, kept);
    }
    for (const snapshot of snapshots) {
      const verdict = stale.get(snapshot.takenAt);
      if (!verdict) continue;
      this.log({ snapshot: plainSnapshot(snapshot), at, byTaskId, rule: { ...verdict.rule }, reason: verdict.reason });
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
