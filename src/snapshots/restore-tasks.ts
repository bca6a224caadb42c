import type { ManagerClient } from "../manager/client.ts";
import { ManagerRefusal } from "../manager/errors.ts";
import type { AnyTask, Registration } from "../tasks/model.ts";
import { hasRun } from "../tasks/model.ts";
import type { RestoreRecord } from "../tasks/restores.ts";
import { isOpen, undoStatements, withAbandoned } from "../tasks/restores.ts";

const RUNS_SEARCHED = 50;
const STAGES_BEFORE_LOADING = ["INIT", "DROP_VIEWS", "DISABLE_TGC"];

/** Stops the run and lifts the restore's own suspension. Each step may be repeated, and the last says that all are done. */
export async function releaseCluster(
  manager: ManagerClient,
  clusterId: string,
  record: RestoreRecord,
  isKnownToHold = false,
): Promise<void> {
  const enabled = record.tasks.filter((task) => task.enabled);
  if (isOpen(record)) for (const task of enabled) await manager.stopRun(clusterId, task);
  const suspends = (isKnownToHold || record.isActive) && record.attempt?.suspends;
  if (suspends && (await manager.recovery.readSuspension(clusterId))?.allows === "restore")
    await manager.recovery.resume(clusterId, { makesUp: !isOpen(record) || !record.hasBegun });
  for (const task of enabled) await manager.disableTask(clusterId, task);
}

/** After this nothing can continue it, and nothing is kept for it. */
export async function discardRestore(manager: ManagerClient, clusterId: string, record: RestoreRecord): Promise<void> {
  await releaseCluster(manager, clusterId, record);
  // The schema's goes first: left on its own, it would pass for a restore whose tables are still to be loaded.
  for (const task of [record.schema, record.tables]) if (task) await manager.deleteTask(clusterId, task);
}

/**
 * Before its tasks go, which are the only other record that the name was used, and of which snapshots are of a half
 * restored cluster. Undefined if Manager refuses, as it does before 3.7 while the database is down.
 */
export async function noteAbandoned(
  manager: ManagerClient,
  registration: Registration,
  record: RestoreRecord,
): Promise<Registration | undefined> {
  if (!record.hasBegun) return registration;
  const noted = { ...registration, labels: withAbandoned(registration.labels, record, Date.now()) };
  try {
    await manager.updateCluster(noted);
    return noted;
  } catch (error) {
    if (error instanceof ManagerRefusal) return undefined;
    throw error;
  }
}

/** True also where its runs cannot tell, as when they have expired. */
export async function mayHaveLoaded(manager: ManagerClient, clusterId: string, task: AnyTask): Promise<boolean> {
  if (!hasRun(task)) return false;
  const runs = await manager.listRuns(clusterId, task, RUNS_SEARCHED);
  for (const { id } of runs) {
    const stage = (await manager.readRun(clusterId, task, id))?.stage;
    if (stage && !STAGES_BEFORE_LOADING.includes(stage)) return true;
  }
  return runs.length === 0 || runs.length === RUNS_SEARCHED;
}

/** The CQL that puts back what the restore has changed. It cannot be read once the task is deleted. */
export async function readUndo(
  manager: ManagerClient,
  clusterId: string,
  { tables }: RestoreRecord,
): Promise<string[]> {
  if (!tables) return [];
  // A run that failed early has no progress, and changed nothing.
  for (const { id } of await manager.listRuns(clusterId, tables, RUNS_SEARCHED)) {
    const changes = (await manager.readRun(clusterId, tables, id))?.changes;
    if (changes) return undoStatements(changes);
  }
  return [];
}
