import type { Part, WholeCluster } from "../resources/pod-metadata.ts";
import { ALWAYS_SET, isPinned, LAST_APPLIED, METADATA_PARTS, mappingAt, onPods } from "../resources/pod-metadata.ts";
import { TASK_LISTS } from "../resources/task-types.ts";
import type { Mapping } from "../shared/json.ts";
import { isMapping, parseJson, sameJson } from "../shared/json.ts";

/** Fields of the spec, and of a rack, that are no part of a pod's template. */
const NOT_IN_PODS = new Set<string>([
  ...TASK_LISTS,
  ...["podMetadata", "members", "automaticOrphanedNodeCleanup", "genericUpgrade", "minReadySeconds"],
]);

function lastAppliedTo(live: WholeCluster): WholeCluster | undefined {
  const lastApplied = mappingAt(live, "metadata", "annotations")[LAST_APPLIED];
  return typeof lastApplied === "string" ? parseJson<WholeCluster>(lastApplied) : undefined;
}

export const annotationsAfterApply = (live: WholeCluster, file: WholeCluster): Mapping =>
  merged([live, lastAppliedTo(live), file], "metadata", "annotations");

/** The fields by which applying a manifest would restart the database. */
export function restartingFields(live: WholeCluster, file: WholeCluster): string[] {
  const earlier = lastAppliedTo(live);
  const applied = {
    metadata: Object.fromEntries(METADATA_PARTS.map((part) => [part, merged([live, earlier, file], "metadata", part)])),
    spec: {
      podMetadata: Object.fromEntries(
        METADATA_PARTS.map((part) => [part, merged([live, earlier, file], "spec", "podMetadata", part)]),
      ),
    },
  };
  const isEdited = earlier && !(sameJson(earlier.spec, file.spec) && hasSameMetadata(earlier, file));
  return [
    ...METADATA_PARTS.filter((part) => changesPods(live, applied, part)).map((part) => `the pods' ${part}`),
    ...(isEdited && !isPinned(applied, "annotations") ? [LAST_APPLIED] : []),
    ...new Set([...changed(live.spec, file.spec, "spec"), ...changed(file.spec, earlier?.spec, "spec")]),
  ];
}

/**
 * Unpinned pods follow the ScyllaDBDatacenter, from which the Operator never removes a label or an annotation. So a
 * removal changes nothing, and the end of a pin may bring back whatever the ScyllaCluster once had.
 */
function changesPods(live: WholeCluster, applied: WholeCluster, part: Part): boolean {
  const always = part === "annotations" ? ALWAYS_SET : {};
  const [before, after] = [live, applied].map((cluster) => ({ ...onPods(cluster, part), ...always }));
  if (isPinned(applied, part)) return !sameJson(before, after);
  return isPinned(live, part) || !sameJson(before, { ...before, ...after });
}

const hasSameMetadata = (a: WholeCluster, b: WholeCluster) =>
  METADATA_PARTS.every((part) => sameJson(mappingAt(a, "metadata", part), mappingAt(b, "metadata", part)));

/** Apply removes only the keys that it had set, unless the whole mapping has left the file. */
function merged(objects: (WholeCluster | undefined)[], ...path: string[]): Mapping {
  const [live = {}, earlier = {}, file = {}] = objects.map((object) => mappingAt(object, ...path));
  if (Object.keys(earlier).length > 0 && Object.keys(file).length === 0) return {};
  return { ...Object.fromEntries(Object.entries(live).filter(([key]) => !Object.hasOwn(earlier, key))), ...file };
}

/** Where `set` says something else than `base`, which may hold defaults besides. A further rack restarts no other. */
function changed(base: unknown, set: unknown, path: string): string[] {
  if (set === undefined) return [];
  if (Array.isArray(set) && Array.isArray(base) && path.endsWith(".racks"))
    return set.slice(0, base.length).flatMap((rack, index) => changed(base[index], rack, `${path}[${index}]`));
  if (Array.isArray(set)) {
    const items = Array.isArray(base) ? base : [];
    return set.length !== items.length || set.some((item, at) => changed(items[at], item, path).length) ? [path] : [];
  }
  // A quantity may be a number in a file, and text in Kubernetes.
  if (!isMapping(set)) return String(set) === String(base) ? [] : [path];
  return Object.entries(set).flatMap(([key, value]) =>
    NOT_IN_PODS.has(key) ? [] : changed(mappingAt(base)[key], value, `${path}.${key}`),
  );
}

/** Whether the manifest shows that it is applied by something that keeps no `last-applied-configuration`. */
function isAppliedOtherwise(file: WholeCluster): boolean {
  const [labels, annotations] = METADATA_PARTS.map((part) => mappingAt(file, "metadata", part));
  const options = String(annotations?.["argocd.argoproj.io/sync-options"]);
  return options.includes("ServerSideApply=true") || "kustomize.toolkit.fluxcd.io/name" in (labels ?? {});
}

/** A manifest with no datacenter has no pods. */
export const everyEditRestarts = (file: WholeCluster): boolean =>
  "datacenter" in mappingAt(file, "spec") && !isPinned(file, "annotations") && !isAppliedOtherwise(file);
