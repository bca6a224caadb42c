import { CronExpressionParser, CronField, CronMonth } from "cron-parser";
import { memoise } from "../shared/memoise.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, phase, SECOND_MS } from "../shared/time.ts";
import { type AllowedValues, DAY, HOUR, MINUTE, MONTH, parseField, SECOND, WEEKDAY } from "./cron-field.ts";
import { ValueError } from "./value-error.ts";

// The adapter to cron-parser. It searches wall times, as UTC, because its rules for clock changes are not Manager's.
// Its search costs tens of microseconds a run, so dates are searched apart from times of day: a fleet that staggers
// its tasks over the night still has only a few patterns of dates, and those searches are remembered.

export interface Calendar {
  /** A cron-parser expression for the midnight of each day that has a run. */
  dates: string;
  /** Hours, minutes and seconds. */
  clock: ClockField[];
}

interface ClockField {
  values: number[];
  unitMs: number;
}

function neverFires(): ValueError {
  return new ValueError("never fires; expected a value in every field, and a day that one of its months has");
}

/** Takes the six fields, seconds first. */
export function parseCalendar([
  second = "",
  minute = "",
  hour = "",
  day = "",
  month = "",
  weekday = "",
]: string[]): Calendar {
  const clock = [
    { values: parseField(hour, HOUR).values, unitMs: HOUR_MS },
    { values: parseField(minute, MINUTE).values, unitMs: MINUTE_MS },
    { values: parseField(second, SECOND).values, unitMs: SECOND_MS },
  ];
  const dates = datesExpression(parseField(day, DAY), parseField(month, MONTH), parseField(weekday, WEEKDAY));
  if (clock.some(({ values }) => values.length === 0)) throw neverFires();
  return { dates, clock };
}

function datesExpression(day: AllowedValues, month: AllowedValues, weekday: AllowedValues): string {
  const longestMonth = Math.max(...month.values.map((value) => CronMonth.daysInMonth[value - 1] ?? 0));
  // A date matches if it is in either list, so a field that leaves the choice to the other gets an empty one.
  const days = day.wildcard && !weekday.wildcard ? [] : day.values.filter((value) => value <= longestMonth);
  const weekdays = weekday.wildcard ? [] : weekday.values;
  if (month.values.length === 0 || days.length + weekdays.length === 0) throw neverFires();
  return `0 0 0 ${days.join() || "*"} ${month.values.join()} ${weekdays.join() || "*"}`;
}

const dateSearchOf = memoise(256, (dates: string) => {
  const expression = CronExpressionParser.parse(dates, { tz: "UTC" });
  return memoise(512, (midnight: number) => {
    expression.reset(new Date(midnight - SECOND_MS));
    return expression.next().getTime();
  });
});

/** The first time of day at or after `from` that the fields select, if the day has one left. */
function firstTimeOfDay([field, ...finer]: ClockField[], from: number): number | undefined {
  if (!field) return from === 0 ? 0 : undefined;
  const { values, unitMs } = field;
  const current = Math.floor(from / unitMs);
  const withinCurrent = values.includes(current) ? firstTimeOfDay(finer, from % unitMs) : undefined;
  if (withinCurrent !== undefined) return current * unitMs + withinCurrent;
  const next = CronField.findNearestValueInList(values, current, false);
  return next === null ? undefined : next * unitMs + (firstTimeOfDay(finer, 0) ?? 0);
}

/** The first wall time at or after `wall` that the calendar selects. */
export function firstMatch(calendar: Calendar, wall: number): number {
  const date = dateSearchOf(calendar.dates)(wall - phase(wall, DAY_MS));
  const time = firstTimeOfDay(calendar.clock, Math.max(0, wall - date));
  return time === undefined ? firstMatch(calendar, date + DAY_MS) : date + time;
}
