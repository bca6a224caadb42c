import type { Contents } from "../contents.ts";
import type { Manager, Registration } from "../manager.ts";
import type { RepairTarget } from "../repair-target.ts";
import type { Run, Task } from "../task.ts";
import type { Plan } from "./plan.ts";
import type { RestoreTarget } from "./target.ts";

export const RESTORE_STAGES = [
  "INIT",
  "DROP_VIEWS",
  "DISABLE_TGC",
  "DATA",
  "REPAIR",
  "ENABLE_TGC",
  "RECREATE_VIEWS",
] as const;

export type RestoreStage = (typeof RESTORE_STAGES)[number];

/** What one node wrote of one table, once it is loaded. */
export interface LoadedBatch {
  table: string;
  bytes: number;
  host: string;
  startedAt: number;
  endedAt: number;
}

/** How far a run has come. The task's next run starts from a copy. */
export interface RestoreWork extends Plan {
  tag: string;
  stage: RestoreStage | "DONE";
  loaded: Map<string, LoadedBatch>;
  viewStatus: "" | "STARTED" | "SUCCESS";
  repair?: { target: RepairTarget; startedAt: number; endedAt?: number };
  /** Whether each table held data when the task, in any run, first loaded into it. */
  heldData: Map<string, boolean>;
}

export interface SchemaLoad {
  /** The name of the cluster that was restored into. */
  cluster: string;
  snapshotTag: string;
  sourceClusterId: string;
  taskId: string;
  runId: string;
}

export interface Load extends SchemaLoad {
  table: string;
  /** Whether the table held data before this task first loaded it. */
  intoData: boolean;
}

/** A point between two acts of a run. */
export interface Pause {
  stage: RestoreStage;
  /** Of a restore's duration. */
  share: number;
  /** Whether a control can hold or fail the run here. */
  isGate: boolean;
}

/** Each pause is answered with whether the run is to fail there. */
export type Steps = Generator<Pause, void, boolean>;

export interface Restore {
  manager: Manager;
  registration: Registration;
  task: Task;
  run: Run;
  target: RestoreTarget;
  work: RestoreWork;
}

export const contentsNow = ({ manager, registration }: Restore) => manager.nodesOf(registration).contents;

export function alter(restore: Restore, change: (contents: Contents) => Contents): void {
  const contents = change(contentsNow(restore));
  restore.manager.conditions.databases.change(restore.registration.cluster.host, { contents });
}

export const loadOf = ({ registration, task, run, target }: Restore, sourceClusterId: string): SchemaLoad => ({
  cluster: registration.cluster.name,
  snapshotTag: target.tag,
  sourceClusterId,
  taskId: task.id,
  runId: run.id,
});

/** The pause before one of `count` acts in `DATA`. The gates begin half-way, so that a held run has done a part. */
export const dataPause = (index: number, count: number): Pause => ({
  stage: "DATA",
  share: 0.7 / Math.max(1, count),
  isGate: index >= Math.floor(count / 2),
});

export const stagePause = (stage: RestoreStage): Pause => ({ stage, share: 0.05, isGate: true });
