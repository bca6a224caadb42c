import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Slots } from "../../src/queue/slots.ts";
import { Throttle } from "../../src/queue/throttle.ts";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function open(max, { failing = false, waitsForManager = true } = {}) {
  const throttle = new Throttle(max);
  for (let second = 0; failing && second < 20; second++) throttle.noteFailure(second * 1000);
  const slots = new Slots(throttle);
  const running = new Map();
  /** Offers work that lasts until its entry in `running` is called. */
  const offer = async (urgent, ...names) => {
    const work = (name) => (countCall) => {
      if (waitsForManager) countCall(1);
      return new Promise((end) => running.set(name, end));
    };
    for (const name of names) void slots.run(urgent, work(name));
    await vi.advanceTimersByTimeAsync(0);
  };
  return { slots, running, offer };
}

const numbers = (count) => Array.from({ length: count }, (_, index) => index);

test("background work leaves room for edits, and the two never pass the maximum", async () => {
  const { running, offer } = open(16);
  await offer(false, ...numbers(20));
  expect(running.size).toBe(14);
  await offer(true, "a", "b", "c");
  await vi.advanceTimersByTimeAsync(60_000);
  expect([...running.keys()].slice(14)).toEqual(["a", "b"]);

  running.get(0)();
  await vi.advanceTimersByTimeAsync(0);
  expect([...running.keys()].slice(14)).toEqual(["a", "b", "c"]);
});

test.each([16, 128])(
  "of %i, eight hung syncs leave one for an edit and one for a sweep, at the lowest",
  async (max) => {
    const { running, offer } = open(max, { failing: true });
    await offer(true, ...numbers(8), "edit");
    await offer(false, "sweep");
    expect([...running.keys()].slice(8)).toEqual(["edit", "sweep"]);
  },
);

test("background work that is not waiting for Manager runs eight at a time, and holds up no edit", async () => {
  const { running, offer } = open(128, { waitsForManager: false });
  await offer(false, ...numbers(100));
  await offer(true, "edit");
  expect([...running.keys()]).toEqual([...numbers(8), "edit"]);
});

test("edits pass a lowered limit, one each second", async () => {
  const { running, offer } = open(128, { failing: true });
  await offer(false, ...numbers(100));
  await offer(true, "a", "b");
  expect([...running.keys()].slice(16)).toEqual(["a"]);
  await vi.advanceTimersByTimeAsync(1000);
  expect([...running.keys()].slice(16)).toEqual(["a", "b"]);
});

test("work that throws frees its slot", async () => {
  const { slots } = open(1);
  await expect(slots.run(false, () => Promise.reject(new Error("broken")))).rejects.toThrow("broken");
  expect(await slots.run(false, async () => "next")).toBe("next");
});
