// What the REST API sends and takes about snapshots, ScyllaBackups and ScyllaRestores.

import type { BackupSpec, BackupStatus } from "../resources/backup.ts";
import type { RestoreSpec, RestoreStatus } from "../resources/restore.ts";

export type { BackupSpec, BackupStatus, RestoreSpec, RestoreStatus };

export interface SnapshotView {
  tag: string;
  takenAt: string;
  /** As `provider:bucket`. */
  location: string[];
  /** The id under which it is filed. */
  clusterId: string;
  /** In bytes, with all replicas. */
  size: number;
  nodes: number;
  /** The user's own. */
  keyspaces: string[];
  /** The name of its backup, or of its ScyllaBackup. */
  backup: string | null;
  /** It has every node. Null where their number at that time was not recorded. */
  complete: boolean | null;
  hasSchema: boolean;
  /** A validation found files missing. */
  broken: boolean;
  /** It was taken while its cluster was half restored. */
  halfRestored: boolean;
  /** It is of a database, or under an id, that the cluster no longer has. */
  earlier: boolean;
  /** The run that will purge it, if every run succeeds. Null if none will, or its cluster's backups are not known. */
  purgeAt: string | null;
  /** An unfinished restore keeps it. */
  pinned: boolean;
}

export interface SnapshotList {
  /** Newest first. */
  items: SnapshotView[];
  /** When the buckets were last read in full. What runs have added or purged since then is included. */
  listedAt: string | null;
  /** Why the list may lack snapshots. */
  warnings: string[];
}

export interface SchemaView {
  tag: string;
  cql: string;
}

/** One of our objects, with its spec and status as Kubernetes has them. */
export interface JobView<Spec, Status> {
  namespace: string;
  name: string;
  createdAt: string;
  spec: Spec;
  /** Empty until the service has seen the object. */
  status: Status;
  /** The status describes the present spec, and nothing more will happen. */
  ended: boolean;
}

export type BackupView = JobView<BackupSpec, BackupStatus>;
export type RestoreView = JobView<RestoreSpec, RestoreStatus>;

export interface JobList<View> {
  /** Newest first. */
  items: View[];
  /** Whether the caller may create one. */
  mayCreate: boolean;
}

/** The body of a POST. Without a name, one is made from the cluster's and the time. */
export interface JobRequest<Spec> {
  name?: string;
  spec?: Omit<Spec, "cluster">;
}

/** What a restore would do. `spec` names the snapshot by its tag, so that posting it restores just what was shown. */
export interface RestorePreview {
  namespace: string;
  name: string;
  spec: RestoreSpec;
  status: RestoreStatus;
}

export interface AbandonView {
  name: string;
  snapshotTag: string;
  /** The statements that put back the views and `tombstone_gc`. */
  cql: string[];
  abandoned: boolean;
}
