import { memoise } from "../shared/memoise.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "../shared/time.ts";
import { parseTimezone } from "./timezone.ts";

/**
 * Finds the first wanted time at or after `wall` on a clock that never changes. A wall time is what a zone's clocks
 * show, written as if it were UTC.
 */
export type WallSearch = (wall: number) => number;

/** Intl is slow, so it is asked once per span. No zone changes its clocks twice within one. */
const SPAN_MS = 4 * DAY_MS;

/** Above the difference between any two offsets. */
const LARGEST_JUMP_MS = 2 * DAY_MS;

interface Span {
  offsetBefore: number;
  /** Infinity if the offset holds throughout. */
  changeAt: number;
  offsetAfter: number;
}

const spansOf = memoise(1000, (timezone: string) => {
  const format = new Intl.DateTimeFormat("en-US", { timeZone: parseTimezone(timezone), timeZoneName: "longOffset" });
  const readOffset = (at: number) => {
    const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT(.)(\d+):(\d+)(?::(\d+))?/.exec(format.format(at)) ?? [];
    const size = Number(hours) * HOUR_MS + Number(minutes) * MINUTE_MS + Number(seconds) * SECOND_MS;
    return sign === "+" ? size : 0 - size;
  };
  return memoise(1000, (index: number) => measureSpan(index * SPAN_MS, readOffset));
});

function measureSpan(start: number, readOffset: (at: number) => number): Span {
  let [before, after] = [start, start + SPAN_MS];
  const [offsetBefore, offsetAfter] = [readOffset(before), readOffset(after)];
  if (offsetBefore === offsetAfter) return { offsetBefore, changeAt: Infinity, offsetAfter };
  while (after - before > 1) {
    const middle = Math.floor((before + after) / 2);
    if (readOffset(middle) === offsetBefore) before = middle;
    else after = middle;
  }
  return { offsetBefore, changeAt: after, offsetAfter };
}

function isUtc(timezone: string): boolean {
  return timezone === "" || timezone === "UTC" || timezone === "Etc/UTC";
}

/** How many milliseconds the zone's clocks are ahead of UTC at that instant. */
export function offsetAt(at: number, timezone: string): number {
  if (isUtc(timezone)) return 0;
  const span = spansOf(timezone)(Math.floor(at / SPAN_MS));
  return at < span.changeAt ? span.offsetBefore : span.offsetAfter;
}

export function firstClockChange(after: number, until: number, timezone: string): number | undefined {
  if (isUtc(timezone)) return undefined;
  const spanAt = spansOf(timezone);
  for (let index = Math.floor(after / SPAN_MS); index * SPAN_MS <= until; index++) {
    const { changeAt } = spanAt(index);
    if (changeAt > after && changeAt <= until) return changeAt;
  }
  return undefined;
}

/**
 * The first instant at or after `from` at which the zone's clocks show a wanted time. The search starts afresh at each
 * clock change, so a time that the clocks skip is never found, and one that they repeat is found twice.
 */
export function firstInZone(from: number, timezone: string, search: WallSearch): number {
  const found = firstInOffset(from, offsetAt(from, timezone), search);
  const change = firstClockChange(from, Math.min(found, from + 2 * LARGEST_JUMP_MS), timezone);
  if (change !== undefined) return firstInZone(change, timezone, search);
  // No wanted time lies between the two, so changes that are far from both make no difference.
  return found > from + 2 * LARGEST_JUMP_MS ? firstInZone(found - LARGEST_JUMP_MS, timezone, search) : found;
}

export function firstInOffset(from: number, offset: number, search: WallSearch): number {
  return search(from + offset) - offset;
}
