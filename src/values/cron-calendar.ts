import { CronExpressionParser, CronField, CronMonth } from "cron-parser";
import { memoise } from "../shared/memoise.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, phase, SECOND_MS } from "../shared/time.ts";
import { type AllowedValues, DAY, HOUR, MINUTE, MONTH, parseField, SECOND, WEEKDAY } from "./cron-field.ts";
import { ValueError } from "./value-error.ts";

// The adapter to cron-parser. It searches wall times, as UTC, because its rules for clock changes are not Manager's.
// Its search costs tens of microseconds a run, so dates are searched apart from times of day: a fleet that staggers
// its tasks over the night still has only a few patterns of dates, and those searches are remembered.

export interface Calendar {
  /** A cron-parser expression for the midnight of each day that has a run, if its month has any. */
  dates: string;
  months: number[];
  /** The days of the month on which a run can fall. */
  days: number[];
  /** Hours, minutes and seconds. */
  clock: ClockField[];
}

interface ClockField {
  values: number[];
  unitMs: number;
}

const DAYS_OF_MONTH = Array.from({ length: 31 }, (_, index) => index + 1);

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
  const dates = readDates(parseField(day, DAY), parseField(month, MONTH), parseField(weekday, WEEKDAY));
  if (clock.some(({ values }) => values.length === 0)) throw neverFires();
  return { ...dates, clock };
}

function readDates(day: AllowedValues, month: AllowedValues, weekday: AllowedValues): Omit<Calendar, "clock"> {
  const longestMonth = Math.max(...month.values.map((value) => CronMonth.daysInMonth[value - 1] ?? 0));
  // A date matches if it is in either list, so a field that leaves the choice to the other gets an empty one.
  const days = day.wildcard && !weekday.wildcard ? [] : day.values.filter((value) => value <= longestMonth);
  const weekdays = weekday.wildcard ? [] : weekday.values;
  if (month.values.length === 0 || days.length + weekdays.length === 0) throw neverFires();
  const dates = `0 0 0 ${days.join() || "*"} * ${weekdays.join() || "*"}`;
  return { dates, months: month.values, days: weekdays.length ? DAYS_OF_MONTH : days };
}

const dateSearchOf = memoise(256, (dates: string) => {
  const expression = CronExpressionParser.parse(dates, { tz: "UTC" });
  return memoise(512, (midnight: number) => {
    expression.reset(new Date(midnight - SECOND_MS));
    return expression.next().getTime();
  });
});

/** cron-parser steps a day at a time, which takes milliseconds for a year, so it starts where a run is possible. */
function firstDate(calendar: Calendar, midnight: number): number {
  const date = new Date(midnight);
  const [year, month] = [date.getUTCFullYear(), date.getUTCMonth()];
  const nextMonth = Date.UTC(year, month + 1);
  const day = calendar.months.includes(month + 1) && calendar.days.find((value) => value >= date.getUTCDate());
  const possible = day ? Date.UTC(year, month, day) : nextMonth;
  const found = possible < nextMonth ? dateSearchOf(calendar.dates)(possible) : nextMonth;
  return found < nextMonth ? found : firstDate(calendar, nextMonth);
}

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
  const date = firstDate(calendar, wall - phase(wall, DAY_MS));
  const time = firstTimeOfDay(calendar.clock, Math.max(0, wall - date));
  return time === undefined ? firstMatch(calendar, date + DAY_MS) : date + time;
}
