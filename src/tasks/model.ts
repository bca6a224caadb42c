import type { ShownType, TaskType } from "../resources/task-types.ts";
import { TASK_TYPE } from "../resources/task-types.ts";
import type { Timing } from "../values/schedule.ts";

export type Labels = Record<string, string>;

/** The types that a spec can list, and those that only our own objects ask for. */
export type AnyType = ShownType | "restore";

/** Everything that a write to Manager sets. */
export interface Task<Type extends AnyType = TaskType> extends Timing {
  type: Type;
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
export interface HeldTask<Type extends AnyType = TaskType> extends Task<Type> {
  id: string;
  /** A cron's start date as it was written; Manager works out the first run in its offset. */
  cronStart?: string;
  runs: RunState;
  /** Manager holds it enabled, with no schedule. The other fields are the task's own, so `enabled` is false. */
  isParked?: boolean;
  /** Manager holds another location or other filters than the task's own, so it must not be run. */
  hasStandIns?: boolean;
}

export type AnyTask = HeldTask<AnyType>;

export const isSpecType = (task: AnyTask): task is HeldTask => task.type in TASK_TYPE;

export const isBackup = (task: AnyTask): task is HeldTask => task.type === "backup";

export interface Snapshot {
  taskId: string;
  takenAt: number;
}

/** A snapshot as Manager lists it. */
export interface ListedSnapshot extends Snapshot {
  tag: string;
  clusterId: string;
  nodes: number;
  size: number;
  /** As `keyspace.table`. Manager tells only those of all the task's snapshots in the listing together. */
  tables: string[];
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
  stage?: string;
  /** Of a restore. */
  changes?: RestoreChanges;
  /** Of a validation. */
  findings?: { manifests: number; brokenTags: string[]; orphanedFiles: number };
}

/** What a restore of tables changes first, and puts back only when it ends well. */
export interface RestoreChanges {
  /** The statements that make them. */
  views: string[];
  tombstoneModes: { keyspace: string; table: string; mode: string }[];
}

export interface DatabaseNode {
  address: string;
  dc: string;
  isUp: boolean;
  /** Manager's word, such as UP or TIMEOUT. */
  cqlStatus: string;
  version: string;
}

export interface DatabaseStatus {
  /** Empty where Manager cannot reach the database. */
  hostIds: string[];
  nodes: DatabaseNode[];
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

export const isPaused = ({ enabled, runs }: AnyTask): boolean => !enabled || runs.clusterSuspended;

export const isRunning = ({ runs }: { runs: Pick<RunState, "status"> }): boolean =>
  runs.status === "RUNNING" || runs.status === "STOPPING";

/** A run that Manager was stopping when it was killed stays `STOPPING` for good, so nothing may wait for that to end. */
export const isGoingOn = ({ runs }: AnyTask): boolean => runs.status === "RUNNING";

export const hasRun = ({ runs }: AnyTask): boolean => runs.status !== "NEW" || runs.lastSuccess !== undefined;

/** As `provider:bucket`. Manager counts a bucket twice that is listed under two datacenters. */
export function bucketsOf({ location }: Record<string, unknown>): string[] {
  const locations = Array.isArray(location) ? location : [];
  return [...new Set(locations.map((item) => String(item).split(":").slice(-2).join(":")))];
}

/** Without the id and the run state: Manager would store counters that are sent back to it. */
export function copyOf<Type extends AnyType>({
  id,
  cronStart,
  runs,
  isParked,
  hasStandIns,
  ...task
}: HeldTask<Type>): Task<Type> {
  return { ...task, labels: { ...task.labels }, properties: { ...task.properties } };
}

/** `WAITING` is a run that its window has interrupted. */
export const isUnderWay = (task: AnyTask): boolean => isRunning(task) || task.runs.status === "WAITING";

/** A run has failed, and none has succeeded since, whatever was started or stopped meanwhile. */
export const isFailing = ({ status, lastError = 0, lastSuccess = 0 }: Partial<RunState>): boolean =>
  status === "ERROR" || (status !== "DONE" && lastError > lastSuccess);

/** Long past: after a run, Manager looks for the next one from when that run was due. */
export const PAST_START = Date.parse("2000-01-01T00:00:00Z");

/** A task with this schedule runs only when it is started, even if it is enabled. */
export const NO_SCHEDULE = { cron: "", intervalSeconds: 0, start: PAST_START, window: [] };

export const unscheduledTask = <Type extends AnyType>(
  fields: Pick<Task<Type>, "type" | "name" | "labels" | "enabled" | "properties">,
): Task<Type> => ({ ...NO_SCHEDULE, timezone: "", numRetries: 0, retryWaitSeconds: 0, ...fields });
