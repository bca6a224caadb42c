import type { SchemaView, SnapshotList, SnapshotView } from "../api/shapes.ts";
import { formatSize } from "../shared/size.ts";
import { ApiClient, clusterPath } from "./api-client.ts";
import { type ApiOptions, chooseCluster, EXIT } from "./api-options.ts";
import type { Column } from "./api-output.ts";
import { printColumns, printCql, printJson, printToStderr, relativeTime } from "./api-output.ts";

interface SnapshotOptions extends ApiOptions {
  table?: string;
  before?: string;
  backup?: string;
  location?: string[];
  clusterId?: string;
  from?: string;
  refresh?: boolean;
  schema?: string;
}

/** Returns the exit code. */
export async function snapshots(name: string, options: SnapshotOptions): Promise<number> {
  const client = await ApiClient.open(options);
  const path = `${clusterPath(await chooseCluster(name, options))}/snapshots`;
  const { table, before, backup, location, clusterId, from, refresh, schema } = options;
  const query = { table, before, backup, clusterId, from, location: location?.join(), refresh: refresh?.toString() };
  const isJson = options.output === "json";
  if (schema !== undefined) {
    const view = await client.call<SchemaView>("GET", `${path}/${encodeURIComponent(schema)}/schema`, { query });
    if (isJson) printJson(view);
    else printCql(view.cql);
    return EXIT.fine;
  }

  const list = await client.call<SnapshotList>("GET", path, { query });
  if (isJson) printJson(list);
  else printColumns(columnsFor(options), list.items);
  printToStderr(list.warnings.map((warning) => `warning: ${warning}`));
  if (list.listedAt && !isJson)
    printToStderr([`Listed in full ${relativeTime(list.listedAt)}, and after each run since; --refresh lists again.`]);
  return list.items.length ? EXIT.fine : EXIT.trouble;
}

function columnsFor({ output, location }: SnapshotOptions): Column<SnapshotView>[] {
  const isWide = output === "wide";
  const time = (at: string) => (isWide ? at : relativeTime(at));
  return [
    ["TAG", true, ({ tag }) => tag],
    ["TAKEN", true, ({ takenAt }) => time(takenAt)],
    ["SIZE", true, ({ size }) => formatSize(size)],
    ["NODES", true, ({ nodes }) => String(nodes)],
    ["BACKUP", true, ({ backup }) => backup ?? "<unknown>"],
    ["PURGE", true, ({ purgeAt }) => (purgeAt ? time(purgeAt) : "<none>")],
    // In a whole bucket, these are all that tells one cluster from another.
    ["CLUSTER ID", isWide || location, ({ clusterId }) => clusterId],
    ["KEYSPACES", isWide || location, ({ keyspaces }) => keyspaces.join() || "<none>"],
    ["LOCATION", isWide, (snapshot) => snapshot.location.join()],
    ["MARKS", true, marksOf],
  ];
}

function marksOf(snapshot: SnapshotView): string {
  const marks = {
    incomplete: snapshot.complete === false,
    broken: snapshot.broken,
    "half restored": snapshot.halfRestored,
    "earlier database": snapshot.earlier,
    pinned: snapshot.pinned,
    "no schema": !snapshot.hasSchema,
    "no tables": snapshot.keyspaces.length === 0,
    "nodes unchecked": snapshot.complete === null,
  };
  return Object.entries(marks)
    .flatMap(([mark, applies]) => (applies ? mark : []))
    .join(", ");
}
