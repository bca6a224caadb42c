import type { Timing } from "../values/schedule.ts";

export const TASK_TYPES = ["backup", "repair"] as const;
export type TaskType = (typeof TASK_TYPES)[number];

/** The list that holds each type, in a ScyllaCluster's spec and status and in a policy. */
export const LIST_OF = { backup: "backups", repair: "repairs" } as const;

/** A task as the user wrote it. Nothing in it is trusted before `desiredTasks`. */
export type TaskSpec = Record<string, unknown>;

export interface ClusterSpec {
  backups: TaskSpec[];
  repairs: TaskSpec[];
}

export interface StatusEntry {
  name: string;
  id?: string;
  error?: string;
  [field: string]: unknown;
}

/** The three status fields that this service writes. */
export interface ClusterStatus {
  managerId: string | undefined;
  backups: StatusEntry[];
  repairs: StatusEntry[];
}

export interface ObjectName {
  namespace: string;
  name: string;
}

export interface ScyllaCluster extends ObjectName {
  uid: string;
  resourceVersion: string;
  /** The annotation that turns off the Operator's own sync, from 1.18, is set. */
  releasedByOperator: boolean;
  spec: ClusterSpec;
  status: ClusterStatus;
}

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

export const keyOf = ({ namespace, name }: ObjectName): string => `${namespace}/${name}`;

const KEY = /^([a-z0-9][-a-z0-9]{0,62})\/([a-z0-9][-a-z0-9.]{0,252})$/;

/** Nothing, for a text that no Kubernetes object could have as its namespace and name. */
export function parseKey(key: string): ObjectName | undefined {
  const [, namespace, name] = KEY.exec(key) ?? [];
  return namespace && name ? { namespace, name } : undefined;
}

export const taskKey = ({ type, name }: { type: TaskType; name: string }): string => `${type}/${name}`;

export const describeTask = ({ type, name }: { type: TaskType; name: string }): string =>
  `${type} ${JSON.stringify(name)}`;

export const runsOnce = ({ cron, intervalSeconds }: Pick<Timing, "cron" | "intervalSeconds">): boolean =>
  cron === "" && intervalSeconds === 0;

/** RFC 3339 in UTC, with milliseconds only if there are any. */
export const formatTime = (at: number): string => new Date(at).toISOString().replace(".000Z", "Z");
