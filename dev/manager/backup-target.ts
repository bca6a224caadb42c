import { failure, invalid, quote } from "./errors.ts";
import { selectDatacenters, selectTables } from "./filters.ts";
import { Struct } from "./go/json.ts";
import type { Nodes } from "./nodes.ts";
import type { Release } from "./version.ts";

interface Location {
  dc: string;
  provider: string;
  bucket: string;
}

const LIMITS = ["rate_limit", "snapshot_parallel", "upload_parallel"];

function parseLocation(text: string, release: Release): Location {
  const [, dc = "", provider, bucket] = /^(?:([\w.-]+):)?([a-z0-9]+):([a-z0-9.-]+)$/.exec(text) ?? [];
  const context = `invalid location ${quote(text)}`;
  if (!provider || !bucket) {
    throw invalid(`${context}, the format is [dc:]<provider>:<path> ex. s3:my-bucket, the path must be DNS compliant`);
  }
  const known = ["s3", "gcs", "azure"].includes(provider) || (provider === "localstorage" && release.localStorage);
  if (!known) throw invalid(`${context}: unrecognised provider ${quote(provider)}`);
  return { dc, provider, bucket };
}

function parseLimit(text: string): { dc: string } {
  const match = /^(?:([\w.-]+):)?\d+$/.exec(text);
  if (!match) throw invalid(`invalid limit ${quote(text)}, the format is [dc:]<number>`);
  return { dc: match[1] ?? "" };
}

function checkDatacentersExist(option: string, entries: { dc: string }[], nodes: Nodes): void {
  const unknown = entries.find(({ dc }) => dc !== "" && !Object.hasOwn(nodes.datacenters, dc));
  if (unknown) throw failure(`invalid ${option.replace("_", "-")}: no such datacenter ${unknown.dc}`);
}

function checkBuckets(locations: Location[], datacenters: string[], nodes: Nodes): void {
  const locationOf = (name: string) =>
    locations.findLast(({ dc }) => dc === name) ?? locations.findLast(({ dc }) => dc === "");
  const uncovered = datacenters.filter((name) => !locationOf(name));
  if (uncovered.length > 0) {
    const missing = uncovered.length === 1 ? "object for datacenter" : "object(s) for datacenters";
    throw failure(`invalid location: missing ${missing} ${uncovered.join(", ")}`);
  }
  for (const name of datacenters) {
    const location = locationOf(name);
    if (location?.bucket.includes("nosuchbucket")) throw failure("specified bucket does not exist");
    if (!location?.bucket.includes("denied")) continue;
    const node = nodes.datacenters[name]?.[0];
    const path = [location.dc, location.provider, location.bucket].filter(Boolean).join(":");
    throw invalid(
      `location is not accessible: ${node}: agent [HTTP 400] operation put: AccessDenied: Access Denied - ` +
        `make sure the location is correct and credentials are set, to debug SSH to ${node} and run ` +
        `"scylla-manager-agent check-location -L ${path} --debug"`,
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

/** Checks a backup's properties in Manager's order: their form first, then against the nodes that `connect` reaches. */
export function checkBackup(properties: unknown, connect: () => Nodes, release: Release): void {
  if (properties === undefined) throw invalid("unexpected end of JSON input");
  const fields = new Struct(properties, "backup.taskProperties");
  const keyspaces = fields.strings("keyspace") ?? [];
  const dcPatterns = fields.strings("dc") ?? [];
  const locations = fields.strings("location", "backupspec.Location")?.map((text) => parseLocation(text, release));
  const limits = LIMITS.map((key) => ({ key, entries: fields.strings(key, "backup.DCLimit")?.map(parseLimit) ?? [] }));
  const retention = Math.min(fields.integer("retention") ?? 0, fields.integer("retention_days") ?? 0);
  const transfers = fields.integer("transfers") ?? -1;
  const method = fields.string("method", "backup.Method") ?? "auto";

  const nodes = connect();
  const datacenters = selectDatacenters(Object.keys(nodes.datacenters), dcPatterns);
  if (!locations) throw failure("missing location");
  if (retention < 0) throw failure("negative retention");
  checkTransfers(transfers);
  if (!["auto", "rclone", "native"].includes(method)) throw failure(`unknown Method: ${method}`);
  checkDatacentersExist("location", locations, nodes);
  for (const { key, entries } of limits) checkDatacentersExist(key, entries, nodes);
  checkBuckets(locations, datacenters, nodes);
  const tables = selectTables(nodes.keyspaces, keyspaces);
  if (nodes.mode === "cqldown" && release.backupNeedsCql) {
    throw failure("create cluster session: gocql: unable to create session: connection refused");
  }
  if (tables.length === 0) throw failure("create units: no keyspace matched criteria");
}
