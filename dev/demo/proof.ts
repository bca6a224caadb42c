import { fileURLToPath } from "node:url";
import type { DrillStatus } from "../../src/resources/drill.ts";
import type { ObjectName } from "../../src/resources/names.ts";
import { keyOf } from "../../src/resources/names.ts";
import { bodyOf } from "../stack/api-client.ts";
import { applyManifests } from "../stack/manifests.ts";
import { waitFor } from "../stack/process.ts";
import { type Demo, sync } from "./samples.ts";

export const DRILL_NAMESPACE = "drills";

const DRILL_FILE = fileURLToPath(new URL("drill.yaml", import.meta.url));
const DRILL = `/apis/scylla-task-sync.dev/v1alpha1/namespaces/${DRILL_NAMESPACE}/scyllarestoredrills/shop-orders`;
const SOUND = { namespace: "shop", name: "orders" };
const DAMAGED = { namespace: "staging", name: "catalog" };
/** Long enough to watch a progress bar. */
const RESTORE_MS = 2000;

/** Has one sample pass a validation and a drill, and another fail its validation. Returns what happened, for people. */
export async function showProof(demo: Demo): Promise<string> {
  const { manager } = demo;
  const tag = manager.snapshots(keyOf(DAMAGED)).at(-4)?.tag ?? "";
  manager.damageSnapshot(tag, "missing-file");
  const [drilled] = await Promise.all([runDrill(demo), validate(demo, SOUND), validate(demo, DAMAGED)]);
  await sync(demo, SOUND);
  manager.setRestoreDuration(RESTORE_MS);
  return [
    `  ${keyOf(SOUND)} has passed a drill: ${drilled}.`,
    `  ${keyOf(DAMAGED)} has a broken snapshot, ${tag}, which its validation has found.`,
  ].join("\n");
}

async function validate(demo: Demo, cluster: ObjectName): Promise<void> {
  const { manager } = demo;
  const validation = async () => (await sync(demo, cluster)).tasks.find(({ type }) => type === "validation");
  await waitFor(`a validation of ${keyOf(cluster)}`, async () => (await validation())?.id !== undefined);
  const task = manager.tasks(keyOf(cluster)).find(({ type }) => type === "validate_backup");
  await manager.call("PUT", `/api/v1/cluster/${task?.cluster_id}/task/validate_backup/${task?.id}/start`);
  await waitFor("its result", async () => ["ok", "failed"].includes((await validation())?.verdict ?? ""));
}

async function runDrill({ kube }: Demo): Promise<string | undefined> {
  await applyManifests(kube.request, DRILL_FILE);
  let status: DrillStatus = {};
  await waitFor("the sample drill", async () => {
    status = bodyOf(await kube.request("GET", DRILL)).status ?? {};
    return status.phase === "Failed" || (status.phase === "Succeeded" && !status.scratch);
  });
  if (status.phase === "Failed") throw new Error(`The sample drill failed: ${status.message}`);
  bodyOf(await kube.request("PATCH", DRILL, { spec: { cron: "0 9 * * MON" } }));
  return status.message;
}
