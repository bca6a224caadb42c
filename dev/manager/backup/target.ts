import type { Buckets } from "../buckets.ts";
import { type Contents, SCHEMA_TABLE } from "../contents.ts";
import { failure, invalid, quote } from "../errors.ts";
import { selectDatacenters, selectTables } from "../filters.ts";
import { Struct } from "../go/json.ts";
import { formatLocation, type Location, locationOf, parseLocation } from "../location.ts";
import { liveNodes, type Node, type Nodes } from "../nodes.ts";
import { decodeRetention, type Retention } from "../retention.ts";
import type { Release } from "../version.ts";

/** What a backup's properties mean for the cluster as it is. */
export interface BackupTarget {
  datacenters: string[];
  /** Without those that are down. */
  nodes: Node[];
  tables: string[];
  contents: Contents;
  locations: Location[];
  retention: Retention;
  purgeOnly: boolean;
  continues: boolean;
}

type BackupProperties = ReturnType<typeof decodeBackup>;

const LIMITS = ["rate_limit", "snapshot_parallel", "upload_parallel"];

export function parseLimit(text: string): { dc: string; text: string } {
  const match = /^(?:([\w.-]+):)?\d+$/.exec(text);
  if (!match) throw invalid(`invalid limit ${quote(text)}, the format is [dc:]<number>`);
  return { dc: match[1] ?? "", text };
}

function checkDatacentersExist(option: string, entries: { dc: string }[], nodes: Nodes): void {
  const unknown = entries.find(({ dc }) => dc !== "" && !Object.hasOwn(nodes.datacenters, dc));
  if (unknown) throw failure(`invalid ${option.replace("_", "-")}: no such datacenter ${unknown.dc}`);
}

export const accessAdvice = (address: string | undefined, location: Location) =>
  `make sure the location is correct and credentials are set, to debug SSH to ${address} and run ` +
  `"scylla-manager-agent check-location -L ${formatLocation(location)} --debug"`;

export function checkBuckets(locations: Location[], datacenters: string[], nodes: Nodes, buckets: Buckets): void {
  const uncovered = datacenters.filter((name) => !locationOf(locations, name));
  if (uncovered.length > 0) {
    const missing = uncovered.length === 1 ? "object for datacenter" : "object(s) for datacenters";
    throw failure(`invalid location: missing ${missing} ${uncovered.join(", ")}`);
  }
  for (const name of datacenters) {
    const location = locationOf(locations, name);
    const state = location && buckets.state(location.bucket);
    if (state === "missing") throw failure("specified bucket does not exist");
    if (!location || state === "ok") continue;
    const node = nodes.datacenters[name]?.[0];
    throw invalid(
      `location is not accessible: ${node}: agent [HTTP 400] operation put: AccessDenied: Access Denied - ` +
        accessAdvice(node, location),
    );
  }
}

function checkTransfers(transfers: number): void {
  if (transfers === -1 || transfers >= 1) return;
  throw failure(
    "transfers param has to be equal to -1 (set transfers to the value from scylla-manager-agent.yaml config) " +
      "or greater than zero",
  );
}

function checkCqlSession({ mode, refusesPassword }: Nodes): void {
  const context = "create cluster session: gocql: unable to create session";
  if (mode === "cqldown") throw failure(`${context}: connection refused`);
  if (!refusesPassword) return;
  throw failure(
    `${context}: unable to connect to the cluster, last error: unable to discover protocol version: ` +
      "Username and/or password are incorrect",
  );
}

export function decodeBackup(properties: unknown, release: Release) {
  if (properties === undefined) throw invalid("unexpected end of JSON input");
  const fields = new Struct(properties, "backup.taskProperties");
  return {
    keyspaces: fields.strings("keyspace") ?? [],
    dcPatterns: fields.strings("dc") ?? [],
    locations: fields.strings("location", "backupspec.Location")?.map((text) => parseLocation(text, release)),
    limits: LIMITS.map((key) => ({ key, entries: fields.strings(key, "backup.DCLimit")?.map(parseLimit) ?? [] })),
    retention: decodeRetention(fields),
    transfers: fields.integer("transfers") ?? -1,
    method: fields.string("method", "backup.Method") ?? "rclone",
    purgeOnly: fields.bool("purge_only"),
    continues: fields.bool("continue", true),
    skipSchema: release.skipSchema && fields.bool("skip_schema"),
  };
}

function selectData(properties: BackupProperties, nodes: Nodes, datacenters: string[]): BackupTarget {
  const { keyspaces, locations = [], retention, purgeOnly, continues, skipSchema } = properties;
  const hasReplica = (table: string) => {
    const replicatedTo = Object.keys(nodes.contents.keyspaces.get(table.split(".")[0] ?? "") ?? {});
    return replicatedTo.length === 0 || replicatedTo.some((dc) => datacenters.includes(dc));
  };
  const tables = selectTables(nodes.keyspaces, keyspaces).filter(hasReplica);
  return {
    datacenters,
    nodes: liveNodes(nodes).filter(({ dc }) => datacenters.includes(dc)),
    tables: tables.length === 0 || skipSchema ? tables : [...tables, SCHEMA_TABLE],
    contents: nodes.contents,
    locations,
    retention,
    purgeOnly,
    continues,
  };
}

/** Checks nothing but that the filters are sound and match a datacenter. */
export const backupTarget = (properties: BackupProperties, nodes: Nodes): BackupTarget =>
  selectData(properties, nodes, selectDatacenters(Object.keys(nodes.datacenters), properties.dcPatterns));

/** Checks a backup's properties in Manager's order: their form first, then against the nodes that `connect` reaches. */
export function checkBackup(sent: unknown, connect: () => Nodes, release: Release, buckets: Buckets): BackupTarget {
  const properties = decodeBackup(sent, release);
  const { dcPatterns, locations, limits, retention, transfers, method } = properties;

  const nodes = connect();
  const datacenters = selectDatacenters(Object.keys(nodes.datacenters), dcPatterns);
  if (!locations) throw failure("missing location");
  if (retention.count < 0 || retention.days < 0) throw failure("negative retention");
  checkTransfers(transfers);
  if (!["auto", "rclone", "native"].includes(method)) throw failure(`unknown Method: ${method}`);
  checkDatacentersExist("location", locations, nodes);
  for (const { key, entries } of limits) checkDatacentersExist(key, entries, nodes);
  checkBuckets(locations, datacenters, nodes, buckets);
  const target = selectData(properties, nodes, datacenters);
  if (release.backupNeedsCql) checkCqlSession(nodes);
  if (target.tables.length === 0) throw failure("create units: no keyspace matched criteria");
  return target;
}
