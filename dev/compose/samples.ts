// Usage: samples.ts DIRECTORY URL SIMULATOR_URL
// Waits for the API server, then applies the CRDs and, unless MANAGER_URL names a real Manager, the sample clusters.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { createApiClient, createIfAbsent, ensureNamespace } from "../stack/api-client.ts";
import {
  applyCrd,
  applyManifests,
  CHART_CRDS,
  EMPTY_SAMPLE,
  manifestsIn,
  OWN_CRD,
  SAMPLES,
} from "../stack/manifests.ts";
import { waitFor } from "../stack/process.ts";

const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";
const MARKER = "samples-applied";

const [dir, url, simulator] = process.argv.slice(2) as [string, string, string];
const token = await readFile(join(dir, "token"), "utf8");
const connect = async () => createApiClient(url, await readFile(join(dir, "apiserver.crt"), "utf8"), token);

async function isReady(): Promise<boolean> {
  const probe = await connect();
  return (await probe.request("GET", "/readyz").finally(probe.close)).status === 200;
}

async function emptyTheSample(): Promise<boolean> {
  const body = JSON.stringify({ cluster: EMPTY_SAMPLE });
  return (await fetch(`${simulator}/_sim/empty-database`, { method: "POST", body })).ok;
}

await waitFor(`the API server at ${url}`, () => isReady().catch(() => false));
const { request, close } = await connect();
for (const file of [OWN_CRD, ...(await manifestsIn(CHART_CRDS))]) await applyCrd(request, file);

if (process.env.MANAGER_URL) {
  // A sample would adopt a real cluster's registration if their names happened to match.
  if ((await request("GET", `${CONFIG_MAPS}/${MARKER}`)).status !== 404) {
    console.error("This stack holds sample clusters. Run `docker compose down --volumes` before setting MANAGER_URL.");
    process.exit(1);
  }
  console.log("MANAGER_URL is set, so no sample clusters were applied.");
} else {
  await waitFor(`the simulator at ${simulator}`, () => emptyTheSample().catch(() => false));
  await ensureNamespace(request, "default");
  await createIfAbsent(request, CONFIG_MAPS, { metadata: { name: MARKER } });
  for (const file of await manifestsIn(SAMPLES)) await applyManifests(request, file);
  console.log("Sample clusters applied. Try: docker compose run --rm kubectl get scyllaclusters -A -o yaml");
}
await close();
