import { DAY_MS, HOUR_MS, MINUTE_MS, phase, WEEKDAYS } from "../shared/time.ts";
import { quote, ValueError } from "./value-error.ts";

interface Point {
  /** Undefined for every day. */
  weekday: number | undefined;
  hour: number;
  minute: number;
}

/** Open from `begin` up to, but not at, `end`. It may run over midnight, or over the end of the week. */
export interface Slot {
  begin: Point;
  end: Point;
}

const POINT = new RegExp(`^(?:(${WEEKDAYS.join("|")})-)?([01]?\\d|2[0-3]):([0-5]\\d)$`, "i");
const EXPECTED = "expected pairs of begin and end as [Day-]H:MM, such as 22:00,6:00 or Sat-0:00,Sun-23:59";
const EPOCH_WEEKDAY = new Date(0).getUTCDay();

function parsePoint(text: string): Point {
  const match = POINT.exec(text);
  if (!match) throw new ValueError(`has ${quote(text)}, which is not a time; ${EXPECTED}`);
  const [, day, hour, minute] = match;
  const weekday = day ? WEEKDAYS.findIndex((name) => name.toLowerCase() === day.toLowerCase()) : undefined;
  return { weekday, hour: Number(hour), minute: Number(minute) };
}

export function spellPoint({ weekday, hour, minute }: Point): string {
  return `${weekday === undefined ? "" : `${WEEKDAYS[weekday]}-`}${hour}:${String(minute).padStart(2, "0")}`;
}

export function parseSlots(window: string[]): Slot[] {
  const points = window.map(parsePoint);
  const slots: Slot[] = [];
  for (let index = 0; index < points.length; index += 2) {
    const [begin, end] = points.slice(index, index + 2);
    if (!begin || !end) throw new ValueError(`has a begin with no end; ${EXPECTED}`);
    if ((begin.weekday === undefined) !== (end.weekday === undefined)) {
      throw new ValueError(`has a pair with a day on one side only; ${EXPECTED}`);
    }
    if (spellPoint(begin) === spellPoint(end)) throw new ValueError(`has a pair that ends as it begins; ${EXPECTED}`);
    slots.push({ begin, end });
  }
  return slots;
}

/** The wall time at which the point falls in the week or day of the epoch. */
function nearEpoch({ weekday = EPOCH_WEEKDAY, hour, minute }: Point): number {
  return (weekday - EPOCH_WEEKDAY) * DAY_MS + hour * HOUR_MS + minute * MINUTE_MS;
}

/** The first wall time at or after `wall` at which one of the slots is open. */
export function firstOpen(slots: Slot[], wall: number): number {
  return slots.reduce((first, { begin, end }) => {
    const period = begin.weekday === undefined ? DAY_MS : 7 * DAY_MS;
    const sinceBegin = phase(wall - nearEpoch(begin), period);
    const isOpen = sinceBegin < phase(nearEpoch(end) - nearEpoch(begin), period);
    return Math.min(first, isOpen ? wall : wall - sinceBegin + period);
  }, Infinity);
}
