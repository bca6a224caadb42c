import { CLUSTERS } from "../../kubernetes/clusters.ts";
import type { Resource } from "../../kubernetes/watcher.ts";
import { isPinned } from "../../resources/pod-metadata.ts";
import { RELEASE_ANNOTATION } from "../../resources/scylla-cluster.ts";
import type { Cluster, ClusterObjects, ManagerObject } from "./cluster-objects.ts";
import { DATACENTERS, isAnnotated, MANAGER_TASKS, REGISTRATIONS } from "./cluster-objects.ts";
import { pathOf, type Writer } from "./kubernetes.ts";
import { pinOf } from "./pods.ts";

const OPERATOR_PREFIX = "scylla-operator.scylladb.com/";
const REGISTER_LABEL = `${OPERATOR_PREFIX}register-with-global-scylladb-manager`;

export const annotationPatch = ({ metadata }: Cluster, isOn: boolean) => ({
  metadata: { uid: metadata.uid, annotations: { [RELEASE_ANNOTATION]: isOn ? "true" : null } },
});

/** Pins the pods in the same write, so that the Operator never sees the one without the other. */
export async function setAnnotation(writer: Writer, objects: ClusterObjects, isOn: boolean): Promise<void> {
  const { cluster } = objects;
  if (isAnnotated(cluster) === isOn) return;
  const stored = await writer.patch<Cluster>(pathOf(CLUSTERS, cluster), {
    ...annotationPatch(cluster, isOn),
    spec: { podMetadata: { annotations: pinOf(objects) } },
  });
  if (!isPinned(stored, "annotations"))
    throw new Error("the API server drops spec.podMetadata, without which the pods restart");
}

export async function setRegistering(writer: Writer, { datacenter }: ClusterObjects, isOn: boolean): Promise<void> {
  if (!datacenter) return;
  await writer.patch(pathOf(DATACENTERS, datacenter), { metadata: { labels: { [REGISTER_LABEL]: String(isOn) } } });
}

/** The Operator's finalizer would delete the cluster or the task from Manager. */
async function removeUnfinalized(writer: Writer, resource: Resource, object: ManagerObject): Promise<void> {
  const { finalizers = [], deletionTimestamp } = object.metadata;
  const path = pathOf(resource, object);
  await writer.patch(path, {
    metadata: { finalizers: finalizers.filter((name) => !name.startsWith(OPERATOR_PREFIX)) },
  });
  if (!deletionTimestamp) await writer.delete(path);
}

/**
 * For a stopped Operator 1.18 or later. In this order, one that starts after any of the writes deletes nothing from
 * Manager: it is told to let go only once no finalizer is left. Without the label it would register the cluster
 * again as it starts, and then delete it.
 */
export async function detachFromOperator(writer: Writer, objects: ClusterObjects): Promise<void> {
  for (const task of objects.derivedTasks) await removeUnfinalized(writer, MANAGER_TASKS, task);
  for (const registration of objects.registrations) await removeUnfinalized(writer, REGISTRATIONS, registration);
  await setRegistering(writer, objects, false);
  await setAnnotation(writer, objects, true);
}
