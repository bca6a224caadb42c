import { describe, expect, test } from "vitest";
import { CLUSTER, ID, MINUTE, NEW_ID, withRestores } from "./fixture.ts";

const SCHEMA = { restore_schema: true };
const TABLES = { restore_tables: true };
const STAGES = ["DROP_VIEWS", "DISABLE_TGC", "DATA", "REPAIR", "ENABLE_TGC", "RECREATE_VIEWS"] as const;

async function withSchema(version?) {
  const fixture = await withRestores(version);
  await fixture.addRestore(SCHEMA);
  return fixture;
}

async function stateOf(task) {
  const { run, progress } = await task.latest();
  return `${run.status} ${progress?.stage}`;
}

const dryRun = ({ api, tag }, properties) =>
  api("GET", `/cluster/${NEW_ID}/tasks/restore/target`, {
    type: "restore",
    properties: { location: ["s3:b"], snapshot_tag: tag, ...properties },
  });

test("a schema and then its tables make an empty database like its source", async () => {
  const { simulator, addRestore, tag } = await withRestores();
  expect(simulator.database("ns/new")).toEqual({ keyspaces: [], tables: {}, views: [] });
  const schema = await addRestore({ restore_schema: true });
  expect(simulator.database("ns/new").tables["ks2.t1"]).toEqual({ size: 0, tombstone_gc: "repair" });
  const tables = await addRestore();
  expect(simulator.database("ns/new")).toEqual(simulator.database("ns/db"));

  const from = { cluster: "ns/new", snapshotTag: tag, sourceClusterId: ID };
  expect(simulator.schemaLoads()).toEqual([{ ...from, taskId: schema.id, runId: (await schema.latest()).run.id }]);
  const runId = (await tables.latest()).run.id;
  expect(simulator.loads("ns/new")).toEqual(
    ["ks1.t1", "ks1.t2", "ks2.t1", "ks2.t2"].map((table) => ({
      ...from,
      table,
      taskId: tables.id,
      runId,
      intoData: false,
    })),
  );
  expect(simulator.loads("ns/db")).toEqual([]);
});

test.each(STAGES)("a run that fails at %s goes on from there, and loads each table once", async (stage) => {
  const { simulator, addRestore } = await withSchema();
  simulator.holdRestore("ns/new", stage);
  simulator.failRestore(NEW_ID, stage);
  const restore = await addRestore();
  expect(await stateOf(restore)).toBe(`RUNNING ${stage}`);
  simulator.holdRestore("ns/new", undefined);
  expect(await stateOf(restore)).toBe(`ERROR ${stage}`);
  simulator.failRestore("ns/new", undefined);
  await restore.start();
  expect(simulator.database("ns/new")).toEqual(simulator.database("ns/db"));
  expect(simulator.loads().map(({ intoData }) => intoData)).toEqual([false, false, false, false]);
});

test("a new task loads into what an abandoned one left, and loses the views", async () => {
  const { simulator, addRestore } = await withSchema();
  simulator.holdRestore("ns/new", "DATA");
  await (await addRestore()).stop();
  simulator.holdRestore("ns/new", undefined);
  const second = await addRestore();
  const loads = simulator.loads().filter(({ taskId }) => taskId === second.id);
  expect(loads.map(({ intoData }) => intoData)).toEqual([true, true, false, false]);
  expect(simulator.database("ns/new")).toMatchObject({ views: [], tables: { "ks1.t1": { tombstone_gc: "disabled" } } });
});

test("a restore with a duration shows no progress, then each stage, with growing bytes", async () => {
  const { simulator, clock, addRestore } = await withSchema();
  simulator.setRestoreDuration(100 * MINUTE, "ns/new");
  const restore = await addRestore();
  const seen = [];
  for (let minute = 0; minute <= 100; minute++) {
    seen.push((await restore.latest()).progress);
    clock.advance(MINUTE);
  }
  expect([...new Set(seen.map((progress) => progress?.stage))]).toEqual([undefined, ...STAGES, "DONE"]);
  const bytes = [...new Set(seen.map((progress) => progress?.restored ?? 0))];
  expect(bytes).toEqual(Array.from({ length: 17 }, (_, batches) => batches * 10_240));
});

test("a purge says whether an unfinished restore named the snapshot, and fails that restore", async () => {
  const { simulator, addRestore, backup } = await withSchema();
  simulator.holdRestore("ns/new", "DATA");
  const restore = await addRestore();
  await backup.start();
  await backup.start();
  expect(simulator.purges.map(({ whileRestoring }) => whileRestoring)).toEqual([true, false]);
  simulator.holdRestore("ns/new", undefined);
  expect(await stateOf(restore)).toBe("ERROR DATA");
});

test("a tag that two clusters share is loaded from both", async () => {
  const { simulator, addRestore, tag } = await withSchema();
  const other = "99999999-9999-4999-8999-999999999999";
  simulator.copySnapshot(tag, other);
  await addRestore({ ...TABLES, keyspace: ["ks2.t1"] });
  expect(simulator.loads().map(({ sourceClusterId }) => sourceClusterId)).toEqual([ID, other]);
});

test("a backup's dry run measures the tables, and a backup of an empty database succeeds", async () => {
  const { simulator, api, addBackup } = await withRestores();
  const sizeOf = async (table) => {
    const properties = { location: ["s3:b"], keyspace: [table], skip_schema: true };
    const { body } = await api("GET", `/cluster/${ID}/tasks/backup/target`, { type: "backup", properties });
    return body.Size ?? body.message;
  };
  simulator.truncateTable("ns/db", "ks1.t1");
  simulator.dropTable("ns/db", "ks1.t2");
  simulator.createTable("ns/db", "shop.orders");
  expect(await Promise.all(["ks2.t1", "ks1.t1", "shop", "ks1.t2"].map(sizeOf))).toEqual([
    40_960,
    0,
    0,
    expect.stringContaining("no keyspace matched"),
  ]);
  simulator.replaceDatabase("ns/db", { empty: true });
  await addBackup("empty", {}, {});
  expect(simulator.snapshots().at(-1)).toMatchObject({
    database: 2,
    tables: ["system_traces.events", "system_schema.tables"],
  });
});

describe("a schema restore", () => {
  test("leaves its part behind when Manager dies, and then fails on it", async () => {
    const { simulator, addRestore } = await withRestores();
    simulator.holdRestore("ns/new", "DATA");
    const restore = await addRestore(SCHEMA);
    simulator.restart();
    expect((await restore.latest()).run.cause).toContain('Cannot add existing keyspace "ks1"');
    expect([simulator.database("ns/new").keyspaces, simulator.schemaLoads()]).toEqual([["ks1"], []]);
  });

  test("stays STOPPING if Manager dies after a stop", async () => {
    const { simulator, addRestore } = await withRestores();
    simulator.holdRestore("ns/new", "DATA");
    const restore = await addRestore(SCHEMA);
    await restore.stop();
    simulator.restart();
    simulator.holdRestore("ns/new", undefined);
    expect(await stateOf(restore)).toBe("STOPPING DATA");
  });

  test("holds up a suspension that allows restores, which then runs it a second time", async () => {
    const { simulator, api, addRestore } = await withRestores();
    simulator.holdRestore("ns/new", "DATA");
    const restore = await addRestore(SCHEMA);
    const suspending = api("PUT", `/cluster/${NEW_ID}/suspended?allow_task_type=restore`, true);
    expect(await stateOf(restore)).toBe("RUNNING DATA");
    simulator.holdRestore("ns/new", undefined);
    await suspending;
    expect((await api("GET", `${restore.path}/history`)).body.map(({ status }) => status)).toEqual(["ERROR", "DONE"]);
  });

  test.each([
    ["3.12.0", "5.2.0", "no cql schema file"],
    ["3.10.0", "2025.4.0", "is not supported"],
    ["3.10.0", "5.2.0", "system_schema"],
  ])("from ScyllaDB 5.2, by Manager %s into %s, answers %s", async (version, scyllaVersion, answer) => {
    const fixture = await withRestores(version);
    const { simulator, backup } = fixture;
    simulator.setScyllaVersion(CLUSTER.name, "5.2.0");
    simulator.setScyllaVersion("ns/new", scyllaVersion);
    await backup.start();
    expect((await dryRun(fixture, { ...SCHEMA, snapshot_tag: simulator.snapshots()[0].tag })).text).toContain(answer);
  });
});

describe("older releases", () => {
  test.each([
    ["3.0.0", "3.1.0", 400, 200, (fixture) => dryRun(fixture, TABLES)],
    ["3.3.3", "3.4.0", 200, 500, (fixture) => dryRun(fixture, { ...TABLES, transfers: -2 })],
    ["3.4.2", "3.5.0", 200, 500, (fixture) => dryRun(fixture, { ...TABLES, dc_mapping: { dc9: "dc1" } })],
    ["3.6.0", "3.7.0", 200, 500, (fixture) => dryRun(fixture, { ...TABLES, method: "x" })],
    [
      "3.6.0",
      "3.7.0",
      404,
      200,
      ({ api, tag }) => api("GET", `/cluster/${ID}/backups/schema?location=s3:b&snapshot_tag=${tag}`),
    ],
    ["3.7.0", "3.8.0", 200, 400, ({ api }) => api("PUT", `/cluster/${ID}/suspended?suspend_policy=x`, true)],
    ["3.7.0", "3.8.0", 404, 200, ({ api }) => api("DELETE", `/cluster/${ID}/backups/local_snapshots`)],
    [
      "3.11.2",
      "3.12.0",
      200,
      500,
      (fixture) => {
        fixture.simulator.damageSnapshot(fixture.tag, "temporary-manifest");
        return dryRun(fixture, TABLES);
      },
    ],
  ])("%s and %s answer %i and %i (%#)", async (older, newer, before, after, request) => {
    const fixture = await withSchema();
    fixture.simulator.setVersion(older);
    expect((await request(fixture)).status).toBe(before);
    fixture.simulator.setVersion(newer);
    expect((await request(fixture)).status).toBe(after);
  });

  test.each([
    ["3.1.0", "DONE", 2],
    ["3.4.2", "DONE", 0],
    ["3.5.0", "ERROR", 0],
  ])("in %s a backup beside a restore ends %s, and %i views are there", async (version, status, views) => {
    const { simulator, addRestore, addBackup } = await withSchema();
    simulator.setVersion(version);
    simulator.holdRestore("ns/new", "DATA");
    await addRestore();
    expect((await (await addBackup("b", {}, {}, NEW_ID)).latest()).run.status).toBe(status);
    expect(simulator.database("ns/new").views).toHaveLength(views);
  });
});

test("the controls work over HTTP", async () => {
  const { simulator, addRestore, tag } = await withRestores();
  const cluster = "ns/new";
  const post = async (name, body?) =>
    expect((await simulator.call("POST", `/_sim/${name}`, body)).status, name).toBe(200);
  const get = async (path) => JSON.parse((await simulator.call("GET", `/_sim/${path}`)).text);
  await post("create-table", { cluster, table: "ks2.t1" });
  await post("hold-restore", { cluster, stage: "REPAIR" });
  await post("damage-snapshot", { tag, kind: "missing-manifest" });
  simulator.clearRequests();
  const restore = await addRestore({ ...TABLES, keyspace: ["ks2.t1"] });
  expect(await get("bucket-requests")).toEqual({ list: 4, head: 6, get: 6 });
  await post("restart");
  await post("hold-restore", { cluster });
  expect(await stateOf(restore)).toBe("DONE DONE");
  expect(await get("loads?cluster=ns/new")).toMatchObject([{ table: "ks2.t1" }]);
  expect((await get("database?cluster=ns/new")).tables).toEqual({
    "ks2.t1": { size: 30_720, tombstone_gc: "timeout" },
  });
  await post("remove-snapshots", { cluster: "ns/db", tag });
  expect(await get("snapshots")).toEqual([]);
  expect((await simulator.call("POST", "/_sim/drop-table", { cluster, table: "no.such" })).status).toBe(400);
});
