import { readFileSync } from "node:fs";
import { describe, test } from "vitest";
import { NIGHTLY, openSite, useStack, WEEKLY } from "../support/stack.ts";
import { storedState } from "../support/state.ts";

const stack = useStack();
const INSTANCE = "scylla-task-sync.dev/instance";
const OWNER = "scylla-operator.scylladb.com/owner-uid";

const FULL_BACKUP = {
  name: "everything set",
  cron: "30 2 * * *",
  timezone: "Asia/Tokyo",
  startDate: "2100-01-01T00:00:00Z",
  numRetries: 5,
  dc: ["dc1,dc2"],
  keyspace: ["ks{1,2}", "\\!ks2.t1"],
  location: ["dc1:s3:one,dc2:gcs:two"],
  rateLimit: ["dc1:50,100"],
  snapshotParallel: ["dc1:2"],
  uploadParallel: ["3"],
  retention: 7,
};
const FULL_REPAIR = {
  name: "everything set",
  interval: "168h",
  startDate: "2100-01-01T05:00:00+02:00",
  dc: ["dc1"],
  keyspace: ["ks1"],
  intensity: "2.0",
  parallel: 2,
  smallTableThreshold: "0.5GiB",
  failFast: true,
  host: "10.100.0.1",
};

describe.concurrent("a ScyllaCluster's tasks", () => {
  test("reach Manager with every field, and come back in the spec's spelling", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.start();
    await site.create({ backups: [FULL_BACKUP], repairs: [FULL_REPAIR], token: "0123456789" });
    const status = await site.inSync();

    const labels = { [INSTANCE]: site.instance, [OWNER]: (await site.read()).metadata.uid };
    expect(site.manager.cluster(site.key())).toMatchObject({
      id: status.managerId,
      host: `db-client.${site.namespace}.svc`,
      auth_token: "0123456789",
      force_tls_disabled: true,
      force_non_ssl_session_port: true,
      labels,
    });
    const [backup, repair, ...others] = site.tasks();
    expect(others).toEqual([]);
    expect(backup).toMatchObject({
      labels,
      next_activation: "2100-01-02T02:30:00+09:00",
      schedule: { num_retries: 5 },
    });
    expect(backup.properties).toEqual({
      dc: ["dc1", "dc2"],
      keyspace: ["ks{1,2}", "!ks2.t1"],
      location: ["dc1:s3:one", "dc2:gcs:two"],
      rate_limit: ["dc1:50", "100"],
      snapshot_parallel: ["dc1:2"],
      upload_parallel: ["3"],
      retention: 7,
    });
    expect(repair.schedule).toMatchObject({ interval: "7d", start_date: "2100-01-01T03:00:00Z", num_retries: 0 });
    expect(repair.properties).toEqual({
      dc: ["dc1"],
      keyspace: ["ks1"],
      intensity: 2,
      parallel: 2,
      small_table_threshold: 2 ** 29,
      fail_fast: true,
      host: "10.100.0.1",
    });
    expect(status.backups).toEqual([{ ...FULL_BACKUP, id: backup.id }]);
    expect(status.repairs).toEqual([{ ...FULL_REPAIR, id: repair.id, numRetries: 0 }]);
    await site.expectRest();
    expect(await site.status()).toEqual(status);
  });

  test("keep their ids through an edit and a rename, and are stopped before they are deleted", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY], repairs: [WEEKLY] });
    await site.start();
    const { backups, repairs } = await site.inSync();
    const { id } = backups[0];

    site.manager.clearRequests();
    await site.edit({ backups: [{ ...NIGHTLY, retention: 9 }] });
    await site.statusShows({ backups: [{ id, retention: 9 }] });
    expect(site.manager.requests.map(({ method }) => method)).toEqual(["GET", "GET", "PUT"]);

    await site.edit({ backups: [{ ...NIGHTLY, retention: 9, name: "daily" }] });
    await site.statusShows({ backups: [{ id, name: "daily" }] });

    site.manager.clearRequests();
    await site.edit({ repairs: null });
    await expect.poll(async () => (await site.status()).repairs).toBeUndefined();
    expect(site.writes().map(({ method, path }) => `${method} ${path.split("/task/")[1]}`)).toEqual([
      `PUT repair/${repairs[0].id}/stop?disable=true`,
      `DELETE repair/${repairs[0].id}`,
    ]);
    expect(site.tasks().map((task) => [task.name, task.id])).toEqual([["daily", id]]);
  });

  test("are put back by the sweep, which leaves alone what the spec cannot say", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY], repairs: [WEEKLY] });
    await site.start({ RESYNC_INTERVAL: "1s" });
    const { managerId, backups } = await site.inSync();
    const byHand = { name: "by hand", type: "repair", enabled: true, schedule: { cron: "@weekly" }, properties: {} };
    await site.sctool("POST", `/cluster/${managerId}/tasks`, byHand);
    const foreign = site.task("by hand");

    await site.sctoolUpdate("nightly", (task) => {
      task.name = "renamed";
      task.labels.team = "storage";
      task.schedule = { ...task.schedule, cron: "@yearly", start_date: "2100-01-01T00:00:00Z" };
      task.schedule = { ...task.schedule, window: ["22:00", "6:00"], retry_wait: "1h" };
      task.properties = { ...task.properties, keyspace: ["ks1"], retention: 1, transfers: 4 };
    });
    await site.sctool("DELETE", `/cluster/${managerId}/task/repair/${site.task("weekly").id}`);
    await expect.poll(() => site.tasks().map(({ name }) => name)).toEqual(["nightly", "by hand", "weekly"]);

    const nightly = site.task("nightly");
    expect(nightly).toMatchObject({ id: backups[0].id, labels: { team: "storage" } });
    expect(nightly.properties).toEqual({ location: ["s3:vault"], retention: 3, transfers: 4 });
    expect(nightly.schedule).toMatchObject({ window: ["22:00", "6:00"], retry_wait: "1h" });
    expect(Date.parse(nightly.next_activation) - Date.now()).toBeLessThan(24 * 3_600_000);
    expect(site.task("by hand")).toEqual(foreign);
    await site.statusShows({ repairs: [{ id: site.task("weekly").id }] });
    await site.expectRest();
  });

  test("cost nothing at rest but the sweep's reads, and nothing for the Operator's status writes", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    const repairs = [
      WEEKLY,
      { name: "once" },
      { name: "every week", interval: "7d" },
      { ...WEEKLY, name: "w", startDate: "now" },
    ];
    await site.create({ backups: [{ ...NIGHTLY, startDate: "now+2h" }], repairs });
    const quiet = await site.start();
    await site.inSync();
    site.manager.clearRequests();
    for (let members = 1; members <= 5; members++) await site.patchStatus({ members });
    await site.create({ name: "later" });
    await site.inSync("later");
    expect(site.manager.requests.filter(({ clusterName }) => clusterName === site.key())).toEqual([]);

    const { metadata } = await site.read();
    await quiet.stop("SIGTERM");
    site.manager.clearRequests();
    await site.start({ RESYNC_INTERVAL: "1s" });
    await expect
      .poll(() => site.manager.requests.filter(({ path }) => path.endsWith("/clusters")).length)
      .toBeGreaterThan(2);
    expect(site.writes()).toEqual([]);
    expect((await site.read()).metadata.resourceVersion).toBe(metadata.resourceVersion);
  });

  test("fail alone, and a bad edit leaves the running one in place", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY], repairs: [WEEKLY] });
    await site.start();
    const { id } = (await site.inSync()).backups[0];
    const running = site.task("nightly");

    await site.edit({ backups: [{ ...NIGHTLY, cron: "0 25 * * *" }], repairs: [{ ...WEEKLY, parallel: 2 }] });
    const status = await site.statusShows({ repairs: [{ parallel: 2 }] });
    expect(status.backups).toMatchObject([
      { id, cron: NIGHTLY.cron, error: expect.stringMatching(/^cron "0 25 \* \* \*" /) },
    ]);
    expect(status.repairs[0].error).toBeUndefined();

    await site.edit({ backups: [{ ...NIGHTLY, name: "moved", location: ["s3:denied"] }] });
    await site.statusShows({
      backups: [{ name: "moved", error: expect.stringMatching(/not accessible.*keeps running.*"nightly"/) }],
    });
    expect(site.task("nightly")).toEqual(running);

    await site.edit({ backups: [{ ...NIGHTLY, name: "moved", location: ["s3:granted"] }] });
    await site.inSync();
    expect(site.tasks().map(({ name }) => name)).toEqual(["moved", "weekly"]);
  });

  test("that Manager refuses are tried less and less often, until an edit to them or a resync", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    const refused = { ...NIGHTLY, location: ["s3:denied"] };
    const attempts = () => site.writes().filter(({ body }) => JSON.stringify(body).includes("s3:denied"));
    await site.create({ backups: [refused], repairs: [WEEKLY] });
    await site.start({ RESYNC_INTERVAL: "1s" });
    // The count sets the length of the wait, as test/unit/backoff.test.ts shows.
    const waits = async () => Object.values((await storedState(stack.redis, site.key())).waits ?? {});
    await expect.poll(waits).toMatchObject([{ attempts: 3 }]);
    expect(attempts()).toHaveLength(3);

    await site.edit({ repairs: [{ ...WEEKLY, parallel: 1 }] });
    await site.statusShows({ repairs: [{ parallel: 1 }] });
    expect(attempts()).toHaveLength(3);
    await site.resync();
    expect(attempts()).toHaveLength(4);
    await site.edit({ backups: [{ ...refused, retention: 5 }] });
    await expect.poll(() => attempts().length).toBeGreaterThan(4);
  });

  test("wait for the token Secret, and follow its rotation with no sweep", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY], token: false });
    await site.start();
    await site.statusShows({ backups: [{ error: `Secret ${site.key()}-auth-token is not found` }] });
    await site.setToken("wrong-token");
    await site.statusShows({ backups: [{ error: expect.stringMatching(/unable to connect.*wrong auth token/) }] });
    await site.setToken("first-token");
    const { managerId } = await site.inSync();
    await site.setToken("second-token");
    await expect.poll(() => site.manager.cluster(managerId).auth_token).toBe("second-token");
  });

  test("show a failed run and a pause in status, until those end", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY], repairs: [WEEKLY] });
    await site.start();
    const { managerId, repairs } = await site.inSync();
    site.manager.recordRun(managerId, "backup", "nightly", { status: "ERROR", cause: "bucket is full" });
    await site.sctool("PUT", `/cluster/${managerId}/task/repair/${repairs[0].id}/stop?disable=true`);
    await site.edit({ repairs: [{ ...WEEKLY, parallel: 1 }] });
    await site.statusShows({
      backups: [{ error: "last run failed: bucket is full" }],
      repairs: [{ parallel: 1, error: expect.stringMatching(/^paused/) }],
    });
    expect(site.task("weekly").enabled).toBeUndefined();

    site.manager.recordRun(managerId, "backup", "nightly", { status: "DONE" });
    await site.sctoolUpdate("weekly", (task) => Object.assign(task, { enabled: true }));
    await site.resync();
    await site.inSync();
  });

  test("that run once do so again only when the start date changes", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ repairs: [{ name: "once" }, { name: "late", startDate: "2020-01-01T00:00:00Z" }] });
    await site.start();
    await site.statusShows({
      repairs: [{ id: expect.any(String) }, { error: expect.stringMatching(/^startDate .* has passed/) }],
    });
    await site.edit({ repairs: [{ name: "once", parallel: 1 }] });
    await site.statusShows({ repairs: [{ parallel: 1 }] });
    expect(site.task("once").success_count).toBe(1);
    await site.edit({ repairs: [{ name: "once", parallel: 1, startDate: "now" }] });
    await expect.poll(() => site.task("once").success_count).toBe(2);
    await site.resync();
    await site.expectRest();
    expect(site.task("once").success_count).toBe(2);
  });

  test("take retryWait and ignoreDownHosts where the CRD has them, and give them up with the spec", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ repairs: [{ ...WEEKLY, retryWait: "90m", ignoreDownHosts: true }] });
    await site.start();
    const [entry] = (await site.inSync()).repairs;
    const isInCrd = "retryWait" in (await site.read()).spec.repairs[0];
    const held = () => [site.task("weekly").schedule.retry_wait, site.task("weekly").properties.ignore_down_hosts];
    expect(held()).toEqual(isInCrd ? ["1h30m", true] : ["", undefined]);
    expect([entry.retryWait, entry.ignoreDownHosts]).toEqual(isInCrd ? ["90m", true] : [undefined, undefined]);
    await site.expectRest();

    await site.edit({ repairs: [{ ...WEEKLY, parallel: 1 }] });
    await site.statusShows({ repairs: [{ parallel: 1 }] });
    expect(held()).toEqual(["", undefined]);
  });

  test("from real manifests end with an id, or with the expected refusal", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    const manifests = JSON.parse(readFileSync("test/fixtures/vectors/manifests.json", "utf8"));
    for (const { name, spec } of manifests) await site.create({ name, ...spec });
    await site.start();
    for (const { name, spec, refused = {} } of manifests) {
      const expected = (tasks) =>
        tasks.map((task) =>
          refused[task.name]
            ? { error: expect.stringMatching(new RegExp(refused[task.name], "i")) }
            : { id: expect.any(String) },
        );
      const lists = Object.entries(spec).filter(([, tasks]) => tasks.length);
      const status = await site.statusShows(
        Object.fromEntries(lists.map(([list, tasks]) => [list, expected(tasks)])),
        name,
      );
      expect(status.managerId).toBeDefined();
      await site.resync(name);
      const accepted = () =>
        site.writes().filter((write) => write.clusterName === site.key(name) && write.status < 300);
      const before = accepted().length;
      await site.resync(name);
      expect(accepted(), name).toHaveLength(before);
      // The registration, and the record of its hosts.
      expect(before, name).toBe(2 + site.tasks(name).length);
    }
  });
});
