import { expect, test } from "vitest";
import { nextRuns } from "../../../src/values/schedule.ts";
import { parseTimezone } from "../../../src/values/timezone.ts";
import { ZONE_ALIASES } from "../../../src/values/zone-aliases.ts";
import { offsetAt } from "../../../src/values/zone-clock.ts";
import { expectRefusal, time, vectors } from "./support.ts";

const DEPEND_ON_MANAGERS_HOST = ["Local", "Factory", "posixrules"];

test.each(vectors("timezone"))("time zone vector $kind $name", ({ name, valid, printed, ...vector }) => {
  if (!valid) return expectRefusal(() => parseTimezone(name));
  if (DEPEND_ON_MANAGERS_HOST.includes(name)) return expectRefusal(() => parseTimezone(name), /Manager's host/);
  expect(parseTimezone(name)).toBe(printed);
  const noons = { cron: "0 12 1 1,7 *", intervalSeconds: 0, timezone: name, start: undefined };
  expect(nextRuns(noons, time("2026-06-01T00:00:00Z"), 2)).toEqual(
    [vector.noonJuly2026, vector.noonJanuary2027].map(time),
  );
});

test("the empty name stays empty", () => {
  expect(parseTimezone("")).toBe("");
});

test.each(["UTC", "Europe/Warsaw", "Asia/Kolkata", "US/Pacific", "Etc/GMT+2"])(
  "wrong case is pointed to %s",
  (name) => {
    expect(() => parseTimezone(name.toLowerCase())).toThrow(`expected ${name}`);
  },
);

test("every alias has an offset", () => {
  expect(ZONE_ALIASES.filter((name) => !Number.isInteger(offsetAt(time("2026-01-01T00:00:00Z"), name)))).toEqual([]);
});
