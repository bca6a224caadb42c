import fc from "fast-check";
import { expect, test } from "vitest";
import { intoWindow, nextRuns } from "../../../src/values/schedule.ts";
import { expectRefusal, holds, instants, time } from "./support.ts";

const NONE = { cron: "", intervalSeconds: 0, timezone: "", start: undefined };
const NOW = time("2026-03-01T10:00:00Z");

test.each([
  ["a one-shot with no start has no run to come", {}, []],
  [
    "an interval with no start begins at once",
    { intervalSeconds: 3600 },
    ["2026-03-01T10:00:00Z", "2026-03-01T11:00:00Z"],
  ],
  [
    "a cron wins over an interval",
    { cron: "@daily", intervalSeconds: 60 },
    ["2026-03-02T00:00:00Z", "2026-03-03T00:00:00Z"],
  ],
  [
    "the first run after a future start keeps that date's offset over a clock change",
    { cron: "0 4 * * MON", timezone: "Europe/Warsaw", start: time("2026-03-28T00:00:00+01:00") },
    ["2026-03-30T04:00:00+01:00", "2026-04-06T04:00:00+02:00"],
  ],
])("%s", (_, timing, runs) => {
  expect(nextRuns({ ...NONE, ...timing }, NOW, 2)).toEqual(runs.map(time));
});

test.each([{ cron: "0 0 L * *" }, { cron: "@daily", timezone: "Mars/Olympus" }, { intervalSeconds: -60 }])(
  "%j has no runs to tell",
  (timing) => expectRefusal(() => nextRuns({ ...NONE, ...timing }, NOW, 1)),
);

// 1 March 2026 is a Sunday.
test.each([
  ["2026-03-01T10:00:00Z", [], "", "2026-03-01T10:00:00Z"],
  ["2026-03-01T10:00:00Z", ["22:00", "6:00"], "", "2026-03-01T22:00:00Z"],
  ["2026-03-01T05:59:59Z", ["22:00", "6:00"], "", "2026-03-01T05:59:59Z"],
  ["2026-03-01T06:00:00Z", ["22:00", "6:00"], "", "2026-03-01T22:00:00Z"],
  ["2026-03-01T10:00:00Z", ["22:00", "6:00", "12:00", "13:00"], "", "2026-03-01T12:00:00Z"],
  ["2026-03-01T10:00:00Z", ["Fri-20:00", "Mon-6:00"], "", "2026-03-01T10:00:00Z"],
  ["2026-03-02T10:00:00Z", ["Fri-20:00", "Mon-6:00"], "", "2026-03-06T20:00:00Z"],
  ["2026-03-01T10:00:00Z", ["Sun-1:00", "Sun-2:00"], "Asia/Tokyo", "2026-03-08T01:00:00+09:00"],
  ["2026-03-28T12:00:00Z", ["22:00", "6:00"], "Europe/Warsaw", "2026-03-28T22:00:00+01:00"],
  ["2026-03-28T12:00:00Z", ["5:00", "6:00"], "Europe/Warsaw", "2026-03-29T05:00:00+02:00"],
  ["2026-03-28T12:00:00Z", ["2:30", "6:00"], "Europe/Warsaw", "2026-03-29T03:00:00+02:00"],
])("%s enters %j in %j at %s", (at, window, zone, entry) => {
  expect(intoWindow(time(at), window, zone)).toBe(time(entry));
});

test("an instant moved into a window is not earlier, and stays there", () => {
  const point = fc.tuple(fc.nat(23), fc.integer({ min: 10, max: 59 })).map((parts) => parts.join(":"));
  const window = fc.uniqueArray(point, { minLength: 4, maxLength: 4 });
  holds(
    fc.property(instants, window, fc.constantFrom("", "Australia/Lord_Howe", "America/Havana"), (at, window, zone) => {
      const entry = intoWindow(at, window, zone);
      expect(entry).toBeGreaterThanOrEqual(at);
      expect(intoWindow(entry, window, zone)).toBe(entry);
    }),
  );
});
