import type { KubernetesApi } from "../../kubernetes/api.ts";
import { CLUSTERS } from "../../kubernetes/clusters.ts";
import { type Resource, resourceOf, resourcePath } from "../../kubernetes/watcher.ts";
import { DATACENTER_KIND, MANAGER_TASK } from "../../resources/manager-task.ts";
import type { ObjectName } from "../../resources/names.ts";
import { type ClusterSpec, isReleased, SCYLLA_CLUSTER } from "../../resources/scylla-cluster.ts";
import { type KubernetesObject, list } from "./kubernetes.ts";

export const MANAGER_TASKS = resourceOf(MANAGER_TASK);
export const REGISTRATIONS: Resource = { ...MANAGER_TASKS, plural: "scylladbmanagerclusterregistrations" };
export const DATACENTERS: Resource = { ...MANAGER_TASKS, plural: "scylladbdatacenters" };
const STATEFUL_SETS: Resource = { root: "/apis/apps/v1", plural: "statefulsets" };

export const MANAGED_HASH = "scylla-operator.scylladb.com/managed-hash";

export type Annotations = Record<string, string>;

export interface Reconciled extends KubernetesObject {
  status?: {
    observedGeneration?: number;
    upgrade?: object;
    racks?: object;
    currentRevision?: string;
    updateRevision?: string;
  };
}

interface StatusEntry {
  name: string;
  error?: string;
  labels?: Record<string, string>;
}

export interface Cluster extends Reconciled {
  status?: Reconciled["status"] & { backups?: StatusEntry[]; repairs?: StatusEntry[] };
  spec: Partial<ClusterSpec> & { podMetadata?: { annotations?: Annotations } };
}

export interface StatefulSet extends Reconciled {
  spec: { template: { metadata?: { annotations?: Annotations } } };
}

export interface ManagerObject extends KubernetesObject {
  spec: { type?: string; scyllaDBClusterRef?: { kind: string; name: string } };
  status?: { taskID?: string };
}

/** A ScyllaCluster, and what the Operator keeps for it. */
export interface ClusterObjects {
  cluster: Cluster;
  datacenter: Reconciled | undefined;
  statefulSets: StatefulSet[];
  registrations: ManagerObject[];
  /** The ScyllaDBManagerTasks that the Operator made from the spec. */
  derivedTasks: ManagerObject[];
  /** Those that a user wrote. */
  ownTasks: ManagerObject[];
}

export const nameOf = ({ metadata }: KubernetesObject): ObjectName => ({
  namespace: metadata.namespace ?? "",
  name: metadata.name,
});

export const isAnnotated = ({ metadata }: KubernetesObject): boolean => isReleased(metadata.annotations);

export const isReconciled = ({ metadata, status }: Reconciled): boolean =>
  status?.observedGeneration === metadata.generation;

/** Of what the Operator last copied from the ScyllaCluster. It never takes an annotation off its copy. */
export const hashOfDatacenter = ({ datacenter }: ClusterObjects): string | undefined =>
  datacenter?.metadata.annotations?.[MANAGED_HASH]?.slice(0, 8);

/** Undefined if there is no such ScyllaCluster. */
export async function readObjects(api: KubernetesApi, { namespace, name }: ObjectName) {
  const referring = async (resource: Resource) =>
    (await list<ManagerObject>(api, resource, namespace)).filter(
      ({ spec: { scyllaDBClusterRef: target } }) => target?.kind === DATACENTER_KIND && target.name === name,
    );
  const [cluster, datacenter, statefulSets, registrations, tasks] = await Promise.all([
    api.find<Cluster>(resourcePath(CLUSTERS, namespace, name)),
    api.find<Reconciled>(resourcePath(DATACENTERS, namespace, name)),
    list<StatefulSet>(api, STATEFUL_SETS, namespace, { labelSelector: `scylla/cluster=${name}` }),
    referring(REGISTRATIONS),
    referring(MANAGER_TASKS),
  ]);
  if (!cluster) return undefined;
  const derivedTasks = tasks.filter(({ metadata }) =>
    metadata.ownerReferences?.some(({ kind }) => kind === SCYLLA_CLUSTER.kind),
  );
  const ownTasks = tasks.filter((task) => !derivedTasks.includes(task));
  return { cluster, datacenter, statefulSets, registrations, derivedTasks, ownTasks } satisfies ClusterObjects;
}
