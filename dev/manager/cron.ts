import { HandlerCrash, invalid, within } from "./errors.ts";
import { parseGoDuration, SECOND } from "./go/duration.ts";
import { parseInteger, printList } from "./go/scalars.ts";
import { msOf, type Time, timeAt } from "./go/time.ts";
import { DAY_MS, loadZone, type Zone } from "./go/zone.ts";

/** The first firing strictly after an instant, read in that instant's zone unless the line names one. */
export type NextFiring = (after: Time) => Time | undefined;

interface Field {
  values: Set<number>;
  star: boolean;
}

interface Range {
  start: number;
  end: number;
  step: number;
  star: boolean;
}

const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
export const WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

const DESCRIPTORS = new Map([
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
  ["@monthly", "0 0 1 * *"],
  ["@weekly", "0 0 * * 0"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@hourly", "0 * * * *"],
]);

function parseNumber(text: string): number {
  const number = within(`failed to parse int from ${text}`, () => parseInteger(text));
  if (number < 0) throw invalid(`negative number (${number}) not allowed: ${text}`);
  return number;
}

function parseBound(word: string, min: number, names: string[]): number {
  const index = names.indexOf(word.toLowerCase());
  return index < 0 ? parseNumber(word) : min + index;
}

/** One item of a field's list, such as `1-5/2`. A step after a single value runs to the field's end. */
function parseRange(item: string, min: number, max: number, names: string[]): Range {
  const [bounds = "", stepText, ...extraSteps] = item.split("/");
  const [low = "", high, ...extraBounds] = bounds.split("-");
  const star = low === "*" || low === "?";
  const start = star ? min : parseBound(low, min, names);
  if (!star && extraBounds.length > 0) throw invalid(`too many hyphens: ${item}`);
  const openEnd = stepText === undefined && !star ? start : max;
  const end = star || high === undefined ? openEnd : parseBound(high, min, names);
  if (extraSteps.length > 0) throw invalid(`too many slashes: ${item}`);
  return { start, end, step: stepText === undefined ? 1 : parseNumber(stepText), star };
}

function checkRange({ start, end, step }: Range, item: string, min: number, max: number): void {
  if (start < min) throw invalid(`beginning of range (${start}) below minimum (${min}): ${item}`);
  if (end > max) throw invalid(`end of range (${end}) above maximum (${max}): ${item}`);
  if (start > end) throw invalid(`beginning of range (${start}) beyond end of range (${end}): ${item}`);
  if (step === 0) throw invalid(`step of range should be a positive number: ${item}`);
}

function parseField(text: string | undefined, min: number, max: number, names: string[] = []): Field {
  const field: Field = { values: new Set(), star: false };
  for (const item of text?.split(",").filter(Boolean) ?? []) {
    const range = parseRange(item, min, max, names);
    checkRange(range, item, min, max);
    for (let value = range.start; value <= range.end; value += range.step) field.values.add(value);
    field.star ||= range.star && range.step === 1;
  }
  return field;
}

function parseFields(line: string, ownZone: Zone | undefined): NextFiring {
  const words = line.split(/\p{White_Space}+/u).filter(Boolean);
  if (words.length === 5) words.unshift("0");
  if (words.length !== 6) throw invalid(`expected 5 to 6 fields, found ${words.length}: ${printList(words)}`);
  const seconds = parseField(words[0], 0, 59);
  const minutes = parseField(words[1], 0, 59);
  const hours = parseField(words[2], 0, 23);
  const days = parseField(words[3], 1, 31);
  const months = parseField(words[4], 1, 12, MONTHS);
  const weekdays = parseField(words[5], 0, 6, WEEKDAYS);

  /** The largest unit of `wall` that does not match, in milliseconds; 0 when all do. */
  const unitToSkip = (wall: Date): number => {
    const onDay = days.values.has(wall.getUTCDate());
    const onWeekday = weekdays.values.has(wall.getUTCDay());
    const dayMatches = days.star || weekdays.star ? onDay && onWeekday : onDay || onWeekday;
    if (!dayMatches || !months.values.has(wall.getUTCMonth() + 1)) return DAY_MS;
    if (!hours.values.has(wall.getUTCHours())) return 3_600_000;
    if (!minutes.values.has(wall.getUTCMinutes())) return 60_000;
    return seconds.values.has(wall.getUTCSeconds()) ? 0 : 1000;
  };

  return (after) => {
    const zone = ownZone ?? after.zone;
    let ms = Math.floor(msOf(after) / 1000) * 1000 + 1000;
    const lastYear = new Date(ms + zone(ms)).getUTCFullYear() + 5;
    for (;;) {
      const offset = zone(ms);
      const wall = new Date(ms + offset);
      if (wall.getUTCFullYear() > lastYear) return undefined;
      const unit = unitToSkip(wall);
      if (unit === 0) return timeAt(ms, after.zone);
      const nextStartOf = (size: number) => (Math.floor(wall.getTime() / size) + 1) * size - offset;
      // Clocks change on quarter hours, and a long stride could overshoot the new wall time.
      ms = zone(nextStartOf(unit)) === offset ? nextStartOf(unit) : nextStartOf(Math.min(unit, 900_000));
    }
  };
}

function parseLine(spec: string): NextFiring {
  let line = spec;
  let zone: Zone | undefined;
  if (/^(CRON_)?TZ=/.test(spec)) {
    const space = spec.indexOf(" ");
    if (space < 0) throw new HandlerCrash();
    const name = spec.slice(spec.indexOf("=") + 1, space);
    if (name !== "Local") zone = within(`provided bad location ${name}`, () => loadZone(name));
    line = spec.slice(space).trim();
  }
  if (line.startsWith("@every ")) {
    const duration = within(`failed to parse duration ${line}`, () => parseGoDuration(line.slice("@every ".length)));
    const period = duration < SECOND ? SECOND : duration - (duration % SECOND);
    return ({ ns, zone }) => ({ ns: ns - (ns % SECOND) + period, zone });
  }
  if (line.startsWith("@") && !DESCRIPTORS.has(line)) throw invalid(`unrecognized descriptor: ${line}`);
  return parseFields(DESCRIPTORS.get(line) ?? line, zone);
}

/** A fleet has few distinct lines, so its tasks share their parsed form. */
const parsed = new Map<string, NextFiring>();

export function parseCron(spec: string): NextFiring {
  const next = parsed.get(spec) ?? parseLine(spec);
  if (parsed.size > 10_000) parsed.clear();
  parsed.set(spec, next);
  return next;
}
