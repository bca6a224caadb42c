import pLimit from "p-limit";
import type { ManagerClient } from "../manager/client.ts";
import type { SharedCache } from "../queue/shared-cache.ts";
import { DAY_MS, MINUTE_MS, SECOND_MS } from "../shared/time.ts";
import type { AnyTask, HeldTask, ListedSnapshot } from "../tasks/model.ts";
import { bucketsOf, isBackup } from "../tasks/model.ts";
import { describeRetention } from "../tasks/plan/retention.ts";
import { expiriesOf, retentionInForce } from "./purges.ts";
import { lastEndOf } from "./validations.ts";

/** What one bucket holds under one cluster id, or under all. */
export interface Shelf {
  /** The cluster whose nodes read it. What one cluster may read says nothing of another. */
  viaId: string;
  bucket: string;
  clusterId?: string;
}

export interface ShelfListing {
  snapshots: ListedSnapshot[];
  /** When all of it was last read. Only what a run can have changed has been read since. */
  listedAt: number;
}

/** A backup as it was when the shelf was read. */
interface Mark {
  lastEnd: number;
  lastSuccess: number;
  retention: string;
  /** Its next run may finish an interrupted snapshot, whose tag may be older than the newest. */
  mayContinue: boolean;
}

interface Kept extends ShelfListing {
  /** By task id. */
  marks: Record<string, Mark>;
}

/** As it is in Redis, where snapshots that hold the same tables share the list. */
interface Packed extends Omit<Kept, "snapshots"> {
  tables: string[][];
  snapshots: (Omit<ListedSnapshot, "tables"> & { tables: number })[];
}

export interface Freshness {
  /** Those under the shelf's cluster id, whose runs are what changes it. Absent where they are not known. */
  tasks?: AnyTask[];
  version: string;
  /** A listing from before this time is read again in full. */
  notBefore: number;
}

const READS_AT_ONCE = 4;
/** Asking for one tag costs two listings of the bucket, so past this many a full listing is cheaper. */
const MOST_PURGES_CONFIRMED = 20;

/** Keeps what was read of the buckets, and asks only for what a run has changed. */
export class Catalog {
  readonly #underWay = new Map<string, Promise<unknown>>();

  constructor(private readonly cache: SharedCache) {}

  /** Callers of one shelf take turns, so each after the first finds the work done. */
  list(manager: ManagerClient, shelf: Shelf, freshness: Freshness): Promise<ShelfListing> {
    const key = `${shelf.viaId}/${shelf.bucket}/${shelf.clusterId ?? "all"}`;
    const listing = Promise.resolve(this.#underWay.get(key)).then(() =>
      this.#list(key, new Reader(manager, shelf), freshness),
    );
    const ended: Promise<unknown> = listing
      .catch(() => {})
      .then(() => this.#underWay.get(key) === ended && this.#underWay.delete(key));
    this.#underWay.set(key, ended);
    return listing;
  }

  async #list(key: string, reader: Reader, freshness: Freshness): Promise<ShelfListing> {
    const { tasks, notBefore, version } = freshness;
    const now = Date.now();
    const backups = (tasks ?? []).filter(
      (task): task is HeldTask => isBackup(task) && bucketsOf(task.properties).includes(reader.shelf.bucket),
    );
    const marks = Object.fromEntries(backups.map((task) => [task.id, markOf(task, version)]));
    const kept = unpack(await this.cache.read<Packed>(key));
    const isRecent = kept && kept.listedAt >= Math.max(notBefore, now - (tasks ? DAY_MS : MINUTE_MS));
    // A backup that has gone may have run first.
    const isUsable = isRecent && Object.keys(kept.marks).every((id) => id in marks);
    if (isUsable && backups.every((task) => lastEndOf(task) === (kept.marks[task.id]?.lastEnd ?? 0))) return kept;

    const updated = isUsable ? await reader.update(kept, marks, freshness) : undefined;
    const snapshots = updated ?? (await reader.readAll(kept?.snapshots ?? []));
    const listing = { snapshots, marks, listedAt: updated && kept ? kept.listedAt : now };
    await this.cache.write(key, pack(listing), 7 * DAY_MS);
    return listing;
  }
}

const markOf = (task: HeldTask, version: string): Mark => ({
  lastEnd: lastEndOf(task),
  lastSuccess: task.runs.lastSuccess ?? 0,
  retention: describeRetention(retentionInForce(task, version)),
  mayContinue: !["NEW", "RUNNING", "DONE"].includes(task.runs.status),
});

const idOf = ({ clusterId, taskId, tag }: ListedSnapshot) => `${clusterId} ${taskId} ${tag}`;

class Reader {
  readonly #limit = pLimit(READS_AT_ONCE);

  constructor(
    private readonly manager: ManagerClient,
    readonly shelf: Shelf,
  ) {}

  async readAll(known: ListedSnapshot[]): Promise<ListedSnapshot[]> {
    const listed = await this.#list({});
    return this.shelf.clusterId ? this.#withOwnTables(listed, known) : listed;
  }

  /** Undefined where only a full listing can tell. */
  async update(
    kept: Kept,
    marks: Kept["marks"],
    { tasks = [], version }: Freshness,
  ): Promise<ListedSnapshot[] | undefined> {
    // A run may have purged by the retention that was.
    if (Object.entries(kept.marks).some(([id, { retention }]) => retention !== marks[id]?.retention)) return undefined;
    const newest = Math.max(0, ...kept.snapshots.map(({ takenAt }) => takenAt));
    const added = await this.#withOwnTables(await this.#list({ since: newest + SECOND_MS }), []);
    const isExplained = ([id, { lastSuccess }]: [string, Mark]) =>
      lastSuccess === (kept.marks[id]?.lastSuccess ?? 0) ||
      (!kept.marks[id]?.mayContinue && added.some(({ taskId }) => taskId === id));
    const all = [...kept.snapshots, ...added];
    const expired = [...expiriesOf(all, tasks, version)].flatMap(([snapshot, { runsLeft, agedAt }]) =>
      runsLeft <= 0 || agedAt <= Date.now() ? snapshot : [],
    );
    if (!Object.entries(marks).every(isExplained) || expired.length > MOST_PURGES_CONFIRMED) return undefined;
    const remaining = await Promise.all(expired.map((snapshot) => this.#readOne(snapshot)));
    return all.filter((snapshot) => !expired.includes(snapshot) || remaining[expired.indexOf(snapshot)]);
  }

  /** A listing gives the tables of all of a task's snapshots together, so each is read once on its own. */
  async #withOwnTables(listed: ListedSnapshot[], known: ListedSnapshot[]): Promise<ListedSnapshot[]> {
    const tablesOf = new Map(known.map((snapshot) => [idOf(snapshot), snapshot.tables]));
    const counts = new Map<string, number>();
    for (const { taskId } of listed) counts.set(taskId, (counts.get(taskId) ?? 0) + 1);
    const read = listed.map((snapshot) => {
      const tables = counts.get(snapshot.taskId) === 1 ? snapshot.tables : tablesOf.get(idOf(snapshot));
      return tables ? { ...snapshot, tables } : this.#readOne(snapshot);
    });
    return (await Promise.all(read).finally(this.#limit.clearQueue)).flatMap((snapshot) => snapshot ?? []);
  }

  async #readOne({ tag, taskId }: ListedSnapshot): Promise<ListedSnapshot | undefined> {
    return (await this.#limit(() => this.#list({ tag }))).find((snapshot) => snapshot.taskId === taskId);
  }

  #list(filter: { tag?: string; since?: number }): Promise<ListedSnapshot[]> {
    const { viaId, bucket, clusterId } = this.shelf;
    return this.manager.recovery.list(viaId, { buckets: [bucket], clusterId, mayTakeLong: true, ...filter });
  }
}

function pack({ snapshots, ...rest }: Kept): Packed {
  const indexes = new Map<string, number>();
  const tables: string[][] = [];
  const indexOf = (list: string[]) => {
    const key = list.join(" ");
    if (!indexes.has(key)) indexes.set(key, tables.push(list) - 1);
    return indexes.get(key) ?? 0;
  };
  return {
    ...rest,
    tables,
    snapshots: snapshots.map((snapshot) => ({ ...snapshot, tables: indexOf(snapshot.tables) })),
  };
}

const unpack = (packed: Packed | undefined): Kept | undefined =>
  packed && {
    ...packed,
    snapshots: packed.snapshots.map((snapshot) => ({ ...snapshot, tables: packed.tables[snapshot.tables] ?? [] })),
  };
