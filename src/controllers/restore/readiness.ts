import type { ManagerClient } from "../../manager/client.ts";
import { keyOf } from "../../resources/names.ts";
import { counted } from "../../shared/text.ts";
import type { HoldingUses, Target } from "../../snapshots/holdings.ts";
import { Impossible, suspended, Waiting } from "../../snapshots/setbacks.ts";
import { sharesHost } from "../../tasks/hosts.ts";
import { LABEL, readList } from "../../tasks/labels.ts";
import type { AnyTask, DatabaseStatus } from "../../tasks/model.ts";
import { isGoingOn } from "../../tasks/model.ts";
import type { RestoreRecord } from "../../tasks/restores.ts";
import { isOpen, isStranded, restoreRecords } from "../../tasks/restores.ts";
import { isAtLeast } from "../../values/version.ts";
import type { JobUses } from "../job-controller.ts";

interface Datacenter {
  name?: string;
  racks?: { members?: number }[];
}

function requireManager(version: string): void {
  if (isAtLeast(version, 3, 6, 0) === false)
    throw new Impossible(
      "OldManager",
      `Manager ${version} cannot hold a cluster's other tasks during a restore; upgrade it to 3.6 or later`,
    );
}

/** One restore has a cluster at a time. `own` is the one that asks. */
export function requireTurn(tasks: AnyTask[], own: RestoreRecord | undefined): void {
  const isOwn = (record: RestoreRecord) => record.tasks.some(({ id }) => own?.tasks.some((task) => task.id === id));
  const rival = restoreRecords(tasks).find((record) => (isOpen(record) || record.isActive) && !isOwn(record));
  if (rival && isStranded(rival)) {
    const remedy = "continue it, or give it up with `scylla-task-sync restore abandon`";
    throw new Waiting(
      "HalfRestored",
      `waiting for the ScyllaRestore ${rival.key}, which has left the cluster half restored; ${remedy}`,
    );
  }
  if (rival) throw new Waiting("OtherRestore", `waiting for the ScyllaRestore ${rival.key}`);
  const running = tasks.find((task) => task.type === "restore" && isGoingOn(task));
  if (running)
    throw new Waiting("OtherRestore", `waiting for the run of the restore ${running.name || running.id} to end`);
}

/** Whether the cluster is suspended in a way that lets a restore run. */
export async function isSuspendedForRestores(manager: ManagerClient, clusterId: string): Promise<boolean> {
  const suspension = await manager.recovery.readSuspension(clusterId);
  if (!suspension || suspension.allows === "restore") return suspension !== undefined;
  throw suspended();
}

/** Every node that the ScyllaCluster is to have is up, and takes Manager's login. */
async function requireDatabase(uses: HoldingUses, manager: ManagerClient, target: Target): Promise<DatabaseStatus> {
  const [database, whole] = await Promise.all([
    manager.readDatabase(target.id),
    uses.clusters.readWhole(target.cluster),
  ]);
  const { nodes } = database;
  if (nodes.length === 0) throw new Waiting("NodesDown", "waiting for the database, which Manager cannot reach");
  if (database.acceptsLogin === false)
    throw new Impossible(
      "LoginRefused",
      "the database refuses Manager's CQL login; set cql.credentialsSecret in its ScyllaTaskPolicy",
    );
  const down = nodes.filter(({ isUp, cqlStatus }) => !isUp || cqlStatus !== "UP").map(({ address }) => address);
  if (down.length)
    throw new Waiting(
      "NodesDown",
      `waiting for ${counted(down.length, "node")} to be up and answer CQL: ${down.slice(0, 5).join(", ")}`,
    );

  // Nodes join one at a time, and each that has joined is up.
  const { name, racks = [] } = (whole?.spec as { datacenter?: Datacenter } | undefined)?.datacenter ?? {};
  const wanted = racks.reduce((sum, { members = 0 }) => sum + members, 0);
  const joined = nodes.filter(({ dc }) => dc === name).length || nodes.length;
  if (joined < wanted) throw new Waiting("NodesDown", `waiting for the nodes: ${joined} of ${wanted} have joined`);

  await requireRecorded(uses, target, database.hostIds);
  return database;
}

/** Until the sync has seen a new database, the old one's snapshots pass for its own. */
async function requireRecorded(
  { syncs, operator }: HoldingUses,
  { cluster, registration, report }: Target,
  hostIds: string[],
): Promise<void> {
  if (operator.reasonToObserve(cluster)) return;
  const [uid, ...recorded] = readList(registration.labels[LABEL.database]);
  const isRecorded = uid === cluster.uid && sharesHost(recorded, hostIds);
  if (isRecorded) return;
  await syncs.resync(keyOf(cluster));
  throw new Waiting(
    "NotSynced",
    `waiting for the sync of ${keyOf(cluster)} to note its database${report?.error ? `: ${report.error.message}` : ""}`,
  );
}

/** Whether a restore could begin in the cluster now. `own` is the record of the one that asks. */
export async function requireReady(
  uses: JobUses,
  manager: ManagerClient,
  target: Target,
  own?: RestoreRecord,
): Promise<DatabaseStatus> {
  requireManager(await uses.directory.version());
  requireTurn(target.tasks, own);
  await isSuspendedForRestores(manager, target.id);
  return requireDatabase(uses, manager, target);
}
