import type { View } from "../contents.ts";
import { byKeyspace, splitTable } from "../filters.ts";
import { formatMs } from "../go/time.ts";
import { formatLocation } from "../location.ts";
import type { Manager, Registration } from "../manager.ts";
import { repairProgress } from "../repair-progress.ts";
import { viewCql } from "../statements.ts";
import type { Run } from "../task.ts";
import type { Release } from "../version.ts";
import { planRestore, type Unit } from "./plan.ts";
import { checkRestore } from "./target.ts";
import type { LoadedBatch, RestoreWork } from "./work.ts";

const SHARDS = 2;

const sizeOf = (units: Unit[]) => units.reduce((sum, { size }) => sum + size, 0);

const bytesIn = (batches: LoadedBatch[]) => batches.reduce((sum, { bytes }) => sum + bytes, 0);

/** `measure` gives the figures of a keyspace or a table. */
function wireUnits(units: Unit[], measure: (units: Unit[]) => object) {
  return byKeyspace(units.map(({ name }) => name)).map(({ keyspace }) => {
    const own = units.filter(({ name }) => splitTable(name).keyspace === keyspace);
    const tables = own.map((unit) => ({
      ...measure([unit]),
      table: splitTable(unit.name).table,
      tombstone_gc: unit.tombstoneGc,
    }));
    return { ...measure(own), keyspace, tables };
  });
}

function wireViews(views: View[], status: string) {
  if (views.length === 0) return undefined;
  return views.map((view) => ({
    keyspace: view.keyspace,
    view: view.name,
    type: view.type,
    base_table: view.baseTable,
    create_stmt: viewCql(view, "IF NOT EXISTS "),
    status,
  }));
}

/** The answer to `GET tasks/restore/target`. */
export function restoreDryRun(manager: Manager, registration: Registration, properties: unknown) {
  const { release } = manager.conditions;
  const target = checkRestore(manager, registration, properties);
  const { units, views } = planRestore(manager.conditions, target);
  return {
    location: target.locations.map(formatLocation),
    keyspace: target.patterns,
    snapshot_tag: target.tag,
    batch_size: target.batchSize || undefined,
    parallel: target.parallel || undefined,
    ...(release.restoreTuning && { transfers: target.transfers, unpin_agent_cpu: target.unpinsAgent }),
    rate_limit: target.rateLimits.length > 0 ? target.rateLimits : undefined,
    allow_compaction: target.allowsCompaction || undefined,
    restore_schema: target.schema || undefined,
    restore_tables: target.tables || undefined,
    continue: target.continues,
    ...(release.dcMapping && { dc_mapping: target.dcMapping ?? null }),
    ...(release.restoreMethod && { method: target.method }),
    Units: wireUnits(units, (some) => ({ size: sizeOf(some) })),
    Views: wireViews(views, "") ?? null,
    Size: sizeOf(units),
  };
}

function figures(units: Unit[], loaded: LoadedBatch[]) {
  const batches = loaded.filter(({ table }) => units.some(({ name }) => name === table));
  const [size, restored] = [sizeOf(units), bytesIn(batches)];
  const [first, last] = [batches[0], batches.at(-1)];
  return {
    size,
    restored,
    downloaded: restored,
    failed: 0,
    started_at: first ? formatMs(first.startedAt) : null,
    completed_at: last && restored >= size ? formatMs(last.endedAt) : null,
  };
}

function wireHosts(loaded: LoadedBatch[]) {
  if (loaded.length === 0) return undefined;
  return [...new Set(loaded.map(({ host }) => host))].map((host) => {
    const batches = loaded.filter((batch) => batch.host === host);
    const bytes = bytesIn(batches);
    const duration = batches.reduce((sum, { startedAt, endedAt }) => sum + endedAt - startedAt, 0);
    return {
      host,
      shard_cnt: host === "" ? 0 : SHARDS,
      restored_bytes: bytes,
      restore_duration: duration,
      downloaded_bytes: bytes,
      download_duration: 0,
      streamed_bytes: bytes,
      stream_duration: duration,
    };
  });
}

export const NO_RESTORE = { ...figures([], []), repair_progress: null, snapshot_tag: "", stage: "" };

function wireRepair(run: Run, { repair }: RestoreWork, now: number) {
  if (!repair) return null;
  const { target, startedAt, endedAt } = repair;
  const outcome = endedAt === undefined ? {} : { status: "DONE", endedAt };
  return repairProgress({ ...run, startedAt, ...outcome }, target, now);
}

export function restoreProgress(run: Run, work: RestoreWork, now: number, release: Release) {
  const loaded = [...work.loaded.values()];
  return {
    ...figures(work.units, loaded),
    repair_progress: wireRepair(run, work, now),
    snapshot_tag: work.tag,
    keyspaces: wireUnits(work.units, (units) => figures(units, loaded)),
    hosts: release.restoreTuning ? wireHosts(loaded) : undefined,
    views: wireViews(work.views, work.viewStatus),
    stage: work.stage,
  };
}
