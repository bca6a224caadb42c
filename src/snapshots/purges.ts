import { addToGroup } from "../shared/grouping.ts";
import { DAY_MS } from "../shared/time.ts";
import { comingRunTimes } from "../tasks/coming-runs.ts";
import type { AnyTask, HeldTask, ListedSnapshot } from "../tasks/model.ts";
import { bucketsOf, isBackup } from "../tasks/model.ts";
import { isPinned } from "../tasks/plan/pins.ts";
import { FALLBACK_DAYS, type Retention, retentionOf } from "../tasks/plan/retention.ts";
import { isAtLeast } from "../values/version.ts";
import type { StoredSnapshot } from "./describe.ts";

/** Past this many, the time of a run is worked out from the pace of those before it. */
const MOST_RUNS_WORKED_OUT = 100;

/** When a snapshot is past its retention: after so many more runs of its own backup, or at an age. */
export interface Expiry {
  runsLeft: number;
  agedAt: number;
}

/** The rule that Manager applies, which need not be the task's own. */
export function retentionInForce(task: HeldTask | undefined, version: string): Retention {
  const isCounted = task && (task.enabled || task.isParked || isAtLeast(version, 3, 11, 0));
  if (!isCounted) return { count: Infinity, days: FALLBACK_DAYS };
  return isPinned(task) ? { count: Infinity, days: Infinity } : retentionOf(task.properties);
}

/** `snapshots` are of the cluster id that has the tasks. */
export function expiriesOf<Item extends ListedSnapshot>(
  snapshots: Item[],
  tasks: AnyTask[],
  version: string,
): Map<Item, Expiry> {
  const backups = new Map(tasks.filter(isBackup).map((task) => [task.id, task]));
  const byTask = new Map<string, Item[]>();
  for (const snapshot of snapshots.toSorted((a, b) => b.takenAt - a.takenAt))
    addToGroup(byTask, snapshot.taskId, snapshot);
  return new Map(
    [...byTask].flatMap(([taskId, newestFirst]) => {
      const { count, days } = retentionInForce(backups.get(taskId), version);
      return newestFirst.map(
        (item, newer) => [item, { runsLeft: count - newer, agedAt: item.takenAt + days * DAY_MS }] as const,
      );
    }),
  );
}

export interface Purge {
  at: number;
  /** No run that could purge it comes before the one that does. */
  isNextRun: boolean;
}

/** If every run succeeds. Any backup's run purges its buckets for all, so with none to come nothing is purged. */
export function purgeForecaster(
  tasks: AnyTask[],
  now: number,
): (snapshot: StoredSnapshot, expiry: Expiry) => Purge | undefined {
  const schedules = tasks
    .filter((task): task is HeldTask => isBackup(task) && task.enabled)
    .map((task) => {
      let times: number[] | undefined;
      const runs = () => {
        times ??= comingRunTimes({ schedule: task, nextRun: task.runs.nextRun }, now, MOST_RUNS_WORKED_OUT);
        return times;
      };
      return { id: task.id, buckets: bucketsOf(task.properties), runs };
    });

  return ({ taskId, buckets }, { runsLeft, agedAt }) => {
    if (runsLeft === Infinity && agedAt === Infinity) return undefined;
    const purgers = schedules.filter((schedule) => schedule.buckets.some((bucket) => buckets.includes(bucket)));
    const purges = purgers.map(({ id, runs }) => {
      const byCount = runsLeft <= 0 ? 0 : id === taskId ? runsLeft - 1 : Infinity;
      const index = Math.min(byCount, indexAfter(runs(), agedAt));
      return { at: timeOfRun(runs(), index), isNextRun: index === 0 };
    });
    return purges.filter(({ at }) => Number.isFinite(at)).sort((a, b) => a.at - b.at)[0];
  };
}

const paceOf = (runs: number[]) =>
  runs.length === MOST_RUNS_WORKED_OUT ? ((runs.at(-1) ?? 0) - (runs[0] ?? 0)) / (runs.length - 1) : Infinity;

function indexAfter(runs: number[], at: number): number {
  const index = runs.findIndex((run) => run > at);
  if (index >= 0) return index;
  return at === Infinity ? at : runs.length + Math.floor((at - (runs.at(-1) ?? 0)) / paceOf(runs));
}

const timeOfRun = (runs: number[], index: number): number =>
  runs[index] ?? Math.round((runs.at(-1) ?? 0) + (index - runs.length + 1) * paceOf(runs));
