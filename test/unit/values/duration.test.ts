import fc from "fast-check";
import { expect, test } from "vitest";
import {
  formatGoDuration,
  formatInterval,
  parseGoDuration,
  parseInterval,
  readInterval,
} from "../../../src/values/duration.ts";
import { nextRuns } from "../../../src/values/schedule.ts";
import { expectRefusal, holds, time, vectors } from "./support.ts";

/** Manager takes these, then runs them back to back or stores another value. */
const REFUSED = new Map([
  ["-1h", /negative/],
  ["-90m", /negative/],
  ["-1.5h", /negative/],
  ["0.001s", /whole number of seconds/],
  ["1m0.25s", /whole number of seconds/],
]);

test.each(vectors("interval"))("interval vector $kind $interval from $startDate", (vector) => {
  if (!vector.valid) return expectRefusal(() => parseInterval(vector.interval));
  const seconds = Number(BigInt(vector.nanoseconds) / 10n ** 9n);
  expect(readInterval(vector.printed)).toBe(seconds);
  if (REFUSED.has(vector.interval))
    return expectRefusal(() => parseInterval(vector.interval), REFUSED.get(vector.interval));

  expect(parseInterval(vector.interval)).toBe(seconds);
  expect(formatInterval(seconds)).toBe(vector.printed);
  const timing = { cron: "", intervalSeconds: seconds, timezone: "", start: time(vector.startDate) };
  expect(nextRuns(timing, time(vector.now), 5)).toEqual(vector.next.map(time));
});

test.each([
  ["1h30m", 5400, "1h30m"],
  ["90s", 90, "1m30s"],
  ["2000ms", 2, "2s"],
  ["0.1h", 360, "6m"],
  ["500ms500000\u00b5s", 1, "1s"],
  ["24h0m0s", 86_400, "24h"],
  ["0", 0, "0s"],
])("Go duration %s", (text, seconds, spelling) => {
  expect(parseGoDuration(text)).toBe(seconds);
  expect(formatGoDuration(seconds)).toBe(spelling);
});

test.each([
  ["1d", /days are written as hours/],
  ["", /not a duration/],
  ["10", /not a duration/],
  ["1500ms", /whole number of seconds/],
  ["-1s", /negative/],
  ["2562048h", /292 years/],
])("Go duration %j is refused", (text, reason) => expectRefusal(() => parseGoDuration(text), reason));

test("durations come back from their spelling", () => {
  holds(
    fc.property(fc.integer({ min: 1, max: 9_223_372_036 }), (seconds) => {
      expect(parseInterval(formatInterval(seconds))).toBe(seconds);
      expect(readInterval(formatInterval(-seconds))).toBe(-seconds);
      expect(parseGoDuration(formatGoDuration(seconds))).toBe(seconds);
    }),
  );
});
