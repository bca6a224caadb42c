import { formatTime } from "../shared/time.ts";
import type { Timing } from "../values/schedule.ts";
import { intoWindow, nextRuns } from "../values/schedule.ts";
import { ValueError } from "../values/value-error.ts";

/** A task's schedule, and Manager's own word on its next run, which knows of retries. */
export interface Scheduled {
  schedule?: Timing & { window: string[] };
  nextRun?: number;
}

/** The coming runs, up to `count`, as RFC 3339. */
export const comingRuns = (task: Scheduled, now: number, count: number): string[] =>
  comingRunTimes(task, now, count).map(formatTime);

export function comingRunTimes({ schedule, nextRun }: Scheduled, now: number, count: number): number[] {
  if (!schedule || count === 0) return [];
  const runs = nextRun !== undefined && nextRun > now ? [nextRun] : [];
  // A cron's runs fall strictly after a moment; an interval's may equal it.
  const step = schedule.cron ? 0 : 1;
  try {
    while (runs.length < count) {
      const last = runs.at(-1);
      const wanted = schedule.window.length ? 1 : count - runs.length;
      const due = nextRuns(schedule, last === undefined ? now : last + step, wanted);
      runs.push(...due.map((at) => intoWindow(at, schedule.window, schedule.timezone)));
      if (due.length < wanted) break;
    }
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
  }
  return runs;
}
