import { BUCKET_STATES, type BucketRequests, type BucketState, type Purge } from "../buckets.ts";
import { DAMAGES, type Damage, damage, plainSnapshot, type Snapshot, type StoredSnapshot } from "../snapshot.ts";
import { tagAt } from "../tags.ts";
import { DatabaseControls } from "./databases.ts";
import { checkOneOf } from "./server.ts";

interface SnapshotFilter {
  /** The name or id under which they were taken. */
  cluster?: string;
  tag?: string;
}

/** The object storage, and the snapshots in it. */
export abstract class BucketControls extends DatabaseControls {
  /** The newest 10,000, oldest first. */
  get purges(): Purge[] {
    return this.conditions.buckets.purges;
  }

  /** `name` has no provider. The state overrides what the name suggests, and the bucket keeps its snapshots. */
  setBucket(name: string, state: BucketState): void {
    checkOneOf("bucket state", state, BUCKET_STATES);
    this.conditions.buckets.setState(name, state);
  }

  /** What the buckets hold, oldest first: all of it, or what was taken under one cluster name or id. */
  snapshots(nameOrId?: string): Snapshot[] {
    return this.stored({ cluster: nameOrId })
      .map(plainSnapshot)
      .sort((a, b) => a.takenAt - b.takenAt);
  }

  /** Harms one node's part of the snapshot, or its schema file. Without a kind, the nodes' parts are made whole. */
  damageSnapshot(tag: string, kind: Damage | undefined): void {
    if (kind !== undefined) checkOneOf("damage", kind, DAMAGES);
    for (const snapshot of this.tagged(tag)) damage(snapshot, kind);
  }

  /** As a lifecycle rule of the bucket would. It is no purge. */
  removeSnapshots(filter: SnapshotFilter = {}): void {
    this.conditions.buckets.remove(this.stored(filter));
  }

  /** Makes it look as if another cluster had taken a snapshot in the same second and bucket. */
  copySnapshot(tag: string, otherClusterId: string): void {
    const { id = otherClusterId, name = "" } = this.backend.manager.find(otherClusterId)?.cluster ?? {};
    for (const snapshot of this.tagged(tag)) this.conditions.buckets.copy(snapshot, id, name);
  }

  /** What listings, schema reads, restore checks and validations have asked of the buckets. */
  bucketRequests(): BucketRequests {
    return { ...this.conditions.buckets.requests };
  }

  /** Returns a function that removes the listener. */
  onPurge(listener: (purge: Purge) => void): () => void {
    this.conditions.buckets.listeners.add(listener);
    return () => void this.conditions.buckets.listeners.delete(listener);
  }

  /** Moves the snapshots, their tags and the history of all tasks into the past. Nothing runs or is purged. */
  ageSnapshots(ms: number): void {
    if (!Number.isSafeInteger(ms) || ms < 0) throw new Error(`${ms} is not a whole number of milliseconds, 0 or more`);
    this.conditions.buckets.age(ms);
    this.conditions.tags.age(ms);
    this.backend.manager.ageHistories(ms);
  }

  private stored({ cluster, tag }: SnapshotFilter): StoredSnapshot[] {
    return this.conditions.buckets
      .all()
      .filter(({ clusterName, clusterId }) => cluster === undefined || [clusterName, clusterId].includes(cluster))
      .filter(({ takenAt }) => tag === undefined || tagAt(takenAt) === tag);
  }

  private tagged(tag: string): StoredSnapshot[] {
    const snapshots = this.stored({ tag });
    if (snapshots.length === 0) throw new Error(`no bucket holds a snapshot ${tag}`);
    return snapshots;
  }
}
