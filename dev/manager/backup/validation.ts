import { listSnapshots, readManifests } from "../bucket-reader.ts";
import { probeRefusal } from "../buckets.ts";
import { bytesOf, TABLE_BYTES } from "../contents.ts";
import { hostId } from "../databases.ts";
import { ApiError, failure, invalid, unmarked } from "../errors.ts";
import { Struct } from "../go/json.ts";
import { formatMs } from "../go/time.ts";
import { bucketKey, distinctBy, formatLocation, type Location, locationOf, parseLocation } from "../location.ts";
import type { Manager, Registration } from "../manager.ts";
import { allNodes, liveNodes } from "../nodes.ts";
import { type Manifest, SSTABLE_FILES, type StoredSnapshot } from "../snapshot.ts";
import { tagAt } from "../tags.ts";
import type { Run } from "../task.ts";
import type { Release } from "../version.ts";
import { locationsOfTasks } from "./query.ts";
import { accessAdvice } from "./target.ts";

export interface ValidationTarget {
  locations: Location[];
  deletesOrphans: boolean;
}

/** What one node wrote of one snapshot. */
interface Part {
  snapshot: StoredSnapshot;
  manifest: Manifest;
}

/** Also the progress before any run. */
export const NOTHING_SCANNED = {
  scanned_files: 0,
  broken_snapshots: null as string[] | null,
  missing_files: 0,
  orphaned_files: 0,
  orphaned_bytes: 0,
  deleted_files: 0,
  dc: "",
  host: "",
  location: ":",
  manifests: 0,
  started_at: null as string | null,
  completed_at: null as string | null,
};

export type NodeScan = typeof NOTHING_SCANNED;

function ownLocations(fields: Struct, release: Release): Location[] {
  try {
    return fields.strings("location")?.map((text) => parseLocation(text, release)) ?? [];
  } catch (error) {
    // Manager takes a location that it cannot read for none.
    if (error instanceof ApiError) return [];
    throw error;
  }
}

/** With `borrows`, a task that names no location takes those of the enabled backups. An update does not. */
export function checkValidation(manager: Manager, registration: Registration, properties: unknown, borrows = true) {
  const { release, buckets } = manager.conditions;
  const fields = unmarked(() => new Struct(properties ?? null, "backup.ValidationTarget"));
  unmarked(() => fields.integer("parallel"));
  const deletesOrphans = unmarked(() => fields.bool("delete_orphaned_files"));
  const own = ownLocations(fields, release);
  const locations = own.length === 0 && borrows ? locationsOfTasks(registration, release) : own;
  if (locations.length === 0) throw failure("missing location");
  const served = liveNodes(manager.connect(registration)).flatMap(({ dc, address }) => {
    const location = locationOf(locations, dc);
    return location ? [{ address, location }] : [];
  });
  if (served.length === 0) throw invalid("wrong location");
  for (const { address, location } of served) {
    const refusal = probeRefusal(buckets.state(location.bucket));
    if (refusal)
      throw invalid(`location is not accessible: ${address}: ${refusal} - ${accessAdvice(address, location)}`);
  }
  const used = served.map(({ location }) => location);
  return { locations: distinctBy(used, bucketKey), deletesOrphans } satisfies ValidationTarget;
}

const sum = (parts: Part[], count: (part: Part) => number) => parts.reduce((total, part) => total + count(part), 0);

const tablesWithFiles = ({ snapshot: { contents, tables }, manifest }: Part) =>
  manifest.filesDeleted ? [] : tables.filter((name) => bytesOf(contents, [name]) > 0);

const filesOf = (part: Part) => SSTABLE_FILES.length * tablesWithFiles(part).length;

function scanNode(parts: Part[], deletesOrphans: boolean) {
  const lost = parts.filter(({ manifest }) => manifest.state === "missing");
  const broken = parts.filter((part) => part.manifest.lacksFile && !lost.includes(part));
  const strays = parts.filter(({ manifest }) => manifest.hasStrayFile).length;
  const orphans = strays + sum(lost, filesOf);
  return {
    scanned_files: sum(parts, filesOf) + strays - broken.filter(({ manifest }) => !manifest.filesDeleted).length,
    broken_snapshots: broken.length === 0 ? null : broken.map(({ snapshot }) => tagAt(snapshot.takenAt)).sort(),
    missing_files: broken.length,
    orphaned_files: orphans,
    orphaned_bytes: strays * TABLE_BYTES + sum(lost, (part) => bytesOf(part.snapshot.contents, tablesWithFiles(part))),
    deleted_files: deletesOrphans ? orphans : 0,
    manifests: parts.length - lost.length,
  };
}

function deleteOrphans(parts: Part[]): void {
  for (const { snapshot, manifest } of parts) {
    const swept = {
      ...manifest,
      hasStrayFile: false,
      filesDeleted: manifest.filesDeleted || manifest.state === "missing",
    };
    snapshot.manifests = snapshot.manifests.map((other) => (other === manifest ? swept : other));
  }
}

/** By host id. A node that has no manifest left is never looked at. */
function partsByNode(snapshots: StoredSnapshot[]): [string, Part[]][] {
  const nodes = new Map<string, Part[]>();
  for (const snapshot of snapshots) {
    for (const manifest of snapshot.manifests) {
      const id = hostId(snapshot.source, manifest.address);
      nodes.set(id, [...(nodes.get(id) ?? []), { snapshot, manifest }]);
    }
  }
  return [...nodes].filter(([, parts]) => parts.some(({ manifest }) => manifest.state !== "missing"));
}

/** Compares the files under the cluster's id with what its manifests name. */
export function validate(manager: Manager, registration: Registration, target: ValidationTarget, run: Run): void {
  const { buckets, clock } = manager.conditions;
  const nodes = manager.connect(registration);
  const addresses = new Map(allNodes(nodes).map(({ address }) => [hostId(nodes.database, address), address]));
  const scans = target.locations.flatMap((location) => {
    const snapshots = listSnapshots(buckets, location, registration.cluster.id);
    for (const snapshot of snapshots) readManifests(buckets, snapshot);
    return partsByNode(snapshots).map(([id, parts]): NodeScan => {
      buckets.requests.list += new Set(parts.flatMap(({ snapshot }) => snapshot.tables)).size;
      if (target.deletesOrphans) deleteOrphans(parts);
      return {
        ...scanNode(parts, target.deletesOrphans),
        dc: parts[0]?.manifest.dc ?? "",
        host: addresses.get(id) ?? id,
        location: formatLocation(location),
        started_at: formatMs(run.startedAt),
        completed_at: formatMs(clock.now()),
      };
    });
  });
  if (scans.length > 0) run.validation = scans;

  const broken = [...new Set(scans.flatMap((scan) => scan.broken_snapshots ?? []))].sort();
  const problems = broken.length > 0 ? [`broken snapshots: ${broken.join(", ")}`] : [];
  if (!target.deletesOrphans && scans.some((scan) => scan.orphaned_files > 0)) problems.push("orphaned files");
  if (problems.length > 0) throw failure(problems.join(" and "));
}
