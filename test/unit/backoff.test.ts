import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Attempts } from "../../src/controllers/cluster/attempts.ts";
import { nextWait } from "../../src/controllers/cluster/backoff.ts";
import { ManagerOutage, ManagerRefusal } from "../../src/manager/errors.ts";

beforeEach(() => vi.useFakeTimers({ now: 0 }));
afterEach(() => vi.useRealTimers());

const refuse = () => Promise.reject(new ManagerRefusal("no such bucket"));

async function afterOneRefusal() {
  const first = new Attempts();
  await first.attempt("task", "spec", refuse);
  return new Attempts(first.remaining(false));
}

test("a refused write is tried ever more rarely, however often its cluster is synced", async () => {
  const tried = [];
  for (let second = 0, waits; second < 1000; second++) {
    vi.setSystemTime(second * 1000);
    const attempts = new Attempts(waits);
    expect(await attempts.attempt("task", "spec", () => tried.push(second) && refuse())).toBe("no such bucket");
    waits = attempts.remaining(false);
  }
  expect(tried).toEqual([0, 1, 4, 13, 40, 121, 364, 664, 964]);
});

test("an edit to the task starts afresh, and a resync tries at once but keeps the count", async () => {
  const edited = await afterOneRefusal();
  await edited.attempt("task", "another spec", refuse);
  expect(edited.remaining(false).task).toMatchObject({ attempts: 1, until: 1000 });

  const resynced = await afterOneRefusal();
  resynced.endWaits();
  await resynced.attempt("task", "spec", refuse);
  expect(resynced.nextDue).toBe(3000);
});

test("an outage is no refusal, and keeps the waits that the sync did not reach", async () => {
  const attempts = await afterOneRefusal();
  await expect(attempts.attempt("other", "spec", () => Promise.reject(new ManagerOutage("down")))).rejects.toThrow();
  expect(Object.keys(attempts.remaining(true))).toEqual(["task"]);
  expect(attempts.remaining(false)).toEqual({});
});

test("the message stays while only the node that Manager names changes", () => {
  const first = nextWait(undefined, "spec", "10.0.0.1: access denied", 0);
  expect(nextWait(first, "spec", "10.0.0.2: access denied", 0).message).toBe(first.message);
  expect(nextWait(first, "spec", "10.0.0.2: no such bucket", 0).message).toBe("10.0.0.2: no such bucket");
});
