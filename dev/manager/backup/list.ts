import { listSnapshots, readManifests } from "../bucket-reader.ts";
import { bytesOf } from "../contents.ts";
import { derivedUuid, hostId } from "../databases.ts";
import { within } from "../errors.ts";
import { byKeyspace, splitTable, tableFilter } from "../filters.ts";
import { formatLocation, type Location } from "../location.ts";
import type { Manager, Registration } from "../manager.ts";
import { type Manifest, nodeFolder, SSTABLE_FILES, type StoredSnapshot, schemaFile, sstableFile } from "../snapshot.ts";
import { tagAt } from "../tags.ts";
import { checkReadable, parseQuery } from "./query.ts";

/** With only the tables that were asked for, and the manifests that were read. */
type Found = StoredSnapshot & { location: Location };

function find(manager: Manager, registration: Registration, query: URLSearchParams): Found[] {
  const { release, buckets } = manager.conditions;
  const { locations, clusterId, keyspaces, tag, from, until } = parseQuery(query, registration, release);
  const selectTables = within("create filter", () => tableFilter(keyspaces));
  checkReadable(manager, registration, locations);
  const read = (location: Location) =>
    listSnapshots(buckets, location, clusterId)
      .filter(({ takenAt }) => (tag ? tagAt(takenAt) === tag : takenAt >= from && takenAt <= until))
      .map((snapshot) => ({
        ...snapshot,
        location,
        tables: selectTables(snapshot.tables),
        manifests: readManifests(buckets, snapshot),
      }));
  return locations.flatMap(read).filter(({ tables, manifests }) => tables.length > 0 && manifests.length > 0);
}

/** Adds up a snapshot that was found under several locations, even if they are one bucket. */
function wireItem(snapshots: Found[]) {
  const infos = new Map<number, { snapshot_tag: string; nodes: number; size: number }>();
  for (const { takenAt, manifests, contents, tables } of snapshots.toSorted((a, b) => b.takenAt - a.takenAt)) {
    const info = infos.get(takenAt) ?? { snapshot_tag: tagAt(takenAt), nodes: 0, size: 0 };
    info.nodes += manifests.length;
    info.size += manifests.length * bytesOf(contents, tables);
    infos.set(takenAt, info);
  }
  const tables = [...new Set(snapshots.flatMap(({ tables }) => tables))].sort();
  return {
    cluster_id: snapshots[0]?.clusterId,
    task_id: snapshots[0]?.taskId,
    units: byKeyspace(tables).map((unit) => ({ ...unit, all_tables: false })),
    snapshot_info: [...infos.values()],
  };
}

function byOwner(snapshots: Found[]): Found[][] {
  const groups = new Map<string, Found[]>();
  for (const snapshot of snapshots) {
    const key = `${snapshot.clusterId}/${snapshot.taskId}`;
    const group = groups.get(key) ?? [];
    group.push(snapshot);
    groups.set(key, group);
  }
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, group]) => group);
}

/** The answer to `GET /cluster/{c}/backups`. */
export function listBackups(manager: Manager, registration: Registration, query: URLSearchParams) {
  const found = find(manager, registration, query);
  return found.length === 0 ? null : byOwner(found).map(wireItem);
}

function wireTableFiles(snapshot: Found, manifest: Manifest, name: string) {
  const { keyspace, table } = splitTable(name);
  const version = derivedUuid(name).replaceAll("-", "");
  const size = bytesOf(snapshot.contents, [name]);
  return {
    keyspace,
    table,
    replication_type: "vnodes",
    version,
    files: size > 0 ? SSTABLE_FILES.map((component) => sstableFile(snapshot, component)) : [],
    size,
    scylla_manifests: [
      `tag_${tagAt(snapshot.takenAt)}_node_${hostId(snapshot.source, manifest.address)}_manifest.json`,
    ],
    path: `backup/sst/${nodeFolder(snapshot, manifest)}/keyspace/${keyspace}/table/${table}/${version}`,
  };
}

/** The answer to `GET /cluster/{c}/backups/files`. */
export function listFiles(manager: Manager, registration: Registration, query: URLSearchParams) {
  const items = find(manager, registration, query).flatMap((snapshot) =>
    snapshot.manifests.map((manifest) => ({
      location: formatLocation(snapshot.location),
      schema: snapshot.hasSchemaFile ? `backup/schema/cluster/${schemaFile(snapshot)}` : "",
      files: snapshot.tables.map((name) => wireTableFiles(snapshot, manifest, name)),
    })),
  );
  return items.length === 0 ? null : items;
}
