import { ownsSnapshots } from "../../resources/task-types.ts";
import { DAY_MS, formatTime } from "../../shared/time.ts";
import { comingRunTimes } from "../coming-runs.ts";
import { LABEL, readList, writeList } from "../labels.ts";
import type { HeldTask, Labels, Listing, Snapshot } from "../model.ts";
import { bucketsOf } from "../model.ts";
import type { Facts } from "./facts.ts";
import { FALLBACK_DAYS, retentionOf } from "./retention.ts";
import type { Planning, Step } from "./step.ts";

// Manager purges, at 30 days, the snapshots of every task id that it does not know, as soon as any backup of that
// cluster id runs in their bucket. So a bucket is listed before a backup is sent there.

/** The snapshots, in one bucket, of a backup that Manager has lost. */
export interface Orphans {
  taskId: string;
  bucket: string;
  oldest: number;
}

/** Past this many unknown ids in a bucket, Manager is not asked about each, and all count as lost. */
const MOST_IDS_ASKED = 20;

export const readOrphans = (records: Labels): Orphans[] =>
  readList(records[LABEL.orphans]).map((item) => {
    const [taskId = "", bucket = "", oldest = ""] = item.split("@");
    return { taskId, bucket, oldest: Date.parse(oldest) };
  });

export function writeOrphans(orphans: Orphans[]): string | undefined {
  const items = orphans.map(({ taskId, bucket, oldest }) => [taskId, bucket, formatTime(oldest)].join("@"));
  return writeList([...new Set(items)].sort()) || undefined;
}

export interface Survey {
  orphans: Orphans[];
  /** The cluster's id is an earlier registration's, and may own snapshots. */
  needsNewId: boolean;
  /** Why a bucket that a backup can use cannot be listed. */
  unlisted: Map<string, string>;
}

/** Looks into the buckets that the steps would begin to use, and into those of backups that Manager has lost. */
export function surveyBuckets(steps: Step[], { held, records, owner, facts, now }: Planning): Survey {
  const survey: Survey = { orphans: [], needsNewId: false, unlisted: new Map() };
  const backups = held.filter(ownsSnapshots);
  const inUse = new Set(backups.flatMap(({ properties }) => bucketsOf(properties)));
  // Nothing is lost with a registration that we have just made, and that holds only repairs of ours.
  const provisional = records[LABEL.provisionalId];
  const canMove =
    provisional && !backups.length && held.every(({ labels }) => labels[LABEL.instance] === owner.instance);

  const looks = steps.flatMap((step) => {
    const lostId = step.lostId && outlivesFallback(step, now) ? step.lostId : undefined;
    return bucketsOf(step.write?.task.properties ?? {}).flatMap((bucket) =>
      lostId || !inUse.has(bucket) ? { bucket, lostId } : [],
    );
  });
  for (const { bucket, lostId } of looks) {
    const listing = facts.listing(bucket);
    if (canMove) survey.needsNewId ||= mayOwnSnapshots(listing, provisional);
    else if (listing.snapshots) survey.orphans.push(...findOrphans(listing.snapshots, bucket, lostId, held, facts));
    else if (!listing.isInaccessible) survey.unlisted.set(bucket, listing.failure);
  }
  return survey;
}

/** Manager refuses a backup to a bucket that no node can use, so that one is listed again before any run. */
const mayOwnSnapshots = (listing: Listing, origin: string): boolean =>
  listing.snapshots ? listing.snapshots.length > 0 : origin === "recorded" || !listing.isInaccessible;

/** Whether the task's own retention would keep a snapshot for longer than Manager now will. */
function outlivesFallback({ write }: Step, now: number): boolean {
  if (!write) return false;
  const { count, days } = retentionOf(write.task.properties);
  if (days <= FALLBACK_DAYS) return false;
  const [next = 0, afterNext = Infinity] = comingRunTimes({ schedule: write.task }, now, 2);
  return count * (afterNext - next) > FALLBACK_DAYS * DAY_MS;
}

function findOrphans(
  snapshots: Snapshot[],
  bucket: string,
  lostId: string | undefined,
  held: HeldTask[],
  facts: Facts,
) {
  const known = new Set(held.map(({ id }) => id));
  const oldest = new Map<string, number>();
  for (const { taskId, takenAt } of snapshots) {
    if (!known.has(taskId)) oldest.set(taskId, Math.min(takenAt, oldest.get(taskId) ?? Infinity));
  }
  // Whoever deleted a task that had left the spec gave up its snapshots.
  const isLost = (id: string) => id === lostId || oldest.size > MOST_IDS_ASKED || !facts.wasDeleted(id);
  return [...oldest].filter(([id]) => isLost(id)).map(([taskId, at]): Orphans => ({ taskId, bucket, oldest: at }));
}
