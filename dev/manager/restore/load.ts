import { bytesOf, isSystem, withTableChanged } from "../contents.ts";
import { failure } from "../errors.ts";
import { bucketKey, formatLocation } from "../location.ts";
import { allNodes } from "../nodes.ts";
import { type Manifest, sstableFile } from "../snapshot.ts";
import type { Source } from "./target.ts";
import { alter, contentsNow, dataPause, loadOf, type Restore, type Steps } from "./work.ts";

/** What one node wrote of one table. */
interface Batch {
  key: string;
  table: string;
  bytes: number;
  source: Source;
  manifest: Manifest;
}

/** The tables are those of the task's plan, and the files those of its present tag. */
function batchesOf({ work, target }: Restore): Batch[] {
  const batchesFrom = (source: Source, table: string) => {
    const { clusterId, taskId, contents, tables } = source.snapshot;
    const bytes = tables.includes(table) ? bytesOf(contents, [table]) : 0;
    return source.manifests.map((manifest) => {
      const key = [bucketKey(source.location), clusterId, taskId, target.tag, manifest.address, table].join(" ");
      return { key, table, bytes, source, manifest };
    });
  };
  return work.units
    .flatMap(({ name }) => target.sources.flatMap((source) => batchesFrom(source, name)))
    .filter(({ bytes }) => bytes > 0);
}

function checkFilesPresent(batches: Batch[]): void {
  const broken = batches.find(({ manifest }) => manifest.lacksFile)?.source;
  if (!broken) return;
  throw failure(
    `index workload in ${formatLocation(broken.location)}: create remote dir workloads: iterate over manifests: ` +
      `fetch sstables sizes: file ${sstableFile(broken.snapshot, "Data.db")} is not present in listed versioned files`,
  );
}

/** The snapshot, the bucket, the nodes and the table may all have gone since the run began. */
function canLoad(restore: Restore, { source: { location, snapshot }, table }: Batch): boolean {
  const { buckets } = restore.manager.conditions;
  const { mode, contents } = restore.manager.nodesOf(restore.registration);
  return (
    buckets.state(location.bucket) !== "denied" &&
    buckets.list(location, snapshot.clusterId).includes(snapshot) &&
    !["degraded", "unreachable"].includes(mode) &&
    (contents.tables.has(table) || isSystem(table))
  );
}

function load(restore: Restore, { key, table, bytes }: Batch, startedAt: number): void {
  const { work, target, manager } = restore;
  const nodes = allNodes(target.nodes);
  const before = bytesOf(contentsNow(restore), [table]);
  if (!work.heldData.has(table)) work.heldData.set(table, before > 0);
  alter(restore, (contents) => withTableChanged(contents, table, { bytes: before + Math.ceil(bytes / nodes.length) }));
  const host = nodes[work.loaded.size % nodes.length]?.address ?? "";
  work.loaded.set(key, { table, bytes, host, startedAt, endedAt: manager.conditions.clock.now() });
}

const loadFailure = (what: string) => failure(`failed to restore ${what}. See logs for more info`);

/** The `DATA` stage. It adds to whatever the tables hold, and skips what an earlier run loaded. */
export function* loadTables(restore: Restore): Steps {
  const { work, manager } = restore;
  const batches = batchesOf(restore);
  checkFilesPresent(batches);
  const pending = batches.filter(({ key }) => !work.loaded.has(key));
  if (pending.length === 0 && (yield dataPause(0, 0))) throw loadFailure("sstables");
  for (const batch of pending) {
    const { table, source } = batch;
    const startedAt = manager.conditions.clock.now();
    if ((yield dataPause(batches.indexOf(batch), batches.length)) || !canLoad(restore, batch)) {
      throw loadFailure(`1 sstables of ${table} from location ${formatLocation(source.location)}`);
    }
    load(restore, batch, startedAt);
    // One snapshot can lie in several buckets, and is loaded when the last has given its part.
    const { clusterId } = source.snapshot;
    const last = pending.findLast((other) => other.table === table && other.source.snapshot.clusterId === clusterId);
    if (batch !== last) continue;
    manager.conditions.loads.push({
      ...loadOf(restore, clusterId),
      table,
      intoData: work.heldData.get(table) === true,
    });
  }
}
