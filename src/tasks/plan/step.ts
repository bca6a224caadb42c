import type { ClusterStatus, StatusEntry } from "../../resources/scylla-cluster.ts";
import type { TaskName } from "../../resources/task-types.ts";
import type { Owed } from "../deadline.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import type { TaskProblem } from "../desired/problems.ts";
import type { Owner } from "../labels.ts";
import type { HeldTask, Labels, Task } from "../model.ts";
import type { Change } from "./diff.ts";
import type { Facts } from "./facts.ts";
import type { Lowering } from "./guard.ts";
import type { Pin } from "./pins.ts";

/** What a user asks of one task through the API. */
export interface Intent extends TaskName {
  action: "run" | "pause" | "resume" | "confirm" | "delete";
}

/** What an earlier sync saw of a task in the spec, even if it could not tell Manager. */
export interface Sighting extends TaskName {
  id?: string;
  digest?: string;
  /** Manager's retention then, as JSON has it: null is no limit. */
  keeps?: { count: number | null; days: number | null };
  lastSuccess?: number;
  /** The time of its last good run. For a backup that is when the snapshot was taken, however long the run went on. */
  goodAt?: number;
  owed?: Owed;
  lastError?: number;
}

/** A backup of the spec's that Manager held at an earlier sync. */
export interface KnownBackup {
  id: string;
  name: string;
  /** Absent where it is not known. */
  keeps?: Sighting["keeps"];
}

/** All that a plan is made from. */
export interface Planning {
  desired: DesiredTask[];
  held: HeldTask[];
  status: ClusterStatus;
  /** The registration's labels. */
  records: Labels;
  owner: Owner;
  now: number;
  /** When the ScyllaCluster was made. */
  createdAt?: number;
  facts: Facts;
  /** Why nothing may run: the policy suspends the whole cluster, or the ScyllaCluster is gone. */
  stopAll?: "suspended" | "deleted";
  /** The `taskKey` of each task that this service, and not an administrator, has stopped. */
  stopped?: ReadonlySet<string>;
  sightings?: Sighting[];
  /** Tasks that are ours though neither a label nor status says so any more. */
  knownIds?: string[];
  /** Those that Manager no longer held when the sync began. */
  lost?: KnownBackup[];
  /** Since when Manager has failed to name the database's hosts. */
  hostsUnknownSince?: number;
  intent?: Intent;
  /** Absent where the backups are to stay pinned or unpinned as they are. */
  pins?: Pin[];
  /** By a write's subject: whether its last attempt failed, and whether that is so in this very sync. */
  failures?: { hasFailed(subject: string): boolean; isRefused(subject: string): boolean };
}

export type Stop = "paused" | "suspended" | "held" | "retired" | "deleted";

export interface Write {
  /** What its refusals are counted under. */
  subject: string;
  task: Task;
  changes: Change[];
  /** Start the task once it is written. */
  runNow: boolean;
  /** Set where any of the task's `stoppedForms` will do. */
  form?: "parked" | "disabled";
}

/** What to do about one task: `disable`, then `write` or `remove`. */
export interface Step extends TaskName {
  /** Absent for a task of ours that left the spec. */
  desired?: DesiredTask;
  held?: HeldTask;
  entry?: StatusEntry;
  problems: TaskProblem[];
  notice?: string;
  /** Why it is not to run. */
  stop?: Stop;
  /** The service has stopped it or is about to, and will let it run again. */
  isOurStop: boolean;
  /** Stop and disable it. Unlike a write, this works while the database is down. */
  disable: boolean;
  /** A create, or an update if there is a held task. */
  write?: Write;
  remove: boolean;
  /** Its only run is past, and Manager did not make it. */
  start?: boolean;
  /** It left the spec, and goes on as it is until every new task of its type exists. This is what follows. */
  awaits?: "retirement" | "removal";
  /** Why Manager keeps more than the spec asks. */
  guard?: string;
  /** Why it is held back. */
  hold?: string;
  lowering?: Lowering;
  /** It is disabled or about to be, on a Manager that then drops its retention, and is not parked yet. */
  isUnparked?: boolean;
  /** The id that it had, which Manager no longer holds. */
  lostId?: string;
}

export const changesManager = ({ disable, write, remove, start }: Step): boolean =>
  disable || remove || start === true || write !== undefined;

export const isAskedTo = (task: TaskName, action: Intent["action"], { intent }: Planning): boolean =>
  intent?.action === action && intent.type === task.type && intent.name === task.name;

/** One that is not to run is written under its id, since its name may be another task's too. */
export const stopSubject = ({ id }: HeldTask): string => `stop/${id}`;
