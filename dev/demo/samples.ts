import type { ClusterView } from "../../src/api/shapes.ts";
import type { ObjectName } from "../../src/resources/names.ts";
import { keyOf } from "../../src/resources/names.ts";
import type { ClusterStatus } from "../../src/resources/scylla-cluster.ts";
import type { Simulator } from "../manager/simulator.ts";
import { bodyOf } from "../stack/api-client.ts";
import { clusterPath } from "../stack/clusters.ts";
import type { Kube } from "../stack/kubernetes.ts";
import { applyManifests, manifestsIn, SAMPLES } from "../stack/manifests.ts";
import { recordHistory } from "./history.ts";

export interface Demo {
  kube: Kube;
  manager: Simulator;
  serviceUrl: string;
}

const LATER_EDITS: Record<string, object[]> = {
  "staging/catalog": [
    { op: "remove", path: "/spec/backups/1" },
    { op: "remove", path: "/spec/backups/0/retention" },
  ],
};

/** Applies the samples, gives them a past, and returns them as the service then sees them. */
export async function loadSamples(demo: Demo): Promise<ClusterView[]> {
  const { kube, manager } = demo;
  for (const file of await manifestsIn(SAMPLES)) await applyManifests(kube.request, file);
  const { items } = bodyOf(await kube.request("GET", "/apis/scylla.scylladb.com/v1/scyllaclusters"));
  return Promise.all(
    items.map(async ({ metadata }: { metadata: ObjectName }) => {
      await sync(demo, metadata);
      const { status }: { status: Partial<ClusterStatus> } = bodyOf(
        await kube.request("GET", clusterPath(metadata.namespace, metadata.name)),
      );
      recordHistory(manager, keyOf(metadata), status, Date.now());
      const patch = LATER_EDITS[keyOf(metadata)];
      if (patch) {
        const path = clusterPath(metadata.namespace, metadata.name);
        bodyOf(await kube.request("PATCH", path, patch, { contentType: "application/json-patch+json" }));
      }
      return sync(demo, metadata);
    }),
  );
}

async function sync({ kube, serviceUrl }: Demo, cluster: ObjectName): Promise<ClusterView> {
  const response = await fetch(`${serviceUrl}/v1/clusters/${keyOf(cluster)}/resync?wait=true`, {
    method: "POST",
    headers: { authorization: `Bearer ${kube.adminToken}` },
  });
  if (!response.ok) throw new Error(`The sync of ${keyOf(cluster)} failed: ${await response.text()}`);
  return (await response.json()) as ClusterView;
}
