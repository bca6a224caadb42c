import {
  type BackupWork,
  checkSchemaReadable,
  checkUpload,
  locationsUsed,
  lostNode,
  type Owner,
  resumedWork,
  storeSnapshot,
} from "./backup/run.ts";
import { backupTarget, checkBackup, decodeBackup } from "./backup/target.ts";
import { checkValidation, validate } from "./backup/validation.ts";
import { ApiError, failure, within } from "./errors.ts";
import { checkExclusion } from "./exclusion.ts";
import type { Manager, Registration } from "./manager.ts";
import type { Nodes } from "./nodes.ts";
import { checkRepair } from "./repair-target.ts";
import { beginRestore } from "./restore/job.ts";
import { retentionMap } from "./retention.ts";
import { SLOW_RUN_MS } from "./run-share.ts";
import type { Job } from "./scheduler.ts";
import type { Run, Task } from "./task.ts";

export const RUN_MODES = ["normal", "hold", "fail"] as const;

export type RunMode = (typeof RUN_MODES)[number];

export const PROVOKED_FAILURE = "stub runner failure";

const ownerOf = ({ cluster }: Registration, task: Task): Owner => ({
  clusterId: cluster.id,
  clusterName: cluster.name,
  taskId: task.id,
  taskName: task.name,
});

/** Returns what ends the backup. Its owner, settings and retention map are those of the start. */
function beginBackup(manager: Manager, registration: Registration, task: Task, run: Run, afresh: boolean) {
  const { release, clock, buckets, tags } = manager.conditions;
  const rules = retentionMap(registration.tasks.everStored(), release);
  const target = within("get backup target", () =>
    checkBackup(task.properties, () => manager.connect(registration), release, buckets),
  );
  const nodes = manager.nodesOf(registration);
  const { database } = nodes;
  const resumed = target.continues && !afresh ? resumedWork(task, target, run.startedAt) : undefined;
  const work: BackupWork = resumed ?? { ...target, database, takenAt: tags.next(run.startedAt, release) };
  checkSchemaReadable(work, nodes, release);
  run.backup = work;
  if (lostNode(work, target.nodes, database)) throw failure("missing hosts to resume backup");

  const owner = ownerOf(registration, task);
  return () => {
    within("upload", () => checkUpload(work, manager.nodesOf(registration), buckets));
    storeSnapshot(work, owner, buckets, release);
    const { clusterId, taskId: byTaskId } = owner;
    const isBeingRestored = (tag: string, bucket: string) => manager.isBeingRestored(tag, bucket);
    buckets.purge({ clusterId, byTaskId, locations: locationsUsed(work), rules, at: clock.now(), isBeingRestored });
  };
}

/** Returns what ends the work, if anything does. */
function beginWork(manager: Manager, registration: Registration, task: Task, run: Run, afresh: boolean) {
  if (task.type === "backup") return beginBackup(manager, registration, task, run, afresh);
  if (task.type === "validate_backup") {
    const target = within("get validation target", () => checkValidation(manager, registration, task.properties));
    return () => validate(manager, registration, target, run);
  }
  if (task.type === "repair") {
    const connect = () => manager.connect(registration);
    run.repair = within("get repair target", () => checkRepair(task.properties, connect, manager.conditions.release));
  }
  return undefined;
}

/** Starts what a run does to the nodes and buckets. Refuses as the task's creation would at this moment. */
export function beginJob(manager: Manager, task: Task, run: Run, afresh: boolean): Job {
  const { release, runModes, clock } = manager.conditions;
  const registration = manager.find(task.clusterId);
  if (!registration) throw failure("get client: not found");
  const others = registration.tasks.scheduler.running().filter((other) => other !== task);
  checkExclusion(
    task.type,
    others.map(({ type }) => type),
    release,
  );
  if (task.type === "restore") return beginRestore(manager, registration, task, run, afresh);

  const endWork = beginWork(manager, registration, task, run, afresh);
  const doomed = task.name.includes("fail");
  const dueAt = task.name.includes("slow") ? clock.now() + SLOW_RUN_MS : Number.NEGATIVE_INFINITY;
  return {
    advance() {
      const mode = runModes.get(registration.cluster.name);
      if (dueAt > clock.now()) return dueAt - clock.now();
      if (mode === "hold") return "held";
      if (doomed || mode === "fail") throw failure(PROVOKED_FAILURE);
      endWork?.();
      return "done";
    },
  };
}

function recordBackup(manager: Manager, registration: Registration, task: Task, run: Run, nodes: Nodes): void {
  const { release, buckets, tags } = manager.conditions;
  const target = backupTarget(decodeBackup(task.properties, release), nodes);
  run.backup = { ...target, database: nodes.database, takenAt: tags.past(run.startedAt, release) };
  if (run.status === "DONE") storeSnapshot(run.backup, ownerOf(registration, task), buckets, release);
}

/** Gives a run that was added to the history its progress and snapshot. Today's outages do not touch it. */
export function recordWork(manager: Manager, registration: Registration, task: Task, run: Run): void {
  if (run.status === "ERROR") return;
  const nodes: Nodes = { ...manager.nodesOf(registration), mode: "up" };
  try {
    if (task.type === "backup") recordBackup(manager, registration, task, run, nodes);
    if (task.type === "repair") run.repair = checkRepair(task.properties, () => nodes, manager.conditions.release);
  } catch (error) {
    // The task selects nothing in the present topology, so its run has nothing to show.
    if (!(error instanceof ApiError)) throw error;
  }
}
