import { memoise } from "../shared/memoise.ts";
import { DAY_MS } from "../shared/time.ts";
import { comingRunTimes } from "../tasks/coming-runs.ts";
import type { Task } from "../tasks/model.ts";
import { intoWindow } from "../values/schedule.ts";

// When tasks that Manager does not hold yet would run.

/** Scylla's default gc_grace_seconds. */
export const GC_GRACE_MS = 10 * DAY_MS;
const GAP_DAYS = 400;
const EARLY_DAYS = 35;
/** A fleet has far fewer schedules than tasks. */
const CACHED_SCHEDULES = 4096;

type Schedule = Pick<Task, "cron" | "intervalSeconds" | "timezone" | "start" | "window">;

function scheduleOf({ cron, intervalSeconds, timezone, start, window }: Task): Schedule {
  return { cron, intervalSeconds, timezone, start, window };
}

/** The first runs of a task that is created now. With no cron and no start, Manager runs it at once. */
export function firstRuns(schedule: Schedule, now: number, count: number): number[] {
  if (schedule.cron || schedule.start !== undefined) return comingRunTimes({ schedule }, now, count);
  const first = intoWindow(now, schedule.window, schedule.timezone);
  return [first, ...runsAfter(schedule, first, count - 1, now)];
}

const runsAfter = (schedule: Schedule, last: number, count: number, createdAt: number): number[] =>
  comingRunTimes({ schedule: { ...schedule, start: schedule.start ?? createdAt } }, last + 1, count);

const RUNS_AT_A_TIME = 6;
const MAX_RUNS = EARLY_DAYS * 24;

/** The runs within `EARLY_DAYS` of the first, and a few more. */
export const earlyRuns = (task: Task, now: number): number[] => runsOfSchedule(JSON.stringify([scheduleOf(task), now]));

const runsOfSchedule = memoise(CACHED_SCHEDULES, (key: string) => {
  const [schedule, now]: [Schedule, number] = JSON.parse(key);
  const runs = firstRuns(schedule, now, RUNS_AT_A_TIME);
  const end = (runs[0] ?? now) + EARLY_DAYS * DAY_MS;
  for (let last = runs.at(-1); last !== undefined && last < end && runs.length < MAX_RUNS; ) {
    const more = runsAfter(schedule, last, RUNS_AT_A_TIME, now);
    runs.push(...more);
    last = more.at(-1);
  }
  return runs;
});

/** The longest wait between two runs of any of the tasks, if it is past `limit`, which is a day or more; else 0. */
export const longGap = (tasks: Task[], limit: number, now: number): number =>
  gapOfSchedules(JSON.stringify([tasks.map(scheduleOf), limit, now]));

/** The longest wait between two runs of a task, if it is `age` or more; else 0. */
export function gapOfAtLeast(task: Task, age: number, now: number): number {
  // Following a whole year in leaps of minutes would take too long.
  const runs = earlyRuns(task, now);
  const early = runs.map((at, index) => at - (runs[index - 1] ?? at));
  const longest = Math.max(longGap([task], Math.max(age - 1, DAY_MS), now), ...early);
  return longest >= age ? longest : 0;
}

const gapOfSchedules = memoise(CACHED_SCHEDULES, (key: string) => {
  const [schedules, limit, now]: [Schedule[], number, number] = JSON.parse(key);
  const runAfter = (at: number) => Math.min(...schedules.flatMap((schedule) => runsAfter(schedule, at, 1, now)));
  const first = Math.min(...schedules.flatMap((schedule) => firstRuns(schedule, now, 1)));
  let longest = 0;
  for (let last = first; last < first + GAP_DAYS * DAY_MS; ) {
    let next = runAfter(last);
    if (next - last > limit && next !== Infinity) longest = Math.max(longest, next - last);
    // Runs that are close together are passed over in leaps, so a frequent repair costs no more than a weekly one.
    for (let leap = limit * 0.7; last + leap > next; leap /= 2) {
      const later = runAfter(last + Math.floor(leap));
      if (later - last <= limit) next = Math.max(next, later);
    }
    last = next;
  }
  return longest;
});
