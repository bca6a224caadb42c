import { MINUTE_MS } from "../shared/time.ts";
import { parseOffset } from "./duration.ts";
import { ValueError } from "./value-error.ts";
import { offsetAt } from "./zone-clock.ts";

export type StartDate =
  { kind: "immediate" } | { kind: "relative"; offsetMs: number } | { kind: "absolute"; at: number };

/** Go's zero time, which Manager takes for no start date. */
const ZERO_TIME = Date.parse("0001-01-01T00:00:00Z");
const LAST_TIME = Date.parse("9999-12-31T23:59:59.999Z");
// Go also takes a one-digit hour, and a comma before the fraction.
const RFC_3339 = /^(\d{4}-\d\d-\d\d)T(\d\d?)(:\d\d:\d\d)(?:[.,](\d+))?(Z|[+-]\d\d:\d\d)$/;
const EXPECTED =
  "expected now, now and a duration in d, h, m or s (now+2h), or an RFC 3339 time with a zone (2030-01-31T03:00:00Z)";
const MALFORMED = `is not a start date; ${EXPECTED}`;

export function parseStartDate(text: string): StartDate {
  if (text.startsWith("now")) {
    const offsetMs = text === "now" ? 0 : offsetFromNow(text.slice("now".length));
    return offsetMs === 0 ? { kind: "immediate" } : { kind: "relative", offsetMs };
  }
  if (!RFC_3339.test(text)) throw new ValueError(MALFORMED);
  const at = parseTime(text, EXPECTED);
  return at === ZERO_TIME ? { kind: "immediate" } : { kind: "absolute", at };
}

function offsetFromNow(duration: string): number {
  try {
    return parseOffset(duration);
  } catch (cause) {
    throw new ValueError(MALFORMED, { cause });
  }
}

export function parseTime(
  text: string,
  expected = "expected an RFC 3339 time with a zone, such as 2030-01-31T03:00:00Z",
): number {
  const match = RFC_3339.exec(text);
  if (!match) throw new ValueError(`is not a time; ${expected}`);
  const [, date, hour = "", minuteAndSecond, fraction = "", zone] = match;
  const local = `${date}T${hour.padStart(2, "0")}${minuteAndSecond}.${fraction.slice(0, 3).padEnd(3, "0")}`;
  const at = Date.parse(`${local}${zone}`);
  // Date rolls 30 February and 24:00 over, so the local time must come back as it went in.
  if (!inRange(at) || new Date(`${local}Z`).toISOString() !== `${local}Z`) {
    throw new ValueError(`is not a date and time that exists; ${expected}`);
  }
  return at;
}

function inRange(time: number): boolean {
  return time >= ZERO_TIME && time <= LAST_TIME;
}

/** RFC 3339 in the offset that the zone has at that instant, with milliseconds only if there are any. */
export function formatInZone(at: number, timezone: string): string {
  const offset = offsetAt(at, timezone);
  // RFC 3339 has no seconds in an offset, and no fifth digit in a year.
  const minutes = inRange(at + offset) ? Math.trunc(offset / MINUTE_MS) : 0;
  const local = new Date(at + minutes * MINUTE_MS).toISOString().replace(/(\.000)?Z$/, "");
  if (minutes === 0) return `${local}Z`;
  const hoursAndMinutes = new Date(Math.abs(minutes) * MINUTE_MS).toISOString().slice(11, 16);
  return `${local}${minutes < 0 ? "-" : "+"}${hoursAndMinutes}`;
}
