import type { Kind } from "./kind.ts";
import type { ObjectName } from "./names.ts";
import type { TaskList } from "./task-types.ts";
import { perList, TASK_LISTS } from "./task-types.ts";

export const SCYLLA_CLUSTER = {
  group: "scylla.scylladb.com",
  version: "v1",
  kind: "ScyllaCluster",
  plural: "scyllaclusters",
} as const satisfies Kind;

/** Turns off the Operator's own sync for a cluster, from 1.18. */
export const RELEASE_ANNOTATION = "scylla-operator.scylladb.com/disable-global-scylladb-manager-integration";

export const isReleased = (annotations: Record<string, unknown> = {}): boolean =>
  annotations[RELEASE_ANNOTATION] === "true";

/** A task as the user wrote it. The schema is the Operator's, so nothing in it is trusted before `desiredTasks`. */
export type TaskSpec = Record<string, unknown>;

export type ClusterSpec = Record<TaskList, TaskSpec[]>;

export interface StatusEntry {
  name: string;
  id?: string;
  error?: string;
  [field: string]: unknown;
}

/** The status fields that this service writes. */
export interface ClusterStatus extends Record<TaskList, StatusEntry[]> {
  managerId: string | undefined;
}

export interface ScyllaCluster extends ObjectName {
  uid: string;
  resourceVersion: string;
  createdAt: number;
  /** It has the `RELEASE_ANNOTATION`. */
  releasedByOperator: boolean;
  /** A drill has made it. */
  isScratch?: boolean;
  spec: ClusterSpec;
  status: ClusterStatus;
}

export const emptyStatus = (): ClusterStatus => ({ managerId: undefined, ...perList(() => []) });

export const entriesOf = (status: ClusterStatus): StatusEntry[] => TASK_LISTS.flatMap((list) => status[list]);
