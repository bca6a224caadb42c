import type { ClusterView } from "../../src/api/shapes.ts";
import type { ObjectName } from "../../src/resources/names.ts";
import { keyOf } from "../../src/resources/names.ts";
import type { ClusterStatus } from "../../src/resources/scylla-cluster.ts";
import type { Simulator } from "../manager/simulator.ts";
import { bodyOf } from "../stack/api-client.ts";
import { clusterPath } from "../stack/clusters.ts";
import type { Kube } from "../stack/kubernetes.ts";
import { applyManifests, EMPTY_SAMPLE, manifestsIn, SAMPLES } from "../stack/manifests.ts";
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

/** Applies the samples, and gives them a past. */
export async function loadSamples(demo: Demo): Promise<void> {
  const { kube, manager } = demo;
  manager.emptyDatabase(EMPTY_SAMPLE);
  for (const file of await manifestsIn(SAMPLES)) await applyManifests(kube.request, file);
  const { items } = bodyOf(await kube.request("GET", "/apis/scylla.scylladb.com/v1/scyllaclusters"));
  await Promise.all(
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
      await sync(demo, metadata);
    }),
  );
}

export const sync = (demo: Demo, cluster: ObjectName) =>
  askService<ClusterView>(demo, `/clusters/${keyOf(cluster)}/resync?wait=true`, "POST");

export async function askService<Answer>({ kube, serviceUrl }: Demo, path: string, method = "GET"): Promise<Answer> {
  const headers = { authorization: `Bearer ${kube.adminToken}` };
  const response = await fetch(`${serviceUrl}/v1${path}`, { method, headers });
  if (!response.ok) throw new Error(`${method} /v1${path} failed: ${await response.text()}`);
  return (await response.json()) as Answer;
}
