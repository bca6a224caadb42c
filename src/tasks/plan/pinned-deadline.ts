import { formatTime } from "../../shared/time.ts";
import type { Owed } from "../deadline.ts";
import { countedFrom, owedAfter, owedRun, scheduleDeadline, scheduledSince, writePinned } from "../deadline.ts";
import { LABEL, withLabels } from "../labels.ts";
import type { HeldTask, Task } from "../model.ts";
import { isUnderWay } from "../model.ts";
import type { Sighting } from "./step.ts";

/** What was known of the task's runs before this plan. */
export interface Past {
  held: HeldTask | undefined;
  sighting: Sighting | undefined;
  /** Set for a task that Manager has lost. With no sighting of it, it may have been owed since then. */
  lostSince?: number;
}

const TIMING = ["cron", "intervalSeconds", "timezone", "start", "window", "numRetries", "retryWaitSeconds"] as const;

/** Sets the labels by which neither an edit nor the loss of Manager's data hides a run that is owed. */
export function pinDeadline(task: Task, past: Past, now: number): void {
  const { held, sighting } = past;
  const isUnchanged = held && TIMING.every((field) => String(held[field]) === String(task[field]));
  const firstSeen = firstSeenOf(task, held, isUnchanged === true, now);
  if (firstSeen) task.labels[LABEL.scheduledSince] = formatTime(firstSeen);
  if (isUnchanged) return;

  const current = !held || sighting?.lastSuccess === held.runs.lastSuccess ? sighting : undefined;
  const goodAt = current?.goodAt ?? held?.runs.lastSuccess;
  const before = current?.owed ?? owedBefore(task, past, goodAt, now);
  if (!held && !before) return;
  const owed = finalOf(before, held, now) ?? owedFromNow(task, before, goodAt ?? scheduledSince(task) ?? now, now);
  task.labels = withLabels(task.labels, { [LABEL.deadline]: owed && writePinned(owed, now) });
}

/** No edit moves a deadline that has passed, or the time that a run under way was given when it began. */
function finalOf(owed: Owed | undefined, held: HeldTask | undefined, now: number): Owed | undefined {
  if (!owed) return undefined;
  const deadline = (held && scheduleDeadline(held, owed, undefined)) ?? owed.deadline;
  return deadline < now || (held && isUnderWay(held)) ? { due: owed.due, deadline, isFinal: true } : undefined;
}

/** Set where the task's start will not tell when it was first seen, and no success has taken the place of that. */
function firstSeenOf(task: Task, held: HeldTask | undefined, isUnchanged: boolean, now: number): number | undefined {
  if (!held) return (task.start ?? now) === now ? undefined : now;
  const isKnown = scheduledSince(held) ?? held.runs.lastSuccess ?? (isUnchanged ? held.start : undefined);
  return isKnown ? undefined : Math.min(held.start ?? now, now);
}

function owedBefore(task: Task, { held, lostSince }: Past, goodAt: number | undefined, now: number): Owed | undefined {
  if (held) return owedRun(held, goodAt, now);
  return lostSince === undefined ? undefined : owedAfter(countedFrom(task, lostSince), lostSince);
}

/**
 * The next run under the new schedule, unless that is later than both the run that was owed and what the new schedule
 * makes of the last good run. A cron that moves from 03:00 to 05:00 at noon has passed one run over, and is allowed that.
 */
function owedFromNow(task: Task, before: Owed | undefined, since: number, now: number): Owed | undefined {
  const next = owedAfter({ ...task, start: task.start ?? now }, now - 1);
  if (!next || !before) return next;
  const first = owedAfter(countedFrom(task, since), since);
  const natural = first && first.due <= now ? owedAfter(countedFrom(task, since), first.due) : first;
  const latest = natural && natural.deadline > before.deadline ? natural : before;
  return next.due <= latest.due ? next : latest;
}
