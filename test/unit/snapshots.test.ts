import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { previewDeletion } from "../../src/api/deletion-view.ts";
import { preview } from "../../src/api/preview.ts";
import { LABEL } from "../../src/tasks/labels.ts";
import { derivedId } from "../../src/tasks/plan/registration.ts";
import { KEY, nightly, Site } from "./site.ts";

beforeAll(() => vi.useFakeTimers({ toFake: ["Date"] }));
afterAll(() => vi.useRealTimers());

const other = (fields = {}) => nightly({ name: "other", cron: "30 0 3 * * *", ...fields });
const GUARDED = expect.stringMatching(/^guarded: .*task confirm/);

/** A cluster whose `nightly` has made so many snapshots, and the id of that task. */
async function siteAfter(nights, version, ...backups) {
  const site = new Site(version, backups);
  await site.pass(nights);
  return [site, site.entry().id];
}

const retiredOf = ({ report }) => report.tasks.filter(({ isRetired }) => isRetired);
const plan = (site, ...backups) => preview(site.uses, site.cluster, { cluster: { backups, repairs: [] } });

describe.for(["3.5.1", "3.10.1", "3.12.0"])("on Manager %s", (version) => {
  test.for([
    ["deleted and applied again", "nightly", true],
    ["deleted and applied again, with a new name for the backup", "renamed", true],
    ["wiped under the same ScyllaCluster", "nightly", false],
  ])("a database that is %s retires its backups before any run", async ([, name, isRecreated]) => {
    const [site, id] = await siteAfter(5, version, nightly());
    const before = site.snapshotsOf(id);
    if (isRecreated) {
      site.cluster = undefined;
      await site.sync();
      site.create([nightly({ name })]);
    }
    site.manager.replaceDatabase(KEY);
    await site.pass(40);
    expect(site.snapshotsOf(id)).toEqual(before);
    expect(retiredOf(site)).toMatchObject([{ id, name: `nightly-retired-${id.slice(0, 8)}` }]);
    expect(site.snapshotsOf(site.entry(name).id)).toHaveLength(3);
    expect(site.reasons()).toContain("DatabaseReplaced");
    expect(site.reasons()).not.toContain("BackupIdLost");
  });

  test("a ScyllaCluster that is made again over its data keeps its ids, and waits until that is known", async () => {
    const [site, id] = await siteAfter(2, version, nightly());
    site.manager.replaceNode(KEY);
    site.create([nightly()]);
    site.manager.inject({ kind: "status", status: 500, path: "/status$", times: 1 });
    await site.sync();
    expect(site.entry()).toMatchObject({ id, error: expect.stringMatching(/^held back: /) });
    await site.pass(1);
    expect([site.entry().error, site.snapshotsOf(id).length]).toEqual([undefined, 3]);
  });

  test.for([
    ["removed", []],
    ["renamed together with another change", [nightly({ name: "new", retention: 5 })]],
  ])("a backup that is %s is retired, and is the same task when it is put back", async ([, backups]) => {
    const [site, id] = await siteAfter(35, version, nightly({ retention: 90 }), other());
    site.edit(...backups, other());
    expect((await plan(site, ...backups, other())).tasks.at(-1)).toMatchObject({ id, action: "retire" });
    await site.pass(40);
    expect(site.snapshotsOf(id)).toHaveLength(35);
    expect(retiredOf(site)).toMatchObject([{ id, name: "nightly" }]);
    expect(site.task().labels).not.toHaveProperty([LABEL.instance]);
    await expect(site.act("run")).rejects.toThrow("it is retired");

    site.edit(nightly({ retention: 90 }), other());
    await site.pass(1);
    expect([site.entry().id, site.entry().error, site.snapshotsOf(id).length]).toEqual([id, undefined, 36]);
  });

  test("a retired backup is deleted only on request, which says what may go", async () => {
    const [site, id] = await siteAfter(35, version, nightly({ retention: 90 }), other());
    await expect(site.act("delete")).rejects.toThrow("only a retired backup");
    site.edit(other());
    await site.sync();
    const deletion = await previewDeletion(site.uses, site.cluster, { type: "backup", name: "nightly" });
    expect(deletion).toMatchObject({ id, snapshots: 35, purgedAtOnce: 5 });
    await site.act("delete");
    site.edit(nightly(), other());
    await site.pass(31);
    expect([site.snapshotsOf(id), site.entry().error]).toEqual([[], undefined]);
  });

  test.for([
    ["paused", (site) => site.act("pause"), (site) => site.act("resume")],
    ["disabled with sctool", (site) => site.sctool("nightly", "stop?disable=true"), (site) => site.act("resume")],
    [
      "suspended",
      (site) => site.setPolicy({ backups: [{ name: "nightly", suspend: true }] }),
      (site) => site.setPolicy(undefined),
    ],
  ])("a backup that is %s keeps its retention, also in its own run", async ([, stop, resume]) => {
    const [site, id] = await siteAfter(3, version, nightly({ retention: 90 }), other());
    await stop(site);
    await site.pass(40);
    expect(site.entry()).toMatchObject({ cron: "0 3 * * *", error: expect.stringMatching(/^paused/) });
    await site.act("run");
    await site.pass(1);
    expect(site.snapshotsOf(id)).toHaveLength(4);
    await resume(site);
    await site.pass(1);
    expect(site.snapshotsOf(id)).toHaveLength(5);
    expect(site.task().labels).not.toHaveProperty([LABEL.parked]);
  });

  test("tasks run again when a deletion is undone, but for one that an administrator paused", async () => {
    const [site] = await siteAfter(2, version, nightly(), other());
    await site.act("pause", "other");
    const { cluster } = site;
    const errors = () => site.cluster.status.backups.map(({ error }) => error);
    for (const comeBack of [() => Object.assign(site, { cluster }), () => site.create([nightly(), other()])]) {
      site.cluster = undefined;
      site.manager.setNodes("unreachable");
      await site.sync();
      expect(site.task().enabled).toBeUndefined();
      site.manager.setNodes("up");
      comeBack();
      await site.resync();
      expect(errors()).toEqual([undefined, expect.stringMatching(/^paused/)]);
    }
    site.manager.replaceDatabase(KEY);
    await site.resync();
    expect([retiredOf(site).length, ...errors()]).toEqual([2, undefined, expect.stringMatching(/^paused/)]);
  });

  test.for([
    ["Manager loses its data", (site) => site.manager.wipe()],
    [
      "it is rebuilt after ON_DELETE=deregister",
      async (site) => {
        site.cluster = undefined;
        await site.sync();
        site.stored = {};
        site.create([nightly({ retention: 90 })]);
      },
    ],
    [
      "Manager loses its data, and cannot list the bucket",
      (site) => {
        site.manager.wipe();
        site.manager.inject({ kind: "status", status: 500, path: "/backups", times: 1 });
      },
    ],
  ])("a cluster gets a new id when %s", async ([, lose]) => {
    const site = new Site(version, [nightly({ retention: 90 })], "deregister");
    await site.pass(35);
    const [{ managerId }, { id }] = [site.cluster.status, site.entry()];
    await lose(site);
    await site.pass(2);
    expect([site.snapshotsOf(id).length, site.snapshotsOf(site.entry().id).length]).toEqual([35, 2]);
    expect([site.report.earlierIds, site.entry().error]).toEqual([[managerId], undefined]);
    expect(site.manager.clusters()).toMatchObject([{ id: site.cluster.status.managerId }]);
  });
});

describe("an id", () => {
  test("goes with a backup that has no snapshot", async () => {
    const site = new Site("3.12.0");
    await site.sync();
    site.edit();
    await site.sync();
    expect(site.manager.tasks(KEY)).toEqual([]);
  });

  test("follows a rename and then an edit while Manager is down", async () => {
    const [site, id] = await siteAfter(2, "3.12.0", nightly());
    site.isManagerDown = true;
    for (const fields of [{ name: "new" }, { name: "new", cron: "0 4 * * *" }]) {
      site.edit(nightly(fields));
      await site.sync();
    }
    site.isManagerDown = false;
    await site.sync();
    expect(site.manager.tasks(KEY)).toMatchObject([{ id, name: "new" }]);
  });

  test("follows a rename just after a change with sctool, with nothing but Manager to go by", async () => {
    const [site, id] = await siteAfter(2, "3.12.0", nightly());
    await site.sctool("nightly", ({ properties }) => Object.assign(properties, { keyspace: ["ks1"] }));
    Object.assign(site, { stored: {} }).loseStatus();
    site.edit(nightly({ name: "new" }));
    await site.sync();
    expect(site.manager.tasks(KEY)).toMatchObject([{ id, name: "new" }]);
  });

  test("follows a task whose name is used again, also when Manager is rolled back to before that", async () => {
    const [site, id] = await siteAfter(10, "3.12.0", nightly({ retention: 90 }));
    const { labels } = site.task();
    site.edit(nightly({ retention: 5 }), nightly({ name: "archive", retention: 90 }));
    await site.sync();
    expect(site.task("archive")).toMatchObject({ id, properties: { retention: 90 } });

    site.edit(nightly({ retention: 5 }), nightly({ name: "archive", retention: 90, cron: "0 4 * * *" }));
    await site.sync();
    await site.sctool("nightly", "delete");
    await site.sctool("archive", (task) => Object.assign(task, { name: "nightly", labels }));
    await site.sync();
    expect(site.task("archive")).toMatchObject({ id, properties: { retention: 90 } });
    expect(site.entry().error).toBeUndefined();
  });

  test("follows each of two backups that swap their names", async () => {
    const [site, id] = await siteAfter(2, "3.12.0", nightly({ retention: 90 }), other());
    site.edit(nightly({ name: "other", retention: 90 }), other({ name: "nightly" }));
    await site.sync();
    expect(site.cluster.status.backups.map((entry) => [entry.id === id, entry.error])).toEqual([
      [true, undefined],
      [false, undefined],
    ]);
  });

  test.for([derivedId("here", "prod/other"), "11111111-1111-4111-8111-111111111111"])(
    "%s is not taken from a copied status",
    async (id) => {
      const site = new Site("3.12.0");
      site.cluster.status.managerId = id;
      site.uses.clusters.watcher.items[Symbol.iterator] = () => [["prod/other", site.cluster]].values();
      await site.sync();
      expect(site.cluster.status.managerId).toBe(derivedId("here", KEY));
    },
  );
});

describe("a lower retention", () => {
  test("of exactly 3 is guarded, through the loss of Redis and status, until it is confirmed", async () => {
    const [site, id] = await siteAfter(30, "3.12.0", nightly({ retention: 30 }));
    expect(await plan(site, nightly())).toMatchObject({ tasks: [{ guarded: true }], warnings: [{ snapshots: 27 }] });
    site.edit(nightly({ numRetries: 1 }));
    await site.sync();
    Object.assign(site, { stored: {} }).loseStatus();
    await site.pass(2);
    expect(site.entry()).toMatchObject({ id, retention: 30, numRetries: 1, error: GUARDED });
    expect(site.snapshotsOf(id)).toHaveLength(30);
    await site.act("confirm");
    await site.pass(1);
    expect([site.entry().error, site.snapshotsOf(id).length]).toEqual([undefined, 3]);
  });

  test.for([
    ["allowPurge", 2, { backups: [{ name: "nightly", allowPurge: true }] }],
    ["no snapshot", 0, undefined],
  ])("is not guarded with %s", async ([, nights, policy]) => {
    const [site] = await siteAfter(nights, "3.12.0", nightly({ retention: 30 }));
    site.setPolicy(policy);
    site.edit(nightly());
    await site.sync();
    expect([site.entry().retention, site.entry().error]).toEqual([3, undefined]);
  });

  test.for([{ retention: 30 }, { retention_days: 90 }])(
    "than an adopted task's %j is guarded, also through a revert",
    async (kept) => {
      const [site] = await siteAfter(2, "3.12.0", nightly());
      const properties = { location: ["s3:vault"], ...kept };
      await site.sctool("nightly", (task) => Object.assign(task, { labels: {}, properties }));
      site.stored = {};
      for (const retention of [7, 3, 7]) {
        site.edit(nightly({ retention }));
        await site.sync();
        expect([site.task().properties, site.entry().error]).toEqual([properties, GUARDED]);
      }
    },
  );

  test("that is typed is applied with a warning, and a plan counts what goes", async () => {
    const [site] = await siteAfter(20, "3.12.0", nightly({ retention: 30 }));
    const edited = nightly({ retention: 10 });
    expect((await plan(site, edited)).warnings).toMatchObject([{ reason: "RetentionLowered", snapshots: 10 + 1 }]);
    expect((await plan(site, nightly({ retention: 30, location: ["s3:new"] }))).warnings).toMatchObject([
      { reason: "BucketChanged", snapshots: 20 },
    ]);
    site.edit(edited);
    await site.sync();
    site.setPolicy({ backups: [{ name: "nightly", retentionDays: 5 }] });
    await site.sync();
    expect(site.task().properties.retention_days).toBe(5);
    expect(site.events.filter(({ reason }) => reason === "RetentionLowered")).toMatchObject(
      Array(2).fill({ type: "Warning" }),
    );
  });
});

describe("before 3.11", () => {
  test("a backup whose bucket is gone is parked with another's, and is not run there", async () => {
    const [site, id] = await siteAfter(3, "3.10.1", nightly({ retention: 90, location: ["s3:old"] }), other());
    site.manager.setBucket("old", "denied");
    await site.act("pause");
    expect(site.task()).toMatchObject({ id, enabled: true, properties: { location: ["s3:vault"], retention: 90 } });
    expect(site.entry().location).toEqual(["s3:old"]);
    await expect(site.act("run")).rejects.toThrow("does not accept its location");
    site.manager.setBucket("old", "ok");
    await site.act("resume");
    expect(site.task().properties.location).toEqual(["s3:old"]);
  });

  test("while one cannot be parked, another is held back only once its run would purge something", async () => {
    const elsewhere = other({ name: "elsewhere", location: ["s3:far"], cron: "40 0 3 * * *" });
    const [site, id] = await siteAfter(3, "3.10.1", nightly({ retention: 90 }), other(), elsewhere);
    const mend = site.manager.inject({ kind: "status", status: 500, method: "PUT", path: `${id}$` });
    await site.act("pause");
    await site.pass(20);
    expect([site.entry("other").error, site.report.notices]).toMatchObject([undefined, [{ reason: "Unparked" }]]);
    await site.pass(20);
    expect([site.entry("other").error, site.entry("elsewhere").error]).toEqual([
      expect.stringMatching(/^held back/),
      undefined,
    ]);
    await expect(site.act("run", "other")).rejects.toThrow("held back");
    mend();
    await site.pass(2);
    expect([site.entry("other").error, site.report.notices, site.snapshotsOf(id).length]).toEqual([undefined, [], 3]);
  });
});

test("the snapshots of a backup that Manager has lost are guarded, and hold others back once they would go", async () => {
  const [site, id] = await siteAfter(3, "3.12.0", nightly({ retention: 90 }));
  await site.sctool("nightly", "delete");
  await site.pass(40);
  expect([site.snapshotsOf(id).length, site.snapshotsOf(site.entry().id).length]).toEqual([3, 27]);
  expect(site.entry().error).toEqual(GUARDED);
  await site.act("confirm");
  await site.pass(1);
  expect([site.snapshotsOf(id), site.entry().error]).toEqual([[], undefined]);
});

test.for([
  ["a new database loses", true, undefined],
  ["the same database keeps", false, "by-hand"],
])("under a new ScyllaCluster, %s the CQL credentials", async ([, isNew, password]) => {
  const [site] = await siteAfter(1, "3.12.0", nightly());
  const held = site.manager.cluster(KEY);
  await site.manager.call("PUT", `/api/v1/cluster/${held.id}`, { ...held, username: "me", password: "by-hand" });
  if (isNew) site.manager.replaceDatabase(KEY);
  site.create([nightly()]);
  await site.sync();
  expect(site.manager.cluster(KEY).password || undefined).toBe(password);
});

describe("a backup that sctool deletes", () => {
  const weekly = (fields = {}) => nightly({ cron: "0 3 * * 0", retention: 10, ...fields });

  test.for([
    ["after a long pause", nightly({ retention: 10 }), (site) => site.act("pause").then(() => site.pass(40))],
    ["while it is guarded", weekly(), (site) => site.edit(weekly({ retention: 3 }), other())],
    ["after it changed its bucket", weekly(), (site) => site.edit(weekly({ location: ["s3:new"] }), other())],
    [
      "while another has allowPurge",
      weekly(),
      (site) => site.setPolicy({ backups: [{ name: "other", allowPurge: true }] }),
    ],
    ["while its ScyllaCluster is gone", weekly(), (site) => Object.assign(site, { cluster: undefined })],
  ])("%s keeps its snapshots until that very backup is confirmed", async ([, backup, change]) => {
    const [site, id] = await siteAfter(70, "3.12.0", backup, other());
    await change(site);
    await site.sync();
    await site.sctool("nightly", "delete");
    if (!site.cluster) site.create([backup, other()]);
    await site.pass(8);
    await expect(site.act("confirm", "other")).rejects.toThrow('use `task confirm` on "nightly"');
    expect(site.snapshotsOf(id)).toHaveLength(10);
    await site.act("confirm");
    expect(site.entry("other").error).toBeUndefined();
  });

  test.for([
    ["3.10.1", GUARDED],
    ["3.12.0", undefined],
  ])("is guarded on %s only if Manager forgets its age limit", async ([version, error]) => {
    const site = new Site(version, [weekly(), other()]);
    site.setPolicy({ backups: [{ name: "nightly", retentionDays: 90 }] });
    await site.pass(50);
    const { id } = site.entry();
    site.setPolicy(undefined);
    await site.sctool("nightly", "delete");
    await site.pass(2);
    expect([site.entry("other").error, site.snapshotsOf(id).length]).toEqual([error, 7]);
  });
});

test("a plan and a deletion count the snapshots that a backup left in an earlier bucket", async () => {
  const [site] = await siteAfter(40, "3.12.0", nightly({ retention: 50 }), other());
  const moved = nightly({ retention: 50, location: ["s3:new"] });
  site.edit(moved, other());
  await site.pass(1);
  expect((await plan(site, { ...moved, retention: 2 }, other())).warnings).toMatchObject([{ snapshots: 38 }]);
  site.edit(other());
  await site.sync();
  const deletion = await previewDeletion(site.uses, site.cluster, { type: "backup", name: "nightly" });
  expect(deletion).toMatchObject({ snapshots: 41, purgedAtOnce: 11 });
});

test("a backup that succeeds while Manager cannot name the hosts is held back from then on", async () => {
  const [site, id] = await siteAfter(5, "3.12.0", nightly({ retention: 5 }));
  const mend = site.manager.inject({ kind: "status", status: 500, path: "/status$" });
  site.manager.replaceDatabase(KEY);
  await site.pass(9);
  expect([site.entry().error, site.snapshotsOf(id).map(({ database }) => database)]).toEqual([
    expect.stringMatching(/^held back/),
    [1, 1, 1, 1, 2],
  ]);
  mend();
  await site.pass(1);
  expect([retiredOf(site).length, site.entry().error]).toEqual([1, undefined]);
});

test("a backup takes the name of one that the same edit removes, with no refusal", async () => {
  const [site, id] = await siteAfter(0, "3.12.0", nightly(), other());
  site.edit(nightly({ name: "other" }));
  await site.sync();
  expect([site.entry("other").id, site.entry("other").error]).toEqual([id, undefined]);
});

test("a name that is reused while Manager is down and Redis is empty does not take the old backup's id", async () => {
  const [site, id] = await siteAfter(8, "3.12.0", nightly({ retention: 10 }));
  Object.assign(site, { stored: {}, isManagerDown: true });
  site.edit(nightly({ name: "renamed", retention: 10 }), other({ name: "nightly", retention: 2 }));
  await site.sync();
  site.isManagerDown = false;
  await site.pass(1);
  expect([site.entry("renamed").id, site.snapshotsOf(id).length]).toEqual([id, 9]);
});
