import { stringify } from "yaml";
import { keyOf } from "../../resources/names.ts";
import { isPinned, LAST_APPLIED } from "../../resources/pod-metadata.ts";
import { RELEASE_ANNOTATION } from "../../resources/scylla-cluster.ts";
import { type ClusterObjects, isAnnotated, nameOf } from "./cluster-objects.ts";
import type { Context } from "./context.ts";
import { pinOf } from "./pods.ts";

// kubectl reads YAML 1.1, in which a bare `yes` is no text.
const asYaml = (value: object) => stringify(value, { version: "1.1", lineWidth: 0 }).trimEnd().split("\n");

function linesOf(objects: ClusterObjects, isBack: boolean): string[] {
  const { cluster } = objects;
  // Only the write that changes the annotation pins the pods. A pin that came from Git alone could restart them.
  const hasPin = isPinned(cluster, "annotations") || isAnnotated(cluster) === isBack;
  if (isBack && !hasPin) return [];
  // That one is pinned in the live object only. An apply leaves alone a key that its manifest has never had.
  const { [LAST_APPLIED]: _, ...annotations } = (hasPin && pinOf(objects)) || {};
  const spec = Object.keys(annotations).length ? { spec: { podMetadata: { annotations } } } : undefined;
  const title = `# ScyllaCluster ${keyOf(nameOf(cluster))}`;
  if (!isBack) return [title, ...asYaml({ metadata: { annotations: { [RELEASE_ANNOTATION]: "true" } }, ...spec })];
  return [title, `# Remove ${RELEASE_ANNOTATION} from metadata.annotations.`, ...(spec ? asYaml(spec) : [])];
}

/** What the user's manifests must say, or their next apply undoes the hand-over. */
export function gitLines({ operator, isBack }: Context, clusters: ClusterObjects[], replicas: number): string[] {
  const documents = clusters.map((objects) => linesOf(objects, isBack)).filter((lines) => lines.length > 0);
  if (operator.kind === "controller")
    documents.push([`# Deployment ${operator.key}`, ...asYaml({ spec: { replicas: isBack ? replicas : 0 } })]);
  if (documents.length === 0) return [];
  return ["", "Commit these lines to your manifests:", ...documents.flatMap((lines) => ["---", ...lines])];
}
