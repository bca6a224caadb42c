import { ownsSnapshots } from "../../resources/task-types.ts";
import { addToGroup } from "../../shared/grouping.ts";
import { DAY_MS, formatTime } from "../../shared/time.ts";
import { comingRunTimes } from "../coming-runs.ts";
import { LABEL, readList, writeList } from "../labels.ts";
import type { Labels, Listing, Snapshot } from "../model.ts";
import { bucketsOf } from "../model.ts";
import { isOnDemand } from "../on-demand.ts";
import { asRetention, FALLBACK_DAYS } from "./retention.ts";
import type { KnownBackup, Planning, Step } from "./step.ts";

// Manager purges, at 30 days, the snapshots of every task id that it does not know, as soon as any backup of that
// cluster id runs in their bucket. So a bucket is listed before a backup is sent there.

/** The snapshots, in one bucket, of a backup that Manager has lost. */
export interface Orphans {
  taskId: string;
  bucket: string;
  oldest: number;
  count: number;
  /** Empty where it is not known. */
  name: string;
}

/** Past this many unknown ids in a bucket, Manager is not asked about each, and all count as lost. */
const MOST_IDS_ASKED = 20;

export const readOrphans = (records: Labels): Orphans[] =>
  readList(records[LABEL.orphans]).map((item) => {
    const [taskId = "", bucket = "", oldest = "", count, ...name] = item.split("@");
    return { taskId, bucket, oldest: Date.parse(oldest), count: Number(count), name: name.join("@") };
  });

export function writeOrphans(orphans: Orphans[]): string | undefined {
  const items = orphans.map(({ taskId, bucket, oldest, count, name }) =>
    [taskId, bucket, formatTime(oldest), count, name].join("@"),
  );
  return writeList([...new Set(items)].sort()) || undefined;
}

export interface Survey {
  orphans: Orphans[];
  /** The cluster's id is an earlier registration's, and may own snapshots. */
  needsNewId: boolean;
  /** Why a bucket that a backup can use cannot be listed. */
  unlisted: Map<string, string>;
  /** Every bucket that had to be listed was. */
  isComplete: boolean;
}

/** Looks into the buckets that the steps would begin to use and, if Manager has lost a backup, into all that are used. */
export function surveyBuckets(steps: Step[], planning: Planning): Survey {
  const { held, records, owner, facts, lost = [] } = planning;
  const survey: Survey = { orphans: [], needsNewId: false, unlisted: new Map(), isComplete: true };
  const backups = held.filter(ownsSnapshots);
  // A ScyllaBackup has looked only for what its own run would purge.
  const surveyed = backups.filter((task) => !isOnDemand(task));
  const inUse = new Set(surveyed.flatMap(({ properties }) => bucketsOf(properties)));
  // Nothing is lost with a registration that we have just made, and that holds only repairs of ours.
  const provisional = records[LABEL.provisionalId];
  const canMove =
    provisional && !backups.length && held.every(({ labels }) => labels[LABEL.instance] === owner.instance);

  const planned = steps.flatMap(({ write }) => bucketsOf(write?.task.properties ?? {}));
  for (const bucket of new Set(lost.length ? [...planned, ...inUse] : planned.filter((bucket) => !inUse.has(bucket)))) {
    const listing = facts.listing(bucket);
    survey.isComplete &&= listing.snapshots !== undefined;
    if (canMove) survey.needsNewId ||= mayOwnSnapshots(listing, provisional);
    else if (listing.snapshots) survey.orphans.push(...findOrphans(listing.snapshots, bucket, steps, planning));
    else if (!listing.isInaccessible) survey.unlisted.set(bucket, listing.failure);
  }
  return survey;
}

/** Manager refuses a backup to a bucket that no node can use, so that one is listed again before any run. */
const mayOwnSnapshots = (listing: Listing, origin: string): boolean =>
  listing.snapshots ? listing.snapshots.length > 0 : origin === "recorded" || !listing.isInaccessible;

function findOrphans(snapshots: Snapshot[], bucket: string, steps: Step[], planning: Planning): Orphans[] {
  const { held, facts, lost = [] } = planning;
  const heldIds = new Set(held.map(({ id }) => id));
  const times = new Map<string, number[]>();
  for (const { taskId, takenAt } of snapshots) if (!heldIds.has(taskId)) addToGroup(times, taskId, takenAt);

  return [...times].flatMap(([taskId, takenAt]) => {
    const backup = lost.find(({ id }) => id === taskId);
    const newestFirst = takenAt.sort((a, b) => b - a);
    // Whoever deleted a task that had left the spec gave up its snapshots.
    const isAtRisk = backup
      ? wouldGoEarly(backup, newestFirst, steps, planning)
      : times.size > MOST_IDS_ASKED || !facts.wasDeleted(taskId);
    return isAtRisk
      ? { taskId, bucket, oldest: newestFirst.at(-1) ?? 0, count: takenAt.length, name: backup?.name ?? "" }
      : [];
  });
}

/** Whether the backup, had it gone on running, would have kept one of its snapshots for longer than Manager now will. */
function wouldGoEarly(
  { id, name, keeps }: KnownBackup,
  newestFirst: number[],
  steps: Step[],
  { facts, now }: Planning,
): boolean {
  const { count, days } = asRetention(keeps);
  const keepsOwnAge = keeps && count === Infinity && facts.keepsDisabledRetention() && facts.wasDeleted(id);
  if (days <= FALLBACK_DAYS || keepsOwnAge) return false;
  const successor = steps.find((step) => step.desired && ownsSnapshots(step) && step.name === name);
  const [next = 0, afterNext = Infinity] = comingRunTimes(
    { schedule: successor?.write?.task ?? successor?.held },
    now,
    2,
  );
  return newestFirst.some(
    (takenAt, newer) => now + (count - newer) * (afterNext - next) - takenAt > FALLBACK_DAYS * DAY_MS,
  );
}
