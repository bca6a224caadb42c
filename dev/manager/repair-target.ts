import { isIP } from "node:net";
import { failure, invalid, quote, within } from "./errors.ts";
import { asTablePattern, selectDatacenters, selectTables } from "./filters.ts";
import { Struct } from "./go/json.ts";
import { printList } from "./go/scalars.ts";
import type { Nodes } from "./nodes.ts";
import type { Release } from "./version.ts";

const REPLICATIONS = ["all", "tablets", "vnodes"];

function decode(properties: unknown) {
  if (properties === undefined) throw invalid("unexpected end of JSON input");
  const fields = new Struct(properties, "repair.taskProperties");
  fields.bool("fail_fast");
  fields.float("intensity");
  fields.integer("parallel");
  fields.integer("small_table_threshold", "int64");
  return {
    keyspaces: fields.strings("keyspace") ?? [],
    dcPatterns: fields.strings("dc") ?? [],
    host: fields.string("host") ?? "",
    ignoreDownHosts: fields.bool("ignore_down_hosts"),
    allowEmpty: fields.bool("allow_empty"),
    replication: fields.string("keyspace_replication") ?? "all",
  };
}

/** Checks a repair's properties in Manager's order: their form first, then against the nodes that `connect` reaches. */
export function checkRepair(properties: unknown, connect: () => Nodes, release: Release): void {
  const { keyspaces, dcPatterns, host, ignoreDownHosts, allowEmpty, replication } = within(
    `parse task properties: ${JSON.stringify(properties) ?? ""}`,
    () => decode(properties),
  );
  if (!REPLICATIONS.includes(replication)) {
    throw invalid(
      `unknown --keyspace-replication: ${replication}, known keyspace replications: ${printList(REPLICATIONS)}`,
    );
  }
  if (host !== "" && !isIP(host) && release.repairHostParsed) {
    throw invalid(`parse host IP address: ParseAddr(${quote(host)}): unexpected character (at ${quote(host)})`);
  }

  const nodes = connect();
  const datacenters = selectDatacenters(Object.keys(nodes.datacenters), dcPatterns);
  const hosts = datacenters.flatMap((name) => nodes.datacenters[name] ?? []);
  const down = nodes.mode === "degraded" ? Object.values(nodes.datacenters).flat().at(-1) : undefined;
  if (down && hosts.includes(down) && !ignoreDownHosts && release.repairRefusesDownNodes) {
    throw failure(
      `repairing DCs with down nodes won't be successful: [${down}]. Please either exclude down nodes from being ` +
        "repaired with --ignore-down-hosts flag, or filter out DCs with down nodes with --dc flag",
    );
  }
  // The schema is local to each node: a filter can match it, but it has no replicas.
  const tables = selectTables({ ...nodes.keyspaces, system_schema: ["tables"] }, keyspaces);
  if (tables.length === 0) {
    if (allowEmpty && release.repairAllowEmpty) return;
    const criteria = printList(keyspaces.map(asTablePattern));
    throw failure(`no keyspace matched criteria ${criteria} - available keyspaces are: []: no replicas to repair`);
  }
  if (tables.every((table) => table.startsWith("system_schema.")) || (host !== "" && !hosts.includes(host))) {
    throw failure("create repair plan: no replicas to repair");
  }
}
