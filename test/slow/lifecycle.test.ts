import { describe, test } from "vitest";
import { clusterPath } from "../../dev/stack/clusters.ts";
import { derivedId } from "../../src/tasks/plan/registration.ts";
import { NIGHTLY, openSite, useStack, WEEKLY } from "../support/stack.ts";

const stack = useStack();
const INSTANCE = "scylla-task-sync.dev/instance";
const OWNER = "scylla-operator.scylladb.com/owner-uid";
const HASH = "scylla-operator.scylladb.com/managed-hash";
const BY_HAND = { name: "by hand", type: "repair", enabled: true, schedule: { cron: "@weekly" }, properties: {} };

const switches = (site, name) => Object.fromEntries(site.tasks(name).map((task) => [task.name, task.enabled === true]));
const sweeps = (site) => site.manager.requests.filter(({ path }) => path.endsWith("/clusters")).length;

async function twoMoreSweeps(site, expect) {
  const before = sweeps(site);
  await expect.poll(() => sweeps(site)).toBeGreaterThan(before + 2);
}

describe.concurrent("a deleted ScyllaCluster", () => {
  test("has its tasks paused, and a new one of its name gets them back", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY], repairs: [WEEKLY] });
    await site.start();
    const before = await site.inSync();
    await site.sctool("POST", `/cluster/${before.managerId}/tasks`, BY_HAND);

    await site.remove();
    await expect.poll(() => switches(site)).toEqual({ nightly: false, weekly: false, "by hand": true });
    await site.create({ backups: [NIGHTLY], repairs: [WEEKLY] });
    expect(await site.inSync()).toEqual(before);
    expect(switches(site)).toEqual({ nightly: true, weekly: true, "by hand": true });
    expect(site.manager.cluster(site.key()).labels[OWNER]).toBe((await site.read()).metadata.uid);
  });

  test("keeps its backups, retired, when a new one of its name does not list them", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY], repairs: [WEEKLY] });
    const service = await site.start();
    const { backups } = await site.inSync();
    await site.manager.runScheduled();
    await service.stop("SIGTERM");
    await site.remove();
    await site.create();
    await site.start();
    expect((await site.resync()).tasks).toMatchObject([{ name: "nightly", verdict: "retired" }]);
    expect(switches(site)).toEqual({ nightly: false });
    await site.expectRest();

    await site.edit({ backups: [NIGHTLY] });
    expect((await site.inSync()).backups).toEqual(backups);
  });

  test("is found by the sweep if it went while the service was down, and then costs no more writes", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY] });
    const service = await site.start();
    await site.inSync();
    await service.stop("SIGTERM");
    await site.remove();
    site.manager.clearRequests();
    await site.start({ RESYNC_INTERVAL: "1s" });
    await twoMoreSweeps(site, expect);
    expect(switches(site)).toEqual({ nightly: false });
    // One to record that the service stopped it, and one to stop it.
    expect(site.writes()).toHaveLength(2);
  });

  test("gets its tasks back under another instance too, as when Kubernetes is rebuilt", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY] });
    const first = await site.start({ INSTANCE_ID: `${site.instance}-first` });
    const before = await site.inSync();
    await site.remove();
    await expect.poll(() => switches(site)).toEqual({ nightly: false });
    await first.stop("SIGTERM");

    const held = await site.sctool("GET", `/cluster/${before.managerId}`);
    await site.sctool("PUT", `/cluster/${held.id}`, { ...held, labels: {} });
    await site.create({ backups: [NIGHTLY] });
    await site.start();
    expect(await site.inSync()).toEqual(before);
  });

  test("is deregistered with ON_DELETE=deregister, once its runs are stopped", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ repairs: [{ name: "slow" }] });
    await site.start({ ON_DELETE: "deregister" });
    await site.inSync();
    site.manager.clearRequests();
    await site.remove();
    await expect.poll(() => site.manager.clusters()).toEqual([]);
    expect(site.writes().map(({ method }) => method)).toEqual(["PUT", "DELETE"]);
  });
});

describe.concurrent("the selection", () => {
  test("can split one instance's clusters between two installations that share Redis", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY], labels: { tier: "prod" } });
    const service = await site.start({ LABEL_SELECTOR: "tier=prod" });
    await site.inSync();
    site.manager.clearRequests();
    await site.start({ LABEL_SELECTOR: "tier!=prod", RESYNC_INTERVAL: "1s" });
    await twoMoreSweeps(site, expect);
    expect(site.writes()).toEqual([]);
    expect((await site.api("GET", "/v1/clusters", { service })).body.items).toMatchObject([{ verdict: "pending" }]);
    expect((await site.api("GET", "/v1/clusters")).body.items).toEqual([]);
  });

  test("leaves other clusters alone, and leaving it is not a deletion", async (context) => {
    const { expect } = context;
    const [site, elsewhere] = [await openSite(stack, context), await openSite(stack, context)];
    await site.create({ backups: [NIGHTLY], labels: { tier: "prod" } });
    await site.create({ name: "other", backups: [NIGHTLY], labels: { tier: "test" } });
    await elsewhere.create({ backups: [NIGHTLY], labels: { tier: "prod" } });
    await site.start({
      LABEL_SELECTOR: "tier in (prod, staging),!skip",
      ON_DELETE: "deregister",
      RESYNC_INTERVAL: "1s",
    });
    await site.inSync();

    site.manager.clearRequests();
    await site.send("PATCH", clusterPath(site.namespace, "db"), {
      metadata: { labels: { skip: "yes" } },
      spec: { backups: [] },
    });
    await twoMoreSweeps(site, expect);
    expect(site.writes()).toEqual([]);
    expect(site.manager.clusters().map(({ name }) => name)).toEqual([site.key()]);
    expect((await site.api("POST", `/v1/clusters/${site.key()}/resync`)).status).toBe(404);
    expect((await site.api("POST", `/v1/clusters/${elsewhere.key()}/resync`)).status).toBe(404);
  });
});

describe.concurrent("a registration", () => {
  test("that the Operator's controller left is adopted with every id, and all that the spec cannot say", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    const id = await site.sctool("POST", "/clusters", {
      name: site.key(),
      host: `db-client.${site.namespace}.svc`,
      port: 10002,
      auth_token: "the-token",
      username: "manager",
      password: "by-hand",
      labels: { [OWNER]: "an-earlier-uid", [HASH]: "abc" },
      without_repair: true,
    });
    const make = (name, type, schedule, properties) =>
      site.sctool("POST", `/cluster/${id}/tasks`, {
        name,
        type,
        enabled: true,
        labels: { [HASH]: "x" },
        schedule,
        properties,
      });
    const start = "2100-02-03T04:05:06Z";
    const nightly = await make("nightly", "backup", { interval: "1d", start_date: start }, { location: ["s3:vault"] });
    const gone = await make("gone", "repair", { cron: "@daily" }, {});
    await site.create({
      token: "the-token",
      backups: [{ name: "nightly", interval: "1d", startDate: "now+1h", location: ["s3:vault"] }],
    });
    await site.patchStatus({ managerId: id, repairs: [{ name: "gone", id: gone, labels: { [HASH]: "x" } }] });

    await site.start();
    expect(await site.inSync()).toMatchObject({ managerId: id, backups: [{ id: nightly, startDate: start }] });
    const ours = { [INSTANCE]: site.instance, [OWNER]: (await site.read()).metadata.uid };
    expect(site.manager.clusters()).toMatchObject([
      { id, port: 10002, password: "by-hand", force_tls_disabled: false, labels: { ...ours, [HASH]: "abc" } },
    ]);
    expect(site.tasks()).toMatchObject([{ id: nightly, labels: { ...ours, [HASH]: "x" } }]);
    await site.expectRest();
  });

  test("of another instance is never changed, until its label is removed", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY] });
    const first = await site.start({ INSTANCE_ID: `${site.instance}-first` });
    const before = await site.inSync();
    await first.stop("SIGTERM");

    site.manager.clearRequests();
    await site.edit({ backups: [{ ...NIGHTLY, retention: 5 }] });
    await site.start();
    await site.statusShows({
      backups: [{ error: expect.stringMatching(/another instance.*-first.*removing its label/) }],
    });
    await site.expectRest();
    expect(site.writes()).toEqual([]);

    const held = await site.sctool("GET", `/cluster/${before.managerId}`);
    await site.sctool("PUT", `/cluster/${held.id}`, { ...held, labels: { [OWNER]: held.labels[OWNER] } });
    await site.resync();
    expect(await site.inSync()).toEqual({ ...before, backups: [{ ...before.backups[0], retention: 5 }] });
  });

  test("under another name is not overwritten, whether status or our own derivation gives its id", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    const ids = ["11111111-1111-4111-8111-111111111111", derivedId(site.instance, site.key())];
    for (const id of ids)
      await site.sctool("POST", "/clusters", { id, name: `not ours ${id}`, host: "other", auth_token: "t" });
    const others = structuredClone(site.manager.clusters());
    await site.create({ backups: [NIGHTLY] });
    await site.patchStatus({ managerId: ids[0] });
    await site.start();
    expect((await site.inSync()).managerId).toBe(derivedId(site.instance, site.key(), 1));
    expect(site.manager.clusters().filter(({ id }) => ids.includes(id))).toEqual(others);
  });

  test("is not made in a Manager that drops labels, until that is upgraded", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context, { version: "3.2.8" });
    await site.create({ backups: [NIGHTLY] });
    await site.start({ RESYNC_INTERVAL: "1s" });
    await site.statusShows({ backups: [{ error: expect.stringMatching(/^Manager 3\.2\.8 drops .* 3\.3\.2/) }] });
    await twoMoreSweeps(site, expect);
    expect(site.writes()).toEqual([]);
    site.manager.setVersion("3.3.2");
    await site.inSync();
  });

  test("that a race gave two tasks of one name keeps the one in status", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create();
    await site.start();
    const { managerId } = await site.inSync();
    site.manager.setLatency({ write: 100 });
    const twin = { ...BY_HAND, name: "weekly", labels: { [INSTANCE]: site.instance } };
    const ids = await Promise.all([1, 2].map(() => site.sctool("POST", `/cluster/${managerId}/tasks`, twin)));
    await site.patchStatus({ repairs: [{ name: "weekly", id: ids[0] }] });
    await site.edit({ repairs: [WEEKLY] });
    await site.statusShows({ repairs: [{ cron: WEEKLY.cron }] });
    await site.inSync();
    expect(site.tasks().map(({ id }) => id)).toEqual([ids[0]]);
  });
});

describe.concurrent("Events", () => {
  test("warn when a backup had to be made again under a new id", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY] });
    await site.start();
    const { managerId, backups } = await site.inSync();
    await site.sctool("DELETE", `/cluster/${managerId}/task/backup/${backups[0].id}`);
    await site.resync();
    const warnings = async () => (await site.events()).filter(({ type }) => type === "Warning");
    await expect
      .poll(warnings)
      .toMatchObject([{ reason: "BackupIdLost", message: expect.stringContaining(backups[0].id) }]);
  });

  test("tell each thing once, and kubectl describe shows them", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    const told = async () => (await site.events()).map(({ reason, message }) => `${reason}: ${message}`).sort();
    await site.create({ backups: [NIGHTLY], repairs: [WEEKLY] });
    await site.start({ RESYNC_INTERVAL: "1s" });
    await site.inSync();
    await site.edit({ backups: [{ ...NIGHTLY, retention: 5 }] });
    await site.statusShows({ backups: [{ retention: 5 }] });
    await site.sctoolUpdate("nightly", (task) => Object.assign(task.properties, { retention: 1 }));
    await expect.poll(() => site.task("nightly").properties.retention).toBe(5);
    await site.edit({ backups: null, repairs: [{ ...WEEKLY, keyspace: ["missing"] }] });
    await site.statusShows({ repairs: [{ error: expect.any(String) }] });
    await twoMoreSweeps(site, expect);

    expect(await told()).toEqual([
      'TaskCreated: created backup "nightly"; created repair "weekly"',
      expect.stringMatching(/^TaskFailing: repair "weekly": Manager refused the task: .*no keyspace matched/),
      'TaskPutBack: put back backup "nightly": retention 1 → 5',
      'TaskRemoved: removed backup "nightly"',
      'TaskUpdated: updated backup "nightly": retention 3 → 5',
      "Unprotected: the cluster has no recurring backup",
    ]);
    expect(await site.kube.kubectl(["describe", "scyllacluster", "-n", site.namespace, "db"])).toMatch(
      /Normal +TaskPutBack/,
    );
  });
});
