import { HOUR_MS, MINUTE_MS } from "../../shared/time.ts";
import { intoWindow, nextRuns } from "../../values/schedule.ts";
import { ValueError } from "../../values/value-error.ts";
import { LABEL } from "../labels.ts";
import { type HeldTask, runsOnce } from "../model.ts";

/** Worst first. */
export const VERDICTS = ["error", "overdue", "failed", "paused", "running", "pending", "ok"] as const;
export type Verdict = (typeof VERDICTS)[number];

export const worstVerdict = (verdicts: Verdict[]): Verdict =>
  VERDICTS.find((verdict) => verdicts.includes(verdict)) ?? "ok";

export interface Evidence {
  /** Undefined for a task that is not in sync. */
  held: HeldTask | undefined;
  maxAgeSeconds?: number;
  /** When the run in progress began. */
  runningSince?: number;
}

export const isPaused = ({ enabled, runs }: HeldTask): boolean => !enabled || runs.clusterSuspended;

export const isRunning = ({ runs }: HeldTask): boolean => runs.status === "RUNNING" || runs.status === "STOPPING";

export function verdictOf({ held, maxAgeSeconds, runningSince }: Evidence, now: number): Verdict {
  if (!held) return "error";
  // An objective holds whatever the reason: a pause that was forgotten is the usual way to miss one.
  if (maxAgeSeconds !== undefined && now - lastGoodMoment(held, now) > maxAgeSeconds * 1000) return "overdue";
  if (isRunning(held)) {
    // A run that hangs never fails; it shows by the next one, which cannot start.
    return runningSince !== undefined && now > deadlineAfter(held, runningSince) ? "overdue" : "running";
  }
  if (isPaused(held)) return "paused";
  if (held.runs.status === "ERROR") return "failed";
  if (isRunOverdue(held, now)) return "overdue";
  return held.runs.lastSuccess === undefined ? "pending" : "ok";
}

const scheduledSince = ({ labels }: HeldTask): number => Date.parse(labels[LABEL.scheduledSince] ?? "") || 0;

/** The last success or, before the first, the moment from which the task could run. */
function lastGoodMoment(held: HeldTask, now: number): number {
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

function deadlineAfter(held: HeldTask, since: number): number {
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
