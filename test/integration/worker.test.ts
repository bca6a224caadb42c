import { afterEach, describe, expect, test, vi } from "vitest";
import { ControllerWorker } from "../../src/controllers/worker.ts";
import { ClaimLost, ClaimTaken } from "../../src/queue/claims.ts";
import { RedisUnavailable } from "../../src/queue/redis.ts";
import { gate, newSlots, openQueue, spyLog, useRedis } from "./support.ts";

const server = useRedis();
const WIDGET = { group: "example.test", version: "v1", kind: "Widget", plural: "widgets" };
const KEY = "shop/one";
const OUTAGE = { isOutage: true };

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

/** A worker whose reconciler gives these results in turn, and then has nothing left to do. */
async function openWorker(...results) {
  const opened = await openQueue(server);
  const reconcile = vi.fn(async () => {
    const result = results.shift() ?? {};
    if (result instanceof Error) throw result;
    return result;
  });
  const uses = { queue: opened.queue, slots: newSlots(), log: spyLog(), onReconciled: vi.fn() };
  const addRetry = vi.spyOn(opened.queue, "addRetry");
  return {
    ...opened,
    ...uses,
    reconcile,
    worker: new ControllerWorker({ kind: WIDGET, reconcile }, uses),
    turns: (field) => reconcile.mock.calls.map(([, turn]) => turn[field]),
    waitsAskedFor: () => addRetry.mock.calls.map(([, delayMs]) => delayMs),
  };
}

test("a key reaches the reconciler as a name, and comes back for as long as the result asks", async () => {
  const site = await openWorker({ requeueAfterMs: 20 }, { requeueAfterMs: 0 });
  site.work(site.worker.handle);
  await site.queue.addUrgent(KEY);
  await expect.poll(() => site.onReconciled).toHaveBeenCalledTimes(3);
  await site.emptied();
  expect(site.reconcile).toHaveBeenLastCalledWith({ namespace: "shop", name: "one" }, expect.anything());
  expect(site.turns("urgent")).toEqual([true, false, false]);
  expect(site.waitsAskedFor()).toEqual([20, 0]);
});

test("a key that no object could have is dropped", async () => {
  const { worker, reconcile } = await openWorker();
  expect(await worker.handle("shop/../one", true)).toBe("done");
  expect(reconcile).not.toHaveBeenCalled();
});

describe("outages", () => {
  /** Stops the clock and the jitter, so that the waits which the worker asks for are exact. */
  function freeze(random) {
    vi.useFakeTimers({ toFake: ["Date"] });
    vi.spyOn(Math, "random").mockReturnValue(random);
  }

  test("are tried again with no event", async () => {
    const { worker, work, queue, turns } = await openWorker(OUTAGE);
    work(worker.handle);
    await queue.addUrgent(KEY);
    await expect.poll(() => turns("outages")).toEqual([0, 1]);
  });

  test.for([
    [1, [1000, 2000, 4000, 8000, 8000, 8000]],
    [0, [750, 1500, 3000, 6000, 6000, 6000]],
  ])("double the wait up to a limit, with a jitter of %i", async ([random, waits]) => {
    const { worker, waitsAskedFor } = await openWorker(...waits.map(() => OUTAGE));
    freeze(random);
    for (const _ of waits) await worker.handle(KEY, false);
    expect(waitsAskedFor()).toEqual(waits);
  });

  test("are counted for each key, and forgotten after a success", async () => {
    const { worker, turns } = await openWorker(OUTAGE, OUTAGE, OUTAGE);
    for (const key of [KEY, KEY, "shop/two", KEY, KEY]) await worker.handle(key, true);
    expect(turns("outages")).toEqual([0, 1, 0, 2, 0]);
  });

  test("count a slow turn as part of the wait, but always leave a pause", async () => {
    const { worker, reconcile, waitsAskedFor } = await openWorker();
    freeze(1);
    for (const took of [300, 60_000]) {
      reconcile.mockImplementationOnce(async () => {
        vi.setSystemTime(Date.now() + took);
        return OUTAGE;
      });
      await worker.handle(KEY, false);
    }
    expect(waitsAskedFor()).toEqual([700, 500]);
  });

  test("and requeueAfterMs give way to whichever is sooner", async () => {
    const results = [100, 60_000].map((requeueAfterMs) => ({ ...OUTAGE, requeueAfterMs }));
    const { worker, waitsAskedFor } = await openWorker(...results);
    freeze(1);
    for (const _ of results) await worker.handle(KEY, false);
    expect(waitsAskedFor()).toEqual([100, 2000]);
  });
});

test.for([ClaimTaken, ClaimLost, RedisUnavailable].map((Failure) => [Failure.name, Failure]))(
  "after %s the key is busy, which is no error",
  async ([, Failure]) => {
    const { worker, log, jobs } = await openWorker(new Failure());
    expect(await worker.handle(KEY, true)).toBe("busy");
    expect(log.error).not.toHaveBeenCalled();
    expect(await jobs()).toEqual([]);
  },
);

test("a bug in the reconciler is logged with its kind, and the key is tried again", async () => {
  const { worker, log, jobs, waitsAskedFor } = await openWorker(new TypeError("a bug"));
  expect(await worker.handle(KEY, true)).toBe("done");
  expect(log.error.mock.calls).toMatchObject([[{ kind: "Widget", error: "a bug" }, expect.stringContaining("30 s")]]);
  expect([await jobs(), waitsAskedFor()]).toEqual([[KEY], [30_000]]);
});

test("finishing waits for the running turn, and begins no other", async () => {
  const { worker, reconcile, onReconciled } = await openWorker();
  const { passed, open } = gate();
  reconcile.mockImplementationOnce(() => passed);
  const running = worker.handle(KEY, true);
  await expect.poll(() => reconcile).toHaveBeenCalled();
  const endedAtFinish = worker.finish().then(() => onReconciled.mock.calls.length);
  expect(await worker.handle("shop/two", true)).toBe("busy");
  open({});
  expect([await running, await endedAtFinish]).toEqual(["done", 1]);
  expect(reconcile).toHaveBeenCalledOnce();
});
