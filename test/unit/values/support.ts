import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect } from "vitest";
import { ValueError } from "../../../src/values/value-error.ts";

export function vectors(name) {
  return JSON.parse(readFileSync(new URL(`../../fixtures/vectors/${name}.json`, import.meta.url), "utf8"));
}

export function holds(property, numRuns = 300) {
  fc.assert(property, { seed: 1, numRuns });
}

export function expectRefusal(parse, reason = /./) {
  expect(parse).toThrow(ValueError);
  expect(parse).toThrow(reason);
  expect(parse).toThrow(/; .*expected /);
}

export const time = Date.parse;
export const instants = fc.integer({ min: time("2020-01-01T00:00:00Z"), max: time("2040-01-01T00:00:00Z") });
