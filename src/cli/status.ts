import type { ClusterView } from "../api/shapes.ts";
import { isTrouble } from "../tasks/status/verdicts.ts";
import { ApiClient, clusterPath } from "./api-client.ts";
import { type ApiOptions, chooseCluster, chooseScope, EXIT } from "./api-options.ts";
import { printClusters, printJson, sayNoneFound, sayUnlisted } from "./api-output.ts";

/** Returns the exit code. */
export async function status(name: string | undefined, options: ApiOptions): Promise<number> {
  const client = await ApiClient.open(options);
  const isJson = options.output === "json";
  const query = { nextRuns: isJson ? undefined : "1" };
  const unlisted = new Set<string>();
  let clusters: ClusterView[];
  if (name === undefined) {
    const namespace = await chooseScope(options);
    clusters = await client.listClusters({ ...query, namespace }, unlisted);
    unlisted.forEach(sayUnlisted);
    if (clusters.length === 0) sayNoneFound(namespace);
  } else {
    clusters = [await client.call<ClusterView>("GET", clusterPath(await chooseCluster(name, options)), { query })];
  }

  if (isJson) printJson(name === undefined ? { items: clusters } : clusters[0]);
  else printClusters(clusters, options);
  // A script whose token or namespace shows it nothing must not conclude that all is well.
  return clusters.length && !unlisted.size && !clusters.some(({ verdict }) => isTrouble(verdict))
    ? EXIT.fine
    : EXIT.trouble;
}
