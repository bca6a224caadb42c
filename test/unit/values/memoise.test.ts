import { expect, test, vi } from "vitest";
import { memoise } from "../../../src/shared/memoise.ts";

test("results are remembered up to the limit, and the oldest goes first", () => {
  const double = vi.fn((value) => value * 2);
  const remembered = memoise(2, double);
  expect([0, 1, 0, 2, 1, 0].map(remembered)).toEqual([0, 2, 0, 4, 2, 0]);
  expect(double.mock.calls.flat()).toEqual([0, 1, 2, 0]);
});
