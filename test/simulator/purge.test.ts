import { describe, expect, test } from "vitest";
import { CLUSTER, DAY, HOUR, ID, MINUTE, withBackups } from "./fixture.ts";

const AGES = [90, 45, 31, 29, 10, 1];
const THIRTY_DAYS = [29, 10, 1];

/** A task with a snapshot of each of AGES, and another whose run purges. */
async function withHistory(version, properties) {
  const site = await withBackups(version);
  const old = await site.addBackup("old", properties);
  for (const age of AGES) {
    const startedAt = new Date(site.clock.now() - age * DAY);
    site.simulator.recordRun(ID, "backup", "old", { status: "DONE", startedAt });
  }
  return { ...site, old, other: await site.addBackup("other") };
}

describe.each(["3.10.1", "3.12.0"])("Manager %s", (version) => {
  test.each([
    [{}, [29, 10, 1]],
    [{ retention: 2 }, [10, 1]],
    [{ retention: 0 }, AGES],
    [{ retention_days: 40 }, [31, 29, 10, 1]],
    [{ retention: 5, retention_days: 20 }, [10, 1]],
    [{ retention: 1, retention_days: 60 }, [1]],
  ])("applies an enabled task's %j in another task's run", async (properties, kept) => {
    const { old, other, agesOf } = await withHistory(version, properties);
    expect(agesOf(old)).toEqual(AGES);
    await other.start();
    expect(agesOf(old)).toEqual(kept);
  });

  test("gives 30 days to a task that it has lost, and never purges under another cluster id", async () => {
    const { simulator, api, old, addBackup, agesOf } = await withHistory(version, { retention: 0 });
    simulator.wipe();
    const newId = "22222222-2222-4222-8222-222222222222";
    await api("POST", "/clusters", { ...CLUSTER, id: newId });
    await (await addBackup("old", {}, undefined, newId)).start();
    expect(agesOf(old)).toEqual(AGES);

    await api("DELETE", `/cluster/${newId}`);
    await api("POST", "/clusters", CLUSTER);
    await (await addBackup("old")).start();
    expect(agesOf(old)).toEqual(THIRTY_DAYS);
    expect(simulator.snapshots(newId)).toHaveLength(1);
  });

  test("purges only in the buckets that the run's datacenters use", async () => {
    const { simulator, old, other, agesOf } = await withHistory(version, { retention: 1 });
    await other.update({ location: ["dc1:s3:elsewhere", "s3:b"], dc: ["dc1"] });
    await other.start();
    expect(simulator.snapshots().at(-1)).toMatchObject({ taskName: "other", bucket: "elsewhere" });
    expect(agesOf(old)).toEqual(AGES);
  });

  test("purges without a snapshot for purge_only, and tells why", async () => {
    const { simulator, clock, old, other, agesOf } = await withHistory(version, { retention: 4, retention_days: 60 });
    const heard = [];
    simulator.onPurge((purge) => heard.push(purge));
    const [oldest, second] = simulator.snapshots();
    await other.update({ purge_only: true });
    await other.start();
    expect([agesOf(old), agesOf(other)]).toEqual([[31, 29, 10, 1], []]);
    const common = { at: clock.now(), byTaskId: other.id, whileRestoring: false, rule: { count: 4, days: 60 } };
    expect(simulator.purges).toEqual([
      { ...common, snapshot: oldest, reason: "age" },
      { ...common, snapshot: second, reason: "count" },
    ]);
    expect(heard).toEqual(simulator.purges);
  });

  test("keeps to the retention that held when the run started", async () => {
    const { clock, old, addBackup, agesOf } = await withHistory(version, { retention: 1 });
    await (await addBackup("slow")).start();
    await old.update({ retention: 0 });
    clock.advance(MINUTE);
    expect(agesOf(old)).toEqual([1]);
  });

  test("runs a parked task only when told, and honours its retention", async () => {
    const { simulator, clock, old, other, agesOf } = await withHistory(version, { retention: 10 });
    clock.advance(100 * DAY);
    await simulator.runScheduled();
    await other.start();
    expect(agesOf(old)).toEqual(AGES.map((age) => age + 100));
    await old.start();
    clock.advance(DAY);
    expect(agesOf(old)).toEqual([...AGES.map((age) => age + 101), 1]);
    expect(simulator.tasks(ID)[0]).toMatchObject({ name: "old", enabled: true, next_activation: null });
  });

  test.each([
    ["the nodes are away", (simulator) => simulator.setNodes("unreachable"), "giving up"],
    ["the bucket is denied", (simulator) => simulator.setBucket("b", "denied"), "location is not accessible"],
    ["the bucket is missing", (simulator) => simulator.setBucket("b", "missing"), "bucket does not exist"],
  ])("stores and purges nothing when %s, before or during the run", async (_, breakIt, cause) => {
    const { simulator, clock, other, addBackup } = await withHistory(version, { retention: 1 });
    const slow = await addBackup("slow");
    await slow.start();
    breakIt(simulator);
    clock.advance(MINUTE);
    await other.start();
    const run = { status: "ERROR", cause: expect.stringContaining(cause) };
    expect(await slow.latest()).toMatchObject({ run, progress: { stage: "UPLOAD" } });
    expect(await other.latest()).toMatchObject({ run, progress: null });
    expect(simulator.snapshots()).toHaveLength(AGES.length);
  });
});

test.each([
  ["disable", { retention: 5 }, [45, 31, 29, 10, 1]],
  ["disable", { retention: 1 }, [1]],
  ["disable", { retention: 0 }, AGES],
  ["delete", { retention: 1 }, THIRTY_DAYS],
  ["delete", { retention: 1, retention_days: 5 }, THIRTY_DAYS],
  ["delete", { retention: 1, retention_days: 60 }, [45, 31, 29, 10, 1]],
  ["delete", { retention_days: 5 }, [1]],
  ["delete", { retention: 0 }, AGES],
])("after %s, %j gives way to 30 days in 3.10, and from 3.11 keeps %j", async (action, properties, kept) => {
  for (const [version, expected] of [
    ["3.10.1", THIRTY_DAYS],
    ["3.11.0", kept],
  ]) {
    const { old, other, agesOf } = await withHistory(version, properties);
    await old[action]();
    await other.start();
    expect(agesOf(old), version).toEqual(expected);
  }
});

test.each([
  ["3.10.1", [...THIRTY_DAYS, 0]],
  ["3.12.0", [...AGES, 0]],
])("in %s, a disabled task that keeps everything is started and leaves %j", async (version, kept) => {
  const { old, agesOf } = await withHistory(version, { retention: 0 });
  await old.disable();
  await old.start();
  expect(agesOf(old)).toEqual(kept);
});

test.each([
  ["3.5.0", []],
  ["3.5.1", [0]],
])("in %s, a snapshot taken in the same second as a stale one leaves %j", async (version, kept) => {
  const { clock, addBackup, agesOf } = await withBackups(version);
  const [brief, lasting] = [await addBackup("brief", { retention: 1 }), await addBackup("lasting", { retention: 0 })];
  await brief.start();
  await lasting.start();
  clock.advance(HOUR);
  await brief.start();
  expect(agesOf(lasting)).toEqual(kept);
});
