import type { ManagerClient } from "../../manager/client.ts";
import { readValidation } from "../../snapshots/validations.ts";
import { LABEL } from "../../tasks/labels.ts";
import { readLayouts, writeLayouts } from "../../tasks/layouts.ts";
import type { DatabaseStatus } from "../../tasks/model.ts";
import { isBackup } from "../../tasks/model.ts";
import { isOnDemand } from "../../tasks/on-demand.ts";
import type { Facts } from "../../tasks/plan/facts.ts";
import { DUE_SOON_MS } from "../../tasks/plan/plan.ts";
import { isValidation } from "../../tasks/plan/validations.ts";
import type { ClusterPlanner } from "./cluster-plan.ts";
import { checkLogin } from "./login-checks.ts";
import type { SyncRecord } from "./reporter.ts";
import { readRunFacts } from "./run-facts.ts";
import { proveSnapshots } from "./snapshot-proof.ts";

/** Once in a sync. */
export async function readDatabase(manager: ManagerClient, clusterId: string, facts: Facts): Promise<DatabaseStatus> {
  facts.database ??= await manager.readDatabase(clusterId);
  return facts.database;
}

/** What is not in the list of tasks: how their runs went, what the bucket holds, and whether the database takes the login. */
export async function readResults(
  manager: ManagerClient,
  planner: ClusterPlanner,
  record: SyncRecord,
  isResync: boolean,
): Promise<void> {
  const { registration, facts, observation } = planner;
  if (!registration) return;
  const { id: clusterId } = registration;
  const { earlier } = record;
  const { sideTasks } = observation.inManager;
  const tasks = [...planner.tasks.values()].filter((task) => !isOnDemand(task));
  const runs = await readRunFacts(manager, clusterId, tasks, earlier);
  for (const task of sideTasks.filter(isValidation))
    runs.set(task.id, { validation: await readValidation(manager, clusterId, task, earlier) });

  const noteLayouts = async (afresh: boolean) => {
    if (afresh) await readDatabase(manager, clusterId, facts);
    const known = readLayouts(registration.labels[LABEL.layouts], record.layouts ?? earlier?.layouts);
    record.layouts = writeLayouts(known, facts.database?.nodes, Date.now());
    return readLayouts(record.layouts);
  };
  // For a cluster that this service syncs, the plan has asked already.
  const isBackupDue = () =>
    tasks.some((task) => isBackup(task) && (task.runs.nextRun ?? Infinity) - Date.now() <= DUE_SOON_MS);
  await noteLayouts(record.observeOnly !== undefined && (isResync || isBackupDue()));
  await proveSnapshots({
    manager,
    clusterId,
    tasks: [...tasks, ...sideTasks],
    labels: registration.labels,
    runs,
    readLayouts: noteLayouts,
    isResync,
  });
  record.runs = runs;
  await checkLogin(manager, registration, facts, record.state);
}
