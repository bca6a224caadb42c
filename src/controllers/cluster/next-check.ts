import { ownsSnapshots } from "../../resources/task-types.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { DUE_SOON_MS } from "../../tasks/plan/plan.ts";
import { START_SHOWS_WITHIN_MS } from "../../tasks/plan/switch.ts";
import type { Report } from "../../tasks/status/report.ts";

const LEAD_MS = 15 * SECOND_MS;

/** When a cluster needs a sync that the next sweep may be too late for. Infinity if it does not. */
export function nextCheck({ tasks }: Report, now: number, resyncIntervalMs: number): number {
  const times = tasks.flatMap((task) => {
    const { nextRun, deadline, startsAt } = task;
    return [
      // The database is asked for its hosts just before a backup. The sync after it learns of the next one.
      ownsSnapshots(task) && nextRun ? [nextRun - LEAD_MS, nextRun + SECOND_MS] : [],
      // A verdict goes by the clock, so it must not be given on old news.
      deadline ? [deadline - LEAD_MS, deadline + SECOND_MS] : [],
      startsAt ? startsAt + START_SHOWS_WITHIN_MS : [],
    ].flat();
  });
  return Math.min(...times.filter((at) => at > now && at < now + resyncIntervalMs + DUE_SOON_MS));
}
