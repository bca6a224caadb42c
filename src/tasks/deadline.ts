import { HOUR_MS, MINUTE_MS } from "../shared/time.ts";
import { intoWindow, nextRuns } from "../values/schedule.ts";
import { ValueError } from "../values/value-error.ts";
import { LABEL } from "./labels.ts";
import type { HeldTask } from "./model.ts";
import { runsOnce } from "./model.ts";

const scheduledSince = ({ labels }: HeldTask): number => Date.parse(labels[LABEL.scheduledSince] ?? "") || 0;

/** The last success or, before the first, the moment from which the task could run. */
export function lastGoodMoment(held: HeldTask, now: number): number {
  return held.runs.lastSuccess ?? (Math.max(held.start ?? 0, scheduledSince(held)) || now);
}

/** Whether a run has come due since the last success, and has had the time for all its retries. */
export function isRunOverdue(held: HeldTask, now: number): boolean {
  const { start, runs } = held;
  // Before the first success, the run at the start itself counts.
  const since = Math.max(runs.lastSuccess ?? (start === undefined ? 0 : start - 1), scheduledSince(held));
  return since > 0 && since < now && now > deadlineAfter(held, since);
}

const GRACE_MS = 5 * MINUTE_MS;
const DEFAULT_RETRY_WAIT_MS = 10 * MINUTE_MS;
const LONGEST_RETRY_WAIT_MS = 3 * HOUR_MS;
/** Enough doublings to take any wait to the longest one. */
const DOUBLINGS = 14;

export function deadlineAfter(held: HeldTask, since: number): number {
  // A cron's start that has passed holds back no run.
  const start = held.cron && held.runs.lastSuccess !== undefined && !held.cronStart ? undefined : held.start;
  try {
    const [due] = nextRuns({ ...held, start }, since + (runsOnce(held) ? 0 : 1), 1);
    return due === undefined ? Infinity : intoWindow(due, held.window, held.timezone) + retryTime(held) + GRACE_MS;
  } catch (error) {
    // A schedule that we cannot read is drift, and is being put back.
    if (error instanceof ValueError) return Infinity;
    throw error;
  }
}

function retryTime({ numRetries, retryWaitSeconds }: HeldTask): number {
  const first = retryWaitSeconds * 1000 || DEFAULT_RETRY_WAIT_MS;
  let total = Math.max(0, numRetries - DOUBLINGS) * LONGEST_RETRY_WAIT_MS;
  for (let retry = 0; retry < Math.min(numRetries, DOUBLINGS); retry++) {
    total += Math.min(first * 2 ** retry, LONGEST_RETRY_WAIT_MS);
  }
  return total;
}
