import { decodeBackup } from "./backup-target.ts";
import { type StoredSnapshot, TABLE_BYTES } from "./buckets.ts";
import type { Cluster } from "./cluster.ts";
import { failure, invalid, parseRequest, within } from "./errors.ts";
import { byKeyspace, tableFilter } from "./filters.ts";
import { NIL_UUID, parseUuid } from "./go/scalars.ts";
import { isZero, msOf, parseTime } from "./go/time.ts";
import { bucketKey, distinctBy, formatLocation, type Location, parseLocation } from "./location.ts";
import type { Manager, Registration } from "./manager.ts";
import { liveNodes } from "./nodes.ts";
import { tagAt, wholeSecond } from "./tags.ts";
import type { Release } from "./version.ts";

interface ListQuery {
  locations: Location[];
  clusterId: string | undefined;
  keyspaces: string[];
  tag: string;
  from: number;
  until: number;
}

const commaSeparated = (text: string | null) => (text ? text.split(",") : []);

function locationsOfTasks({ tasks }: Registration, release: Release): Location[] {
  const backups = tasks.live().filter(({ type, enabled }) => type === "backup" && enabled);
  const locations = backups.flatMap(({ properties }) => decodeBackup(properties, release).locations ?? []);
  return distinctBy(locations, bucketKey);
}

function parseClusterId(text: string | null, own: Cluster): string | undefined {
  if (!text) return undefined;
  const id = text === own.name ? own.id : within("invalid query_cluster_id", () => parseUuid(text));
  return id === NIL_UUID ? undefined : id;
}

function parseDate(query: URLSearchParams, name: string): number | undefined {
  const text = query.get(name);
  const time = text ? within(`invalid ${name}`, () => parseTime(text)) : undefined;
  return time && !isZero(time) ? wholeSecond(msOf(time)) : undefined;
}

function parseQuery(query: URLSearchParams, registration: Registration, release: Release): ListQuery {
  const given = commaSeparated(query.get("locations")).map((text) => parseLocation(text, release));
  const locations = given.length > 0 ? distinctBy(given, formatLocation) : locationsOfTasks(registration, release);
  if (locations.length === 0) throw invalid("missing locations");
  return {
    locations,
    clusterId: parseClusterId(query.get("query_cluster_id"), registration.cluster),
    keyspaces: commaSeparated(query.get("keyspace")),
    tag: query.get("snapshot_tag") ?? "",
    from: parseDate(query, "min_date") ?? Number.NEGATIVE_INFINITY,
    until: parseDate(query, "max_date") ?? Number.POSITIVE_INFINITY,
  };
}

function checkReadable(manager: Manager, registration: Registration, locations: Location[]): void {
  const live = liveNodes(manager.nodesOf(registration));
  const unreadable = locations.find(
    ({ dc, bucket }) =>
      manager.conditions.buckets.state(bucket) === "denied" || !live.some((node) => dc === "" || node.dc === dc),
  );
  if (unreadable) throw failure(`resolve hosts: no matching hosts found for location ${formatLocation(unreadable)}`);
}

/** Adds up a snapshot that was found under several locations, even if they are one bucket. */
function wireItem(snapshots: StoredSnapshot[]) {
  const infos = new Map<number, { snapshot_tag: string; nodes: number; size: number }>();
  for (const { takenAt, nodes, tables } of snapshots.toSorted((a, b) => b.takenAt - a.takenAt)) {
    const info = infos.get(takenAt) ?? { snapshot_tag: tagAt(takenAt), nodes: 0, size: 0 };
    info.nodes += nodes;
    info.size += nodes * tables.length * TABLE_BYTES;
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

function byOwner(snapshots: StoredSnapshot[]): StoredSnapshot[][] {
  const groups = new Map<string, StoredSnapshot[]>();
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
  const { release, buckets } = manager.conditions;
  const { locations, clusterId, keyspaces, tag, from, until } = parseRequest(() =>
    parseQuery(query, registration, release),
  );
  const selectTables = within("create filter", () => tableFilter(keyspaces));
  checkReadable(manager, registration, locations);
  const found = locations
    .flatMap((location) => buckets.list(location, clusterId))
    .filter(({ takenAt }) => (tag ? tagAt(takenAt) === tag : takenAt >= from && takenAt <= until))
    .map((snapshot) => ({ ...snapshot, tables: selectTables(snapshot.tables) }))
    .filter(({ tables }) => tables.length > 0);
  return found.length === 0 ? null : byOwner(found).map(wireItem);
}
