import { type NextFiring, parseCron } from "./cron.ts";
import { failure, invalid, within } from "./errors.ts";
import { formatManagerDuration, LONGEST_DURATION, parseManagerDuration, SECOND } from "./go/duration.ts";
import { isObject, Struct, syntaxError, tryJson } from "./go/json.ts";
import { formatTime, isZero, later, msOf, parseTime, type Time, timeAt, ZERO_TIME } from "./go/time.ts";
import { loadZone } from "./go/zone.ts";
import type { Release } from "./version.ts";
import { formatWindow, parseWindow, type Window } from "./window.ts";

interface Cron {
  spec: string;
  start: Time;
  next: NextFiring;
}

export interface Schedule {
  readonly cron: Cron | undefined;
  readonly window: Window;
  readonly timezone: string;
  readonly start: Time;
  readonly interval: bigint;
  readonly retries: number;
  readonly retryWait: bigint;
}

export const EMPTY_SCHEDULE: Schedule = {
  cron: undefined,
  window: [],
  timezone: "",
  start: ZERO_TIME,
  interval: 0n,
  retries: 0,
  retryWait: 0n,
};

export const plainCron = (spec: string, start = ZERO_TIME): Cron => ({ spec, start, next: parseCron(spec) });

export function decodeTime(fields: Struct, key: string): Time | undefined {
  const value = fields.raw(key) ?? undefined;
  if (value !== undefined && typeof value !== "string") throw invalid("Time.UnmarshalJSON: input is not a JSON string");
  return value === undefined ? undefined : parseTime(value);
}

function decodeCron(text: string, release: Release): Cron | undefined {
  if (text === "") return undefined;
  if (!release.cronAsJson) return plainCron(text);
  const json = text.trimStart().startsWith("{") ? tryJson(text) : undefined;
  if (isObject(json)) {
    const fields = new Struct(json, "schedules.CronSpecification");
    const spec = fields.string("spec");
    return spec ? plainCron(spec, decodeTime(fields, "start_date")) : undefined;
  }
  try {
    return plainCron(text);
  } catch (error) {
    // Manager tries JSON first, and reports both failures.
    if (error instanceof Error) error.message = `${syntaxError(text)}; ${error.message}`;
    throw error;
  }
}

export function decodeSchedule(fields: Struct, release: Release): Schedule {
  const cronText = fields.string("cron", "schedules.Cron") ?? "";
  const cron = within("cron", () => decodeCron(cronText, release));
  const start = decodeTime(fields, "start_date") ?? ZERO_TIME;
  const timezone = within("timezone", () => {
    const name = fields.string("timezone", "scheduler.location") ?? "";
    loadZone(name);
    return name === "Local" ? "UTC" : name;
  });
  return {
    cron: cron && release.startCopiedToCron && !isZero(start) ? { ...cron, start } : cron,
    window: within("window", () => parseWindow(fields.strings("window", "scheduler.WeekdayTime") ?? [])),
    timezone,
    start,
    interval: parseManagerDuration(fields.string("interval", "duration.Duration") ?? ""),
    retries: fields.integer("num_retries") ?? 0,
    retryWait: parseManagerDuration(fields.string("retry_wait", "duration.Duration") ?? ""),
  };
}

/** What the database keeps: UTC milliseconds, whole seconds and 32-bit integers. The scheduler keeps the original. */
export function asStored(schedule: Schedule): Schedule {
  const interval = schedule.interval / SECOND;
  const retryWait = schedule.retryWait / SECOND;
  for (const value of [Number(interval), schedule.retries, Number(retryWait)]) {
    if ((value | 0) === value) continue;
    throw failure(`marshal error: failed to marshal int: value ${value} out of range (potentially executed: false)`);
  }
  return {
    ...schedule,
    start: timeAt(msOf(schedule.start)),
    interval: interval * SECOND,
    retryWait: retryWait * SECOND,
  };
}

function render({ cron, window, timezone, start, interval, retries, retryWait }: Schedule) {
  return {
    cron: JSON.stringify({ spec: cron?.spec ?? "", start_date: formatTime(cron?.start ?? ZERO_TIME) }),
    window: formatWindow(window),
    timezone,
    start_date: formatTime(start),
    interval: formatManagerDuration(interval),
    num_retries: retries,
    retry_wait: formatManagerDuration(retryWait),
  };
}

export type WireSchedule = ReturnType<typeof render>;

const rendered = new WeakMap<Schedule, WireSchedule>();

export function wireSchedule(schedule: Schedule, release: Release): WireSchedule {
  let wire = rendered.get(schedule);
  if (!wire) {
    wire = render(schedule);
    rendered.set(schedule, wire);
  }
  return release.cronAsJson ? wire : { ...wire, cron: schedule.cron?.spec ?? "" };
}

function nextByInterval({ start, interval }: Schedule, now: Time): Time | undefined {
  if (start.ns > now.ns) return start;
  if (interval === 0n) return undefined;
  if (interval < 0n) return now;
  // Go's durations saturate at 292 years, which is what shifts the phase of a schedule whose start was zeroed.
  const saturated = now.ns - start.ns > LONGEST_DURATION && (LONGEST_DURATION % interval) * 2n >= interval;
  const anchor = saturated ? later(start, LONGEST_DURATION) : start;
  return later(anchor, ((now.ns - anchor.ns + interval - 1n) / interval) * interval);
}

/** With no `timezone`, an instant keeps its zone, so a cron stays in the offset of its start date. */
export const inZoneOf = ({ timezone }: Schedule, time: Time): Time =>
  timezone === "" ? time : { ns: time.ns, zone: loadZone(timezone) };

export function nextTrigger(schedule: Schedule, now: Time): Time | undefined {
  const { cron } = schedule;
  if (!cron) return nextByInterval(schedule, now);
  return cron.next(cron.start.ns > now.ns ? cron.start : now);
}

const FIRST_RETRY_WAIT = 600n * SECOND;
const LONGEST_RETRY_WAIT = 3n * 3600n * SECOND;

/** The wait before another retry, when `used` have been spent. A negative allowance never runs out. */
export function retryDelay({ retries, retryWait }: Schedule, used: number): bigint | undefined {
  if (retries >= 0 && used >= retries) return undefined;
  const wait = (retryWait || FIRST_RETRY_WAIT) << BigInt(retryWait < 0n ? 0 : Math.min(used, 64));
  return used > 0 && wait > LONGEST_RETRY_WAIT ? LONGEST_RETRY_WAIT : wait;
}
