import { describe, expect, test } from "vitest";
import { LABEL } from "../../src/tasks/labels.ts";
import { backup, DAY, HOUR, heldTask, NOW, World } from "./plan-support.ts";

const one = (fields = {}, name = "a") => ({ backups: [backup(name, fields)] });
const nightly = (fields = {}, name = "a") => one({ cron: "@daily", ...fields }, name);
const rule = (fields, name = "a") => ({ backups: [{ name, ...fields }] });

async function synced(spec, policy = {}) {
  const world = new World();
  await world.sync(spec, policy);
  return world;
}

describe("ownership", () => {
  test("a task of the spec's type and name is adopted in place, with its start", async () => {
    const world = new World([
      heldTask({ name: "a", start: NOW - DAY }),
      heldTask({ id: "r", type: "repair", name: "a" }),
    ]);
    expect(await world.sync(nightly({ startDate: "now+2h" }))).toHaveLength(1);
    expect(world.held[0]).toMatchObject({
      id: "held",
      start: NOW - DAY,
      labels: { [LABEL.instance]: "here", [LABEL.ownerUid]: "uid-1" },
    });
  });

  test("an id in status makes a task ours to remove", () => {
    const world = new World([heldTask()]);
    expect(world.plan({})).toEqual([]);
    world.status.backups = [{ name: "nightly", id: "held" }];
    expect(world.plan({})).toMatchObject([{ remove: true }]);
  });

  test("a task of another controller is left alone, whatever its name and whatever status says", () => {
    const world = new World([heldTask({ name: "a", labels: { [LABEL.owner]: "ScyllaBackup/a" } })]);
    world.status.backups = [{ name: "a", id: "held" }];
    expect([...world.plan({}), ...world.plan(nightly())].filter(({ held }) => held)).toEqual([]);
  });

  test("twins are both refused, and the running task stays", async () => {
    const world = await synced(nightly());
    const steps = world.plan({ backups: [backup("a"), backup("a")] });
    expect(steps).toMatchObject(Array(2).fill({ problems: [{ field: "name" }], write: undefined, remove: false }));
  });

  test("a new ScyllaCluster of an old name gets back the tasks that format 1 disabled", async () => {
    const labels = { [LABEL.instance]: "here", [LABEL.ownerUid]: "uid-0" };
    const world = new World([heldTask({ name: "a", cron: "@daily", enabled: false, labels })]);
    await world.sync(nightly());
    expect(world.held).toMatchObject([{ id: "held", enabled: true }]);
  });
});

describe("removal", () => {
  test("a new name with another change is a new task", async () => {
    const world = await synced(nightly());
    await world.sync(nightly({ retention: 9 }, "b"));
    expect(world.held).toMatchObject([{ id: "id-2", name: "b" }]);
  });

  test.for([
    [0, "id-1"],
    [9, "id-2"],
  ])("under retentionDays, a new name with retention 0 changed to %i has %s", async ([retention, id]) => {
    const world = await synced(nightly({ retention: 0 }), rule({ retentionDays: 30 }));
    await world.sync(nightly({ retention }, "b"), rule({ retentionDays: 30 }, "b"));
    expect(world.held).toMatchObject([{ id, name: "b" }]);
  });

  test("a refused rename leaves the old task running, and is a rename once it is mended", async () => {
    const world = await synced(nightly());
    const before = structuredClone(world.held);
    await world.sync(nightly({ cron: "bad" }, "b"));
    expect(world.held).toEqual(before);
    await world.sync(nightly({}, "b"));
    expect(world.held).toMatchObject([{ id: "id-1", name: "b" }]);
  });

  test("tasks that differ only by their policy keep their own ids when both are renamed", async () => {
    const spec = (...names) => ({ backups: names.map((name) => backup(name, { cron: "@daily" })) });
    const days = (short, long) => ({
      backups: [
        { name: short, retentionDays: 7 },
        { name: long, retentionDays: 365 },
      ],
    });
    const world = await synced(spec("short", "long"), days("short", "long"));
    const { id } = world.task("long");
    await world.sync(spec("year", "week"), days("week", "year"));
    expect(world.task("year").id).toBe(id);

    const before = structuredClone(world.held);
    const [first] = world.plan(spec("x", "y"), days("week", "year"));
    expect(first.problems).toMatchObject([{ message: expect.stringContaining("rename one at a time") }]);
    await world.sync(spec("x", "y"), days("week", "year"));
    expect(world.held).toEqual(before);
  });

  test("a thousand tasks renamed at once, and listed in another order, each keep their id", async () => {
    const tasks = (prefix) =>
      Array.from({ length: 1000 }, (_, index) => backup(prefix + index, { cron: "@daily", retention: index }));
    const world = await synced({ backups: tasks("old") });
    const ids = world.held.map(({ id, properties }) => [id, `new${properties.retention}`]);
    await world.sync({ backups: tasks("new").reverse() });
    expect(world.held.map(({ id, name }) => [id, name]).sort()).toEqual(ids.sort());
  });
});

describe("start dates", () => {
  test("a changed literal is worked out afresh", async () => {
    const world = await synced(one({ startDate: "now+2h" }));
    world.now += DAY;
    await world.sync(one({ startDate: "now+3h" }));
    expect(world.task("a").start).toBe(NOW + DAY + 3 * HOUR);
  });

  test("only a changed startDate runs a one-shot task again", async () => {
    const world = await synced(one());
    world.now += DAY;
    expect((await world.sync(one({ retention: 9 })))[0].write).toMatchObject({ runNow: false, task: { start: NOW } });
    expect((await world.sync(one({ startDate: "now" })))[0].write.runNow).toBe(true);
  });

  test("a one-shot task is not created after its start, but stays in sync once that passes", async () => {
    const spec = one({ startDate: "2027-01-16T00:00:00Z" });
    const world = await synced(spec);
    world.now += 2 * DAY;
    expect(world.plan(spec)).toMatchObject([{ problems: [], write: undefined }]);
    world.held = [];
    expect(world.plan(spec)).toMatchObject([{ problems: [{ field: "startDate" }], write: undefined }]);
  });

  test.for([undefined, "now", "now+2h", "2020-01-01T03:00:00Z"])(
    "a start %s that was put off is put back",
    async (startDate) => {
      const spec = one({ interval: "1d", startDate });
      const world = await synced(spec);
      const { start } = world.task("a");
      world.task("a").start += 30 * DAY;
      await world.sync(spec);
      expect(world.task("a").start).toBe(start);
    },
  );
});

describe("fields", () => {
  test("retryWait is left as found until the spec has set it", async () => {
    const world = await synced(nightly());
    world.task("a").retryWaitSeconds = 60;
    await world.sync(nightly());
    await world.sync(nightly({ retention: 9 }));
    expect(world.task("a").retryWaitSeconds).toBe(60);
    await world.sync(nightly({ retryWait: "5m" }));
    await world.sync(nightly());
    expect(world.task("a").retryWaitSeconds).toBe(0);
  });

  test("failFast turns retries off, and status shows that", async () => {
    const world = await synced({ repairs: [{ name: "r", failFast: true, numRetries: 3 }] });
    expect([world.task("r").numRetries, world.status.repairs[0].numRetries]).toEqual([0, 0]);
  });
});

describe("policies", () => {
  test("suspending needs no write, even of a broken task, and lifting it enables the task", async () => {
    const world = await synced(nightly());
    expect(world.plan(nightly(), { suspend: true })).toMatchObject([{ disable: true, write: undefined }]);
    await world.sync(nightly({ cron: "bad" }), { suspend: true });
    expect(world.task("a").enabled).toBe(false);
    await world.sync(nightly({ cron: "bad" }));
    expect(world.task("a")).toMatchObject({ enabled: true, cron: "@daily" });
  });

  test("a one-shot task that was created suspended runs when that is lifted", async () => {
    const world = await synced(one(), rule({ suspend: true }));
    world.now += DAY;
    expect(world.plan(one())[0].write).toMatchObject({ runNow: true, task: { enabled: true } });
  });

  test("an age stays in force after its policy, with a notice", async () => {
    const world = await synced(nightly(), rule({ retentionDays: 30 }));
    expect(world.plan(nightly())).toMatchObject([{ write: undefined, notice: expect.stringContaining("30 days") }]);
  });

  test.for([
    [7, {}],
    [3, rule({ retentionDays: 0 })],
  ])("retention %i is back in force after a decision", async ([retention, policy]) => {
    const world = await synced(nightly(), rule({ retentionDays: 30 }));
    await world.sync(nightly({ retention }), policy);
    expect(world.task("a").properties).toEqual({ location: ["s3:b"], retention });
  });

  test("an age that no policy set is left as found", async () => {
    const world = await synced(nightly());
    world.task("a").properties.retention_days = 90;
    await world.sync(nightly({ retention: 9 }), rule({ maxAge: "1d" }));
    expect(world.task("a").properties).toMatchObject({ retention: 9, retention_days: 90 });
  });
});
