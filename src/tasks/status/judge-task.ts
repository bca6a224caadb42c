import { deadlineAfter, isRunOverdue, lastGoodMoment } from "../deadline.ts";
import { type HeldTask, isPaused, isRunning } from "../model.ts";
import type { Verdict } from "./verdicts.ts";

export interface Evidence {
  /** Undefined for a task that is not in sync. */
  held: HeldTask | undefined;
  maxAgeSeconds?: number;
  /** When the run in progress began. */
  runningSince?: number;
}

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
