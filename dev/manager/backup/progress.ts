import { bytesOf } from "../contents.ts";
import { byKeyspace } from "../filters.ts";
import { NO_TIMES, shareDone, times } from "../run-share.ts";
import { tagAt } from "../tags.ts";
import type { Run } from "../task.ts";
import type { Release } from "../version.ts";
import type { BackupWork } from "./run.ts";

const NO_BYTES = { size: 0, uploaded: 0, skipped: 0, failed: 0, ...NO_TIMES };

const lockFields = (mode: string, days: number, release: Release) =>
  release.retentionLock ? { retention_lock_mode: mode, override_retention_lock: false, retention_days: days } : {};

export const noBackup = (release: Release) => ({
  ...NO_BYTES,
  snapshot_tag: "",
  stage: "",
  ...lockFields("", 0, release),
});

export function backupProgress(run: Run, work: BackupWork, now: number, release: Release) {
  const done = run.status === "DONE";
  const share = shareDone(run, now);
  const bytes = (names: string[], nodes = 1) => {
    const sizes = names.map((name) => bytesOf(work.contents, [name]));
    const total = (part: number) => nodes * sizes.reduce((sum, size) => sum + Math.floor(size * part), 0);
    return { ...NO_BYTES, size: total(1), uploaded: total(share), ...times(run, done) };
  };
  const keyspaces = byKeyspace(work.tables).map(({ keyspace, tables }) => ({
    ...bytes(tables.map((table) => `${keyspace}.${table}`)),
    keyspace,
    tables: tables.map((table) => ({ ...bytes([`${keyspace}.${table}`]), table })),
  }));
  const ofHost = bytes(work.tables);
  const hosts = work.nodes.map(({ address }) => ({ ...ofHost, host: address, keyspaces }));
  // In every recording the total lacks its completion time, also when each host has one.
  const upload = { ...bytes(work.tables, hosts.length), completed_at: null, hosts };
  return {
    ...(work.purgeOnly ? NO_BYTES : upload),
    snapshot_tag: tagAt(work.takenAt),
    dcs: work.datacenters,
    stage: done ? "DONE" : "UPLOAD",
    ...lockFields("disabled", work.retention.days, release),
  };
}
