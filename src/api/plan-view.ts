import { ownsSnapshots } from "../resources/task-types.ts";
import { formatTime } from "../shared/time.ts";
import { describeProblems } from "../tasks/desired/problems.ts";
import { blocksRemoval, type Step } from "../tasks/plan/plan.ts";
import { describeOrphaning } from "../tasks/plan/policy-rules.ts";
import type { OrphanedBackup, PlannedAction, PlanView, TaskPlan } from "./shapes.ts";

export function viewSteps(steps: Step[]): Pick<PlanView, "tasks" | "orphanedBackups"> {
  const blockedTypes = new Set(
    steps.filter((step) => step.problems.length && blocksRemoval(step)).map(({ type }) => type),
  );
  const isRemoved = ({ remove, type }: Step) => remove && !blockedTypes.has(type);
  return {
    tasks: steps.map((step) => viewStep(step, isRemoved(step))),
    orphanedBackups: steps.filter((step) => ownsSnapshots(step) && isRemoved(step)).flatMap(viewOrphan),
  };
}

function viewStep(step: Step, isRemoved: boolean): TaskPlan {
  const { type, name, held, write, disable, remove } = step;
  const disabling = disable ? [{ field: "enabled", from: true, to: false }] : [];
  const waits = remove && !isRemoved ? `left the spec, and keeps running while a new ${type} is refused` : undefined;
  const startsByItself = !held && write?.task.enabled && write.task.cron === "" && write.task.start === undefined;
  return {
    type,
    name,
    id: held?.id ?? null,
    action: isRemoved ? "remove" : actionOf(step),
    changes: isRemoved ? [] : [...disabling, ...(write?.changes ?? [])],
    runsAtOnce: Boolean(write?.runNow || startsByItself),
    error: describeProblems(step.problems) ?? null,
    notice: step.notice ?? waits ?? null,
  };
}

function actionOf({ desired, held, write, disable, problems }: Step): PlannedAction {
  if (!desired) return "keep";
  if (problems.length) return "refuse";
  if (!write) return disable ? "suspend" : "none";
  if (!held) return "create";
  return held.name === desired.name ? "update" : "rename";
}

function viewOrphan({ held }: Step): OrphanedBackup[] {
  if (!held) return [];
  const { name, id, properties, runs } = held;
  const lastSuccess = runs.lastSuccess === undefined ? null : formatTime(runs.lastSuccess);
  const message = `removing backup ${JSON.stringify(name)} orphans its snapshots: ${describeOrphaning(properties)}`;
  return [{ name, id, location: properties.location ?? [], lastSuccess, message }];
}
