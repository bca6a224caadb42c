import { ownsSnapshots, taskKey } from "../../resources/task-types.ts";
import { DAY_MS, SECOND_MS } from "../../shared/time.ts";
import { intoWindow } from "../../values/schedule.ts";
import { LABEL, withLabels } from "../labels.ts";
import type { HeldTask, Task } from "../model.ts";
import { hasRun, isFailing, runsOnce } from "../model.ts";
import { changesBetween } from "./diff.ts";
import { withPins } from "./pins.ts";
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

type Actions = Pick<Step, "stop" | "isOurStop" | "disable" | "write" | "start" | "isUnparked">;

/** The writes that take a task from what Manager holds to the target, running or not. */
export function planSwitch(held: HeldTask | undefined, target: Target, planning: Planning): Actions {
  const stop = target.isPaused && target.stop !== "retired" ? "paused" : target.stop;
  // It stays on record until it runs again, or is marked as retired.
  const isStopped = stop !== undefined || held?.enabled === false;
  const isOurStop = isStopped && !target.isPaused && !(held && retirementOf(held));
  if (!target.task) return { stop, isOurStop: false, disable: false, write: undefined };

  const labels = withLabels(target.task.labels, { [LABEL.parked]: undefined });
  const pins = ownsSnapshots(target.task) ? planning.pins : undefined;
  const task = { ...target.task, enabled: !stop, labels: pins ? withPins(labels, pins) : labels };
  if (stop && held) return { stop, isOurStop, ...planStop(held, task, { ...target, stop }, planning) };
  const { now } = planning;
  const changes = changesBetween(held, task, now);
  const runNow = !stop && (target.runNow === true || (held !== undefined && losesARun(held, task, now)));
  const write = changes.length ? { subject: taskKey(task), task, changes, runNow } : undefined;
  return { stop, isOurStop, disable: false, write, start: !write && held && missedItsStart(held, now) };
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

/** Manager never makes up for a one-shot task that was disabled at its start, and any write drops a pending retry. */
function losesARun(held: HeldTask, task: Task, now: number): boolean {
  const { enabled, runs } = held;
  if (!enabled && runs.status === "NEW") return runsOnce(task) && (task.start ?? 0) <= now;
  const hadRetry = enabled ? runs.isRetryPending === true : isFailing(runs) && task.numRetries > 0;
  // A start would not wait for the window.
  return hadRetry && !runs.clusterSuspended && intoWindow(now, task.window, task.timezone) === now;
}

/** Manager takes a moment to show a run that it has begun. */
export const START_SHOWS_WITHIN_MS = 2 * SECOND_MS;

/** As when its start passed during a slow write, or the call to start it failed. An old one is left to its verdict. */
function missedItsStart(held: HeldTask, now: number): boolean {
  const { status, nextRun, lastSuccess = 0, lastError = 0, clusterSuspended } = held.runs;
  const lateBy = now - (held.start ?? now);
  const isIdle = ["NEW", "DONE", "ERROR"].includes(status) && nextRun === undefined && !clusterSuspended;
  const hasNotRun = Math.max(lastSuccess, lastError) < now - lateBy;
  return runsOnce(held) && isIdle && hasNotRun && lateBy >= START_SHOWS_WITHIN_MS && lateBy < DAY_MS;
}
