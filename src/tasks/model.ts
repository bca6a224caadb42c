import type { TaskType } from "../resources/task-types.ts";
import type { Timing } from "../values/schedule.ts";

export type Labels = Record<string, string>;

/** Everything that a write to Manager sets. */
export interface Task extends Timing {
  type: TaskType;
  name: string;
  labels: Labels;
  enabled: boolean;
  numRetries: number;
  retryWaitSeconds: number;
  window: string[];
  properties: Record<string, unknown>;
}

export interface RunState {
  /** Manager's word for the latest run: NEW, RUNNING, STOPPING, STOPPED, WAITING, DONE, ERROR or ABORTED. */
  status: string;
  lastSuccess?: number;
  lastError?: number;
  nextRun?: number;
  clusterSuspended: boolean;
}

/** A task that Manager holds. */
export interface HeldTask extends Task {
  id: string;
  /** A cron's start date as it was written; Manager works out the first run in its offset. */
  cronStart?: string;
  runs: RunState;
}

export interface Run {
  id: string;
  status: string;
  cause?: string;
  startedAt?: number;
  endedAt?: number;
}

/** A cluster as Manager holds it. */
export interface Registration {
  id: string;
  name: string;
  host: string;
  port?: number;
  token: string;
  labels: Labels;
  forceTlsDisabled: boolean;
  forceNonSslPort: boolean;
}

export const runsOnce = ({ cron, intervalSeconds }: Pick<Timing, "cron" | "intervalSeconds">): boolean =>
  cron === "" && intervalSeconds === 0;

export const isPaused = ({ enabled, runs }: HeldTask): boolean => !enabled || runs.clusterSuspended;

export const isRunning = ({ runs }: HeldTask): boolean => runs.status === "RUNNING" || runs.status === "STOPPING";
