import { expect, test } from "vitest";
import { formatManagerDuration } from "../../dev/manager/go/duration.ts";
import { Struct } from "../../dev/manager/go/json.ts";
import { later, msOf, parseTime } from "../../dev/manager/go/time.ts";
import { decodeSchedule, inZoneOf, nextTrigger } from "../../dev/manager/schedule.ts";
import { release } from "../../dev/manager/version.ts";
import crons from "../fixtures/vectors/cron.json";
import intervals from "../fixtures/vectors/interval.json";
import timezones from "../fixtures/vectors/timezone.json";

/** At these clock changes Manager skips or adds runs by accident, which the simulator does not imitate. */
const STRAY_RUNS = ["dst-half-hour", "dst-quarter-offset", "dst-midnight-gap"];

function decode(fields) {
  try {
    return decodeSchedule(new Struct(fields, "scheduler.Schedule"), release("3.12.0"));
  } catch {
    return undefined;
  }
}

function firings(schedule, now, count) {
  const times = [];
  for (let time = parseTime(now); times.length < count; time = later(time, 1n)) {
    time = nextTrigger(schedule, inZoneOf(schedule, time));
    if (!time) break;
    times.push(msOf(time));
  }
  return times;
}

test("cron lines are accepted, and fire, as in Manager", () => {
  for (const { kind, expr, timezone, startDate, now, valid, next } of crons) {
    const schedule = decode({ cron: expr, timezone, start_date: startDate });
    const label = JSON.stringify({ expr, timezone, now });
    expect.soft(schedule !== undefined, label).toBe(valid);
    if (!schedule?.cron || STRAY_RUNS.includes(kind)) continue;
    expect.soft(firings(schedule, now, next.length || 1), label).toEqual(next.map(Date.parse));
  }
});

test("intervals are accepted, printed and repeated as in Manager", () => {
  for (const { interval, startDate, now, valid, nanoseconds, printed, next } of intervals) {
    const schedule = decode({ interval, start_date: startDate });
    expect.soft(schedule !== undefined, interval).toBe(valid);
    if (!schedule || !valid) continue;
    expect.soft(String(schedule.interval), interval).toBe(nanoseconds);
    expect.soft(formatManagerDuration(schedule.interval), interval).toBe(printed);
    if (next) expect.soft(firings(schedule, now, next.length), interval).toEqual(next.map(Date.parse));
  }
});

test("time zones are accepted as in Manager, but for two files of the zone database that are no places", () => {
  const differing = timezones.filter(({ name, valid }) => (decode({ timezone: name }) !== undefined) !== valid);
  expect(differing.map(({ name }) => name)).toEqual(["Factory", "posixrules"]);
});
