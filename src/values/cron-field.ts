import { WEEKDAYS } from "../shared/time.ts";
import { quote, ValueError } from "./value-error.ts";

// Manager's grammar for one field. cron-parser's own takes more (L, #, H, 7 for Sunday) and less (overlapping lists),
// and reads a weekday's `N/step` differently, so it is handed plain lists of numbers.

interface Bounds {
  label: string;
  min: number;
  max: number;
  /** Names for the values from `min` up. */
  names?: string[];
}

export interface AllowedValues {
  /** Ascending, without repeats. Empty for a field of commas alone, which Manager takes. */
  values: number[];
  /** Has a `*` or `?` with no step above 1. Of day and weekday, such a field leaves the choice to the other. */
  wildcard: boolean;
}

export const SECOND: Bounds = { label: "second", min: 0, max: 59 };
export const MINUTE: Bounds = { label: "minute", min: 0, max: 59 };
export const HOUR: Bounds = { label: "hour", min: 0, max: 23 };
export const DAY: Bounds = { label: "day of month", min: 1, max: 31 };
export const MONTH: Bounds = {
  label: "month",
  min: 1,
  max: 12,
  names: "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split(" "),
};
export const WEEKDAY: Bounds = { label: "weekday", min: 0, max: 6, names: WEEKDAYS.map((day) => day.toUpperCase()) };

const ITEM = /^(?:[*?]|(\+?\d+|[a-z]{3})(?:-(\+?\d+|[a-z]{3}))?)(?:\/(\+?\d{1,18}))?$/i;

function numberOf(token: string, { min, names = [] }: Bounds): number {
  const index = names.indexOf(token.toUpperCase());
  return index < 0 ? Number(token) : min + index;
}

function invalidItem(item: string, { label, min, max, names }: Bounds): ValueError {
  const named = names ? ` or ${names[0]}-${names.at(-1)}` : "";
  return new ValueError(
    `has ${quote(item)} as its ${label}; expected *, a value in ${min}-${max}${named} or a range from low to high, ` +
      "each with an optional /step, or a list of these",
  );
}

function parseItem(item: string, bounds: Bounds) {
  const match = ITEM.exec(item);
  if (!match) throw invalidItem(item, bounds);
  const [, from, to, stepText] = match;
  const low = from ? numberOf(from, bounds) : bounds.min;
  const impliedHigh = from && !stepText ? low : bounds.max;
  const high = to ? numberOf(to, bounds) : impliedHigh;
  const step = Number(stepText ?? 1);
  if (!(bounds.min <= low && low <= high && high <= bounds.max && step > 0)) throw invalidItem(item, bounds);
  return { low, high, step, isWildcard: !from && step === 1 };
}

export function parseField(text: string, bounds: Bounds): AllowedValues {
  const ranges = text.split(",").flatMap((item) => (item === "" ? [] : parseItem(item, bounds)));
  const values = new Set<number>();
  for (const { low, high, step } of ranges) for (let value = low; value <= high; value += step) values.add(value);
  return { values: [...values].sort((a, b) => a - b), wildcard: ranges.some(({ isWildcard }) => isWildcard) };
}
