import type { BackupWork } from "./backup-run.ts";
import { TABLE_BYTES } from "./buckets.ts";
import { failure, invalid, notFound, parseRequest, quote, within } from "./errors.ts";
import { byKeyspace, splitTable } from "./filters.ts";
import { NIL_UUID, parseUuid } from "./go/scalars.ts";
import { formatMs, msOf, ZERO_TIME } from "./go/time.ts";
import type { RepairTarget } from "./repair-target.ts";
import { SLOW_RUN_MS } from "./scheduler.ts";
import { tagAt } from "./tags.ts";
import { isRunId, type Run, type Task, wireRun } from "./task.ts";
import type { Release } from "./version.ts";

/** Of one table on one node. */
const TOKEN_RANGES = 4;
/** Where a run stays that outlasts a slow one. */
const NEARLY_DONE = 0.99;

const NO_RUN: Run = { id: NIL_UUID, status: "NEW", startedAt: msOf(ZERO_TIME) };
const NO_TIMES = { started_at: null, completed_at: null };
const NO_BYTES = { size: 0, uploaded: 0, skipped: 0, failed: 0, ...NO_TIMES };

const NO_REPAIR = {
  token_ranges: 0,
  success: 0,
  error: 0,
  ...NO_TIMES,
  duration_ms: 0,
  success_percentage: 0,
  error_percentage: 0,
  dcs: null,
  host: "",
  hosts: null,
  tables: null,
  max_intensity: 0,
  intensity: 0,
  max_parallel: 0,
  parallel: 0,
};

const elapsed = ({ startedAt, endedAt }: Run, now: number) => Math.max(0, (endedAt ?? now) - startedAt);

const shareDone = (run: Run, now: number) =>
  run.status === "DONE" ? 1 : Math.min(elapsed(run, now) / SLOW_RUN_MS, NEARLY_DONE);

const times = ({ startedAt, endedAt }: Run, complete: boolean) => ({
  started_at: formatMs(startedAt),
  completed_at: complete && endedAt !== undefined ? formatMs(endedAt) : null,
});

const lockFields = (mode: string, days: number, release: Release) =>
  release.retentionLock ? { retention_lock_mode: mode, override_retention_lock: false, retention_days: days } : {};

function backupProgress(run: Run, work: BackupWork, now: number, release: Release) {
  const done = run.status === "DONE";
  const uploadedOfTable = Math.floor(TABLE_BYTES * shareDone(run, now));
  const bytes = (tables: number) => ({
    ...NO_BYTES,
    size: tables * TABLE_BYTES,
    uploaded: tables * uploadedOfTable,
    ...times(run, done),
  });
  const keyspaces = byKeyspace(work.tables).map(({ keyspace, tables }) => ({
    ...bytes(tables.length),
    keyspace,
    tables: tables.map((table) => ({ ...bytes(1), table })),
  }));
  const hosts = work.nodes.map(({ address }) => ({ ...bytes(work.tables.length), host: address, keyspaces }));
  // In every recording the total lacks its completion time, also when each host has one.
  const upload = { ...bytes(hosts.length * work.tables.length), completed_at: null, hosts };
  return {
    ...(work.purgeOnly ? NO_BYTES : upload),
    snapshot_tag: tagAt(work.takenAt),
    dcs: work.datacenters,
    stage: done ? "DONE" : "UPLOAD",
    ...lockFields("disabled", work.retention.days, release),
  };
}

function repairProgress(run: Run, target: RepairTarget, now: number) {
  const failed = run.status === "ERROR";
  const repaired = Math.floor(TOKEN_RANGES * shareDone(run, now));
  const broken = failed ? TOKEN_RANGES - repaired : 0;
  const ranges = (replicas: number) => ({
    token_ranges: replicas * TOKEN_RANGES,
    success: replicas * repaired,
    error: replicas * broken,
    ...times(run, failed || run.status === "DONE"),
    duration_ms: elapsed(run, now),
  });
  const tablesOn = (hosts: number) => target.tables.map((name) => ({ ...ranges(hosts), ...splitTable(name) }));
  const running = run.status === "RUNNING";
  return {
    ...ranges(target.hosts.length * target.tables.length),
    success_percentage: (100 * repaired) / TOKEN_RANGES,
    error_percentage: (100 * broken) / TOKEN_RANGES,
    dcs: target.datacenters,
    host: target.host,
    hosts: target.hosts.map((host) => ({ ...ranges(target.tables.length), host, tables: tablesOn(1) })),
    tables: tablesOn(target.hosts.length),
    max_intensity: running ? 3 : 0,
    intensity: target.intensity,
    max_parallel: running ? 1 : 0,
    parallel: target.parallel,
  };
}

function progressOf(task: Task, run: Run, now: number, release: Release) {
  if (run.backup) return backupProgress(run, run.backup, now, release);
  if (run.repair) return repairProgress(run, run.repair, now);
  if (run !== NO_RUN) return null;
  if (task.type === "backup") return { ...NO_BYTES, snapshot_tag: "", stage: "", ...lockFields("", 0, release) };
  return task.type === "repair" ? NO_REPAIR : null;
}

/** How many runs back the selector points. Negative if it is no offset. */
function parseOffset(selector: string): number {
  if (selector === "latest") return 0;
  if (!selector.startsWith("~")) return -1;
  const digits = selector.slice(1);
  if (/^[+-]?\d+$/.test(digits)) return Number(digits);
  throw invalid(`parse run offset: strconv.ParseInt: parsing ${quote(digits)}: invalid syntax`);
}

function findRun({ runs }: Task, selector: string): Run {
  const offset = parseRequest(() => parseOffset(selector));
  if (offset === 0) return runs[0] ?? NO_RUN;
  const id = offset > 0 ? "" : parseRequest(() => within(`parse uuid ${selector}`, () => parseUuid(selector)));
  if (id && !isRunId(id)) throw failure(`run ${id}: not a timeuuid (potentially executed: false)`);
  const run = id ? runs.find((run) => run.id === id) : runs[offset];
  if (!run) throw notFound(`run ${id || `~${offset}`}`);
  return run;
}

/** The answer to `GET {task}/latest`, `{task}/~N` and `{task}/<run id>`. */
export function runProgress(task: Task, selector: string, now: number, release: Release) {
  const run = findRun(task, selector);
  return { run: wireRun(task, run), progress: progressOf(task, run, now, release) };
}
