import { expect, test } from "vitest";
import { parseSelector } from "../../src/kubernetes/selector.ts";

const LABELS = { tier: "prod", "example.com/zone": "a", empty: "" };

test.each([
  ["", true],
  ["tier", true],
  ["!tier", false],
  ["!absent", true],
  ["constructor", false],
  ["tier=prod", true],
  ["tier == prod", true],
  ["tier=pro", false],
  ["tier!=prod", false],
  ["absent!=prod", true],
  ["empty=", true],
  ["absent=", false],
  ["example.com/zone in (b, a)", true],
  ["example.com/zone notin (a,b)", false],
  ["absent notin (a)", true],
  ["absent in (a)", false],
  ["tier in (dev,prod),example.com/zone=a, !absent", true],
  ["tier in (dev,prod),example.com/zone=b", false],
])("%j matches: %s", (selector, matches) => {
  expect(parseSelector(selector)(LABELS)).toBe(matches);
});

test("an object with no labels matches only what asks for none", () => {
  expect(["tier", "!tier"].map((selector) => parseSelector(selector)(undefined))).toEqual([false, true]);
});

test.each(["tier: prod", "tier=prod,", "=prod", "tier in (a", "tier in a", "tier=a b", "!tier=prod"])(
  "%j is refused",
  (selector) => {
    expect(() => parseSelector(selector)).toThrow("expected a label selector");
  },
);
