import { isIP } from "node:net";
import { failure, invalid, quote, within } from "./errors.ts";
import { asTablePattern, selectDatacenters, selectTables } from "./filters.ts";
import { Struct } from "./go/json.ts";
import { printList } from "./go/scalars.ts";
import type { Nodes } from "./nodes.ts";
import type { Release } from "./version.ts";

/** What a repair's properties mean for the cluster as it is. */
export interface RepairTarget {
  datacenters: string[];
  /** Without those that are down. */
  hosts: string[];
  tables: string[];
  /** The one whose ranges are repaired, or empty for all. */
  host: string;
  intensity: number;
  parallel: number;
}

const REPLICATIONS = ["all", "tablets", "vnodes"];

function decode(properties: unknown) {
  if (properties === undefined) throw invalid("unexpected end of JSON input");
  const fields = new Struct(properties, "repair.taskProperties");
  fields.bool("fail_fast");
  const intensity = fields.float("intensity") ?? 1;
  const parallel = fields.integer("parallel") ?? 0;
  fields.integer("small_table_threshold", "int64");
  return {
    intensity: intensity > 0 && intensity < 1 ? 1 : Math.trunc(intensity),
    parallel,
    keyspaces: fields.strings("keyspace") ?? [],
    dcPatterns: fields.strings("dc") ?? [],
    host: fields.string("host") ?? "",
    ignoreDownHosts: fields.bool("ignore_down_hosts"),
    allowEmpty: fields.bool("allow_empty"),
    replication: fields.string("keyspace_replication") ?? "all",
  };
}

/** Checks a repair's properties in Manager's order: their form first, then against the nodes that `connect` reaches. */
export function checkRepair(properties: unknown, connect: () => Nodes, release: Release): RepairTarget {
  const { keyspaces, dcPatterns, host, ignoreDownHosts, allowEmpty, replication, intensity, parallel } = within(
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
  const replicated = tables.filter((table) => !table.startsWith("system_schema."));
  const live = hosts.filter((address) => address !== down);
  const target = { datacenters, hosts: live, tables: replicated, host, intensity, parallel };
  if (tables.length === 0) {
    if (allowEmpty && release.repairAllowEmpty) return target;
    const criteria = printList(keyspaces.map(asTablePattern));
    throw failure(`no keyspace matched criteria ${criteria} - available keyspaces are: []: no replicas to repair`);
  }
  if (replicated.length === 0 || (host !== "" && !hosts.includes(host))) {
    throw failure("create repair plan: no replicas to repair");
  }
  return target;
}
