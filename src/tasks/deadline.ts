import { DAY_MS, formatTime, HOUR_MS, MINUTE_MS } from "../shared/time.ts";
import type { Timing } from "../values/schedule.ts";
import { intoWindow, nextRuns } from "../values/schedule.ts";
import { ValueError } from "../values/value-error.ts";
import { LABEL, readList, writeList } from "./labels.ts";
import type { AnyTask, AnyType, Task } from "./model.ts";
import { isUnderWay } from "./model.ts";

/** A run that a task has still to make. */
export interface Owed {
  due: number;
  /** By then it has had the time for all its retries. */
  deadline: number;
  /** A run that is under way does not put it off. */
  isFinal?: boolean;
}

type Timed = Pick<Task, keyof Timing | "window" | "numRetries" | "retryWaitSeconds">;

const FINAL = "final";
const GRACE_MS = 5 * MINUTE_MS;
const DEFAULT_RETRY_WAIT_MS = 10 * MINUTE_MS;
const LONGEST_RETRY_WAIT_MS = 3 * HOUR_MS;
/** Enough doublings to take any wait to the longest one. */
const DOUBLINGS = 14;

/** The schedule without its start, which an edit could move for ever. */
export const countedFrom = (task: Timed, since: number): Timed => ({ ...task, start: task.cron ? undefined : since });

/** The first run after a moment. Undefined if there is none. */
export function owedAfter(task: Timed, since: number): Owed | undefined {
  try {
    const [due] = nextRuns(task, since + (task.intervalSeconds && !task.cron ? 1 : 0), 1);
    if (due === undefined) return undefined;
    return { due, deadline: intoWindow(due, task.window, task.timezone) + retryTime(task) + GRACE_MS };
  } catch (error) {
    // A schedule that we cannot read is drift, and is being put back.
    if (error instanceof ValueError) return undefined;
    throw error;
  }
}

function retryTime({ numRetries, retryWaitSeconds }: Timed): number {
  const first = retryWaitSeconds * 1000 || DEFAULT_RETRY_WAIT_MS;
  let total = Math.max(0, numRetries - DOUBLINGS) * LONGEST_RETRY_WAIT_MS;
  for (let retry = 0; retry < Math.min(numRetries, DOUBLINGS); retry++) {
    total += Math.min(first * 2 ** retry, LONGEST_RETRY_WAIT_MS);
  }
  return total;
}

/** When the task was made or adopted, where its start does not say. */
export const scheduledSince = ({ labels }: Task<AnyType>): number | undefined =>
  Date.parse(labels[LABEL.scheduledSince] ?? "") || undefined;

/** An edit leaves what was owed in a label, which holds until the next success. */
export const writePinned = (owed: Owed, now: number): string =>
  writeList([...[now, owed.due, owed.deadline].map(formatTime), ...(owed.isFinal ? [FINAL] : [])]);

/** The first run that is due after the last good one, at `goodAt`, or else the first of all. */
export function owedRun(held: AnyTask, goodAt: number | undefined, firstSeen: number): Owed | undefined {
  const pinned = readList(held.labels[LABEL.deadline]);
  const [pinnedAt = Number.NaN, due = 0, deadline = 0] = pinned.map(Date.parse);
  if ((held.runs.lastSuccess ?? 0) <= pinnedAt) return { due, deadline, isFinal: pinned.includes(FINAL) || undefined };
  // A cron's start that is only the moment of its creation holds back no run.
  if (goodAt !== undefined)
    return owedAfter(held.cron && !held.cronStart ? { ...held, start: undefined } : held, goodAt);
  // The run at the start itself counts.
  return owedAfter(held, Math.max((held.start ?? firstSeen) - 1, scheduledSince(held) ?? 0));
}

/** How long the only run of a task may take. Manager itself gives up a backup's snapshot after a day. */
const longestRun = ({ type }: Task<AnyType>): number => (type === "backup" ? DAY_MS : 7 * DAY_MS);

/** A run in its first attempt, or waiting for its window, has until the next run's deadline. */
export function scheduleDeadline(
  held: AnyTask,
  owed: Owed | undefined,
  runningSince: number | undefined,
): number | undefined {
  if (!isUnderWay(held) || owed?.isFinal) return owed?.deadline;
  if (!owed) return runningSince === undefined ? undefined : runningSince + longestRun(held);
  const isRetry = held.runs.status !== "WAITING" && (held.runs.lastError ?? 0) >= owed.due;
  if (isRetry) return owed.deadline;
  const opensAt = Math.max(owed.due, owed.deadline - retryTime(held) - GRACE_MS);
  return Math.max(
    owed.deadline,
    owedAfter(countedFrom(held, owed.due), opensAt)?.deadline ?? opensAt + longestRun(held),
  );
}
