import { invalid, quote } from "../errors.ts";
import { MILLISECOND, SECOND } from "./duration.ts";
import { offsetMs, UTC, type Zone } from "./zone.ts";

/** As in Go, an instant keeps its zone, which decides how it prints and how a cron reads it. */
export interface Time {
  readonly ns: bigint;
  readonly zone: Zone;
}

export const timeAt = (ms: number, zone = UTC): Time => ({ ns: BigInt(Math.floor(ms)) * MILLISECOND, zone });

export const ZERO_TIME = timeAt(Date.parse("0001-01-01T00:00:00Z"));

export const isZero = (time: Time) => time.ns === ZERO_TIME.ns;

export const later = (time: Time, duration: bigint): Time => ({ ns: time.ns + duration, zone: time.zone });

const remainder = (ns: bigint, unit: bigint) => ((ns % unit) + unit) % unit;

export const msOf = ({ ns }: Time) => Number((ns - remainder(ns, MILLISECOND)) / MILLISECOND);

export function formatTime(time: Time): string {
  const ms = msOf(time);
  const offset = time.zone(ms);
  const fraction = `.${String(remainder(time.ns, SECOND)).padStart(9, "0")}`.replace(/\.?0*$/, "");
  const suffix = offset === 0 ? "Z" : (offset < 0 ? "-" : "+") + new Date(Math.abs(offset)).toISOString().slice(11, 16);
  return new Date(ms + offset).toISOString().slice(0, -5) + fraction + suffix;
}

export const formatMs = (ms: number) => new Date(ms).toISOString().replace(/\.?0*Z$/, "Z");

const LAYOUT: [string, RegExp][] = [
  ["2006", /^\d{4}/],
  ["-", /^-/],
  ["01", /^\d\d/],
  ["-", /^-/],
  ["02", /^\d\d/],
  ["T", /^T/],
  ["15", /^\d\d/],
  [":", /^:/],
  ["04", /^\d\d/],
  [":", /^:/],
  ["05", /^\d\d(\.\d+)?/],
  ["Z07:00", /^(Z|[+-]([01]\d|2[0-3]):[0-5]\d)/],
];

export function parseTime(text: string): Time {
  const context = `parsing time ${quote(text)}`;
  let rest = text;
  for (const [element, pattern] of LAYOUT) {
    const match = pattern.exec(rest);
    if (!match) {
      throw invalid(`${context} as "2006-01-02T15:04:05Z07:00": cannot parse ${quote(rest)} as ${quote(element)}`);
    }
    rest = rest.slice(match[0].length);
  }
  if (rest !== "") throw invalid(`${context}: extra text: ${quote(rest)}`);
  const wallText = text.slice(0, 19);
  const wall = new Date(`${wallText}Z`);
  if (!wall.toJSON()?.startsWith(wallText)) throw invalid(`${context}: value out of range`);
  const offset = offsetMs(text.slice(19));
  const fraction = /\.(\d{1,9})/.exec(text)?.[1] ?? "";
  return later(timeAt(wall.getTime() - offset, offset === 0 ? UTC : () => offset), BigInt(fraction.padEnd(9, "0")));
}
