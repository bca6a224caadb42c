import type { Buckets } from "./buckets.ts";
import { failure } from "./errors.ts";
import type { Location } from "./location.ts";
import { listedManifests, type Manifest, type StoredSnapshot, schemaFile } from "./snapshot.ts";
import { tagAt } from "./tags.ts";

const KEYS_PER_PAGE = 1000;

// Reads of a bucket as Manager makes them, each counted in its requests.

/** Lists the manifests of one cluster id, or of all. */
export function listSnapshots(buckets: Buckets, location: Location, clusterId?: string): StoredSnapshot[] {
  const snapshots = buckets.list(location, clusterId);
  const keys = snapshots.reduce((sum, { manifests }) => sum + manifests.length, 0);
  buckets.requests.list += 1 + Math.max(1, Math.ceil(keys / KEYS_PER_PAGE));
  return snapshots;
}

export function readManifests(buckets: Buckets, snapshot: StoredSnapshot, manifests = listedManifests(snapshot)) {
  return manifests.map((manifest): Manifest => {
    buckets.requests.head++;
    buckets.requests.get++;
    if (manifest.state === "unreadable") throw failure("unexpected EOF");
    return manifest;
  });
}

interface SchemaFilter {
  tag: string;
  clusterId?: string;
  taskId?: string;
}

export const NO_SCHEMA_FILE = "get schema file path: no cql schema file found in backup location";

/** Returns the snapshot that the file belongs to. */
export function readSchemaFile(buckets: Buckets, location: Location, { tag, clusterId, taskId }: SchemaFilter) {
  buckets.requests.list++;
  const found = buckets
    .list(location, clusterId)
    .filter((snapshot) => snapshot.hasSchemaFile && tagAt(snapshot.takenAt) === tag)
    .filter((snapshot) => taskId === undefined || snapshot.taskId === taskId);
  if (found.length > 1) {
    const files = found.map(schemaFile).sort().slice(0, 2);
    throw failure(`get schema file path: multiple cql schema files found (${files.join(", ")})`);
  }
  buckets.requests.head += 2 * found.length;
  buckets.requests.get += found.length;
  return found[0];
}
