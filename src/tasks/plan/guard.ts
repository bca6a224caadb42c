import { ownsSnapshots } from "../../resources/task-types.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import { LABEL, readList, withLabels } from "../labels.ts";
import type { HeldTask, Task } from "../model.ts";
import { hasRun, isRunning } from "../model.ts";
import { appliedSpecOf, writeAppliedSpec } from "./applied-spec.ts";
import type { Facts } from "./facts.ts";
import type { Retention } from "./retention.ts";
import { asRetention, DEFAULT_COUNT, describeRetention, keepsLess, retentionOf } from "./retention.ts";
import type { Sighting } from "./step.ts";

/** A retention that keeps less than the one in force, for a backup that has snapshots. */
export interface Lowering {
  from: Retention;
  to: Retention;
  /** Why it is not applied. */
  guard?: string;
}

interface Circumstances {
  facts: Facts;
  isConfirmed: boolean;
  sighting: Sighting | undefined;
}

/**
 * Leaves the earlier retention in `task` unless someone typed the lower one for this same task, or confirmed it, and
 * records what was asked. So a guard needs no record of its own: it lasts while Manager keeps more than was asked.
 */
export function guardRetention(
  task: Task,
  desired: DesiredTask,
  held: HeldTask | undefined,
  circumstances: Circumstances,
): Lowering | undefined {
  const [, ageInForce = 0] = readList(task.labels[LABEL.replacedRetention]);
  const asked = {
    digest: desired.digest ?? "",
    count: Number(desired.values.retention ?? 0),
    days: Number(ageInForce),
  };
  const lowering = held && ownsSnapshots(task) ? findLowering(task, desired, held, circumstances) : undefined;
  if (held && lowering?.guard) {
    task.properties = withRetentionOf(held.properties, task.properties);
    task.labels = withLabels(task.labels, { [LABEL.replacedRetention]: held.labels[LABEL.replacedRetention] });
    // A line that goes and comes back, as with a revert or a re-apply, must not pass for a newly typed one.
    const applied = appliedSpecOf(held);
    if (asked.count === DEFAULT_COUNT) asked.count = applied.count;
    asked.days = desired.rules.retentionDays ?? applied.days;
  }
  task.labels[LABEL.appliedSpec] = writeAppliedSpec(asked);
  return lowering;
}

export function withRetentionOf(
  source: Task["properties"],
  { retention, retention_days, ...rest }: Task["properties"],
) {
  const kept = Object.entries(source).filter(([name]) => name === "retention" || name === "retention_days");
  return { ...rest, ...Object.fromEntries(kept) };
}

function findLowering(
  task: Task,
  desired: DesiredTask,
  held: HeldTask,
  { facts, isConfirmed, sighting }: Circumstances,
) {
  const [from, to] = [retentionOf(held.properties), retentionOf(task.properties)];
  if (!keepsLess(to, from)) return undefined;
  if (wasRaisedSinceLastRun(held, to, sighting)) return undefined;
  const doubt = isConfirmed || desired.rules.allowPurge ? undefined : doubtAbout(desired, held);
  if (!doubt) return hasRun(held) ? { from, to } : undefined;
  if (!facts.hasSnapshots(held)) return undefined;
  const stake = `it still keeps ${describeRetention(from)}, since keeping ${describeRetention(to)} would purge the rest`;
  const remedy =
    "ask for the earlier retention or, to let them go, use `task confirm` or set allowPurge in the ScyllaTaskPolicy";
  return { from, to, guard: `${stake}, and ${doubt}; ${remedy}` };
}

/** Then no snapshot was taken under the higher retention, and putting it back is like undoing any other drift. */
function wasRaisedSinceLastRun(
  held: HeldTask,
  to: Retention,
  { keeps, lastSuccess, lastError }: Partial<Sighting> = {},
): boolean {
  if (!keeps || isRunning(held) || held.runs.lastSuccess !== lastSuccess || held.runs.lastError !== lastError)
    return false;
  return !keepsLess(to, asRetention(keeps));
}

/** Why the lower retention may not be meant for the snapshots that the task has. */
function doubtAbout({ name, values, rules }: DesiredTask, held: HeldTask): string | undefined {
  // An adopted or retired task lacks the label.
  if (!(LABEL.instance in held.labels) || held.name !== name) return NOT_TYPED;
  const applied = appliedSpecOf(held);
  if ((rules.retentionDays ?? applied.days) !== applied.days) return undefined;
  if (values.retention === applied.count || rules.retentionDays) return NOT_TYPED;
  const isDefault = (values.retention ?? DEFAULT_COUNT) === DEFAULT_COUNT;
  return isDefault ? `${DEFAULT_COUNT} is what Kubernetes fills in when retention is left out or misspelt` : undefined;
}

const NOT_TYPED = "nobody has lowered it for these snapshots";
