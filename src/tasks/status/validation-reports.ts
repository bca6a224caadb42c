import { clip, counted } from "../../shared/text.ts";
import { otherOwner } from "../labels.ts";
import type { HeldTask, RunProgress, RunState } from "../model.ts";
import { isFailing, isPaused } from "../model.ts";
import type { TaskError, TaskReport } from "./report.ts";
import { reportHeld } from "./run-reports.ts";

/** What the runs of a validation have shown. */
export interface Validation {
  /** The end of its latest run when this was read. */
  asOf: number;
  /** By the last run that could look. */
  found?: NonNullable<RunProgress["findings"]> & { at: number };
  /** Why a later run could not. */
  failure?: string;
}

export function flawOf({ found }: { found?: RunProgress["findings"] }): string | undefined {
  if (found?.brokenTags.length) return clip(`files are missing from ${found.brokenTags.join(", ")}`);
  return found?.manifests === 0 ? "it found no snapshot of this cluster in the bucket" : undefined;
}

/** Manager passes an empty bucket, and fails one that only has files to spare. */
function judgeRuns(runs: RunState, validation: Validation, before: TaskReport | undefined): RunState {
  const { found, failure, asOf } = validation;
  const isSound = found && !flawOf(validation);
  const hasFailed = failure !== undefined || (found !== undefined && !isSound);
  const hasEnded = runs.status === "DONE" || runs.status === "ERROR";
  return {
    ...runs,
    status: hasEnded ? (hasFailed ? "ERROR" : "DONE") : runs.status,
    lastSuccess: isSound ? found.at : before?.lastSuccess,
    lastError: hasFailed ? asOf : before?.lastError,
  };
}

export function reportValidation(
  held: HeldTask<"validation">,
  validation: Validation,
  before: TaskReport | undefined,
  now: number,
): TaskReport {
  const judged = { ...held, runs: judgeRuns(held.runs, validation, before) };
  const cause = [validation.failure, flawOf(validation)].filter(Boolean).join("; before that, ") || undefined;
  const orphans = validation.found?.orphanedFiles;
  const error: TaskError | undefined = isPaused(held)
    ? {
        reason: "Paused",
        message: ["paused: it is suspended, or is kept without verify until `task run` finds nothing broken", cause]
          .filter(Boolean)
          .join("; last run: "),
      }
    : cause && isFailing(judged.runs)
      ? { reason: "RunFailed", message: `last run failed: ${cause}` }
      : undefined;
  return {
    ...reportHeld(judged, { runs: { cause }, before, now }),
    madeBy: otherOwner(held.labels) ? "policy" : "sctool",
    notice: orphans
      ? `the bucket has ${counted(orphans, "file")} that no snapshot names; nothing deletes them`
      : undefined,
    validation,
    error,
  };
}
