import type { ClusterStatus, StatusEntry } from "../../src/resources/scylla-cluster.ts";
import type { TaskType } from "../../src/resources/task-types.ts";
import { listOf, ownsSnapshots, TASK_TYPES } from "../../src/resources/task-types.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../src/shared/time.ts";
import { parseInterval } from "../../src/values/duration.ts";
import { nextRuns } from "../../src/values/schedule.ts";
import type { PastRun, Simulator } from "../manager/simulator.ts";

const HISTORY_MS = 14 * DAY_MS;
const MAX_RUNS = 100;
const usualMinutes = (type: TaskType) => (ownsSnapshots({ type }) ? 35 : 200);

/** Turns a task's successes, oldest first, into what happened to it. */
type Story = (runs: PastRun[]) => PastRun[];

const failing = (run: PastRun, cause: string): PastRun => ({ ...run, status: "ERROR", cause });
const notYetRun: Story = () => [];
const endsAgo =
  (count: number): Story =>
  (runs) =>
    runs.slice(0, -count);
/** The run lasts until someone stops it, and no later one can start. */
const runningSince =
  (count: number): Story =>
  (runs) => [...runs.slice(0, -count), { status: "RUNNING", startedAt: runs.at(-count)?.startedAt }];

const hoursEarlier = (hours: number, { status, startedAt, endedAt }: PastRun): PastRun => ({
  status,
  startedAt: new Date(Number(startedAt) - hours * HOUR_MS),
  endedAt: new Date(Number(endedAt) - hours * HOUR_MS),
});

const STORIES: Record<string, Story> = {
  "analytics/events/nightly": runningSince(3),
  "analytics/metrics/weekly": runningSince(1),
  "shop/payments/audit-export": endsAgo(1),
  "shop/payments/failover-copy": (runs) => [
    ...runs.slice(0, -2).map((run) => hoursEarlier(3, run)),
    ...runs.slice(-2).map((run) => failing({ ...run, endedAt: run.startedAt }, "another task is running")),
  ],
  "shop/payments/ledger": (runs) =>
    runs.map((run, index) => (index === runs.length - 22 ? failing(run, "10.100.0.2: connection reset") : run)),
  "staging/catalog/weekly": (runs) => [...runs, { status: "ERROR", cause: "10.100.0.3: connection refused" }],
  "staging/load-test/nightly": endsAgo(4),
  "staging/search/daily": notYetRun,
  "staging/search/weekly": notYetRun,
};

/** Gives the tasks in a sample's status the runs that they would have had, were they two weeks old. */
export function recordHistory(manager: Simulator, cluster: string, status: Partial<ClusterStatus>, now: number): void {
  for (const type of TASK_TYPES) {
    for (const entry of status[listOf(type)] ?? []) {
      if (!entry.id) continue;
      const runs = successes(type, entry, now);
      for (const run of STORIES[`${cluster}/${entry.name}`]?.(runs) ?? runs) {
        manager.recordRun(cluster, type, entry.name, run);
      }
    }
  }
}

function successes(type: TaskType, { cron, interval, timezone, startDate }: StatusEntry, now: number): PastRun[] {
  const timing = {
    cron: String(cron ?? ""),
    timezone: String(timezone ?? ""),
    intervalSeconds: interval ? parseInterval(String(interval)) : 0,
    start: interval ? Date.parse(String(startDate)) - HISTORY_MS : undefined,
  };
  return nextRuns(timing, now - HISTORY_MS, MAX_RUNS)
    .filter((due) => due < now)
    .map((due, index) => {
      const duration = usualMinutes(type) * MINUTE_MS * (1 + Math.sin(index) / 5);
      return { status: "DONE", startedAt: new Date(due), endedAt: new Date(Math.min(due + duration, now)) };
    });
}
