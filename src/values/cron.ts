import { memoise } from "../shared/memoise.ts";
import { type Calendar, parseCalendar } from "./cron-calendar.ts";
import { parseGoDuration } from "./duration.ts";
import { parseTimezone } from "./timezone.ts";
import { quote, ValueError } from "./value-error.ts";

/** Only schedule.ts looks inside. */
export type Cron =
  | { readonly kind: "every"; readonly seconds: number }
  | { readonly kind: "calendar"; readonly calendar: Calendar; readonly zonePrefix: string | undefined };

const DESCRIPTORS = new Map([
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
  ["@monthly", "0 0 1 * *"],
  ["@weekly", "0 0 * * 0"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@hourly", "0 * * * *"],
]);
const EVERY = "@every ";
/** Above the length of an expression that lists every value of every field. */
const MAX_LENGTH = 1000;
const ZONE_PREFIX = /^(?:CRON_)?TZ=([^ ]*) /;
// Go's idea of a blank, which differs from \s in U+0085 and the byte-order mark.
const BLANKS = /\p{White_Space}+/u;
const PADDING = /^\p{White_Space}+|\p{White_Space}+$/gu;

/** Refuses what Manager refuses, and what it takes but would never run, or run at another pace than is written. */
export const parseCron: (expr: string) => Cron = memoise(4096, (expr: string) => {
  if (expr.length > MAX_LENGTH) throw new ValueError(`is too long; expected at most ${MAX_LENGTH} characters`);
  const [prefix, zone] = ZONE_PREFIX.exec(expr) ?? [];
  // To Manager's cron library, the zone Local means that no zone is given.
  const zonePrefix = zone === undefined || zone === "Local" ? undefined : parsePart("time zone", zone, parseTimezone);
  const body = prefix ? expr.slice(prefix.length).replace(PADDING, "") : expr;
  if (body.startsWith(EVERY)) {
    return { kind: "every", seconds: parsePart("period", body.slice(EVERY.length), parsePeriod) };
  }
  return { kind: "calendar", calendar: parseCalendar(sixFields(body)), zonePrefix };
});

const fieldsOf = (body: string): string[] => body.split(BLANKS).filter((field) => field !== "");

/** The five or six fields of a valid cron, as they are written. None for `@daily` and the like. */
export const writtenFields = (expr: string): string[] =>
  expr.includes("@") ? [] : fieldsOf(expr.replace(ZONE_PREFIX, ""));

function sixFields(body: string): string[] {
  const fields = fieldsOf(DESCRIPTORS.get(body) ?? body);
  if (fields.length === 5) return ["0", ...fields];
  if (fields.length === 6) return fields;
  throw new ValueError(
    'is not a cron expression; expected five fields (minute, hour, day of month, month, weekday) such as "0 3 * * *", ' +
      `six with seconds first, or exactly one of ${[...DESCRIPTORS.keys()].join(", ")} and @every <duration>`,
  );
}

function parsePeriod(text: string): number {
  const seconds = parseGoDuration(text);
  if (seconds === 0) throw new ValueError("is zero; expected 1s or more");
  return seconds;
}

function parsePart<Result>(label: string, part: string, parse: (text: string) => Result): Result {
  try {
    return parse(part);
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    throw new ValueError(`has the ${label} ${quote(part)}, which ${error.message}`);
  }
}
