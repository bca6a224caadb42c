import type { Mapping } from "../shared/json.ts";
import { isMapping } from "../shared/json.ts";

/** Client-side apply keeps the whole manifest in it, so it changes with every edit. */
export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

/** The Operator sets this annotation on every pod. */
export const ALWAYS_SET = { "prometheus.io/scrape": "true" };

export const METADATA_PARTS = ["labels", "annotations"] as const;
export type Part = (typeof METADATA_PARTS)[number];

/** A whole ScyllaCluster, as Kubernetes or a file has it. */
export interface WholeCluster {
  metadata?: unknown;
  spec?: unknown;
}

export const mappingAt = (value: unknown, ...path: string[]): Mapping => {
  const found = path.reduce((at, key) => (isMapping(at) ? at[key] : undefined), value);
  return isMapping(found) ? found : {};
};

/** With at least one entry in `spec.podMetadata`, the Operator no longer copies the ScyllaCluster's own to its pods. */
export const isPinned = (cluster: WholeCluster, part: Part): boolean =>
  Object.keys(mappingAt(cluster, "spec", "podMetadata", part)).length > 0;

export const onPods = (cluster: WholeCluster, part: Part): Mapping =>
  isPinned(cluster, part) ? mappingAt(cluster, "spec", "podMetadata", part) : mappingAt(cluster, "metadata", part);
