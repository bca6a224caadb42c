import type { ClusterView } from "../api/shapes.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import { messageOf } from "../shared/log.ts";
import { counted } from "../shared/text.ts";
import { ApiClient, clusterPath } from "./api-client.ts";
import { type ApiOptions, chooseCluster, chooseScope, EXIT } from "./api-options.ts";
import { printClusters, printJson, printLines, printToStderr, sayNoneFound } from "./api-output.ts";

/** Few, because these syncs share the queue's fast lane with people's edits. */
const SYNCS_AT_ONCE = 4;

/** Returns the exit code. */
export async function resync(name: string | undefined, options: ApiOptions & { wait?: boolean }): Promise<number> {
  const client = await ApiClient.open(options);
  const cluster = name === undefined ? undefined : await chooseCluster(name, options);
  const namespace = cluster ? undefined : await chooseScope(options);
  return options.wait
    ? syncAndShow(client, { cluster, namespace }, options)
    : queue(client, { cluster, namespace }, options);
}

/** One cluster, or else one namespace, or else all. */
interface Scope {
  cluster: ObjectName | undefined;
  namespace: string | undefined;
}

async function queue(client: ApiClient, { cluster, namespace }: Scope, options: ApiOptions): Promise<number> {
  const path = `${cluster ? clusterPath(cluster) : "/v1"}/resync`;
  const { queued } = await client.call<{ queued: number }>("POST", path, { query: { namespace } });
  if (options.output === "json") printJson({ queued });
  else printLines([`${cluster ? keyOf(cluster) : counted(queued, "ScyllaCluster")} queued`]);
  return queued ? EXIT.fine : EXIT.trouble;
}

async function syncAndShow(client: ApiClient, { cluster, namespace }: Scope, options: ApiOptions): Promise<number> {
  const { synced, failures } = cluster
    ? { synced: [await syncOne(client, cluster)], failures: [] }
    : await syncAll(client, namespace);
  if (options.output === "json") printJson(cluster ? synced[0] : { items: synced });
  else printClusters(synced, options);
  printToStderr(failures);
  if (failures.length) throw new Error(`${failures.length} of ${failures.length + synced.length} requests failed`);
  return synced.length && synced.every(({ inSync }) => inSync) ? EXIT.fine : EXIT.trouble;
}

const syncOne = (client: ApiClient, cluster: ObjectName) =>
  client.call<ClusterView>("POST", `${clusterPath(cluster)}/resync`, { query: { wait: "true" } });

/** One that cannot be asked for, such as a cluster that was deleted meanwhile, holds up no other. */
async function syncAll(client: ApiClient, namespace: string | undefined) {
  const listed = await client.listClusters({ namespace, nextRuns: "0" });
  if (listed.length === 0) sayNoneFound(namespace);
  const synced: ClusterView[] = [];
  const failures: string[] = [];
  const remaining = listed.values();
  const work = async () => {
    for (const cluster of remaining) {
      await syncOne(client, cluster).then(
        (outcome) => synced.push(outcome),
        (error) => failures.push(`${keyOf(cluster)}: ${messageOf(error)}`),
      );
    }
  };
  await Promise.all(Array.from({ length: SYNCS_AT_ONCE }, work));
  return { synced: synced.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1)), failures };
}
