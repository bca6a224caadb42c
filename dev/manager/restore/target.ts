import { listSnapshots, NO_SCHEMA_FILE, readSchemaFile } from "../bucket-reader.ts";
import { probeRefusal } from "../buckets.ts";
import { viewName } from "../contents.ts";
import { failure, within } from "../errors.ts";
import { asTablePattern } from "../filters.ts";
import { printList } from "../go/scalars.ts";
import { bucketKey, formatLocation, type Location } from "../location.ts";
import type { Conditions, Manager, Registration } from "../manager.ts";
import { allNodes, liveNodes, NO_CREDENTIALS, NO_KNOWN_HOST, type Nodes } from "../nodes.ts";
import { filePrefix, listedManifests, type Manifest, nodeFolder, type StoredSnapshot } from "../snapshot.ts";
import { tagAt } from "../tags.ts";
import { keepsSchemaInRaft } from "../version.ts";
import { parseRestore, type RestoreProperties } from "./properties.ts";

/** One of the snapshots that have the tag, with the manifests that `dc_mapping` leaves. */
export interface Source {
  location: Location;
  snapshot: StoredSnapshot;
  manifests: Manifest[];
}

/** What a restore's properties mean for the cluster and the buckets as they are. */
export interface RestoreTarget extends RestoreProperties {
  nodes: Nodes;
  sources: Source[];
  /** The table globs, with what Manager never restores. */
  patterns: string[];
  /** Whose schema file a schema restore replays. Without one, it copies the schema's SSTables. */
  schemaOwner?: StoredSnapshot;
}

const NEVER_RESTORED = [
  "system.*",
  "system_schema.*",
  "system_auth.*",
  "system_distributed.service_levels",
  "*.*_scylla_cdc_log",
  "system.paxos",
  "*.*$paxos",
];

function sessionRefusal(nodes: Nodes): string | undefined {
  const noSession = (cause: string) =>
    "gocql: unable to create session: unable to connect to the cluster, last error: " +
    `unable to discover protocol version: ${cause}\n`;
  if (nodes.mode === "unreachable") return `get client: discover and set cluster hosts: ${NO_KNOWN_HOST}`;
  if (nodes.lacksPassword) return NO_CREDENTIALS;
  if (nodes.refusesPassword) return noSession("Username and/or password are incorrect");
  if (nodes.mode !== "cqldown") return undefined;
  return noSession(`dial tcp ${allNodes(nodes)[0]?.address}:9042: connect: connection refused`);
}

function checkAccess({ buckets }: Conditions, nodes: Nodes, location: Location, isMapped: boolean): void {
  const name = formatLocation(location);
  const state = buckets.state(location.bucket);
  if (state === "missing") throw failure(`specified bucket does not exist: ${name}`);
  // Without a mapping, the location's datacenter is ignored.
  const asked = liveNodes(nodes).filter(({ dc }) => !isMapped || location.dc === "" || dc === location.dc);
  if (asked.length === 0) throw failure(`no nodes with location ${name} access`);
  const refusal = probeRefusal(state);
  if (!refusal) return;
  const refusals = asked.map(() => refusal).join("; ");
  throw failure(
    `location ${name} is not accessible: no nodes with access to location: ${bucketKey(location)}: ${refusals}`,
  );
}

function checkPromoted(snapshot: StoredSnapshot): void {
  const temporary = snapshot.manifests.find(({ state }) => state === "temporary");
  if (!temporary) return;
  const path = `backup/meta/${nodeFolder(snapshot, temporary)}/${filePrefix(snapshot)}_manifest.json.gz.tmp`;
  throw failure(
    `getManifestInfo: temporary manifest ${path} is not shadowed by regular manifest. This might mean that snapshot ` +
      `${tagAt(snapshot.takenAt)} wasn't fully uploaded or that it was partially deleted. Validate snapshot ` +
      "correctness and remove/promote the temporary manifest before proceeding.",
  );
}

/** Takes every snapshot of the tag, whichever cluster made it. */
function findSources(conditions: Conditions, nodes: Nodes, location: Location, sent: RestoreProperties): Source[] {
  const mapped = Object.keys(sent.dcMapping ?? {});
  within("getNodesWithAccess", () => checkAccess(conditions, nodes, location, mapped.length > 0));
  const snapshots = listSnapshots(conditions.buckets, location).filter(({ takenAt }) => tagAt(takenAt) === sent.tag);
  const { refusesTemporaryManifests } = conditions.release;
  if (refusesTemporaryManifests) snapshots.forEach(checkPromoted);
  const present = (snapshot: StoredSnapshot) =>
    refusesTemporaryManifests
      ? listedManifests(snapshot)
      : snapshot.manifests.filter(({ state }) => state !== "missing");
  if (snapshots.flatMap(present).length === 0) throw failure(`no snapshot with tag ${sent.tag}`);
  return snapshots.map((snapshot) => ({
    location,
    snapshot,
    manifests: present(snapshot).filter(({ dc }) => mapped.length === 0 || mapped.includes(dc)),
  }));
}

function checkMapping(mapping: Record<string, string>, sources: Source[], nodes: Nodes): void {
  const known = sources.flatMap(({ manifests }) => manifests.map(({ dc }) => dc));
  const taken = new Set<string>();
  for (const [from, to] of Object.entries(mapping)) {
    if (!known.includes(from)) throw failure(`No such dc in source cluster: ${from}`);
    if (!Object.hasOwn(nodes.datacenters, to)) throw failure(`No such dc in target cluster: ${to}`);
    if (taken.has(to)) throw failure(`DC mapping contains duplicates in target DCs: ${to}`);
    taken.add(to);
  }
}

function findSchemaOwner({ buckets, release }: Conditions, nodes: Nodes, { locations, tag }: RestoreProperties) {
  const read = (location: Location) => within("look for schema file", () => readSchemaFile(buckets, location, { tag }));
  const owner = release.schemaOverCql && locations[0] ? read(locations[0]) : undefined;
  if (owner) return owner;
  if (release.schemaOnlyOverCql) throw failure(`look for schema file: ${NO_SCHEMA_FILE}`);
  if (!keepsSchemaInRaft(nodes.database.scyllaVersion)) return undefined;
  throw failure(
    "check safety of restoring schema from sstables: restore into cluster with given ScyllaDB version and " +
      "consistent_cluster_management is not supported. " +
      "See https://manager.docs.scylladb.com/stable/restore/restore-schema.html for a workaround.",
  );
}

function patternsOf({ schema, keyspaces = ["*"] }: RestoreProperties, { contents }: Nodes): string[] {
  if (schema) return ["system_schema.*"];
  const views = contents.views.map((view) => viewName(view) + (view.type === "SecondaryIndex" ? "_index" : ""));
  return [...keyspaces.map(asTablePattern), ...[...NEVER_RESTORED, ...views.sort()].map((name) => `!${name}`)];
}

/** What Manager checks at POST, PUT, a dry run and the start of each run, in its order. */
export function checkRestore(manager: Manager, registration: Registration, properties: unknown): RestoreTarget {
  const { conditions } = manager;
  const nodes = manager.nodesOf(registration);
  const refusal = sessionRefusal(nodes);
  if (refusal) throw failure(`create worker: get CQL cluster session: ${refusal}`);
  const sent = parseRestore(properties, conditions.release);
  const sources = sent.locations.flatMap((location) => findSources(conditions, nodes, location, sent));
  const schemaOwner = within("init target", () => {
    const down = allNodes(nodes).slice(liveNodes(nodes).length);
    const addresses = printList(down.map(({ address }) => address));
    if (down.length > 0) throw failure(`verify all nodes availability: unavailable nodes: ${addresses}`);
    if (sent.tables) checkMapping(sent.dcMapping ?? {}, sources, nodes);
    return sent.schema ? findSchemaOwner(conditions, nodes, sent) : undefined;
  });
  if (sent.method === "native") {
    throw failure("ensure native restore: check scylla object storage endpoint: no object storage endpoint configured");
  }
  return { ...sent, nodes, sources, patterns: patternsOf(sent, nodes), schemaOwner };
}
