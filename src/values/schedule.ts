import { formatTime, phase, SECOND_MS } from "../shared/time.ts";
import { parseCron } from "./cron.ts";
import { firstMatch } from "./cron-calendar.ts";
import { ValueError } from "./value-error.ts";
import { firstOpen, parseSlots } from "./window.ts";
import { firstClockChange, firstInOffset, firstInZone, offsetAt } from "./zone-clock.ts";

export interface Timing {
  /** "" for none. A cron wins over an interval. */
  cron: string;
  intervalSeconds: number;
  timezone: string;
  start: number | undefined;
}

/** Manager gives up on a cron at the end of this many following calendar years. */
const SEARCH_YEARS = 5;

/**
 * Up to `count` runs as Manager would schedule them at the time `after`, if each ended at once. A cron's runs fall
 * strictly after it; an interval's first may equal it. An interval with no start begins at `after`, as on creation.
 */
export function nextRuns(timing: Timing, after: number, count: number): number[] {
  if (timing.cron !== "") return cronRuns(timing, after, count);
  const { intervalSeconds, start = after } = timing;
  if (intervalSeconds < 0) throw new ValueError("is negative, so the task runs back to back; expected 0 or more");
  if (intervalSeconds === 0) return start > after && count > 0 ? [start] : [];
  const period = intervalSeconds * SECOND_MS;
  return evenlySpaced(start > after ? start : after + phase(start - after, period), period, count);
}

function evenlySpaced(first: number, period: number, count: number): number[] {
  return Array.from({ length: count }, (_, index) => first + index * period);
}

function cronRuns({ cron: expr, timezone, start = -Infinity }: Timing, after: number, count: number): number[] {
  const cron = parseCron(expr);
  let previous = Math.max(start, after);
  if (cron.kind === "every") {
    const period = cron.seconds * SECOND_MS;
    return evenlySpaced(previous - phase(previous, SECOND_MS) + period, period, count);
  }

  const zone = cron.zonePrefix ?? timezone;
  const search = (wall: number) => firstMatch(cron.calendar, wall);
  const runs: number[] = [];
  while (runs.length < count) {
    const from = previous - phase(previous, SECOND_MS) + SECOND_MS;
    // Manager finds the first run after a future start in that date's offset, blind to a clock change in between.
    const inStartOffset = runs.length === 0 && start > after && cron.zonePrefix === undefined;
    const run = inStartOffset ? firstInOffset(from, offsetAt(start, zone), search) : firstInZone(from, zone, search);
    if (yearOf(run, zone) > yearOf(from, zone) + SEARCH_YEARS) break;
    runs.push(run);
    previous = run;
  }
  return runs;
}

/** A cron that runs in more hours of the day than this hardly misses one run. */
const FEW_HOURS = 4;

/** The local dates on which a clock change skips or repeats a run of a cron that has few runs a day. */
export function runsAtClockChanges({ cron: expr, timezone }: Timing, after: number, until: number) {
  const cron = parseCron(expr);
  const runs: { date: string; isSkipped: boolean }[] = [];
  if (cron.kind === "every" || (cron.calendar.clock[0]?.values.length ?? 0) > FEW_HOURS) return runs;
  const zone = cron.zonePrefix ?? timezone;
  for (let at = firstClockChange(after, until, zone); at !== undefined; at = firstClockChange(at, until, zone)) {
    const [from, to] = [at + offsetAt(at - 1, zone), at + offsetAt(at, zone)];
    const wall = firstMatch(cron.calendar, Math.min(from, to));
    if (wall < Math.max(from, to)) runs.push({ date: formatTime(wall).slice(0, 10), isSkipped: to > from });
  }
  return runs;
}

function yearOf(at: number, timezone: string): number {
  return new Date(at + offsetAt(at, timezone)).getUTCFullYear();
}

/** The first instant at or after `at` that lies inside the window. An empty window is always open. */
export function intoWindow(at: number, window: string[], timezone: string): number {
  if (window.length === 0) return at;
  const slots = parseSlots(window);
  return firstInZone(at, timezone, (wall) => firstOpen(slots, wall));
}
