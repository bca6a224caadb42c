import type { PolicySpec } from "../../resources/policy.ts";
import type { ShownType, TaskName } from "../../resources/task-types.ts";
import type { Scheduled } from "../coming-runs.ts";
import { bucketsOf, type Task } from "../model.ts";
import type { Pin } from "../plan/pins.ts";
import type { Sighting } from "../plan/step.ts";
import type { DrillReport, Restored } from "./drills.ts";
import type { Validation } from "./validation-reports.ts";

/** Worth knowing, though nothing may be broken. */
export interface Notice {
  reason:
    | "OperatorActive"
    | "Unmanaged"
    | "CqlError"
    | "AlternatorError"
    | "TaskLeft"
    | "Unparked"
    | "StatusNotWritten"
    | "StatusErased"
    | "Restoring"
    | "HalfRestored"
    | "Pinned"
    | "VerifyError";
  message: string;
}

export interface TaskError {
  reason: "NotInSync" | "Guarded" | "HeldBack" | "Paused" | "RunFailed";
  /** The same text as in status. */
  message: string;
}

/** What a sync found of one task. Its verdict follows from this and the clock, so it stays true when syncs fail. */
export interface TaskReport extends Omit<Sighting, "type">, Scheduled {
  type: ShownType;
  /** Absent for a task of the spec, and for a retired one. With `spec`, it has left the spec and not gone yet. */
  madeBy?: "spec" | "sctool" | "operator" | "policy";
  isRetired?: boolean;
  error?: TaskError;
  /** Worth knowing, though nothing is broken. */
  notice?: string;
  /** Manager has not been read, so an absent time is not known. */
  isUnknown?: boolean;
  /** Manager's word for the latest run. */
  status?: string;
  /** Why the run that ended at `lastError` failed. */
  cause?: string;
  /** A run failed, with no retry to come, and none has succeeded since. */
  hasGivenUp?: boolean;
  /** Its runs take no snapshot. */
  onlyPurges?: boolean;
  /** The tag of its last snapshot could not be read, so `goodAt` is the end of that run. */
  isAgeAssumed?: boolean;
  firstSeen?: number;
  /** It is overdue after this. Absent where it has no run to make. */
  deadline?: number;
  /** For a recurring backup: its deadline, as if it were not paused. */
  coversUntil?: number;
  isRecurring?: boolean;
  maxAgeSeconds?: number;
  /** By an administrator or a policy. */
  isPaused?: boolean;
  disabled?: boolean;
  /** A policy stopped the task. */
  suspended?: boolean;
  /** A confirmation would release it. */
  guarded?: boolean;
  /** Manager lost it, and it was made again at that time. */
  lost?: { id: string; at: number };
  /** When to look again, for a task that runs once. */
  startsAt?: number;
  snapshotTag?: string;
  listing?: SnapshotListing;
  /** Why its last snapshot protects nothing, or is not known to. */
  doubt?: Doubt;
  validation?: Validation;
}

/** What the bucket last showed of a backup's latest snapshot. */
export interface SnapshotListing {
  at: number;
  /** The success that it is about. */
  ofSuccess: number;
  /** When to list it again. */
  dueAt: number;
  failingSince?: number;
  foundIn?: string[];
  doubt?: Doubt;
}

/** A backup's latest snapshot stays where it is when its location changes. */
export const bucketsOfLatest = (
  { properties }: Pick<Task, "properties">,
  known?: { listing?: SnapshotListing },
): string[] => known?.listing?.foundIn ?? bucketsOf(properties);

export interface Doubt {
  /** `NotListed` leaves the question open. With any other, the snapshot is known not to do. */
  reason: "NotListed" | "Missing" | "Incomplete" | "Broken" | "HalfRestored";
  message: string;
}

export const isUnsound = ({ doubt }: { doubt?: Doubt }): boolean => doubt !== undefined && doubt.reason !== "NotListed";

/** What the latest sync of a cluster found. The API, the page, the metrics and a policy's status all show this. */
export interface Report {
  uid: string;
  createdAt: number;
  syncedAt: number;
  /** When Manager's tasks were last read. Absent if that is not known to have happened. */
  readAt?: number;
  managerId?: string;
  /** Ids that the cluster has had. What is filed under them is never purged. */
  earlierIds?: string[];
  /** How many nodes it had, and since when, as in the registration's label. */
  layouts?: string;
  pins?: Pin[];
  /** The restore into it that has not finished. */
  restore?: { key: string; isStranded: boolean };
  /** The drills that have leave to restore from it. */
  drills?: DrillReport[];
  restored?: Restored;
  /** When a listing last showed a sound snapshot, whatever has become of that since. */
  listedAt?: number;
  /** A drill has made it, and will remove it. */
  isScratch?: boolean;
  /** A failure of the whole cluster. */
  error?: ClusterError;
  /** The Operator's own sync is active, so nothing is written. A notice says so. */
  observeOnly?: boolean;
  expect?: PolicySpec["expect"];
  notices: Notice[];
  tasks: TaskReport[];
}

export interface ClusterError {
  reason: "ManagerUnavailable" | "KubernetesUnavailable" | "Blocked" | "NotSynced";
  message: string;
}

/** The tasks that were in the spec. */
export const listedTasks = (report: Pick<Report, "tasks"> | undefined): (TaskReport & TaskName)[] =>
  report?.tasks.filter((task): task is TaskReport & TaskName => !task.isRetired && !task.madeBy) ?? [];

export const notInSync = (message: string): TaskError => ({ reason: "NotInSync", message });

export const isInSync = ({ error }: TaskReport): boolean =>
  !error || error.reason === "Paused" || error.reason === "RunFailed";

/** Someone else's task that is switched off, or was for one run, says nothing of how the cluster is doing. */
export const countsForCluster = ({ isRetired, madeBy, isRecurring, disabled }: TaskReport): boolean =>
  !isRetired && (!madeBy || (isRecurring === true && !disabled));
