import type { DrillState } from "../tasks/status/verdicts.ts";

// What the REST API sends, and the few words that go with it. The page imports nothing else of the service.

import type { ShownType, TaskType } from "../resources/task-types.ts";
import type { Protection, Verdict } from "../tasks/status/verdicts.ts";

export { keyOf, parseKey } from "../resources/names.ts";
export {
  describeTask,
  SHOWN_TYPES,
  type ShownType,
  TASK_TYPES,
  type TaskType,
  taskKey,
} from "../resources/task-types.ts";
export { isTrouble, PROTECTION_STATES, type Protection, VERDICTS, type Verdict } from "../tasks/status/verdicts.ts";
export * from "./audit-formats.ts";
export * from "./audit-shapes.ts";
export type * from "./recovery-shapes.ts";

export const TASK_ACTIONS = ["run", "pause", "resume", "confirm"] as const;
export type TaskAction = (typeof TASK_ACTIONS)[number];

export interface TaskView {
  type: ShownType;
  name: string;
  id: string | null;
  /** One of `sctool` or `operator` is shown and judged, and never changed. A `policy`'s validation can only be run. */
  source: "spec" | "sctool" | "operator" | "policy";
  verdict: Verdict;
  /** Manager holds it as specified. */
  inSync: boolean;
  error: string | null;
  notice: string | null;
  /** If false, Manager has not been read, and a null time is unknown. */
  historyKnown: boolean;
  lastSuccess: string | null;
  lastFailure: string | null;
  /** When a backup's last good snapshot was taken. */
  snapshotAt: string | null;
  /** It is overdue after this. */
  deadline: string | null;
  /** The id that it had until Manager lost it, for 30 days after. */
  lostId: string | null;
  recurring: boolean;
  nextRuns: string[];
  maxAge: string | null;
  /** Whatever its verdict, it will not run until it is resumed. */
  disabled: boolean;
  /** By a policy, so that it cannot be paused or resumed by hand. */
  suspended: boolean;
  /** It keeps more than the spec asks, until someone confirms. */
  guarded: boolean;
}

/** When each level of proof was last had. */
export interface ProofView {
  /** A snapshot was seen in the bucket, with every node. */
  listedAt: string | null;
  /** A validation found every file. */
  validatedAt: string | null;
  /** One of its snapshots was restored, by a drill or in earnest, and that took so long. */
  restoredAt: string | null;
  restoreSeconds: number | null;
  /** The worst off of the drills that restore from it. */
  drill: { namespace: string; name: string; state: DrillState; message: string } | null;
}

export interface ClusterView {
  namespace: string;
  name: string;
  managerId: string | null;
  /** Ids that it has had. Manager never purges what is filed under them. */
  earlierManagerIds: string[];
  /** The worst of its tasks', unless it is unprotected. */
  verdict: Verdict;
  protection: Protection;
  inSync: boolean;
  error: string | null;
  errorReason: "ManagerUnavailable" | "KubernetesUnavailable" | "Blocked" | "NotSynced" | null;
  observeOnly: boolean;
  notices: string[];
  syncedAt: string | null;
  /** When Manager was last read, which is how old the tasks' times are. */
  readAt: string | null;
  /** Whether the caller may resync it and act on its tasks. Only a request for this one cluster says. */
  mayAct?: boolean;
  /** The ScyllaRestore into it that has not finished. */
  restore: { name: string; halfRestored: boolean } | null;
  proof: ProofView;
  /** A drill has made it, and will remove it. */
  scratch: boolean;
  tasks: TaskView[];
}

export interface RunView {
  id: string;
  status: string;
  /** Of a validation that has ended. */
  outcome?: "passed" | "failed" | "unchecked";
  cause: string | null;
  startedAt: string | null;
  endedAt: string | null;
}

export interface RunProgressView extends RunView {
  percent: number | null;
  snapshotTag: string | null;
}

/** One difference, spelled as in the spec. A side that has no value is left out. */
export interface ChangeView {
  field: string;
  from?: unknown;
  to?: unknown;
}

export type PlannedAction =
  "none" | "create" | "update" | "rename" | "suspend" | "retire" | "remove" | "keep" | "refuse";

export interface TaskPlan {
  type: TaskType;
  name: string;
  id: string | null;
  action: PlannedAction;
  changes: ChangeView[];
  /** Manager starts a run as soon as it is written. */
  runsAtOnce: boolean;
  guarded: boolean;
  retired: boolean;
  error: string | null;
  notice: string | null;
}

export interface PlanWarning {
  reason: "RetentionLowered" | "BucketChanged" | "HistoryShortened";
  task: string;
  /** How many would be purged that are kept now, or be left in the old bucket. Null if that is not known. */
  snapshots: number | null;
  message: string;
}

/** What deleting a retired backup gives up. */
export interface DeletionView {
  type: TaskType;
  name: string;
  id: string;
  /** Null if a bucket cannot be listed. */
  snapshots: number | null;
  /** Those of them that the next backup to their bucket would purge. */
  purgedAtOnce: number | null;
  message: string;
  deleted: boolean;
}

/** A backup that has gone from Manager, and would be made again under a new id. */
export interface OrphanedBackup {
  name: string;
  id: string;
  location: unknown;
  lastSuccess: string | null;
  message: string;
}

export type SyncOwner = "operator" | "service";

export interface PlanView {
  namespace: string;
  name: string;
  managerId: string | null;
  /** Why nothing, or not all of this, would be done. */
  error: string | null;
  notices: string[];
  /** Who syncs the cluster's tasks. While the Operator does, the plan is of what a hand-over would change. */
  owner: { now: SyncOwner; after: SyncOwner };
  /** What, in a proposed ScyllaCluster, would restart the database. */
  restarts: string[];
  registration: { action: "none" | "create" | "update"; changes: ChangeView[] };
  tasks: TaskPlan[];
  warnings: PlanWarning[];
  orphanedBackups: OrphanedBackup[];
}

/** What Manager holds for a cluster, and what speaks against handing it over. */
export interface HandoverView {
  namespace: string;
  name: string;
  uid: string;
  managerId: string | null;
  observeOnly: boolean;
  /** Every backup and repair. `owner` goes by its labels, and is null without an owner-uid. */
  tasks: { type: TaskType; name: string; id: string; inSpec: boolean; owner: "service" | "other" | null }[];
  objections: string[];
  warnings: string[];
}
