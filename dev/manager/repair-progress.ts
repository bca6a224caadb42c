import { splitTable } from "./filters.ts";
import type { RepairTarget } from "./repair-target.ts";
import { elapsed, NO_TIMES, shareDone, times } from "./run-share.ts";
import type { Run } from "./task.ts";

/** Of one table on one node. */
const TOKEN_RANGES = 4;

export const NO_REPAIR = {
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

export function repairProgress(run: Run, target: RepairTarget, now: number) {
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
