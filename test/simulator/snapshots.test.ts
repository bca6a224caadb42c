import { expect, test } from "vitest";
import { CLUSTER, DAY, HOUR, ID, MINUTE, withBackups } from "./fixture.ts";

const NIGHTLY = { cron: "0 3 * * *" };
const NOON = "sm_20260601120000UTC";

const hostIds = async (api) => (await api("GET", "/cluster/ns%2Fdb/status")).body.map(({ host_id }) => host_id);

test("a run leaves a snapshot in each bucket, of the nodes that are up", async () => {
  const { simulator, clock, api, addBackup } = await withBackups();
  const backup = await addBackup("b", { location: ["dc1:s3:east", "gcs:west"], retention_days: 7 });
  simulator.setNodes("degraded");
  await backup.start();
  const common = { clusterId: ID, clusterName: "ns/db", taskId: backup.id, taskName: "b", tag: NOON, database: 1 };
  expect(simulator.snapshots("ns/db")).toMatchObject(
    ["east", "west"].map((bucket) => ({ ...common, bucket, takenAt: clock.now(), retention: { count: 0, days: 7 } })),
  );
  expect(simulator.snapshots("ns/other")).toEqual([]);
  const info = async (query) => (await api("GET", `/cluster/${ID}/backups?${query}`)).body?.[0].snapshot_info[0];
  const west = await info("locations=gcs:west");
  expect(west.nodes).toBe(1);
  expect(await info("")).toEqual({ snapshot_tag: NOON, nodes: 3, size: 3 * west.size });
  expect(await info("locations=s3:west")).toBeUndefined();
  simulator.setBucket("west", "missing");
  expect(await info("locations=gcs:west")).toBeUndefined();
});

test.each([
  ["a plain start", 24 * HOUR, "", NOON],
  ["continue=false", HOUR, "?continue=false", "sm_20260601130000UTC"],
  ["a start over 24 hours later", 24 * HOUR + 1000, "", "sm_20260602120001UTC"],
])("the tag after a failed run and %s", async (_, wait, query, tag) => {
  const { simulator, clock, addBackup } = await withBackups();
  const backup = await addBackup("b");
  simulator.setRunMode("fail");
  await backup.start();
  simulator.setRunMode("normal");
  clock.advance(wait);
  await backup.start(query);
  expect(simulator.snapshots()).toMatchObject([{ tag }]);
});

test("an interrupted run cannot go on in a new database", async () => {
  const { simulator, clock, addBackup } = await withBackups();
  const backup = await addBackup("slow");
  await backup.start();
  await backup.stop();
  simulator.replaceDatabase(ID);
  await backup.start();
  expect((await backup.latest()).run.cause).toBe("missing hosts to resume backup");
  await backup.start("?continue=false");
  clock.advance(MINUTE);
  expect(simulator.snapshots()).toMatchObject([{ database: 2 }]);
});

test("the progress of a slow run grows", async () => {
  const { clock, addBackup } = await withBackups();
  const backup = await addBackup("slow");
  await backup.start();
  const shares = [];
  for (const wait of [0, MINUTE / 2, MINUTE / 2]) {
    clock.advance(wait);
    const { uploaded, size } = (await backup.latest()).progress;
    shares.push(uploaded / size);
  }
  expect(shares).toEqual([0, 0.5, 1]);
});

test("host ids go by the host, and change only with a node or the database", async () => {
  const { simulator, api } = await withBackups();
  const registerAnew = () => api("POST", "/clusters", { ...CLUSTER, id: undefined });
  const first = await hostIds(api);
  expect(new Set(first).size).toBe(4);
  simulator.wipe();
  await registerAnew();
  expect(await hostIds(api)).toEqual(first);

  simulator.replaceNode("ns/db");
  const second = await hostIds(api);
  expect(second.filter((id) => first.includes(id))).toHaveLength(3);

  simulator.wipe();
  simulator.replaceDatabase("ns/db");
  await registerAnew();
  expect(new Set([...first, ...second, ...(await hostIds(api))]).size).toBe(9);
  expect(() => simulator.replaceDatabase(ID)).toThrow("not registered");
});

test("a wrong stored password fails backups", async () => {
  const { simulator, api, addBackup } = await withBackups();
  const backup = await addBackup("b");
  await api("PUT", `/cluster/${ID}`, { ...CLUSTER, username: "u", password: "old" });
  simulator.setPassword("ns/db", "new");
  await backup.start();
  expect((await backup.latest()).run.cause).toContain("password are incorrect");
  simulator.setPassword("ns/db", "old");
  expect((await backup.update({})).status).toBe(200);
});

test("ageing moves snapshots, tags, runs and the last success together", async () => {
  const { simulator, addBackup } = await withBackups();
  const backup = await addBackup("b", {}, NIGHTLY);
  await backup.start();
  simulator.ageSnapshots(2 * DAY);
  const [then, tag] = ["2026-05-30T12:00:00Z", "sm_20260530120000UTC"];
  expect(await backup.latest()).toMatchObject({
    run: { start_time: then, end_time: then },
    progress: { snapshot_tag: tag },
  });
  expect(simulator.tasks(ID)).toMatchObject([{ last_success: then, next_activation: "2026-06-02T03:00:00Z" }]);
  await backup.start();
  expect(simulator.snapshots().map(({ tag }) => tag)).toEqual([tag, NOON]);
});

test("runScheduled runs the recurring backups in turn, unless the cluster is suspended", async () => {
  const { simulator, clock, api, addBackup } = await withBackups();
  await addBackup("later", {}, { cron: "0 4 * * *" });
  await addBackup("slow", {}, NIGHTLY);
  await addBackup("once", {}, { start_date: "2027-01-01T00:00:00Z" });
  await (await addBackup("off", {}, NIGHTLY)).disable();
  const night = simulator.runScheduled("ns/db");
  clock.advance(MINUTE);
  await night;
  await api("PUT", `/cluster/${ID}/suspended`, true);
  await simulator.runScheduled();
  expect(simulator.snapshots().map(({ taskName }) => taskName)).toEqual(["slow", "later"]);
});

test("the controls for snapshots are under /_sim/ too", async () => {
  const { simulator, addBackup } = await withBackups();
  await addBackup("b", { retention_days: 1 }, NIGHTLY);
  const control = async (method, name, body?) => {
    const { status, text } = await simulator.call(method, `/_sim/${name}`, body);
    expect(status, text).toBe(200);
    return JSON.parse(text);
  };
  await control("POST", "run-scheduled");
  await control("POST", "age-snapshots", { ms: 2 * DAY });
  await control("POST", "replace-database", { cluster: "ns/db" });
  await control("POST", "replace-node", { cluster: ID });
  await control("POST", "bucket", { name: "b", state: "ok" });
  await control("POST", "run-mode", { mode: "normal" });
  await control("POST", "run-scheduled", { cluster: "ns/db" });
  await control("POST", "password", { cluster: ID, password: "p" });
  expect(await control("GET", "snapshots?cluster=ns/db")).toMatchObject([{ database: 2 }]);
  expect(await control("GET", "purges")).toMatchObject([{ snapshot: { database: 1 }, reason: "age" }]);
  expect((await simulator.call("POST", "/_sim/age-snapshots", { ms: -1 })).status).toBe(400);
});
