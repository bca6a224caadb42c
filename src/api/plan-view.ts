import { describeTask, ownsSnapshots } from "../resources/task-types.ts";
import { addToGroup } from "../shared/grouping.ts";
import { counted } from "../shared/text.ts";
import { MINUTE_MS } from "../shared/time.ts";
import { comingRunTimes } from "../tasks/coming-runs.ts";
import { describeProblems } from "../tasks/desired/problems.ts";
import type { HeldTask, Snapshot } from "../tasks/model.ts";
import { bucketsOf, hasRun } from "../tasks/model.ts";
import type { Change } from "../tasks/plan/diff.ts";
import type { Facts } from "../tasks/plan/facts.ts";
import { bucketsOfStep } from "../tasks/plan/hold-back.ts";
import type { Retention } from "../tasks/plan/retention.ts";
import { describeRetention, keptAfterRun, retentionOf } from "../tasks/plan/retention.ts";
import { retirementOf } from "../tasks/plan/retirement.ts";
import type { Step } from "../tasks/plan/step.ts";
import { formatInterval } from "../values/duration.ts";
import type { OrphanedBackup, PlannedAction, PlanView, PlanWarning, TaskPlan } from "./shapes.ts";

/** Leaves questions in `facts` about the buckets that it would count in. */
export function viewSteps(
  steps: Step[],
  facts: Facts,
  now: number,
): Pick<PlanView, "tasks" | "warnings" | "orphanedBackups"> {
  const refusedTypes = new Set(
    steps.filter(({ problems, held, name }) => problems.length && held?.name !== name).map(({ type }) => type),
  );
  const buckets = bucketsInUse(steps);
  return {
    tasks: steps.map((step) => viewStep(step, refusedTypes.has(step.type))),
    warnings: steps.flatMap((step) => [
      ...warnOfLowering(step, buckets, facts, now),
      ...warnOfBucket(step, facts),
      ...warnOfPace(step, now),
    ]),
    orphanedBackups: steps.flatMap(viewOrphan),
  };
}

function viewStep(step: Step, isSuccessorRefused: boolean): TaskPlan {
  const { type, name, held, write, disable, awaits, guard, hold } = step;
  const waits = awaits && isSuccessorRefused;
  const action = waits ? "keep" : actionOf(step);
  const disabling = disable ? [{ field: "enabled", from: true, to: false }] : [];
  const all = [...disabling, ...(write?.changes ?? [])];
  // Our labels follow from the other changes, and are shown only where they are all that a write is for.
  const changes = all.every(isOfLabel) ? all : all.filter((change) => !isOfLabel(change));
  const startsByItself = !held && write?.task.enabled && write.task.cron === "" && write.task.start === undefined;
  return {
    type,
    name,
    id: held?.id ?? null,
    action,
    changes: action === "remove" || action === "retire" ? changes.filter(({ field }) => field === "name") : changes,
    runsAtOnce: Boolean(write?.runNow || startsByItself),
    guarded: guard !== undefined,
    retired: action === "retire" || (step.stop === "retired" && !step.desired),
    error: describeProblems(step.problems) ?? guard ?? hold ?? null,
    notice: waits ? `left the spec, and keeps running while a new ${type} is refused` : noticeOf(step, action),
  };
}

/** Taking a cluster over labels all of it, which says nothing of what its tasks will do. */
export function asHandOver<View extends Pick<PlanView, "notices" | "registration" | "tasks">>(view: View): View {
  const withoutLabels = <Item extends { action: string; changes: Change[] }>(item: Item): Item => {
    const changes = item.changes.filter((change) => !isOfLabel(change));
    return { ...item, changes, action: item.action === "update" && changes.length === 0 ? "none" : item.action };
  };
  const notice = "Scylla Operator syncs this cluster, so this is what would change after a hand-over";
  const { notices, registration, tasks } = view;
  return {
    ...view,
    notices: [notice, ...notices],
    registration: withoutLabels(registration),
    tasks: tasks.map(withoutLabels),
  };
}

const isOfLabel = ({ field }: Change) => field.startsWith("labels.");

function actionOf({ desired, held, write, disable, remove, awaits, problems, stop }: Step): PlannedAction {
  if (remove || awaits === "removal") return "remove";
  if (!desired) return awaits || write ? "retire" : "keep";
  if (problems.length) return "refuse";
  if (!held) return "create";
  if (held.name !== desired.name) return "rename";
  if (write?.changes.some(({ field }) => field !== "enabled") || (write && !stop)) return "update";
  return disable || write ? "suspend" : "none";
}

function noticeOf({ notice, held, write }: Step, action: PlannedAction): string | null {
  if (!held || (action !== "retire" && action !== "keep")) return notice ?? null;
  const cause = retirementOf(write?.task ?? held)?.isOfEarlierDatabase
    ? "its snapshots are of an earlier database; "
    : "";
  return `${cause}a retired backup never runs, and keeps its id and ${describeRetention(retentionOf(held.properties))}`;
}

/** Where a run can purge. A backup has snapshots in any that it has ever gone to. */
export const bucketsInUse = (steps: Step[]): string[] => [...new Set(steps.flatMap(bucketsOfStep))];

/** A task's snapshots in each bucket that has any. Undefined if one of the task's own cannot be listed. */
export function snapshotsOf(task: HeldTask, facts: Facts, buckets: string[]): Map<string, Snapshot[]> | undefined {
  const found = new Map<string, Snapshot[]>();
  const listings = buckets.map((bucket) => ({ bucket, snapshots: facts.listing(bucket).snapshots }));
  for (const { bucket, snapshots } of listings) {
    if (!snapshots && bucketsOf(task.properties).includes(bucket)) return undefined;
    for (const snapshot of snapshots ?? []) if (snapshot.taskId === task.id) addToGroup(found, bucket, snapshot);
  }
  return found;
}

/** A snapshot that is spread over several buckets counts once. */
export const countOf = (snapshots: Iterable<Snapshot[]>): number =>
  new Set([...snapshots].flat().map(({ takenAt }) => takenAt)).size;

function warnOfLowering(step: Step, buckets: string[], facts: Facts, now: number): PlanWarning[] {
  const { held, lowering, write } = step;
  if (!held || !lowering) return [];
  const task = write?.task ?? held;
  const snapshots = snapshotsOf(held, facts, buckets);
  const [runAt = now] = comingRunTimes({ schedule: task }, now, 1);
  const purged = [...(snapshots ?? [])].map(([bucket, all]) => {
    const keptBy = (retention: Retention) =>
      keptAfterRun(all, retention, runAt, bucketsOf(task.properties).includes(bucket));
    return keptBy(lowering.from).slice(keptBy(lowering.to).length);
  });
  const count = snapshots
    ? `${countOf(purged)} of its ${counted(countOf(snapshots.values()), "snapshot")}`
    : "snapshots that cannot be counted";
  const effect = `keeping ${describeRetention(lowering.to)} ${lowering.guard ? "would, once confirmed," : "will"} purge ${count}`;
  const message = `${describeTask(step)}: ${effect} at the next run, which would otherwise be kept`;
  return [{ reason: "RetentionLowered", task: step.name, snapshots: snapshots ? countOf(purged) : null, message }];
}

const RUNS_COMPARED = 10;

/** A count of snapshots reaches less far back when they are taken more often. */
function warnOfPace(step: Step, now: number): PlanWarning[] {
  const { held, write } = step;
  if (!held || !write || !ownsSnapshots(held) || !hasRun(held)) return [];
  const { count } = retentionOf(write.task.properties);
  const [before = 0, after = 0] = [held, write.task].map((schedule) => {
    const runs = comingRunTimes({ schedule }, now, RUNS_COMPARED);
    return (count * ((runs.at(-1) ?? 0) - (runs[0] ?? 0))) / (runs.length - 1);
  });
  if (!(after > 0 && after < before / 2)) return [];
  const spell = (ms: number) => formatInterval(Math.round(ms / MINUTE_MS) * 60);
  const message = `${describeTask(step)} runs more often, so its ${counted(count, "snapshot")} will reach back ${spell(after)}, not ${spell(before)}`;
  return [{ reason: "HistoryShortened", task: step.name, snapshots: null, message }];
}

function warnOfBucket(step: Step, facts: Facts): PlanWarning[] {
  const { held, write, desired } = step;
  if (!held || !write || !desired) return [];
  const left = bucketsOf(held.properties).filter((bucket) => !bucketsOf(write.task.properties).includes(bucket));
  if (left.length === 0) return [];
  const found = snapshotsOf(held, facts, left);
  const snapshots = found && countOf(found.values());
  const what = snapshots === undefined ? "its snapshots" : `its ${counted(snapshots, "snapshot")}`;
  const fate = "they are not moved, and are purged only by a backup that still goes there";
  const message = `${describeTask(step)} changes its bucket, and leaves ${what} in ${left.join(", ")}; ${fate}`;
  return [{ reason: "BucketChanged", task: step.name, snapshots: snapshots ?? null, message }];
}

function viewOrphan(step: Step): OrphanedBackup[] {
  const { lostId: id, name, entry } = step;
  if (!id) return [];
  const message = `${describeTask(step)} has gone from Manager, and gets a new id; its snapshots are filed under ${id}`;
  return [{ name, id, location: entry?.location ?? [], lastSuccess: null, message }];
}
