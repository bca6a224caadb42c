import type { Rules } from "../desired/rules.ts";
import { LABEL, readList, withLabels, writeList } from "../labels.ts";
import type { HeldTask, Task } from "../model.ts";

/** Sets the policy's window, or puts back the one that was there before a policy set any. */
export function applyWindow(task: Task, { window }: Rules): void {
  const before = task.labels[LABEL.windowBefore];
  if (window) {
    task.labels = withLabels(task.labels, { [LABEL.windowBefore]: before ?? (writeList(task.window) || NO_WINDOW) });
    task.window = window;
  } else if (before !== undefined) {
    task.labels = withLabels(task.labels, { [LABEL.windowBefore]: undefined });
    task.window = before === NO_WINDOW ? [] : readList(before);
  }
}

const NO_WINDOW = "none";

/**
 * Manager purges a snapshot that is past either limit, age or count, and the CRD always fills in a count. So an age
 * replaces the count. Bringing the count back would purge most of what the age kept, so that takes a decision of its
 * own: a new `retention`, or `retentionDays: 0`. Until then the age stays in force, and a notice is returned.
 */
export function applyRetention(task: Task, { retentionDays }: Rules, held: HeldTask | undefined): string | undefined {
  const { properties } = task;
  const count = String(properties.retention ?? 3);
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

/** From Manager 3.11, a deleted task with no count keeps its own age; with a count, and before 3.11, it gets 30 days. */
export function describeOrphaning({ retention, retention_days: days }: Record<string, unknown>): string {
  const purge = "other backups of this cluster to the same location may purge them once they are";
  const isSooner = typeof days === "number" && days > 0 && days < 30 && !retention;
  return `${purge} ${isSooner ? days : 30} days old`;
}
