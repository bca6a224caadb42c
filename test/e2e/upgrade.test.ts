import { describe, test } from "vitest";
import { LABEL } from "../../src/tasks/labels.ts";
import { useFirstRelease } from "../support/first-release.ts";
import { NIGHTLY, openSite, useStack, WEEKLY } from "../support/stack.ts";

const stack = useStack({ policies: true });
const firstRelease = useFirstRelease({ built: true });

const DAY = 86_400_000;
/** Half a day away, so that the real clock starts no run. */
const HOUR = (new Date().getUTCHours() + 12) % 24;
const backup = (name, minute, retention) => ({ ...NIGHTLY, name, cron: `${minute} ${HOUR} * * *`, retention });
const [KEPT, OTHER] = [backup("kept", 0, 10), backup("other", 30, 2)];

/** A site that 0.1.0 has synced, with five snapshots taken by each backup over 50 days. */
async function siteOfFirstRelease(context, version, prepare = async (_site) => {}) {
  const site = await openSite(stack, context, { version });
  const running = new Set();
  const start = async (options) => {
    const service = await site.start({}, options);
    running.add(service);
    return service;
  };
  Object.assign(site, {
    startOld: () => start({ program: firstRelease.program }),
    startNew: () => start({}),
    async stopAll() {
      await Promise.all([...running].map((service) => service.stop("SIGTERM")));
      running.clear();
    },
    async nights(count, name = "db") {
      for (let night = 0; night < count; night++) {
        site.manager.ageSnapshots(10 * DAY);
        await site.manager.runScheduled(site.key(name));
      }
    },
    snapshotsOf: (id) => site.manager.snapshots().filter(({ taskId }) => taskId === id).length,
    byId: (id) => site.tasks().find((task) => task.id === id),
    act: (action, name) => site.api("POST", `/v1/clusters/${site.key()}/tasks/backup/${name}/${action}`),

    /** Two releases share a queue, and take its syncs in turn. */
    async expectBothToRest() {
      for (let sync = 0; sync < 4; sync++) await site.resync();
      await site.expectRest();
      await site.expectRest();
    },
  });

  await site.create({ backups: [KEPT, OTHER], repairs: [WEEKLY] });
  await prepare(site);
  await site.startOld();
  await site.inSync();
  await site.nights(5);
  return [site, site.task("kept").id];
}

async function upgradedSite(context, version) {
  const [site, id] = await siteOfFirstRelease(context, version);
  await site.stopAll();
  await site.startNew();
  await site.resync();
  return [site, id];
}

async function goBack(site) {
  await site.stopAll();
  await site.startOld();
  await site.resync();
}

const stored = ({ id, name, enabled, labels, schedule, properties }) => ({
  id,
  name,
  enabled,
  labels,
  schedule,
  properties,
});
const isParked = ({ enabled, labels, schedule }) =>
  enabled === true && LABEL.parked in labels && schedule.start_date.startsWith("2000");

describe.concurrent.for(["3.12.0", "3.10.1"])("on Manager %s", (version) => {
  test("the new release keeps what 0.1.0 stored, beside it and after it", async (context) => {
    const { expect } = context;
    const [site] = await siteOfFirstRelease(context, version, async (site) => {
      await site.send("POST", `/api/v1/namespaces/${site.namespace}/secrets`, {
        metadata: { name: "cql", labels: { "scylla-task-sync.dev/use": "true" } },
        stringData: { username: "manager", password: "secret" },
      });
      await site.edit({ repairs: [WEEKLY, { ...WEEKLY, name: "off", cron: "0 6 * * 0", startDate: "now+2d" }] });
    });
    const policy = {
      cql: { credentialsSecret: "cql" },
      backups: [{ name: "kept", retentionDays: 90 }],
      repairs: [{ name: "weekly", window: ["Sat-0:00", "Sun-23:00"] }],
    };
    await site.applyPolicy({ ...policy, repairs: [...policy.repairs, { name: "off", suspend: true }] });
    await site.resync();
    const [tasks, status, writes] = [site.tasks().map(stored), await site.status(), site.writes().length];
    const registration = site.manager.cluster(site.key());
    expect(registration).toMatchObject({ username: "manager", password: "secret" });
    expect(site.task("kept").properties.retention_days).toBe(90);
    expect(site.task("weekly").schedule.window).toHaveLength(2);
    expect(site.task("off").enabled).toBeFalsy();

    await site.startNew();
    await site.expectBothToRest();
    await goBack(site);
    await site.stopAll();
    await site.startNew();
    await site.expectBothToRest();
    expect(site.tasks().map(stored)).toEqual(tasks);
    expect(
      site
        .writes()
        .slice(writes)
        .filter(({ path }) => path.includes("/task")),
    ).toEqual([]);
    expect(await site.status()).toEqual(status);
    expect(site.manager.cluster(site.key())).toMatchObject(registration);

    // It also knows which of those settings were the policy's.
    await site.removePolicy();
    await site.resync();
    expect(site.task("off").enabled).toBe(true);
    expect(site.task("weekly").schedule.window ?? []).toEqual([]);
    expect(site.task("kept").properties.retention_days).toBe(90);
    expect(site.manager.cluster(site.key()).password).toBeFalsy();
  });

  test("a backup that 0.1.0 suspended keeps its snapshots", async (context) => {
    const { expect } = context;
    const [site, id] = await siteOfFirstRelease(context, version);
    await site.applyPolicy({ backups: [{ name: "kept", suspend: true }] });
    await site.resync();
    await site.stopAll();
    await site.startNew();
    await site.expectBothToRest();
    await site.nights(5);
    expect(site.snapshotsOf(id)).toBe(5);
    await site.removePolicy();
    await site.resync();
    await site.nights(1);
    expect(site.snapshotsOf(id)).toBe(6);
  });

  test.for(["the same", "a new"])(
    "a cluster that was deleted under 0.1.0 keeps its snapshots when it comes back over %s database",
    async (database, context) => {
      const { expect } = context;
      const [site, id] = await siteOfFirstRelease(context, version);
      await site.remove();
      await expect.poll(() => site.tasks().some(({ enabled }) => enabled)).toBe(false);
      await site.stopAll();
      await site.startNew();
      if (database === "a new") site.manager.replaceDatabase(site.key());
      await site.create({ backups: [KEPT, OTHER], repairs: [WEEKLY] });
      await site.inSync();
      await site.nights(12);
      expect([site.snapshotsOf(id), site.snapshotsOf(site.task("kept").id)]).toEqual([5, 10]);
      expect(site.task("weekly").enabled).toBe(true);
    },
  );

  test.for(["removed", "of an earlier database"])(
    "a backup that is retired as %s survives 0.1.0, beside the new release and after it",
    async (cause, context) => {
      const { expect } = context;
      const [site, id] = await upgradedSite(context, version);
      if (cause === "removed") await site.edit({ backups: [OTHER] });
      else site.manager.replaceDatabase(site.key());
      await site.resync();
      const retired = stored(site.byId(id));
      expect(retired.labels).toHaveProperty([LABEL.retired]);
      expect(isParked(retired)).toBe(version === "3.10.1");
      const ids = site.tasks().map((task) => task.id);

      await site.startOld();
      await site.expectBothToRest();
      await site.nights(4);
      await goBack(site);
      await site.nights(12);
      expect([stored(site.byId(id)), site.snapshotsOf(id)]).toEqual([retired, 5]);

      await site.stopAll();
      await site.startNew();
      expect((await site.resync()).tasks).toContainEqual(expect.objectContaining({ id, verdict: "retired" }));
      await site.edit({ backups: [KEPT, OTHER] });
      await site.resync();
      await site.nights(1);
      expect(site.tasks().map((task) => task.id)).toEqual(ids);
      expect(site.snapshotsOf(id)).toBe(cause === "removed" ? 6 : 5);
    },
  );
});

describe.concurrent("going back to 0.1.0", () => {
  test.for([
    ["applies a guarded retention", undefined, 3],
    ["purges nothing once the earlier retention is in the spec", 10, 6],
  ])("%s", async ([, retention, snapshots], context) => {
    const { expect } = context;
    const [site, id] = await upgradedSite(context, "3.12.0");
    await site.edit({ backups: [{ ...KEPT, retention: undefined }] });
    await site.statusShows({ backups: [{ error: expect.stringMatching(/^guarded:/) }] });
    await site.edit({ backups: [{ ...KEPT, retention }] });
    await goBack(site);
    await site.nights(1);
    expect(site.snapshotsOf(id)).toBe(snapshots);
  });

  test("starts a backup that is held back", async (context) => {
    const { expect } = context;
    const [site, id] = await upgradedSite(context, "3.12.0");
    site.manager.inject({ kind: "status", status: 500, path: "/status$" });
    await site.remove();
    await site.create({ backups: [KEPT] });
    await site.statusShows({ backups: [{ error: expect.stringMatching(/^held back:/) }] });
    expect(site.byId(id).enabled).toBeFalsy();
    await goBack(site);
    expect(site.byId(id).enabled).toBe(true);
  });

  test("deletes a backup that could not be marked as retired", async (context) => {
    const { expect } = context;
    const [site, id] = await upgradedSite(context, "3.12.0");
    site.manager.setNodes("unreachable");
    await site.edit({ backups: [OTHER] });
    expect(JSON.stringify(await site.resync())).toMatch(/as retired/);
    await goBack(site);
    expect(site.byId(id)).toBeUndefined();
  });

  test("before Manager 3.11, resumes a paused backup and disables a suspended one", async (context) => {
    const { expect } = context;
    const [site, id] = await upgradedSite(context, "3.10.1");
    await site.act("pause", "kept");
    await site.applyPolicy({ backups: [{ name: "other", suspend: true }] });
    await site.resync();
    expect([site.task("kept"), site.task("other")].map(isParked)).toEqual([true, true]);
    await goBack(site);
    expect(site.task("other").enabled).toBeFalsy();
    await site.nights(1);
    expect(site.snapshotsOf(id)).toBe(6);
  });
});
