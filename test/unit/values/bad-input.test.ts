import fc from "fast-check";
import { expect, test } from "vitest";
import { parseCron } from "../../../src/values/cron.ts";
import { parseGoDuration, parseInterval, readInterval } from "../../../src/values/duration.ts";
import { parseGlobs, parseHost, parseLimits, parseLocations, parseWindow } from "../../../src/values/lists.ts";
import { nextRuns } from "../../../src/values/schedule.ts";
import { parseByteSize, parseIntensity } from "../../../src/values/size.ts";
import { parseStartDate } from "../../../src/values/start-date.ts";
import { parseTimezone } from "../../../src/values/timezone.ts";
import { ValueError } from "../../../src/values/value-error.ts";
import { holds, time, vectors } from "./support.ts";

const inputs = (file, key) => vectors(file).map((vector) => vector[key]);
const cronRuns = (cron) =>
  nextRuns({ cron, intervalSeconds: 0, timezone: "CET", start: undefined }, time("2026-03-01"), 2);
const oneItem = (parse) => (text) => parse([text]);

/** Each parser, with texts to make typos in. */
const PARSERS = [
  ["cron", parseCron, inputs("cron", "expr")],
  ["cron runs", cronRuns, inputs("cron", "expr")],
  ["interval", parseInterval, inputs("interval", "interval")],
  ["returned interval", readInterval, inputs("interval", "interval")],
  ["Go duration", parseGoDuration, inputs("interval", "interval")],
  ["start date", parseStartDate, inputs("start-date", "input")],
  ["time zone", parseTimezone, inputs("timezone", "name")],
  ["size", parseByteSize, inputs("byte-size", "input")],
  ["intensity", parseIntensity, inputs("byte-size", "input")],
  ["globs", oneItem(parseGlobs), ["{a,b}.[cd]*,!e"]],
  ["locations", oneItem(parseLocations), ["dc1:s3:bucket"]],
  ["limits", oneItem(parseLimits), ["dc1:100"]],
  ["window", oneItem(parseWindow), ["Sat-22:00,Sun-6:00"]],
  ["host", parseHost, ["10.0.0.1", "fe80::1%eth0"]],
];

function expectValueOrRefusal(parse, text) {
  let value: unknown;
  try {
    value = parse(text);
  } catch (error) {
    expect(error).toBeInstanceOf(ValueError);
    expect(error.message).toMatch(/^.{1,600}$/s);
    return;
  }
  expect([value].flat()).not.toContain(Number.NaN);
}

test.each(PARSERS)("%s throws nothing but ValueError", (_, parse, samples) => {
  const insert = fc.oneof(fc.constantFrom(..."0139,-+*/.: "), fc.string({ unit: "binary", maxLength: 3 }));
  const typo = fc
    .tuple(fc.constantFrom(...samples), fc.nat(30), fc.nat(2), insert)
    .map(([text, at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut));
  holds(
    fc.property(typo, (text) => expectValueOrRefusal(parse, text)),
    1000,
  );
});

// A pattern that backtracks would need minutes for these.
test.each(PARSERS)("%s gets through very long input", (_, parse) => {
  for (const prefix of ["", "now+", "2026-01-01T00:00:00."]) {
    for (const unit of ["0", "1", "1.", "1h", " ", "a:", "{", ",", "\\"]) {
      expectValueOrRefusal(parse, `${prefix}${unit.repeat(100_000)}!`);
    }
  }
});
