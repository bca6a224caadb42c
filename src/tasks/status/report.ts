import type { TaskType } from "../../resources/task-types.ts";
import type { Timing } from "../../values/schedule.ts";
import type { Sighting } from "../plan/step.ts";
import type { Verdict } from "./verdicts.ts";

/** Worth knowing, though nothing may be broken. */
export interface Notice {
  reason: "OperatorActive" | "CqlError" | "TaskLeft" | "Unparked" | "StatusNotWritten" | "StatusErased";
  message: string;
}

export interface TaskError {
  reason: "NotInSync" | "Guarded" | "HeldBack" | "Paused" | "RunFailed";
  /** The same text as in status. */
  message: string;
}

export interface TaskReport {
  type: TaskType;
  name: string;
  id?: string;
  /** Of the spec that was last seen for it, which tells a rename from a new task. */
  digest?: string;
  keeps?: Sighting["keeps"];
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
  /** A confirmation would release it. */
  guarded?: boolean;
}

/** What the latest sync of a cluster found. The API, the page, the metrics and a policy's status all show this. */
export interface Report {
  uid: string;
  syncedAt: number;
  managerId?: string;
  /** Ids that the cluster has had. What is filed under them is never purged. */
  earlierIds?: string[];
  /** A failure of the whole cluster. */
  error?: string;
  /** The Operator's own sync is active, so nothing is written. A notice says so. */
  observeOnly?: boolean;
  notices: Notice[];
  tasks: TaskReport[];
}

/** The tasks that were in the spec. */
export const listedTasks = (report: Report | undefined): TaskReport[] =>
  report?.tasks.filter(({ verdict }) => verdict !== "retired") ?? [];
