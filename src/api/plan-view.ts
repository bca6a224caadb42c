import { describeTask } from "../resources/task-types.ts";
import { counted } from "../shared/text.ts";
import { comingRunTimes } from "../tasks/coming-runs.ts";
import { describeProblems } from "../tasks/desired/problems.ts";
import type { HeldTask, Snapshot } from "../tasks/model.ts";
import { bucketsOf } from "../tasks/model.ts";
import type { Facts } from "../tasks/plan/facts.ts";
import { countKept, describeRetention, retentionOf } from "../tasks/plan/retention.ts";
import type { Step } from "../tasks/plan/step.ts";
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
  return {
    tasks: steps.map((step) => viewStep(step, refusedTypes.has(step.type))),
    warnings: steps.flatMap((step) => [...warnOfLowering(step, facts, now), ...warnOfBucket(step, facts)]),
    orphanedBackups: steps.flatMap(viewOrphan),
  };
}

function viewStep(step: Step, isSuccessorRefused: boolean): TaskPlan {
  const { type, name, held, write, disable, awaits, guard, hold } = step;
  const waits = awaits && isSuccessorRefused;
  const action = waits ? "keep" : actionOf(step);
  const disabling = disable ? [{ field: "enabled", from: true, to: false }] : [];
  const changes = [...disabling, ...(write?.changes ?? [])];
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

function actionOf({ desired, held, write, disable, remove, awaits, problems, stop }: Step): PlannedAction {
  if (remove || awaits === "removal") return "remove";
  if (!desired) return awaits || write ? "retire" : "keep";
  if (problems.length) return "refuse";
  if (!held) return "create";
  if (held.name !== desired.name) return "rename";
  if (write?.changes.some(({ field }) => field !== "enabled") || (write && !stop)) return "update";
  return disable || write ? "suspend" : "none";
}

function noticeOf({ notice, held }: Step, action: PlannedAction): string | null {
  if (!held || (action !== "retire" && action !== "keep")) return notice ?? null;
  return `a retired backup never runs; it keeps its id, and ${describeRetention(retentionOf(held.properties))}`;
}

/** Undefined if a bucket cannot be listed. A snapshot that is spread over several buckets counts once. */
export function snapshotsOf(
  task: HeldTask,
  facts: Facts,
  buckets = bucketsOf(task.properties),
): Snapshot[] | undefined {
  const listings = buckets.map((bucket) => facts.listing(bucket).snapshots);
  if (listings.includes(undefined)) return undefined;
  const own = listings.flatMap((snapshots = []) => snapshots.filter(({ taskId }) => taskId === task.id));
  return [...new Map(own.map((snapshot) => [snapshot.takenAt, snapshot])).values()];
}

function warnOfLowering(step: Step, facts: Facts, now: number): PlanWarning[] {
  const { held, lowering, write } = step;
  if (!held || !lowering) return [];
  const snapshots = snapshotsOf(held, facts);
  const [runAt = now] = comingRunTimes({ schedule: write?.task ?? held }, now, 1);
  const lost =
    snapshots && Math.max(0, countKept(snapshots, lowering.from, runAt) - countKept(snapshots, lowering.to, runAt));
  const count =
    lost === undefined
      ? "snapshots that cannot be counted"
      : `${lost} of its ${counted(snapshots?.length ?? 0, "snapshot")}`;
  const effect = `keeping ${describeRetention(lowering.to)} ${lowering.guard ? "would, once confirmed," : "will"} purge ${count}`;
  const message = `${describeTask(step)}: ${effect} at the next run, which would otherwise be kept`;
  return [{ reason: "RetentionLowered", task: step.name, snapshots: lost ?? null, message }];
}

function warnOfBucket(step: Step, facts: Facts): PlanWarning[] {
  const { held, write, desired } = step;
  if (!held || !write || !desired) return [];
  const left = bucketsOf(held.properties).filter((bucket) => !bucketsOf(write.task.properties).includes(bucket));
  if (left.length === 0) return [];
  const snapshots = snapshotsOf(held, facts, left)?.length;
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
