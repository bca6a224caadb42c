import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse, parseAllDocuments } from "yaml";
import { type ApiRequest, bodyOf, ensureNamespace, serverSideApply } from "./api-client.ts";
import { waitFor } from "./process.ts";

export const OWN_CRD = fileURLToPath(new URL("../crds/scyllaclusters.yaml", import.meta.url));
export const CHART_CRDS = fileURLToPath(new URL("../../deploy/chart/crds", import.meta.url));
export const SAMPLES = fileURLToPath(new URL("../samples", import.meta.url));
/** The sample whose database is to be emptied in the simulator. */
export const EMPTY_SAMPLE = "shop/orders-copy";

/** The YAML files of a directory, in order of name. */
export async function manifestsIn(directory: string): Promise<string[]> {
  const names = await readdir(directory);
  return names
    .filter((name) => name.endsWith(".yaml"))
    .sort()
    .map((name) => join(directory, name));
}

interface ApiResource {
  name: string;
  kind: string;
  namespaced: boolean;
}

async function discover(request: ApiRequest, root: string, kind: string): Promise<ApiResource | undefined> {
  const resources: ApiResource[] = (await request("GET", root)).body.resources ?? [];
  return resources.find((resource) => resource.kind === kind && !resource.name.includes("/"));
}

/** Creates or updates the CRD in a file, and waits until it is served. */
export async function applyCrd(request: ApiRequest, file: string): Promise<void> {
  const crd = parse(await readFile(file, "utf8"));
  const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${crd.metadata.name}`;
  await serverSideApply(request, path, crd);
  const { group, names, versions } = crd.spec;
  const root = `/apis/${group}/${versions.find((version: { storage: boolean }) => version.storage).name}`;
  await waitFor(`${crd.metadata.name} to be served`, async () => {
    if (!(await discover(request, root, names.kind))) return false;
    return (await request("GET", `${root}/${names.plural}?limit=1`)).status === 200;
  });
  await backdate(request, path);
}

/** For five seconds after a CRD is established, kube-apiserver holds each create for two, so its peers can catch up. */
async function backdate(request: ApiRequest, crdPath: string): Promise<void> {
  const { conditions } = bodyOf(await request("GET", crdPath)).status;
  for (const condition of conditions) condition.lastTransitionTime = new Date(Date.now() - 60_000).toISOString();
  bodyOf(await request("PATCH", `${crdPath}/status`, { status: { conditions } }));
}

/** Applies each document of a YAML file in turn, making namespaces as needed. */
export async function applyManifests(request: ApiRequest, file: string): Promise<void> {
  const objects = parseAllDocuments(await readFile(file, "utf8")).map((document) => document.toJS());
  for (const object of objects.filter(Boolean)) {
    const { apiVersion, kind, metadata } = object;
    const root = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
    const resource = await discover(request, root, kind);
    if (!resource) throw new Error(`${file}: the API server does not serve ${kind} in ${apiVersion}`);
    const namespace = resource.namespaced && (metadata.namespace ?? "default");
    if (namespace) await ensureNamespace(request, namespace);
    const scope = namespace ? `${root}/namespaces/${namespace}` : root;
    await serverSideApply(request, `${scope}/${resource.name}/${metadata.name}`, object);
  }
}
