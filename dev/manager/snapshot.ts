import type { Contents } from "./contents.ts";
import { type Database, hostId } from "./databases.ts";
import type { Node } from "./nodes.ts";
import type { Retention } from "./retention.ts";
import { tagAt } from "./tags.ts";

export const DAMAGES = [
  "missing-file",
  "missing-manifest",
  "missing-schema",
  "orphaned-files",
  "temporary-manifest",
  "unreadable-manifest",
] as const;

export type Damage = (typeof DAMAGES)[number];

/** Data, digest and table of contents: a table that holds anything is one SSTable on each node. */
export const SSTABLE_FILES = ["Data.db", "Digest.crc32", "TOC.txt"];

interface Identity {
  /** Its name, without the provider. */
  bucket: string;
  clusterId: string;
  clusterName: string;
  taskId: string;
  taskName: string;
  /** The instant that the tag names, in milliseconds. */
  takenAt: number;
  /** The task's own, when the snapshot was taken. */
  retention: Retention;
}

/** What one node wrote. */
export interface Manifest extends Node {
  readonly state?: "missing" | "temporary" | "unreadable";
  readonly lacksFile?: boolean;
  /** Set once a validation has taken the files of a missing manifest for orphans. */
  readonly filesDeleted?: boolean;
  readonly hasStrayFile?: boolean;
}

export interface StoredSnapshot extends Identity {
  source: Database;
  /** Of the whole database, whatever was selected. */
  contents: Contents;
  tables: string[];
  manifests: readonly Manifest[];
  hasSchemaFile: boolean;
}

export interface Snapshot extends Identity {
  tag: string;
  /** 1, and one more for each time that the cluster's database had been replaced. */
  database: number;
  scyllaVersion: string;
  /** As `keyspace.table`, with those of the system. */
  tables: string[];
  /** How many have a manifest in this bucket. */
  nodes: number;
  hasSchemaFile: boolean;
}

/** Those that a listing of the bucket finds under their final name. */
export const listedManifests = ({ manifests }: StoredSnapshot) =>
  manifests.filter(({ state }) => state === undefined || state === "unreadable");

export function plainSnapshot(snapshot: StoredSnapshot): Snapshot {
  const { source, contents, manifests, tables, retention, ...rest } = snapshot;
  return {
    ...rest,
    tag: tagAt(rest.takenAt),
    retention: { ...retention },
    database: source.generation,
    scyllaVersion: source.scyllaVersion,
    tables: [...tables],
    nodes: listedManifests(snapshot).length,
  };
}

export const nodeFolder = ({ clusterId, source }: StoredSnapshot, { dc, address }: Node) =>
  `cluster/${clusterId}/dc/${dc}/node/${hostId(source, address)}`;

export const filePrefix = ({ taskId, takenAt }: StoredSnapshot) => `task_${taskId}_tag_${tagAt(takenAt)}`;

/** Below `backup/schema/cluster`. */
export const schemaFile = (snapshot: StoredSnapshot) =>
  `${snapshot.clusterId}/${filePrefix(snapshot)}_schema_with_internals.json.gz`;

export const sstableFile = ({ takenAt }: StoredSnapshot, component: string) => `me-${takenAt / 1000}-big-${component}`;

const HARM: Record<Exclude<Damage, "missing-schema">, Partial<Manifest>> = {
  "missing-file": { lacksFile: true },
  "missing-manifest": { state: "missing" },
  "orphaned-files": { hasStrayFile: true },
  "temporary-manifest": { state: "temporary" },
  "unreadable-manifest": { state: "unreadable" },
};

/** It strikes the last node whose manifest is sound. Without a kind, what was lost comes back, but not what Manager deleted. */
export function damage(snapshot: StoredSnapshot, kind: Damage | undefined): void {
  const { manifests } = snapshot;
  if (kind === undefined)
    snapshot.manifests = manifests.map(({ dc, address, filesDeleted }) => ({
      dc,
      address,
      filesDeleted,
      lacksFile: filesDeleted,
    }));
  else if (kind === "missing-schema") snapshot.hasSchemaFile = false;
  else {
    const victim = manifests.findLast(({ state }) => state === undefined);
    snapshot.manifests = manifests.map((manifest) => (manifest === victim ? { ...manifest, ...HARM[kind] } : manifest));
  }
}
