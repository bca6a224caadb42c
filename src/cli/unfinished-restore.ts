import type { AbandonView, RestoreView } from "../api/shapes.ts";
import { apiVersionOf } from "../resources/kind.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import { SCYLLA_RESTORE } from "../resources/restore.ts";
import { ApiClient, Unavailable } from "./api-client.ts";
import { chooseCluster, chooseObject, EXIT } from "./api-options.ts";
import { printCql, printJson, printToStderr } from "./api-output.ts";
import { agrees, requireSomeoneToAsk } from "./ask.ts";
import { jobsPath } from "./jobs.ts";
import { RESTORES, type RestoreOptions, seeRestoreThrough } from "./restore.ts";

/** Returns the exit code. */
export async function continueRestore(argument: string, options: RestoreOptions): Promise<number> {
  const { client, path } = await openRestore(argument, options);
  return seeRestoreThrough(client, await client.call<RestoreView>("POST", `${path}/continue`), options);
}

/** Only the CQL goes to standard output, so that it can be saved or piped. */
export async function abandonRestore(argument: string, options: RestoreOptions): Promise<number> {
  requireSomeoneToAsk(options);
  const { client, cluster, restore, path } = await openRestore(argument, options);
  const isJson = options.output === "json";
  let view = await client.call<AbandonView>("POST", `${path}/abandon`, { query: { dryRun: "true" } });
  printToStderr([
    `Once ${keyOf(restore)} is abandoned, it cannot be continued. ${keyOf(cluster)} keeps what was loaded of ${view.snapshotTag}, and snapshots are purged again.`,
    view.cql.length
      ? "This CQL puts back the views and tombstone_gc; keep it, and run it afterwards."
      : "No CQL is needed.",
  ]);
  if (!isJson) printCql(view.cql.map((statement) => `${statement}\n`).join(""));
  if (!options.dryRun) {
    if (!options.yes && !(await agrees("Abandon it?"))) throw new Error("nothing was abandoned");
    view = await client.call<AbandonView>("POST", `${path}/abandon`);
    printToStderr([`The restore ${keyOf(restore)} is abandoned.`]);
  }
  if (isJson) printJson(view);
  return EXIT.fine;
}

async function openRestore(argument: string, options: RestoreOptions) {
  const client = await ApiClient.open(options);
  const restore = await chooseObject(SCYLLA_RESTORE, argument, options);
  const target = options.cluster ?? (await findTarget(client, restore, options));
  const cluster = await chooseCluster(target, { ...options, namespace: restore.namespace });
  return { client, cluster, restore, path: `${jobsPath(RESTORES, cluster)}/${restore.name}` };
}

/** The object may be gone, and so may its cluster. Either tells, to a caller who has the right to read it. */
async function findTarget(client: ApiClient, restore: ObjectName, options: RestoreOptions): Promise<string> {
  const clusters = await client.listClusters({ namespace: restore.namespace, nextRuns: "0" }).catch((error) => {
    if (error instanceof Unavailable) throw error;
    return [];
  });
  const names = clusters.filter((cluster) => cluster.restore?.name === restore.name).map(({ name }) => name);
  if (names.length > 1)
    throw new Error(`${names.join(" and ")} each have an unfinished restore named ${restore.name}; pass --cluster`);
  const name = names[0] ?? (await readTarget(restore, options).catch(() => undefined));
  if (name) return name;
  throw new Error(
    `no ScyllaRestore ${keyOf(restore)} can be read, and no cluster shows an unfinished restore of that name; ` +
      "check the name and the namespace, or name the cluster that it restored into with --cluster",
  );
}

async function readTarget({ namespace, name }: ObjectName, options: RestoreOptions): Promise<string | undefined> {
  const { connect } = await import("./handover/kubernetes.ts");
  const path = `/apis/${apiVersionOf(SCYLLA_RESTORE)}/namespaces/${namespace}/${SCYLLA_RESTORE.plural}/${name}`;
  return (await connect(options.kubeconfig).find<Pick<RestoreView, "spec">>(path))?.spec.cluster;
}
