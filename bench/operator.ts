import { readdir, readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { bodyOf, ensureNamespace } from "../dev/stack/api-client.ts";
import type { Kube } from "../dev/stack/kubernetes.ts";
import { type Controller, OPERATOR, throughSimulator } from "./controllers.ts";
import { inParallel } from "./measure.ts";

/** The files by the name of their CRD. */
async function crdsIn(folder: string): Promise<Map<string, string>> {
  const crds = new Map<string, string>();
  for (const file of (await readdir(folder, { recursive: true })).filter((name) => name.endsWith(".yaml"))) {
    const name = /^ +name: (\w+)\.scylla\.scylladb\.com$/m.exec(await readFile(join(folder, file), "utf8"))?.[1];
    if (name) crds.set(name, join(folder, file));
  }
  return crds;
}

export async function scyllaClusterCrdIn(folder: string): Promise<string> {
  const file = (await crdsIn(folder)).get("scyllaclusters");
  if (!file) throw new Error(`${folder} has no CRD for ScyllaClusters. Give pkg/api/scylla of the Operator's source.`);
  return file;
}

async function install(kube: Kube, crdFolder: string): Promise<void> {
  for (const file of (await crdsIn(crdFolder)).values()) await kube.applyCrd(file);
  // It syncs to Manager only if this namespace exists.
  await ensureNamespace(kube.request, "scylla-manager");
  const apiVersion = "scylla.scylladb.com/v1alpha1";
  // Without a domain it would ask DNS for one.
  const spec = { configuredClusterDomain: "cluster.local" };
  const config = { apiVersion, kind: "ScyllaOperatorConfig", metadata: { name: "cluster" }, spec };
  bodyOf(await kube.request("POST", `/apis/${apiVersion}/scyllaoperatorconfigs`, config));
}

interface StatefulSet {
  metadata: { namespace: string; name: string; generation: number };
  spec: { replicas: number };
  status: { observedGeneration?: number };
}

/** The stack runs no pods, so this reports each StatefulSet as rolled out. */
async function bringUpNodes(kube: Kube): Promise<void> {
  const sets: StatefulSet[] = bodyOf(await kube.request("GET", "/apis/apps/v1/statefulsets")).items;
  const behind = sets.filter(({ metadata, status }) => status.observedGeneration !== metadata.generation);
  await inParallel(behind, async ({ metadata: { namespace, name, generation }, spec: { replicas } }) => {
    const counts = ["replicas", "readyReplicas", "availableReplicas", "currentReplicas", "updatedReplicas"];
    const status = { observedGeneration: generation, ...Object.fromEntries(counts.map((field) => [field, replicas])) };
    bodyOf(
      await kube.request("PATCH", `/apis/apps/v1/namespaces/${namespace}/statefulsets/${name}/status`, { status }),
    );
  });
}

export const operator = (path: string, crdFolder: string): Controller => ({
  name: OPERATOR,
  command: ({ KUBECONFIG }) => [
    resolve(path),
    "operator",
    `--kubeconfig=${KUBECONFIG}`,
    "--namespace=default",
    "--image=scylla-operator:1.21.1",
    "--qps=2000",
    "--burst=4000",
    // Making keys is no part of the sync.
    "--crypto-key-type=ECDSA",
    "--feature-gates=AutomaticTLSCertificates=false",
  ],
  env: throughSimulator,
  host: { install: (kube) => install(kube, crdFolder), bringUpNodes },
});
