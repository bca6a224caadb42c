import { WEEKDAYS } from "./cron.ts";
import { invalid } from "./errors.ts";
import { msOf, type Time, timeAt } from "./go/time.ts";
import { DAY_MS } from "./go/zone.ts";

interface Point {
  text: string;
  /** A day, or a week if the point names a weekday. */
  period: number;
  /** From the start of the period. */
  offset: number;
}

/** The times in which a task may start. */
export type Window = { begin: Point; end: Point }[];

const THURSDAY = 4;

function parsePoint(text: string): Point {
  const match = /^(?:(Mon|Tue|Wed|Thu|Fri|Sat|Sun)-)?(\d{1,2}):(\d\d)$/i.exec(text);
  if (!match) throw invalid("invalid format");
  const [day, hour, minute] = [match[1]?.toLowerCase(), Number(match[2]), Number(match[3])];
  if (hour >= 24) throw invalid(`invalid hour ${hour}`);
  if (minute >= 60) throw invalid(`invalid minute ${minute}`);
  const time = { text: `${hour}:${match[3]}`, period: DAY_MS, offset: (hour * 60 + minute) * 60_000 };
  if (!day) return time;
  return {
    text: `${day.charAt(0).toUpperCase()}${day.slice(1)}-${time.text}`,
    period: 7 * DAY_MS,
    // The epoch began on a Thursday.
    offset: (WEEKDAYS.indexOf(day) - THURSDAY) * DAY_MS + time.offset,
  };
}

export function parseWindow(texts: string[]): Window {
  const points = texts.map(parsePoint);
  const window: Window = [];
  for (let index = 0; index < points.length; index += 2) {
    const [begin, end] = points.slice(index);
    if (!begin || !end) throw invalid("number of points must be even");
    if (begin.period !== end.period) throw invalid(`[${index},${index + 1}]: begin and end must be each day`);
    if (begin.offset === end.offset) throw invalid(`[${index},${index + 1}]: equal`);
    window.push({ begin, end });
  }
  return window;
}

export const formatWindow = (window: Window) =>
  window.length === 0 ? null : window.flatMap(({ begin, end }) => [begin.text, end.text]);

/** `time` if the window is open then, else its next opening. */
export function nextOpening(window: Window, time: Time): Time {
  if (window.length === 0) return time;
  const ms = msOf(time);
  const wall = ms + time.zone(ms);
  const until = ({ offset, period }: Point) => (((offset - wall) % period) + period) % period;
  const wait = Math.min(...window.map(({ begin, end }) => (until(end) < until(begin) ? 0 : until(begin))));
  return wait === 0 ? time : timeAt(wall + wait - time.zone(ms + wait), time.zone);
}
