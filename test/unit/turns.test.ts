import { setImmediate } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { Turns } from "../../src/api/turns.ts";
import { ClusterController } from "../../src/controllers/cluster/cluster-controller.ts";
import { ClaimTaken } from "../../src/queue/claims.ts";
import { MAX_TASKS } from "../../src/resources/limits.ts";
import { specError, weightOf } from "../../src/tasks/desired/desired-tasks.ts";

/** Work that goes on until the test ends it. */
function heldWork() {
  const [begun, ends] = [[], new Map()];
  const hold = (name) => {
    begun.push(name);
    return new Promise((resolve, reject) => ends.set(name, { resolve, reject }));
  };
  return { begun, ends, hold };
}

describe("the API's turns", () => {
  test("take one user's requests in order, past a failure, and keep no other user waiting", async () => {
    const [turns, { begun, ends, hold }] = [new Turns(2, "plans"), heldWork()];
    const take = (name) => turns.take(name[0], () => hold(name));
    const outcomes = Promise.allSettled(["a1", "a2", "a3", "a4", "b1"].map(take));
    await expect.poll(() => begun).toEqual(["a1", "a2", "b1"]);
    ends.get("a2").reject(new Error("refused"));
    await expect.poll(() => begun).toEqual(["a1", "a2", "b1", "a3"]);
    ends.get("a1").resolve("a1");
    await expect.poll(() => begun).toEqual(["a1", "a2", "b1", "a3", "a4"]);
    for (const [name, { resolve }] of ends) resolve(name);
    expect((await outcomes).map(({ value }) => value)).toEqual(["a1", undefined, "a3", "a4", "b1"]);
  });

  test("refuse only the user whose line is full, and only until it has moved", async () => {
    const [turns, { ends, hold }] = [new Turns(1, "plans"), heldWork()];
    const quick = (user) => turns.take(user, async () => "done");
    const line = [turns.take("a", () => hold("first")), ...Array.from({ length: 100 }, () => quick("a"))];
    await expect(quick("a")).rejects.toMatchObject({ status: 429, message: "too many plans; 100 may wait" });
    expect(await quick("b")).toBe("done");
    ends.get("first").resolve();
    await Promise.all(line);
    expect(await quick("a")).toBe("done");
  });

  test("let the event loop turn between two requests", async () => {
    const [turns, order] = [new Turns(1, "plans"), []];
    const first = async () => void setImmediate().then(() => order.push("other work"));
    await Promise.all([turns.take("a", first), turns.take("a", async () => order.push("second"))]);
    expect(order).toEqual(["other work", "second"]);
  });
});

describe("large clusters", () => {
  const specOf = (count) => ({ backups: [], repairs: Array(count).fill({ name: "weekly" }) });

  /** A cluster whose name begins with `large` is at the limit. Each sync is held where it asks for its claim. */
  function openController() {
    const work = heldWork();
    const items = { get: (key) => ({ spec: specOf(key.includes("/large") ? MAX_TASKS : 1) }) };
    const controller = new ClusterController({ claim: work.hold }, undefined, { clusters: { watcher: { items } } });
    const reconcile = (namespace, name) => controller.reconcile({ namespace, name }, { urgent: true });
    return { ...work, reconcile };
  }

  test("wait for those of their own namespace, and hold up neither its small ones nor another's", async () => {
    const { begun, ends, reconcile } = openController();
    const [first] = [1, 2, 3, 4].map((number) => reconcile("a", `large${number}`));
    await expect(reconcile("a", "large5")).rejects.toThrow(ClaimTaken);
    ends.get("a/large1").reject(new Error("Redis is away"));
    await expect(first).rejects.toThrow("Redis is away");

    reconcile("a", "large5");
    reconcile("a", "small");
    reconcile("b", "large1");
    await expect(reconcile("a", "large6")).rejects.toThrow(ClaimTaken);
    expect(begun).toEqual(["a/large1", "a/large2", "a/large3", "a/large4", "a/large5", "a/small", "b/large1"]);
  });

  test("are serialised once to be weighed and checked", () => {
    const spec = { ...specOf(MAX_TASKS / 2), toJSON: vi.fn(() => "") };
    expect([weightOf(spec), specError(spec), weightOf(spec)]).toEqual([0.5, undefined, 0.5]);
    expect(spec.toJSON).toHaveBeenCalledOnce();
  });
});
