import type { Clusters } from "../kubernetes/clusters.ts";
import type { OperatorPresence } from "../kubernetes/operator.ts";
import type { Policies } from "../kubernetes/policies.ts";
import type { ManagerClient } from "../manager/client.ts";
import { ManagerOutage } from "../manager/errors.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import type { ScyllaCluster } from "../resources/scylla-cluster.ts";
import { ownsSnapshots } from "../resources/task-types.ts";
import { desiredTasks, specError } from "../tasks/desired/desired-tasks.ts";
import type { AnyTask, Registration } from "../tasks/model.ts";
import { bucketsOf, isBackup, isSpecType } from "../tasks/model.ts";
import { foreignOwnerError, isUuid } from "../tasks/plan/registration.ts";
import { asPlanned } from "../tasks/plan/wire-form.ts";
import type { Report } from "../tasks/status/report.ts";
import { Impossible, Waiting } from "./setbacks.ts";

/** What other work may ask of the ScyllaClusters' controller. */
export interface ClusterSyncs {
  reportOf(key: string): Promise<Report | undefined>;
  sync(key: string): Promise<void>;
  /** It also asks for the database's hosts, and tries refused writes again. */
  resync(key: string): Promise<unknown>;
  /** Has the cluster look at the restores into another, and keep its snapshots for those that need them. */
  pin(key: string, targetId: string): Promise<void>;
}

export interface HoldingUses {
  instance: string;
  clusters: Clusters;
  policies: Policies;
  operator: OperatorPresence;
  syncs: ClusterSyncs;
}

/** What Manager holds under one cluster id. */
export interface Holdings {
  id: string;
  registration: Registration;
  tasks: AnyTask[];
  /** The latest of its ScyllaCluster, if this service has one. */
  report?: Report;
}

export async function readTasks(manager: ManagerClient, id: string): Promise<AnyTask[]> {
  const tasks = await manager.listAllTasks(id);
  if (!tasks) throw new ManagerOutage("Manager lost the cluster while it was being read");
  return tasks.map((task) => (isSpecType(task) ? asPlanned(task) : task));
}

const withTasks = async (
  manager: ManagerClient,
  registration: Registration,
  report: Report | undefined,
): Promise<Holdings> => ({
  id: registration.id,
  registration,
  tasks: await readTasks(manager, registration.id),
  report: report?.managerId === registration.id ? report : undefined,
});

/** The ScyllaCluster need not exist any more. */
export async function holdingsByName(
  { syncs }: HoldingUses,
  manager: ManagerClient,
  name: ObjectName,
): Promise<Holdings | undefined> {
  const key = keyOf(name);
  const report = await syncs.reportOf(key);
  // A report's id may have come from status, which anyone can copy.
  const hinted = isUuid(report?.managerId ?? "") ? await manager.findCluster(report?.managerId ?? "") : undefined;
  const registration = hinted?.name === key ? hinted : await manager.findCluster(key);
  return registration && withTasks(manager, registration, report);
}

export async function holdingsById(
  { syncs }: HoldingUses,
  manager: ManagerClient,
  id: string,
): Promise<Holdings | undefined> {
  const registration = await manager.findCluster(id);
  return registration && withTasks(manager, registration, await syncs.reportOf(registration.name));
}

/** A ScyllaCluster that this service may act on. */
export interface Target extends Holdings {
  cluster: ScyllaCluster;
}

export async function locate(uses: HoldingUses, manager: ManagerClient, cluster: ScyllaCluster): Promise<Target> {
  const key = keyOf(cluster);
  const holdings = await holdingsByName(uses, manager, cluster);
  if (!holdings) {
    const report = await uses.syncs.reportOf(key);
    // A cluster that was left alone is registered once one of our objects names it.
    if (report?.notices.some(({ reason }) => reason === "Unmanaged")) await uses.syncs.sync(key);
    const cause = report?.error ? `: ${report.error.message}` : "";
    throw new Waiting("NotRegistered", `waiting for ${key} to be registered in Manager${cause}`);
  }
  const foreign = foreignOwnerError(holdings.registration, uses.instance);
  if (foreign) throw new Impossible("OtherInstance", foreign);
  return { ...holdings, cluster };
}

/** Whether work in `namespace` may name a cluster as its source. */
export async function mayRestoreFrom(
  { policies, clusters }: HoldingUses,
  source: ObjectName,
  namespace: string,
): Promise<boolean> {
  if (source.namespace === namespace) return true;
  const policy = clusters.watchesNamespace(source.namespace) ? await policies.readLive(source) : undefined;
  return policy?.spec.allowRestoreTo?.includes(namespace) === true;
}

export async function requireLeave(uses: HoldingUses, source: ObjectName, namespace: string): Promise<void> {
  if (await mayRestoreFrom(uses, source, namespace)) return;
  const policy = `ScyllaTaskPolicy ${keyOf(source)}`;
  throw new Impossible(
    "NotAllowed",
    `${keyOf(source)} is in another namespace, and no ${policy} lists ${namespace} in allowRestoreTo; check its name too`,
  );
}

/** The cluster whose snapshots are to be read through `target`. */
export async function findSource(
  uses: HoldingUses,
  manager: ManagerClient,
  target: Target,
  name: ObjectName,
): Promise<Holdings> {
  if (keyOf(name) === keyOf(target.cluster)) return target;
  await requireLeave(uses, name, target.cluster.namespace);
  const holdings = await holdingsByName(uses, manager, name);
  if (holdings) return holdings;
  const remedy = "check the name or, if Manager has lost it, go by the bucket's location";
  throw new Impossible("UnknownSource", `Manager knows no cluster ${keyOf(name)}; ${remedy}`);
}

/** Those of its tasks and of their latest snapshots, and those of its spec, which Manager may not have taken. */
export function bucketsOfSource({ clusters }: HoldingUses, { tasks, registration, report }: Holdings): string[] {
  const spec = clusters.watcher.items.get(registration.name)?.spec;
  const desired = spec && !specError(spec) ? desiredTasks(spec).filter(ownsSnapshots) : [];
  const places = [
    ...tasks.filter(isBackup).map(({ properties }) => properties),
    ...desired.map(({ values }) => values),
  ];
  const ofLatest = report?.tasks.flatMap(({ listing }) => listing?.foundIn ?? []) ?? [];
  return [...new Set([...places.flatMap(bucketsOf), ...ofLatest])].sort();
}
