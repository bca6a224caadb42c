import { ownsSnapshots, taskKey } from "../../resources/task-types.ts";
import { LABEL, withLabels } from "../labels.ts";
import type { HeldTask, Task } from "../model.ts";
import { hasRun, runsOnce } from "../model.ts";
import { changesBetween } from "./diff.ts";
import { retirementOf } from "./retirement.ts";
import type { Planning, Step, Stop, Write } from "./step.ts";
import { stopSubject } from "./step.ts";

/** Whether an administrator stopped it. Only what the service itself stopped is ever started again unasked. */
export function isPausedByHand(held: HeldTask, { stopped }: Planning): boolean {
  return retirementOf(held)?.wasPaused ?? (!held.enabled && !stopped?.has(taskKey(held)));
}

export interface Target {
  /** What Manager should hold, but for whether it is enabled. Absent where nothing can be created. */
  task: Task | undefined;
  runNow?: boolean;
  /** Why it should not run, if no administrator has stopped it. */
  stop?: Stop;
  /** Its own next run would do harm, so it is disabled before all else. */
  isUrgent?: boolean;
  isPaused: boolean;
}

type Actions = Pick<Step, "stop" | "isOurStop" | "disable" | "write" | "isUnparked">;

/** The writes that take a task from what Manager holds to the target, running or not. */
export function planSwitch(held: HeldTask | undefined, target: Target, planning: Planning): Actions {
  const stop = target.isPaused && target.stop !== "retired" ? "paused" : target.stop;
  // It stays on record until it runs again, or is marked as retired.
  const isStopped = stop !== undefined || held?.enabled === false;
  const isOurStop = isStopped && !target.isPaused && !(held && retirementOf(held));
  if (!target.task) return { stop, isOurStop: false, disable: false, write: undefined };

  const task = {
    ...target.task,
    enabled: !stop,
    labels: withLabels(target.task.labels, { [LABEL.parked]: undefined }),
  };
  if (stop && held) return { stop, isOurStop, ...planStop(held, task, { ...target, stop }, planning) };
  const changes = changesBetween(held, task, planning.now);
  const runNow = !stop && (target.runNow === true || missedItsOnlyRun(held, task, planning.now));
  const write = changes.length ? { subject: taskKey(task), task, changes, runNow } : undefined;
  return { stop, isOurStop, disable: false, write };
}

function planStop(held: HeldTask, task: Task, { stop, isUrgent }: Target, planning: Planning) {
  const { facts, failures, now } = planning;
  const subject = stopSubject(held);
  const parks = ownsSnapshots(held) && hasRun(held) && (held.isParked === true || !facts.keepsDisabledRetention());
  // While it is disabled and not parked, another backup's run can purge its snapshots. So parking is tried first.
  const disable = held.enabled && (!parks || isUrgent === true || failures?.hasFailed(subject) === true);
  const labels = withLabels(held.labels, { [LABEL.parked]: undefined });
  const changes = changesBetween({ ...held, labels, enabled: held.enabled && !disable }, task, now);

  // A deleted cluster's database is mostly gone for good, and only a task of sctool's could still run.
  const isWorthParking = stop !== "deleted" || held.enabled || planning.held.some(isForeignAndRunning);
  const needsParking = parks && !held.isParked && isWorthParking;
  const form = parks ? "parked" : stop === "retired" ? "disabled" : undefined;
  const write: Write = { subject, task, changes, runNow: false, form };
  return {
    disable,
    write: changes.length || needsParking ? write : undefined,
    isUnparked: needsParking && (disable || !held.enabled),
  };
}

const isForeignAndRunning = (task: HeldTask) => ownsSnapshots(task) && task.enabled && !(LABEL.instance in task.labels);

/** Manager never makes up for the start of a one-shot task that was disabled at the time. */
const missedItsOnlyRun = (held: HeldTask | undefined, task: Task, now: number): boolean =>
  held?.enabled === false && held.runs.status === "NEW" && runsOnce(task) && (task.start ?? 0) <= now;
