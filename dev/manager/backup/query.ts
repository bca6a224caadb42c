import type { Cluster } from "../cluster.ts";
import { failure, invalid, parseRequest, within } from "../errors.ts";
import { NIL_UUID, parseUuid } from "../go/scalars.ts";
import { isZero, msOf, parseTime } from "../go/time.ts";
import { bucketKey, distinctBy, formatLocation, type Location, parseLocation } from "../location.ts";
import type { Manager, Registration } from "../manager.ts";
import { liveNodes } from "../nodes.ts";
import { wholeSecond } from "../tags.ts";
import type { Release } from "../version.ts";
import { decodeBackup } from "./target.ts";

/** The parameters that the requests under `/backups` share. */
export interface BackupQuery {
  locations: Location[];
  clusterId: string | undefined;
  keyspaces: string[];
  tag: string;
  from: number;
  until: number;
}

export const commaSeparated = (text: string | null) => (text ? text.split(",") : []);

export function locationsOfTasks({ tasks }: Registration, release: Release): Location[] {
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

export const parseQuery = (query: URLSearchParams, registration: Registration, release: Release): BackupQuery =>
  parseRequest(() => {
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
  });

export function checkReadable(manager: Manager, registration: Registration, locations: Location[]): void {
  const live = liveNodes(manager.nodesOf(registration));
  const unreadable = locations.find(
    ({ dc, bucket }) =>
      manager.conditions.buckets.state(bucket) === "denied" || !live.some((node) => dc === "" || node.dc === dc),
  );
  if (unreadable) throw failure(`resolve hosts: no matching hosts found for location ${formatLocation(unreadable)}`);
}
