import { expect, test } from "vitest";
import { Throttle } from "../../src/queue/throttle.ts";

/** One call ends every 10 ms, from `from` for `lasting` milliseconds. */
function feed(throttle, { from = 0, lasting, took, kind = "PUT" }) {
  for (let now = from; now < from + lasting; now += 10) {
    if (took) throttle.noteSuccess(kind, took, now);
    else throttle.noteFailure(now);
  }
}

test("a Manager that is slow from the start, or slower at one kind of call, is not taken for a loaded one", () => {
  const throttle = new Throttle(128);
  feed(throttle, { lasting: 1000, took: 2, kind: "GET" });
  feed(throttle, { from: 1000, lasting: 1000, took: 3000 });
  expect(throttle.limit).toBe(128);
});

test("failures that come together halve the limit once", () => {
  const throttle = new Throttle(128);
  for (let call = 0; call < 100; call++) throttle.noteFailure(1000);
  expect(throttle.limit).toBe(64);
});

test.each([
  [1024, 128],
  [128, 16],
  [16, 10],
  [4, 4],
  [1, 1],
])("a limit of %i falls to %i at the lowest, and climbs back", (max, lowest) => {
  const throttle = new Throttle(max);
  feed(throttle, { lasting: 1000 });
  expect(throttle.limit).toBe(lowest);
  feed(throttle, { from: 1000, lasting: 60_000, took: 20 });
  expect(throttle.limit).toBe(max);
});

test("the limit falls when Manager slows down, until the new pace has become normal", () => {
  const throttle = new Throttle(128);
  feed(throttle, { lasting: 1000, took: 20 });
  feed(throttle, { from: 1000, lasting: 5000, took: 400 });
  expect(throttle.limit).toBe(16);
  feed(throttle, { from: 6000, lasting: 600_000, took: 400 });
  expect(throttle.limit).toBe(128);
});
