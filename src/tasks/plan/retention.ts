import { counted } from "../../shared/text.ts";
import { DAY_MS } from "../../shared/time.ts";
import type { Rules } from "../desired/rules.ts";
import { LABEL, readList, withLabels, writeList } from "../labels.ts";
import type { HeldTask, Snapshot, Task } from "../model.ts";
import type { Sighting } from "./step.ts";

/** Manager purges a snapshot that is past either limit. Infinity is no limit. */
export interface Retention {
  count: number;
  days: number;
}

/** What the CRD fills in, and what Manager keeps where neither limit is set. */
export const DEFAULT_COUNT = 3;

/** For the snapshots of a task that Manager does not count: a deleted or unknown one, and before 3.11 a disabled one. */
export const FALLBACK_DAYS = 30;

export function retentionOf({ retention, retention_days: days }: Record<string, unknown>): Retention {
  if ((retention ?? days ?? null) === null) return { count: DEFAULT_COUNT, days: Infinity };
  return { count: Number(retention) || Infinity, days: Number(days) || Infinity };
}

export const keepsLess = (retention: Retention, than: Retention): boolean =>
  retention.count < than.count || retention.days < than.days;

/** To follow "keeps". */
export function describeRetention({ count, days }: Retention): string {
  const kept = count === Infinity ? "every snapshot" : `the last ${counted(count, "snapshot")}`;
  return days === Infinity ? kept : `${kept} for ${counted(days, "day")}`;
}

/** Which of a task's snapshots in one bucket outlast the next run there, newest first. */
export function keptAfterRun(
  snapshots: Snapshot[],
  { count, days }: Retention,
  runAt: number,
  addsOne: boolean,
): Snapshot[] {
  const young = snapshots.filter(({ takenAt }) => takenAt >= runAt - days * DAY_MS);
  return young.sort((a, b) => b.takenAt - a.takenAt).slice(0, count - Number(addsOne));
}

/**
 * Manager purges a snapshot that is past either limit, age or count, and the CRD always fills in a count. So an age
 * replaces the count. Bringing the count back would purge most of what the age kept, so that takes a decision of its
 * own: a new `retention`, or `retentionDays: 0`. Until then the age stays in force, and a notice is returned.
 */
export function applyAge(task: Task, { retentionDays }: Rules, held: HeldTask | undefined): string | undefined {
  const { properties } = task;
  const count = String(properties.retention ?? DEFAULT_COUNT);
  const replaced = readList(task.labels[LABEL.replacedRetention]);
  const [replacedCount, replacedBy] = replaced;
  const undecided = retentionDays === undefined && replacedCount === count && count !== "0";
  const days = undecided ? Number(replacedBy) || Number(held?.properties.retention_days) : retentionDays;

  if (days) {
    delete properties.retention;
    properties.retention_days = days;
  } else if (replaced.length || days === 0) {
    delete properties.retention_days;
  }
  task.labels = withLabels(task.labels, {
    [LABEL.replacedRetention]: days ? writeList([count, String(days)]) : undefined,
  });

  if (!undecided || !days) return undefined;
  return (
    `snapshots are still kept for ${days} days, as a ScyllaTaskPolicy once asked, because retention ${count} would ` +
    "purge the older ones; to keep by count again, change retention, or set retentionDays to 0 in a policy"
  );
}

/** From a report, where JSON has made null of no limit. */
export const asRetention = (keeps: Sighting["keeps"]): Retention => ({
  count: keeps?.count ?? Infinity,
  days: keeps?.days ?? Infinity,
});
