import fc from "fast-check";
import { expect, test } from "vitest";
import { formatInZone, parseStartDate } from "../../../src/values/start-date.ts";
import { expectRefusal, holds, instants, time, vectors } from "./support.ts";

/** Passes in Go by accident. */
const REFUSED = ["2026-02-01T00:00:00+02:60"];

test.each(vectors("start-date"))("start date vector $kind $input", ({ input, now, valid, sent, immediate }) => {
  if (!valid || REFUSED.includes(input)) return expectRefusal(() => parseStartDate(input));
  const shifted = input.startsWith("now")
    ? { kind: "relative", offsetMs: time(sent) - time(now) }
    : { kind: "absolute", at: time(sent) };
  expect(parseStartDate(input)).toEqual(immediate ? { kind: "immediate" } : shifted);
});

test.each(["9999-12-31T23:59:59-08:00", "0000-06-01T00:00:00Z", "2026-02-01T00:00:60Z"])("%s is refused", (text) => {
  expectRefusal(() => parseStartDate(text), /exists/);
});

test.each([
  ["2026-07-01T10:00:00Z", "", "2026-07-01T10:00:00Z"],
  ["2026-07-01T10:00:00.250Z", "UTC", "2026-07-01T10:00:00.250Z"],
  ["2026-03-29T00:59:59.999Z", "Europe/Warsaw", "2026-03-29T01:59:59.999+01:00"],
  ["2026-03-29T01:00:00Z", "Europe/Warsaw", "2026-03-29T03:00:00+02:00"],
  ["2026-01-01T00:00:00Z", "America/St_Johns", "2025-12-31T20:30:00-03:30"],
  ["2026-01-01T00:00:00Z", "Europe/London", "2026-01-01T00:00:00Z"],
  ["1970-01-01T12:00:00Z", "Africa/Monrovia", "1970-01-01T11:16:00-00:44"],
  ["9999-12-31T23:59:59Z", "Asia/Tokyo", "9999-12-31T23:59:59Z"],
])("%s in %j is %s", (instant, zone, text) => {
  expect(formatInZone(time(instant), zone)).toBe(text);
});

test("an instant comes back from its spelling in any zone", () => {
  holds(
    fc.property(instants, fc.constantFrom(...Intl.supportedValuesOf("timeZone")), (at, zone) => {
      expect(parseStartDate(formatInZone(at, zone))).toEqual({ kind: "absolute", at });
    }),
  );
});
