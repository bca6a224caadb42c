import { describe, test } from "vitest";
import { contractClient } from "../support/contract.ts";
import { ALL_TABLES, openRecoverySite } from "../support/recovery.ts";
import { NIGHTLY, useStack } from "../support/stack.ts";
import { tokenWith } from "../support/users.ts";

const stack = useStack({ jobs: true });
const DAY_MS = 86_400_000;
const clientOf = (site, token = site.kube.adminToken) => contractClient(site.services.at(-1).url, token);
const onDemand = (site) =>
  site.tasks().filter(({ labels }) => labels?.["scylla-task-sync.dev/owner"] === "ScyllaBackup");

describe.concurrent("a ScyllaBackup", () => {
  test("waits for a run, takes a snapshot of its own, and keeps it for keepDays after the object is gone", async (context) => {
    const { expect } = context;
    const site = await openRecoverySite(stack, context, { nights: 3, simulator: { version: "3.10.1" } });
    const { manager, backups } = site;
    manager.setRunMode("hold", site.key());
    const night = site.night();
    await backups.create("upgrade", { cluster: "db", keepDays: 60 });
    await backups.shows("upgrade", { phase: "Pending", reason: "Busy" });
    manager.setRunMode("normal", site.key());
    await night;
    const { snapshotTag } = await backups.shows("upgrade", { phase: "Succeeded", nodes: 4, location: ["s3:vault"] });
    expect(site.tags()).toHaveLength(4);
    expect(site.tags().at(-1)).toBe(snapshotTag);

    await backups.edit("upgrade", { keepDays: 90 });
    await backups.shows("upgrade", "Succeeded");
    await backups.edit("upgrade", { keepDays: null, keepdays: 365 });
    await backups.shows("upgrade", { phase: "Succeeded", reason: "KeepDaysNotApplied" });
    await backups.edit("upgrade", { keepdays: null });
    await backups.shows("upgrade", "Succeeded");
    await backups.remove("upgrade");
    manager.ageSnapshots(89 * DAY_MS);
    expect((await site.resync()).tasks.map(({ name }) => name)).toEqual(["nightly"]);
    await site.night();
    expect(site.tags()).toHaveLength(4);
    manager.ageSnapshots(2 * DAY_MS);
    await site.resync();
    expect(onDemand(site)).toEqual([]);
  });

  test("does not keep a later backup from finding the snapshots that Manager has lost", async (context) => {
    const site = await openRecoverySite(stack, context, { backups: [], nights: 0 });
    const take = async (name) => {
      await site.backups.create(name, { cluster: "db", location: ["s3:vault"], keepDays: 60 });
      return site.backups.shows(name, "Succeeded");
    };
    const { taskId } = await take("lost");
    site.manager.wipe();
    await site.resync();
    await take("later");
    await site.edit({ backups: [NIGHTLY] });
    const orphans = () => site.manager.cluster(site.key()).labels["scylla-task-sync.dev/orphaned-snapshots"];
    await context.expect.poll(orphans, { timeout: 10_000 }).toContain(taskId);
  });

  test("fails where a node is left out or the request is unclear, and stops when it is deleted", async (context) => {
    const { expect } = context;
    const site = await openRecoverySite(stack, context, {
      backups: [NIGHTLY, { ...NIGHTLY, name: "other" }],
      nights: 0,
    });
    const { manager, backups } = site;
    const cases = [
      [{ cluster: "db" }, "NoLocation"],
      [{ cluster: "db", like: "nigthly" }, "UnknownBackup"],
      [{ cluster: "bd" }, "NoCluster"],
      [{ cluster: "db", like: "nightly", dc: ["dc1", "dc22"] }, "UnknownDatacenter"],
      [{ cluster: "db", like: "nightly", keyspace: ["ks1", "kss2"] }, "NoTable"],
      [{ cluster: "db", location: ["s3:denied"] }, "Refused"],
      [{ cluster: "db", like: "nightly", keepdays: 0 }, "InvalidSpec"],
    ];
    await Promise.all(cases.map(([spec], index) => backups.create(`case-${index}`, spec)));
    for (const [index, [, reason]] of cases.entries())
      await backups.shows(`case-${index}`, { phase: "Failed", reason });
    const dryRun = (spec) => clientOf(site).post(`/v1/clusters/${site.key()}/backups?dryRun=true`, { spec });
    expect((await dryRun({ like: "nigthly" })).body.reason).toBe("UnknownBackup");
    expect((await dryRun({ like: "nightly" })).status).toBe(200);
    expect(onDemand(site)).toEqual([]);

    manager.setNodes("degraded", site.key());
    await backups.create("partial", { cluster: "db", like: "nightly" });
    await backups.shows("partial", { phase: "Failed", reason: "Incomplete", nodes: 3 });
    manager.setNodes("up", site.key());
    manager.setRunMode("hold", site.key());
    await backups.create("long", { cluster: "db", like: "nightly" });
    const { taskId } = await backups.shows("long", "Running");
    await backups.remove("long");
    await expect.poll(() => onDemand(site).find(({ id }) => id === taskId).status).toBe("STOPPED");
  });
});

describe.concurrent("the API", () => {
  test("lists snapshots, and reads of the bucket only what is new", async (context) => {
    const { expect } = context;
    const site = await openRecoverySite(stack, context, { nights: 2 });
    const { manager } = site;
    const list = async (query = "") => (await clientOf(site).get(`/v1/clusters/${site.key()}/snapshots${query}`)).body;
    manager.dropTable(site.key(), "ks2.t2");
    await site.night();
    const { items } = await list();
    expect(items.map(({ tag }) => tag)).toEqual(site.tags().reverse());
    expect(items[2]).toMatchObject({
      backup: "nightly",
      complete: true,
      hasSchema: true,
      nodes: 4,
      keyspaces: ["ks1", "ks2"],
    });
    expect(items[2].purgeAt).toBe((await site.view()).tasks[0].nextRuns[0]);

    manager.clearRequests();
    expect((await list("?table=ks2.t2")).items.map(({ tag }) => tag)).toEqual(site.tags().slice(0, 2).reverse());
    expect((await list(`?before=${items[1].takenAt}`)).items).toEqual([items[2]]);
    expect(manager.bucketRequests()).toEqual({ list: 0, head: 0, get: 0 });
    await site.night();
    manager.clearRequests();
    expect((await list()).items.map(({ tag }) => tag)).toEqual(site.tags().reverse());
    expect(manager.bucketRequests().get).toBe(4);

    const { cql } = await list(`/${items[1].tag}/schema?table=ks1.t1`);
    expect(cql.match(/CREATE \w+/g)).toEqual(["CREATE TABLE", "CREATE MATERIALIZED"]);
    manager.setBucket("vault", "missing");
    expect(await list("?refresh=true")).toMatchObject({
      items: [],
      warnings: [expect.stringContaining("succeeded at")],
    });
    expect((await list("?before=noon")).detail).toMatch(/before "noon" is not a time/);
  });

  test("checks a restore, and makes objects with the caller's own rights", async (context) => {
    const { expect } = context;
    const site = await openRecoverySite(stack, context);
    const [admin, cluster] = [clientOf(site), `/v1/clusters/${site.key("new")}`];
    const stranger = clientOf(site, await site.kube.serviceAccountToken(site.namespace, "stranger"));
    const request = { name: "copy", spec: { from: { cluster: "db" } } };
    const reader = clientOf(site, await tokenWith(site.kube, { verb: "get", namespace: site.namespace }));
    const needsMore = [
      "GET snapshots?location=s3:vault",
      ...["backups", "restores", "restores?dryRun=true", "restores/copy/continue", "restores/copy/abandon"].map(
        (path) => `POST ${path}`,
      ),
    ];
    const statusOf = async (client, [method, path]) => (await client.send(method, `${cluster}/${path}`)).status;
    for (const path of ["snapshots?from=db", "backups", "restores"]) {
      expect([await statusOf(stranger, ["GET", path]), await statusOf(reader, ["GET", path])]).toEqual([403, 200]);
    }
    for (const line of needsMore) expect(await statusOf(reader, line.split(" ")), line).toBe(403);
    expect((await admin.post(`${cluster}/restores`, { spec: { snapshot: "newest" } })).status).toBe(400);
    expect((await admin.post(`${cluster}/restores?dryRun=true`, {})).body).toMatchObject({
      status: 409,
      reason: "NoSnapshot",
    });

    const { body: preview } = await admin.post(`${cluster}/restores?dryRun=true`, request);
    expect(preview).toMatchObject({ spec: { snapshot: site.tags()[0] }, status: { tables: ALL_TABLES } });
    expect((await admin.get(`${cluster}/restores`)).body).toEqual({ items: [], mayCreate: true });
    site.manager.failRestore(site.key("new"), "REPAIR");
    expect((await admin.post(`${cluster}/restores`, { name: "copy", spec: preview.spec })).status).toBe(201);
    await site.restores.shows("copy", "Failed");
    site.manager.failRestore(site.key("new"));
    expect((await admin.post(`${cluster}/restores/copy/continue`)).body).toMatchObject({
      spec: { attempt: 2 },
      ended: false,
    });
    await site.restores.shows("copy", "Succeeded");
    expect(site.loaded()).toEqual(ALL_TABLES);

    const { body: backup } = await admin.post(`${cluster}/backups`, { spec: { location: ["s3:vault"] } });
    await expect
      .poll(async () => (await admin.get(`${cluster}/backups/${backup.name}`)).body)
      .toMatchObject({ ended: true, status: { phase: "Succeeded" } });
  });
});

describe.concurrent("proof", () => {
  test("a snapshot protects only while the bucket shows it, with every node", async (context) => {
    const { expect } = context;
    const site = await openRecoverySite(stack, context);
    const { manager } = site;
    const protection = async () => {
      const { protection, verdict } = await site.resync();
      return [verdict, protection.state, protection.reasons[0]?.reason];
    };
    expect(await protection()).toEqual(["ok", "protected", undefined]);
    manager.setBucket("vault", "denied");
    expect(await protection()).toEqual(["error", "unknown", "NotListed"]);
    manager.setBucket("vault", "ok");
    manager.removeSnapshots({ cluster: site.key() });
    expect(await protection()).toEqual(["unprotected", "unprotected", "Missing"]);
    manager.setNodes("degraded", site.key());
    await site.night();
    expect(await protection()).toEqual(["unprotected", "unprotected", "Incomplete"]);
    expect((await site.status()).backups[0].error).toMatch(/has 3 of 4 nodes/);
    manager.setNodes("up", site.key());
    await site.night();
    expect(await protection()).toEqual(["ok", "protected", undefined]);
  });

  test("each backup's snapshot is looked for where it was written", async (context) => {
    const { expect } = context;
    const far = { ...NIGHTLY, name: "far", location: ["s3:far"] };
    const site = await openRecoverySite(stack, context, { backups: [NIGHTLY, far] });
    const verdicts = async () => (await site.resync()).tasks.map(({ verdict }) => verdict);
    expect(await verdicts()).toEqual(["ok", "ok"]);
    await site.edit({ backups: [{ ...NIGHTLY, location: ["s3:other"] }, far] });
    await site.inSync();
    expect(await verdicts()).toEqual(["ok", "ok"]);

    site.manager.setBucket("far", "denied");
    const spec = { cluster: "new", dryRun: true };
    await site.restores.create("any", { ...spec, from: { cluster: "db" } });
    await site.restores.create("near", { ...spec, from: { cluster: "db", backup: "nightly" } });
    await site.restores.shows("any", { phase: "Failed", reason: "NotListed" });
    await site.restores.shows("near", { phase: "Checked", location: ["s3:vault"] });

    site.manager.setBucket("far", "ok");
    site.manager.setBucket("vault", "missing");
    const { items } = (await clientOf(site).get(`/v1/clusters/${site.key()}/report`)).body;
    expect(items[0].notes[0]).toMatchObject({ result: "failed", message: expect.stringContaining("not in s3:vault") });
    expect(await verdicts()).toEqual(["failed", "ok"]);
  });

  test("a validation is judged by what it found, and a broken snapshot is never the latest", async (context) => {
    const { expect } = context;
    const site = await openRecoverySite(stack, context, { nights: 2 });
    const { manager } = site;
    const [sound, newest] = site.tags();
    const cluster = `/v1/clusters/${site.key()}`;
    const validate = async () => {
      expect((await clientOf(site).post(`${cluster}/tasks/validation/verify-s3-vault/run`)).status).toBe(202);
      return (await site.resync()).tasks.at(-1);
    };
    await site.applyPolicy({ verify: { cron: "0 12 * * 6", timezone: "Europe/Warsaw" } });
    await expect
      .poll(async () => (await site.view()).tasks.at(-1))
      .toMatchObject({ type: "validation", verdict: "pending" });
    await site.expectRest();
    manager.damageSnapshot(newest, "orphaned-files");
    expect(await validate()).toMatchObject({ verdict: "ok", notice: expect.stringContaining("no snapshot names") });
    expect((await site.view()).proof).toMatchObject({ listedAt: expect.any(String), validatedAt: expect.any(String) });

    manager.damageSnapshot(newest, "missing-file");
    expect(await validate()).toMatchObject({
      verdict: "failed",
      error: `last run failed: files are missing from ${newest}`,
    });
    expect((await site.view()).protection.reasons).toMatchObject([{ reason: "Broken" }]);
    expect((await clientOf(site).get(`${cluster}/snapshots`)).body.items.map(({ broken }) => broken)).toEqual([
      true,
      false,
    ]);
    await site.removePolicy();
    await expect.poll(() => site.task("verify-s3-vault").enabled).toBeFalsy();
    expect((await site.resync()).protection.reasons).toMatchObject([{ reason: "Broken" }]);
    await site.restores.create("copy", { cluster: "new", from: { cluster: "db" }, dryRun: true });
    await site.restores.shows("copy", { phase: "Checked", snapshotTag: sound });
    await site.applyPolicy({ verify: { cron: "0 12 * * 6" } });
    await expect.poll(() => site.task("verify-s3-vault").enabled).toBe(true);

    manager.removeSnapshots({ cluster: site.key() });
    expect(await validate()).toMatchObject({ verdict: "failed", error: expect.stringContaining("found no snapshot") });
    expect((await site.view()).proof.listedAt).toEqual(expect.any(String));
    expect((await clientOf(site).get(`${cluster}/tasks/validation/verify-s3-vault/runs`)).body.items).toMatchObject([
      { status: "DONE", outcome: "failed", cause: expect.stringContaining("found no snapshot") },
      { status: "ERROR", outcome: "failed" },
      { status: "ERROR", outcome: "passed" },
    ]);
    await site.removePolicy();
    await expect.poll(() => site.tasks().map(({ type }) => type)).toEqual(["backup"]);
    expect(JSON.stringify(site.writes())).not.toContain("delete_orphaned_files");
  });
});
