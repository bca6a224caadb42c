import type { TaskType } from "../../resources/task-types.ts";
import { formatTime } from "../../shared/time.ts";
import { intoWindow, nextRuns, type Timing } from "../../values/schedule.ts";
import { ValueError } from "../../values/value-error.ts";
import type { Verdict } from "./verdicts.ts";

/** Worth knowing, though nothing may be broken. */
export interface Notice {
  reason: "OperatorActive" | "CqlError" | "TaskLeft" | "StatusNotWritten" | "StatusErased";
  message: string;
}

export interface TaskError {
  reason: "NotInSync" | "Paused" | "RunFailed";
  /** The same text as in status. */
  message: string;
}

export interface TaskReport {
  type: TaskType;
  name: string;
  id?: string;
  verdict: Verdict;
  error?: TaskError;
  /** Worth knowing, though nothing is broken. */
  notice?: string;
  lastSuccess?: number;
  lastError?: number;
  /** Why the run that ended at `lastError` failed. */
  cause?: string;
  /** Absent while the task is paused, or is not in Manager. */
  schedule?: Timing & { window: string[] };
  /** Manager's own word, which knows of retries. */
  nextRun?: number;
  maxAgeSeconds?: number;
  disabled?: boolean;
  /** A policy disabled the task. */
  suspended?: boolean;
}

/** What the latest sync of a cluster found. The API, the page, the metrics and a policy's status all show this. */
export interface Report {
  uid: string;
  syncedAt: number;
  managerId?: string;
  /** A failure of the whole cluster. */
  error?: string;
  /** The Operator's own sync is active, so nothing is written. A notice says so. */
  observeOnly?: boolean;
  notices: Notice[];
  tasks: TaskReport[];
}

/** The coming runs, up to `count`, as RFC 3339. */
export const comingRuns = (task: Pick<TaskReport, "schedule" | "nextRun">, now: number, count: number): string[] =>
  comingRunTimes(task, now, count).map(formatTime);

export function comingRunTimes(
  { schedule, nextRun }: Pick<TaskReport, "schedule" | "nextRun">,
  now: number,
  count: number,
): number[] {
  if (!schedule || count === 0) return [];
  const runs = nextRun !== undefined && nextRun > now ? [nextRun] : [];
  // A cron's runs fall strictly after a moment; an interval's may equal it.
  const step = schedule.cron ? 0 : 1;
  try {
    while (runs.length < count) {
      const last = runs.at(-1);
      const wanted = schedule.window.length ? 1 : count - runs.length;
      const due = nextRuns(schedule, last === undefined ? now : last + step, wanted);
      runs.push(...due.map((at) => intoWindow(at, schedule.window, schedule.timezone)));
      if (due.length < wanted) break;
    }
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
  }
  return runs;
}
