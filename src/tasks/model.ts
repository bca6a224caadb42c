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
  /** The next run is a retry. */
  isRetryPending?: boolean;
  clusterSuspended: boolean;
}

/** A task that Manager holds. */
export interface HeldTask extends Task {
  id: string;
  /** A cron's start date as it was written; Manager works out the first run in its offset. */
  cronStart?: string;
  runs: RunState;
  /** Manager holds it enabled, with no schedule. The other fields are the task's own, so `enabled` is false. */
  isParked?: boolean;
  /** Manager holds another location or other filters than the task's own, so it must not be run. */
  hasStandIns?: boolean;
}

export interface Snapshot {
  taskId: string;
  takenAt: number;
}

/** What one bucket holds under one cluster id. */
export type Listing =
  | { snapshots: Snapshot[] }
  | { snapshots?: undefined; failure: string /** No node can use it, so no backup can. */; isInaccessible: boolean };

export interface Run {
  id: string;
  status: string;
  cause?: string;
  startedAt?: number;
  endedAt?: number;
}

export interface RunProgress extends Run {
  /** Absent early in a run, and after an early failure. */
  percent?: number;
  snapshotTag?: string;
  /** The time in the tag. A run that continues another has that one's tag. */
  snapshotAt?: number;
}

export interface DatabaseStatus {
  /** Empty where Manager cannot reach the database. */
  hostIds: string[];
  /** Whether the nodes take Manager's CQL credentials. Absent where none has said. */
  acceptsLogin?: boolean;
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

export const isRunning = ({ runs }: { runs: Pick<RunState, "status"> }): boolean =>
  runs.status === "RUNNING" || runs.status === "STOPPING";

export const hasRun = ({ runs }: HeldTask): boolean => runs.status !== "NEW" || runs.lastSuccess !== undefined;

/** As `provider:bucket`. Manager counts a bucket twice that is listed under two datacenters. */
export function bucketsOf({ location }: Record<string, unknown>): string[] {
  const locations = Array.isArray(location) ? location : [];
  return [...new Set(locations.map((item) => String(item).split(":").slice(-2).join(":")))];
}

/** Without the id and the run state: Manager would store counters that are sent back to it. */
export function copyOf({ id, cronStart, runs, isParked, hasStandIns, ...task }: HeldTask): Task {
  return { ...task, labels: { ...task.labels }, properties: { ...task.properties } };
}

/** `WAITING` is a run that its window has interrupted. */
export const isUnderWay = (task: HeldTask): boolean => isRunning(task) || task.runs.status === "WAITING";

/** A run has failed, and none has succeeded since, whatever was started or stopped meanwhile. */
export const isFailing = ({ status, lastError = 0, lastSuccess = 0 }: Partial<RunState>): boolean =>
  status === "ERROR" || (status !== "DONE" && lastError > lastSuccess);
