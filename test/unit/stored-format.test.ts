import fc from "fast-check";
import { expect, test } from "vitest";
import { digestOf } from "../../src/controllers/restore/phases.ts";
import { LABEL, readList, writeList } from "../../src/tasks/labels.ts";
import { layoutOf, readLayouts, writeLayouts } from "../../src/tasks/layouts.ts";
import { isOnDemand, requestOf } from "../../src/tasks/on-demand.ts";
import { addPin, stripPin, withPins } from "../../src/tasks/plan/pins.ts";
import { derivedId, desiredRegistration } from "../../src/tasks/plan/registration.ts";
import { attemptLabel, readAbandoned, restoreLabels, restoreRecords, withAbandoned } from "../../src/tasks/restores.ts";
import { backup, DAY, HOUR, heldTask, holds, NOW, World } from "./plan-support.ts";

// Managers hold these values already. A change here needs code that still reads the old form.

test("label names", () => {
  expect(LABEL).toMatchObject({
    ownerUid: "scylla-operator.scylladb.com/owner-uid",
    instance: "scylla-task-sync.dev/instance",
    startDate: "scylla-task-sync.dev/start-date",
    startAt: "scylla-task-sync.dev/start-at",
    scheduledSince: "scylla-task-sync.dev/scheduled-since",
    optionalFields: "scylla-task-sync.dev/optional-fields",
    windowBefore: "scylla-task-sync.dev/window-before",
    replacedRetention: "scylla-task-sync.dev/replaced-retention",
    suspendedTasks: "scylla-task-sync.dev/suspended-tasks",
    credentialsVersion: "scylla-task-sync.dev/cql-credentials-version",
    tlsVersion: "scylla-task-sync.dev/cql-tls-version",
    owner: "scylla-task-sync.dev/owner",
    appliedSpec: "scylla-task-sync.dev/applied-spec",
    deadline: "scylla-task-sync.dev/deadline",
    cronZone: "scylla-task-sync.dev/cron-zone",
    parked: "scylla-task-sync.dev/parked",
    retired: "scylla-task-sync.dev/retired",
    lostId: "scylla-task-sync.dev/lost-id",
    database: "scylla-task-sync.dev/database",
    earlierBackups: "scylla-task-sync.dev/earlier-backups",
    orphans: "scylla-task-sync.dev/orphaned-snapshots",
    provisionalId: "scylla-task-sync.dev/provisional-id",
    abandonedRestores: "scylla-task-sync.dev/abandoned-restores",
    earlierIds: "scylla-task-sync.dev/earlier-ids",
    alternatorVersion: "scylla-task-sync.dev/alternator-credentials-version",
    tlsFlagsBefore: "scylla-task-sync.dev/cql-tls-flags-before",
    pinnedBy: "scylla-task-sync.dev/pinned-by",
    ownRetention: "scylla-task-sync.dev/own-retention",
    object: "scylla-task-sync.dev/object",
    expectedNodes: "scylla-task-sync.dev/expected-nodes",
    target: "scylla-task-sync.dev/target",
    source: "scylla-task-sync.dev/source",
    attempt: "scylla-task-sync.dev/attempt",
    layouts: "scylla-task-sync.dev/layouts",
  });
});

const OWNER = { "scylla-operator.scylladb.com/owner-uid": "uid-1", "scylla-task-sync.dev/instance": "here" };
const STORED = {
  ...OWNER,
  "scylla-task-sync.dev/start-date": "now+2h",
  "scylla-task-sync.dev/start-at": "2027-01-15T12:20:30Z",
  "scylla-task-sync.dev/scheduled-since": "2027-01-15T10:20:30Z",
  "scylla-task-sync.dev/optional-fields": "retryWait",
  "scylla-task-sync.dev/window-before": "Sat-1:00 Sun-2:00",
  "scylla-task-sync.dev/replaced-retention": "3 30",
};
const fields = { cron: "@daily", startDate: "now+2h" };

test("label values, as they are written", async () => {
  const world = new World([heldTask({ name: "a", labels: OWNER, window: ["Sat-1:00", "Sun-2:00"] })]);
  const window = ["22:00", "6:00"];
  await world.sync(
    {
      backups: [backup("a", { ...fields, retryWait: "1m" })],
      repairs: [{ name: "r", retryWait: "1m", ignoreDownHosts: true }],
    },
    { backups: [{ name: "a", retentionDays: 30, window }], repairs: [{ name: "r", window }] },
  );
  expect(world.task("a").labels).toEqual({
    ...STORED,
    "scylla-task-sync.dev/applied-spec": "gfhVVk_c6JKMUCj7 3 30",
    "scylla-task-sync.dev/deadline": "2027-01-15T10:20:30Z 2027-01-16T00:00:00Z 2027-01-16T00:12:00Z",
  });
  expect(world.task("r").labels).toEqual({
    ...OWNER,
    "scylla-task-sync.dev/applied-spec": expect.stringMatching(/^\S{16} 0 0$/),
    "scylla-task-sync.dev/optional-fields": "retryWait ignoreDownHosts",
    "scylla-task-sync.dev/window-before": "none",
  });
});

test("label values, as they are read", async () => {
  const world = new World([heldTask({ name: "a", labels: STORED, retryWaitSeconds: 60 })]);
  world.now += 9 * DAY;
  await world.sync({ backups: [backup("a", fields)] });
  const { start, window, retryWaitSeconds, properties } = world.task("a");
  expect([start, window, retryWaitSeconds]).toEqual([NOW + 2 * HOUR, ["Sat-1:00", "Sun-2:00"], 0]);
  expect(properties).toEqual({ location: ["s3:b"], retention_days: 30 });
});

test("lists in a label", async () => {
  expect(writeList(["backup/a b,c", "repair/100%20é"])).toBe("backup/a%20b%2Cc repair/100%2520é");
  await holds(fc.array(fc.string({ unit: fc.constantFrom(..."%, 25C0é\n"), minLength: 1 })), async (items) => {
    expect(readList(writeList(items))).toEqual(items);
  });
});

// From Python's uuid.uuid5, with the namespace 6f1d3c0e-8a5b-4e27-b9d4-7c52a1e0f3b8. The name is the arguments, one to
// a line, less a candidate of 0.
test.for([
  ["here", "prod/db", 0, "7320676a-f05e-5b38-bd16-f4eaf75955d4"],
  ["here", "prod/db", 1, "959008de-a6b0-5af0-bb0f-51d171462714"],
  ["here", "prod/db2", 0, "f1decfa9-0533-513a-a363-c4e5987ef197"],
  ["zażółć", "prod/db", 0, "edd9611f-dcd2-595e-881c-d57fa18315b0"],
])("the id derived from %s, %s and %i", ([instance, key, candidate, id]) => {
  expect(derivedId(instance, key, candidate)).toBe(id);
});

test("a registration's name, host and labels", () => {
  const owner = { instance: "here", uid: "uid-1" };
  expect(desiredRegistration({ namespace: "prod", name: "db" }, { id: "id", token: "t", owner })).toMatchObject({
    name: "prod/db",
    host: "db-client.prod.svc",
    labels: OWNER,
  });
});

test("a restore's labels", () => {
  const labels = {
    "scylla-task-sync.dev/owner": "ScyllaRestore",
    "scylla-task-sync.dev/object": "prod/copy VOiI6H6UNwljt4XA",
    "scylla-task-sync.dev/target": "uid-1 0a1b2c3d 4e5f6a7b",
    "scylla-task-sync.dev/source": "id-1 prod/db",
  };
  const origin = {
    key: "prod/copy",
    digest: digestOf({ from: { cluster: "db" }, keyspace: ["shop"] }),
    target: { uid: "uid-1", hosts: ["0a1b2c3d", "4e5f6a7b"] },
    source: { id: "id-1", key: "prod/db" },
  };
  const [label, attempt] = [
    "2 2027-01-15T10:20:30Z run-1 suspends",
    { number: 2, since: NOW, afterRun: "run-1", suspends: true },
  ];
  expect([restoreLabels(origin), attemptLabel(attempt)]).toEqual([labels, label]);
  const task = { type: "restore", labels: { ...labels, "scylla-task-sync.dev/attempt": label } };
  const held = heldTask({ ...task, properties: { restore_tables: true } });
  expect(restoreRecords([held])).toMatchObject([{ ...origin, attempt }]);
});

test("a ScyllaBackup's labels", () => {
  const labels = { "scylla-task-sync.dev/owner": "ScyllaBackup", "scylla-task-sync.dev/object": "upgrade uid-2" };
  expect([isOnDemand({ labels }), requestOf({ labels })]).toEqual([true, { name: "upgrade", uid: "uid-2" }]);
});

test("a pinned backup", () => {
  const labels = withPins({}, [{ targetId: "id-2" }, { targetId: "id-1" }]);
  const own = heldTask({ labels, properties: { retention: 7, retention_days: 30 } });
  const stored = heldTask({
    properties: { retention: 0, retention_days: 0 },
    labels: {
      "scylla-task-sync.dev/pinned-by": "id-1 id-2",
      "scylla-task-sync.dev/own-retention": '{"retention":7%2C"retention_days":30}',
    },
  });
  expect([addPin(own), stripPin(stored)]).toEqual([stored, own]);
});

test("an abandoned restore", () => {
  const [since, until] = ["2027-01-15T10:00:00Z", "2027-01-16T11:00:00Z"];
  const restore = { key: "prod/rebuild", tag: "sm_20270115030000UTC", target: { uid: "uid", hosts: ["0a1b2c3d"] } };
  const labels = withAbandoned({}, { ...restore, attempt: { since: Date.parse(since) } }, Date.parse(until));
  expect(Object.values(labels)).toEqual([`prod/rebuild@sm_20270115030000UTC@${since}@${until}@uid@0a1b2c3d`]);
  expect(readAbandoned(labels)).toEqual([{ ...restore, since: Date.parse(since), until: Date.parse(until) }]);
});

test("a cluster's layouts", () => {
  const nodes = ["dc1", "dc2", "dc1"].map((dc) => ({ dc, version: "2025.1.2" }));
  const label = "2027-01-15T10:20:30Z@2025.1@2=dc1@1=dc2";
  expect([writeLayouts([], nodes, NOW), readLayouts(label)]).toEqual([label, [layoutOf(nodes, NOW)]]);
});
