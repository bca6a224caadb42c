import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { ClusterView } from "../../src/api/shapes.ts";
import { keyOf } from "../../src/resources/names.ts";
import { EMPTY_SAMPLE } from "../stack/manifests.ts";
import { findPrograms } from "../stack/programs.ts";
import { DRILL_NAMESPACE } from "./proof.ts";
import type { Demo } from "./samples.ts";

const shellWord = (text: string) => (/^[\w/.:=@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

export function describeSamples(clusters: ClusterView[]): string {
  const rows = clusters.flatMap((cluster) => [
    ...(cluster.verdict === "unprotected"
      ? [[keyOf(cluster), "-", "-", cluster.verdict, cluster.managerId ?? ""]]
      : []),
    ...cluster.tasks.map(({ type, name, verdict, id }) => [keyOf(cluster), type, name, verdict, id ?? "(refused)"]),
  ]);
  rows.unshift(["CLUSTER", "TYPE", "TASK", "VERDICT", "ID IN MANAGER"]);
  const widthOf = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows
    .map(
      (row) =>
        `  ${row
          .map((cell, column) => cell.padEnd(widthOf(column)))
          .join("  ")
          .trim()}`,
    )
    .join("\n");
}

/** A kubectl that cannot reach the user's own clusters by mistake, and whose cache goes away with the stack. */
async function writeKubectl({ kube }: Demo): Promise<string> {
  const { kubectl } = await findPrograms(["kubectl"]);
  const path = join(kube.dir, "kubectl");
  const words = [kubectl, `--kubeconfig=${kube.kubeconfig}`, `--cache-dir=${join(kube.dir, "cache")}`];
  await writeFile(path, `#!/bin/sh\nexec ${words.map(shellWord).join(" ")} "$@"\n`, { mode: 0o700 });
  return path;
}

/** Each command stands alone, so any one of them works in a new terminal, from any directory. */
export async function describeNextSteps(demo: Demo, program: string): Promise<string> {
  const { kube, manager, serviceUrl } = demo;
  const anywhere = shellWord(await writeKubectl(demo));
  const kubectl = `${anywhere} -n shop`;
  const patch = JSON.stringify([{ op: "replace", path: "/spec/backups/0/cron", value: "30 4 * * *" }]);
  const cli = `SCYLLA_TASK_SYNC_URL=${serviceUrl} SCYLLA_TASK_SYNC_TOKEN=${kube.adminToken} node ${shellWord(program)}`;
  const steps = {
    "Edit a cluster's backups and repairs": `${kubectl} edit scyllacluster orders`,
    "Or move its backup to 04:30": `${kubectl} patch scyllacluster orders --type=json -p ${shellWord(patch)}`,
    "Read its status": `${kubectl} get scyllacluster orders -o jsonpath-as-json='{.status}'`,
    "See its tasks in the simulator": `curl -sS '${new URL(manager.url).origin}/_sim/tasks?cluster=shop/orders'`,
    "Sync it now": `curl -sS -X POST -H 'Authorization: Bearer ${kube.adminToken}' '${serviceUrl}/v1/clusters/shop/orders/resync?wait=true'`,
    "List every task's verdict; it exits 2, as some samples are in trouble": `${cli} status -A`,
    "List a cluster's snapshots; one of these is broken": `${cli} snapshots staging/catalog`,
    "Restore the latest snapshot of shop/orders into the empty cluster; it asks first": `${cli} restore ${EMPTY_SAMPLE} --from orders --wait`,
    "See the drill": `${anywhere} -n ${DRILL_NAMESPACE} get scyllarestoredrills`,
  };
  return [
    "Try these in another terminal.",
    ...Object.entries(steps).map(([purpose, command]) => `  # ${purpose}\n  ${command}`),
    `Open the page: ${serviceUrl}/#token=${kube.adminToken}`,
  ].join("\n\n");
}
