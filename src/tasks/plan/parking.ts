import { parseJson } from "../../shared/json.ts";
import { LABEL, readList, withLabels, writeList } from "../labels.ts";
import type { HeldTask, Task } from "../model.ts";
import { bucketsOf, NO_SCHEDULE, PAST_START, runsOnce } from "../model.ts";
import { withRetentionOf } from "./guard.ts";

// Before 3.11, Manager purges a disabled backup's snapshots at 30 days. An enabled task with a past start and no cron,
// interval or window never runs either, and keeps its retention. So that is how such a Manager is told "disabled".

const MOST_STAND_INS = 3;

type OwnFields = Partial<Pick<Task, keyof typeof NO_SCHEDULE | "properties">>;

/** A task as the planner sees it: one that was parked is disabled, and has its own fields. */
export function unpark(held: HeldTask): HeldTask {
  const own = parseJson<OwnFields>(readList(held.labels[LABEL.parked])[0] ?? "null");
  if (!own) return held;
  // Whoever gave it a schedule again, with sctool or an earlier release, has resumed it.
  const isIdle = runsOnce(held) && held.start === PAST_START;
  return {
    ...held,
    ...(isIdle && {
      cron: own.cron ?? "",
      intervalSeconds: own.intervalSeconds ?? 0,
      start: own.start,
      window: own.window ?? [],
    }),
    properties: withRetentionOf(held.properties, own.properties ?? held.properties),
    enabled: held.enabled && !isIdle,
    isParked: held.enabled && isIdle,
    hasStandIns: own.properties !== undefined,
  };
}

/**
 * Ways to write a backup that is not to run, to be tried in order. Manager checks each write against the database, and
 * the task's own keyspace or bucket may be gone; any that it accepts will do, since a retention goes by the task's id.
 */
export function stoppedForms(task: Task, parks: boolean, neighbours: Task["properties"][]): Task[] {
  const own = withRetentionOf({}, task.properties);
  const others = neighbours.filter(({ location }) => location && String(location) !== String(own.location));
  const places = [own, ...others].flatMap(({ location, dc }) => [
    { location, dc },
    ...bucketsOf({ location }).map((bucket) => ({ location: [bucket] })),
  ]);
  const distinct = new Set(places.map((place) => JSON.stringify(place)));
  distinct.delete(JSON.stringify(own));
  // Its own come first, and the last are those of other backups, which may be all that still works.
  const tried = [...distinct].filter((_, at) => at < MOST_STAND_INS || at >= distinct.size - MOST_STAND_INS);
  const standIns = tried.map((place) => ({
    ...park(task, { properties: own }),
    enabled: parks,
    properties: withRetentionOf(task.properties, JSON.parse(place)),
  }));
  return [parks ? park(task, {}) : task, ...standIns];
}

function park(task: Task, more: OwnFields): Task {
  const { cron, intervalSeconds, start, window } = task;
  const label = writeList([JSON.stringify({ cron, intervalSeconds, start, window, ...more })]);
  return { ...task, ...NO_SCHEDULE, enabled: true, labels: withLabels(task.labels, { [LABEL.parked]: label }) };
}
