import type { Buckets } from "../buckets.ts";
import { SCHEMA_TABLE } from "../contents.ts";
import { type Database, nodeIdentity } from "../databases.ts";
import { failure } from "../errors.ts";
import { DAY_MS } from "../go/zone.ts";
import { bucketKey, distinctBy, type Location, locationOf } from "../location.ts";
import { connectionRefused, liveNodes, NO_CREDENTIALS, type Node, type Nodes } from "../nodes.ts";
import type { Task } from "../task.ts";
import { describesSchemaInFull, type Release } from "../version.ts";
import { type BackupTarget, checkBuckets } from "./target.ts";

/** The snapshot that a run takes, or goes on with. */
export interface BackupWork extends BackupTarget {
  database: Database;
  /** The instant that the tag names. */
  takenAt: number;
}

export interface Owner {
  clusterId: string;
  clusterName: string;
  taskId: string;
  taskName: string;
}

/** Counted from the tag, so a chain of failures cannot prolong it. */
const RESUMABLE_MS = DAY_MS;

/** The snapshot that the task left unfinished, under its present settings. Runs that got no tag do not count. */
export function resumedWork(task: Task, target: BackupTarget, now: number): BackupWork | undefined {
  const last = task.runs.find(({ backup }) => backup);
  if (!last?.backup || last.status === "DONE" || now - last.backup.takenAt > RESUMABLE_MS) return undefined;
  const { datacenters, nodes, tables, contents, database, takenAt } = last.backup;
  return { ...target, datacenters, nodes, tables, contents, database, takenAt };
}

/** A node of the work that is not among `present`, or that has another host id by now. */
export function lostNode(work: BackupWork, present: Node[], database: Database): Node | undefined {
  const isReplaced = (address: string) => nodeIdentity(database, address) !== nodeIdentity(work.database, address);
  return work.nodes.find(({ address }) => !present.some((node) => node.address === address) || isReplaced(address));
}

/** Refuses if the nodes or the buckets have gone since the run began. */
export function checkUpload(work: BackupWork, nodes: Nodes, buckets: Buckets): void {
  const lost = lostNode(work, liveNodes(nodes), nodes.database);
  if (lost) throw failure(connectionRefused(lost.address));
  checkBuckets(work.locations, work.datacenters, nodes, buckets);
}

/** A task is accepted without the CQL credentials that its runs need. */
export function checkSchemaReadable({ tables }: BackupWork, { lacksPassword }: Nodes, release: Release): void {
  if (!lacksPassword || !release.schemaOverCql || !tables.includes(SCHEMA_TABLE)) return;
  throw failure(
    "await schema: dump CQL schema: create single host CQL session: CQL credentials are required to back up schema " +
      `for this ScyllaDB version: no host that can be accessed via CQL (more info in the logs): ${NO_CREDENTIALS}`,
  );
}

/** One for each node. */
export const locationsUsed = ({ nodes, locations }: BackupWork): Location[] =>
  nodes.flatMap(({ dc }) => locationOf(locations, dc) ?? []);

export function storeSnapshot(work: BackupWork, owner: Owner, buckets: Buckets, release: Release): void {
  if (work.purgeOnly) return;
  const { takenAt, retention, tables, contents, database: source } = work;
  const hasSchemaFile =
    release.schemaOverCql && tables.includes(SCHEMA_TABLE) && describesSchemaInFull(source.scyllaVersion);
  const used = locationsUsed(work);
  for (const location of distinctBy(used, bucketKey)) {
    const manifests = work.nodes.filter(
      ({ dc }) => bucketKey(locationOf(work.locations, dc) ?? location) === bucketKey(location),
    );
    const { bucket } = location;
    buckets.store(location, {
      bucket,
      ...owner,
      takenAt,
      retention,
      source,
      contents,
      tables,
      manifests,
      hasSchemaFile,
    });
  }
}
