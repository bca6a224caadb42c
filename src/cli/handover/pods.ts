import { ALWAYS_SET, isPinned } from "../../resources/pod-metadata.ts";
import { fingerprint } from "../../shared/fingerprint.ts";
import type { Annotations, ClusterObjects, StatefulSet } from "./cluster-objects.ts";
import { isReconciled } from "./cluster-objects.ts";

// The Operator copies a ScyllaCluster's annotations to its pods, which restarts them, unless spec.podMetadata has some.

const OPERATORS_OWN = ["prometheus.io/port", "scylla-operator.scylladb.com/inputs-hash"];

/** With an entry that every pod has, so that the pin is never empty. */
function pinOfRack({ spec }: StatefulSet): Annotations {
  const copied = Object.entries(spec.template.metadata?.annotations ?? {});
  return { ...Object.fromEntries(copied.filter(([name]) => !OPERATORS_OWN.includes(name))), ...ALWAYS_SET };
}

/** The `spec.podMetadata.annotations` that leave the pods as they are. */
export function pinOf({ cluster, statefulSets: [first] }: ClusterObjects): Annotations | undefined {
  return isPinned(cluster, "annotations") ? cluster.spec.podMetadata?.annotations : first && pinOfRack(first);
}

export const digestOfPods = ({ statefulSets }: ClusterObjects): string =>
  fingerprint(statefulSets.map(({ metadata, spec }) => [metadata.name, spec.template]));

const isRollingOut = (set: StatefulSet) =>
  !isReconciled(set) || set.status?.currentRevision !== set.status?.updateRevision;

/** Why it cannot be promised that no pod restarts. */
export function objectionFromPods({ cluster, datacenter, statefulSets }: ClusterObjects): string | undefined {
  if (statefulSets.length === 0) return "it has no StatefulSet yet; wait until the Operator has made its pods";
  if (!isReconciled(cluster) || (datacenter && !isReconciled(datacenter)))
    return "the Operator has not applied its latest edit, which may restart its pods; wait until it has";
  // Operator 1.17 also lists a new rack twice for some seconds, and crashes on any edit until it has mended that.
  const racks = datacenter?.status?.racks;
  if (racks && Object.keys(racks).length !== statefulSets.length)
    return "a rack is being added or removed; wait until that has ended";
  if (cluster.status?.upgrade || statefulSets.some(isRollingOut))
    return "its pods are being restarted or upgraded; wait until that has ended";
  if (!isPinned(cluster, "annotations") && new Set(statefulSets.map((set) => fingerprint(pinOfRack(set)))).size > 1)
    return "its racks' pods have different annotations, so some would restart; wait until the Operator has updated all";
  return undefined;
}
