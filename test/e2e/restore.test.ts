import { describe, test } from "vitest";
import { timeOfTag } from "../../src/values/tag.ts";
import { ALL_TABLES, objectsOf, openRecoverySite } from "../support/recovery.ts";
import { NIGHTLY, useStack } from "../support/stack.ts";

const stack = useStack({ jobs: true });
const FROM_DB = { cluster: "new", from: { cluster: "db" } };
const retentionOf = (site, name = "db") => site.task("nightly", name).properties.retention;
const restoreTasks = (site, name = "new") => site.tasks(name).filter(({ type }) => type === "restore");

describe.concurrent("a ScyllaRestore", () => {
  test("makes the schema and loads the latest snapshot once, while the source keeps everything", async (context) => {
    const { expect } = context;
    const site = await openRecoverySite(stack, context, { nights: 3 });
    const { manager, restores } = site;
    const latest = site.tags().at(-1);
    manager.holdRestore(site.key("new"), "DATA");
    await restores.create("rebuild", { ...FROM_DB, dryRun: true });
    expect(await restores.shows("rebuild", "Checked")).toMatchObject({ snapshotTag: latest, tables: ALL_TABLES });
    expect(restoreTasks(site)).toEqual([]);

    await site.night();
    await restores.edit("rebuild", { dryRun: false });
    await restores.shows("rebuild", { phase: "RestoringSchema", snapshotTag: latest });
    expect(await site.suspension()).toEqual({ suspended: true, allow_task_type: "restore" });
    for (let night = 0; night < 4; night++) await site.night();
    expect(site.tags()).toHaveLength(7);
    expect((await site.resync()).notices).toEqual([expect.stringContaining("keep every snapshot")]);
    expect((await site.status()).backups[0]).toMatchObject({ retention: 3 });

    manager.holdRestore(site.key("new"), "REPAIR");
    await restores.shows("rebuild", { phase: "RestoringTables", stage: "REPAIR", percent: 99 });
    manager.holdRestore(site.key("new"));
    await site.kube.kubectl(["wait", "-n", site.namespace, "scyllarestore/rebuild", "--for=condition=Complete"]);
    expect(site.loaded()).toEqual(ALL_TABLES);
    expect(manager.database(site.key("new"))).toEqual(manager.database(site.key()));
    expect(await site.suspension()).toEqual({});
    await expect.poll(() => retentionOf(site)).toBe(3);
    await site.expectRest();

    await restores.remove("rebuild");
    await restores.create("rebuild", FROM_DB);
    await restores.shows("rebuild", { phase: "Succeeded", snapshotTag: latest });
    await restores.remove("rebuild");
    await restores.create("rebuild", { ...FROM_DB, keyspace: ["ks1"] });
    await restores.shows("rebuild", { phase: "Failed", reason: "NameUsed" });
    expect(site.loaded()).toEqual(ALL_TABLES);
    const events = (await site.events()).filter(({ involvedObject }) => involvedObject.kind === "ScyllaRestore");
    expect(events.map(({ reason }) => reason)).toEqual(
      expect.arrayContaining(["RestoringSchema", "RestoringTables", "Succeeded"]),
    );
  });

  test("fails with its cause, and changes nothing, where it would do harm or cannot be done", async (context) => {
    const { expect } = context;
    const site = await openRecoverySite(stack, context, { nights: 2 });
    const { manager, restores } = site;
    const [shared, tag] = site.tags();
    manager.copySnapshot(shared, "99999999-9999-4999-8999-999999999999");
    const existing = { into: "ExistingTables", snapshot: tag, keyspace: ["ks1.t1"] };
    const cases = [
      [{ cluster: "db", snapshot: tag }, "NotEmpty"],
      [{ cluster: "db" }, "NoSnapshot"],
      [{ cluster: "db", ...existing }, "NotEmpty"],
      [{ ...FROM_DB, ...existing }, "NoTable"],
      [{ ...FROM_DB, keyspace: ["ks1", "sk2"] }, "NoSnapshot"],
      [{ ...FROM_DB, snapshot: tag, keyspace: ["ks1", "sk2"] }, "NotInSnapshot"],
      [{ ...FROM_DB, snapshot: tag, keyspace: ["ks1", "!ks1.tt2"] }, "NotInSnapshot"],
      [{ ...FROM_DB, snapshot: shared }, "SharedTag"],
      [{ ...FROM_DB, snapshot: "sm_20200101000000UTC" }, "NoSnapshot"],
      [{ ...FROM_DB, before: "2020-01-01T00:00:00Z" }, "NoSnapshot"],
      [{ ...FROM_DB, before: "yesterday" }, "InvalidSpec"],
      [{ ...FROM_DB, dryrun: true }, "InvalidSpec"],
      [{ cluster: "new", from: { cluster: "bd" } }, "UnknownSource"],
      [{ cluster: "new", from: { namespace: "other", cluster: "db" } }, "NotAllowed"],
      [{ cluster: "new", from: { location: ["s3:vault"] } }, "SeveralClusters"],
      [{ cluster: "new", from: { location: ["s3:denied"] } }, "NotListed"],
    ];
    manager.clearRequests();
    await Promise.all(cases.map(([spec], index) => restores.create(`case-${index}`, spec)));
    for (const [index, [, reason]] of cases.entries())
      await restores.shows(`case-${index}`, { phase: "Failed", reason });
    expect(site.writes()).toEqual([]);

    await expect(restores.create("x", { ...FROM_DB, ...existing, snapshot: "latest" })).rejects.toThrow(
      "may hold the damage",
    );
    await expect(restores.edit("case-0", { cluster: "new" })).rejects.toThrow("cluster cannot be changed");
  });

  test("takes no part of the cluster for the latest, where another backup holds the rest", async (context) => {
    const site = await openRecoverySite(stack, context);
    const { manager, restores, backups } = site;
    const [whole] = site.tags();
    let count = 0;
    const take = async (spec) => {
      await backups.create(`backup-${++count}`, { cluster: "db", ...spec });
      return (await backups.shows(`backup-${count}`, "Succeeded")).snapshotTag;
    };
    const expectLatest = async (spec, expected) => {
      await restores.create(`restore-${++count}`, { ...FROM_DB, dryRun: true, ...spec });
      return restores.shows(`restore-${count}`, expected);
    };
    const part = await take({ keyspace: ["ks1"] });
    const { checks } = await expectLatest({}, { phase: "Checked", snapshotTag: whole });
    context.expect(checks.join()).toContain(`${part}, leaves out ks2.t1, ks2.t2`);
    await expectLatest({ keyspace: ["ks1"] }, { phase: "Checked", snapshotTag: part });
    const before = new Date(Date.now() + 30 * 86_400_000).toISOString();
    await expectLatest({ before }, { phase: "Checked", snapshotTag: whole });

    const newerWhole = await take({});
    await take({ keyspace: ["ks1"] });
    await expectLatest({}, { phase: "Checked", snapshotTag: newerWhole });
    manager.removeSnapshots({ tag: whole });
    await expectLatest({}, { phase: "Failed", reason: "PartialSnapshot" });

    manager.dropKeyspace(site.key(), "ks2");
    const afterDrop = await take({});
    await expectLatest({}, { phase: "Checked", snapshotTag: afterDrop });
  });

  test("checks the nodes, the datacenters, the versions and the snapshot's nodes first", async (context) => {
    const site = await openRecoverySite(stack, context);
    const { manager, restores } = site;
    const [whole] = site.tags();
    manager.setNodes("degraded", site.key());
    const partial = await site.night();
    manager.setNodes("up", site.key());
    await restores.create("partial", { ...FROM_DB, snapshot: partial });
    await restores.shows("partial", { phase: "Failed", reason: "Incomplete" });

    manager.setNodes("degraded", site.key("new"));
    manager.setScyllaVersion(site.key("new"), "6.2.0");
    await restores.create("latest", { ...FROM_DB, dryRun: true });
    await restores.shows("latest", { phase: "Pending", reason: "NodesDown" });
    manager.setNodes("up", site.key("new"));
    await restores.shows("latest", { phase: "Failed", reason: "OldDatabase", snapshotTag: whole });

    manager.setScyllaVersion(site.key("new"), "2030.1.0");
    manager.setTopology({ datacenters: { east: ["10.100.0.1", "10.100.0.2"] } }, site.key("new"));
    await restores.edit("latest", { attempt: 2 });
    await restores.shows("latest", { phase: "Failed", reason: "UnknownDatacenter" });
  });

  test("that fails is continued by its own task, and meanwhile nothing is purged or passes for sound", async (context) => {
    const { expect } = context;
    const site = await openRecoverySite(stack, context, { nights: 3 });
    const { manager, restores } = site;
    const before = manager.database(site.key());
    // Runs in quick succession have tags ahead of the clock.
    manager.ageSnapshots(60_000);
    const [tag] = site.tags();
    manager.truncateTable(site.key(), "ks1.t1");
    manager.failRestore(site.key(), "DATA");
    const spec = { cluster: "db", into: "ExistingTables", keyspace: ["ks1.t1"], snapshot: tag };
    await restores.create("table", spec);
    const failed = await restores.shows("table", { phase: "Failed", reason: "RunFailed" });
    expect(failed.undo).toContainEqual(expect.stringContaining("CREATE MATERIALIZED VIEW"));
    expect(await site.suspension("db")).toEqual({});

    for (let night = 0; night < 3; night++) await site.night();
    expect(site.tags()).toContain(tag);
    expect(await site.resync()).toMatchObject({
      restore: { name: "table", halfRestored: true },
      protection: { state: "unprotected", reasons: [{ reason: "HalfRestored" }] },
    });
    await restores.create("copy", { ...FROM_DB, dryRun: true });
    await restores.shows("copy", { phase: "Checked", snapshotTag: site.tags()[2] });
    await restores.create("other", { ...spec, merge: true });
    await restores.shows("other", { phase: "Pending", reason: "HalfRestored" });
    await restores.remove("other");

    manager.failRestore(site.key());
    await restores.remove("table");
    await restores.create("table", spec);
    await restores.shows("table", { phase: "Failed", reason: "RunFailed" });
    await restores.edit("table", { attempt: 2 });
    await restores.shows("table", "Succeeded");
    expect(restoreTasks(site, "db")).toHaveLength(1);
    expect(manager.database(site.key())).toEqual(before);
    await expect.poll(() => retentionOf(site)).toBe(3);
  });

  test("that is deleted stops, lifts its suspension and keeps its task, until it is abandoned", async (context) => {
    const { expect } = context;
    const site = await openRecoverySite(stack, context);
    const { manager, restores } = site;
    const abandon = () => site.api("POST", `/v1/clusters/${site.key("new")}/restores/rebuild/abandon`);
    manager.holdRestore(site.key("new"), "REPAIR");
    await restores.create("rebuild", FROM_DB);
    await restores.shows("rebuild", { stage: "REPAIR" });
    expect(await abandon()).toMatchObject({ status: 409, body: { reason: "UnderWay" } });

    await site.services[0].stop("SIGKILL");
    await restores.remove("rebuild");
    await site.start({ INSTANCE_ID: site.instance });
    await expect.poll(site.suspension).toEqual({});
    await expect.poll(async () => (await site.view("new")).restore).toEqual({ name: "rebuild", halfRestored: true });
    expect(
      restoreTasks(site)
        .map(({ status }) => status)
        .sort(),
    ).toEqual(["DONE", "STOPPED"]);
    expect(retentionOf(site)).toBe(0);

    for (const mistake of ["?dryrun=true", "?dry_run=true"])
      expect(
        (await site.api("POST", `/v1/clusters/${site.key("new")}/restores/rebuild/abandon${mistake}`)).status,
      ).toBe(400);
    const { body } = await abandon();
    expect(body.cql).toContain("ALTER TABLE ks2.t1 WITH tombstone_gc = {'mode': 'repair'};");
    expect(restoreTasks(site)).toEqual([]);
    await expect.poll(() => retentionOf(site)).toBe(3);
    await restores.create("rebuild", FROM_DB);
    await restores.shows("rebuild", { phase: "Failed", reason: "Abandoned" });
    expect(site.loaded()).toEqual(ALL_TABLES);
  });

  test.for(["is abandoned", "loses its database"])(
    "that stops half-way and %s leaves no snapshot of that time for the latest",
    async (ending, context) => {
      const site = await openRecoverySite(stack, context);
      const { manager, restores } = site;
      manager.ageSnapshots(60_000);
      const [whole] = site.tags();
      manager.truncateTable(site.key(), "ks1.t1");
      manager.failRestore(site.key(), "DISABLE_TGC");
      await restores.create("table", { cluster: "db", into: "ExistingTables", keyspace: ["ks1.t1"], snapshot: whole });
      await restores.shows("table", { phase: "Failed", reason: "RunFailed" });
      await context.expect.poll(site.suspension.bind(site, "db")).toEqual({});
      const half = await site.night();
      await context.expect.poll(() => Date.now() > timeOfTag(half) + 1000).toBe(true);
      if (ending === "is abandoned") await site.api("POST", `/v1/clusters/${site.key()}/restores/table/abandon`);
      else manager.replaceDatabase(site.key(), { empty: true });
      await site.resync();
      await context.expect.poll(() => restoreTasks(site, "db")).toEqual([]);
      await site.resync();

      await restores.create("copy", { ...FROM_DB, dryRun: true });
      const unfitNewer = `${half} was taken while the cluster was half restored`;
      await restores.shows("copy", { phase: "Checked", snapshotTag: whole, unfitNewer });
    },
  );

  test("does not go on with a snapshot that has lost a node since its checks", async (context) => {
    const site = await openRecoverySite(stack, context);
    const { manager, restores } = site;
    manager.failRestore(site.key("new"), "DROP_VIEWS");
    await restores.create("rebuild", { ...FROM_DB, allowIncomplete: true });
    await restores.shows("rebuild", { phase: "Failed", reason: "RunFailed" });
    manager.failRestore(site.key("new"));
    manager.damageSnapshot(site.tags()[0], "missing-manifest");
    await restores.edit("rebuild", { attempt: 2 });
    await restores.shows("rebuild", { phase: "Failed", reason: "Incomplete" });
    context.expect(site.loaded()).toEqual([]);
    manager.damageSnapshot(site.tags()[0]);
    await restores.edit("rebuild", { attempt: 3 });
    await restores.shows("rebuild", "Succeeded");
  });

  test("leaves in place a suspension that it did not make, and lifts its own though its task was disabled", async (context) => {
    const { expect } = context;
    const site = await openRecoverySite(stack, context);
    const { manager, restores } = site;
    const cluster = `/cluster/${manager.cluster(site.key("new")).id}`;
    await site.sctool("PUT", `${cluster}/suspended?allow_task_type=restore`, true);
    await restores.create("first", { ...FROM_DB, keyspace: ["ks1"] });
    expect((await restores.shows("first", "Succeeded")).message).toMatch(/left empty.*ks2\.t1/);
    expect(await site.suspension()).toMatchObject({ suspended: true });

    await fetch(`${manager.url}${cluster}/suspended`, { method: "PUT", body: "false" });
    manager.holdRestore(site.key("new"), "DATA");
    await restores.create("second", {
      ...FROM_DB,
      into: "ExistingTables",
      keyspace: ["ks2"],
      snapshot: site.tags()[0],
    });
    const { taskId } = await restores.shows("second", { stage: "DATA" });
    await site.sctool("PUT", `${cluster}/task/restore/${taskId}/stop?disable=true`);
    await restores.shows("second", { phase: "Failed", reason: "Stopped" });
    expect(await site.suspension()).toEqual({});
  });

  test("waits for a run of the source's, is not held up by one that is down, and pins that once it is back", async (context) => {
    const { expect } = context;
    const site = await openRecoverySite(stack, context, { backups: [{ ...NIGHTLY, retention: 1 }] });
    const { manager, restores } = site;
    manager.setRunMode("hold", site.key());
    const night = site.night();
    await restores.create("doomed", { ...FROM_DB, snapshot: site.tags()[0] });
    await restores.shows("doomed", { phase: "Pending", reason: "SourceBusy" });
    manager.setRunMode("normal", site.key());
    const tag = await night;
    await restores.shows("doomed", { phase: "Failed", reason: "NoSnapshot" });
    await expect.poll(() => retentionOf(site)).toBe(1);
    expect(restoreTasks(site)).toEqual([]);

    manager.setNodes("unreachable", site.key());
    manager.holdRestore(site.key("new"), "REPAIR");
    await restores.create("rebuild", FROM_DB);
    await restores.shows("rebuild", { stage: "REPAIR", snapshotTag: tag });
    manager.setNodes("up", site.key());
    await site.night();
    await site.resync();
    expect(site.task("nightly")).toMatchObject({ enabled: true, properties: { retention: 0 } });
    await site.night();
    expect(site.tags()).toContain(tag);
  });

  test("into a cluster that was rebuilt under its own name takes the earlier database's snapshot", async (context) => {
    const { expect } = context;
    const site = await openRecoverySite(stack, context, { nights: 2 });
    const { manager, restores } = site;
    const tag = site.tags().at(-1);
    await site.remove();
    await restores.create("rebuild", { cluster: "db" });
    await restores.shows("rebuild", { phase: "Pending", reason: "NoCluster" });
    manager.replaceDatabase(site.key(), { empty: true });
    await site.create({ backups: [NIGHTLY] });
    await restores.shows("rebuild", { phase: "Succeeded", snapshotTag: tag });
    expect(site.loaded("db")).toEqual(ALL_TABLES);

    await site.inSync();
    await site.night();
    await restores.create("copy", FROM_DB);
    await restores.shows("copy", { phase: "Failed", reason: "SeveralDatabases" });
  });

  test("names another namespace's cluster only with its leave", async (context) => {
    const { expect } = context;
    const other = `other-${crypto.randomUUID().slice(0, 8)}`;
    const site = await openRecoverySite(stack, context);
    await site.services[0].stop();
    site.manager.emptyDatabase(`${other}/new`);
    await site.create({ namespace: other, name: "new" });
    await site.start({ WATCH_NAMESPACES: `${site.namespace},${other}` });
    const restores = objectsOf(site, "ScyllaRestore", expect, other);
    await restores.create("by-bucket", { cluster: "new", from: { location: ["s3:vault"] }, dryRun: true });
    expect((await restores.shows("by-bucket", "Checked")).checks.at(-1)).toMatch(/not this service's to change/);
    await restores.create("copy", { cluster: "new", from: { namespace: site.namespace, cluster: "db" } });
    await restores.shows("copy", { phase: "Failed", reason: "NotAllowed" });

    await site.night();
    await site.night();
    await restores.edit("by-bucket", { dryRun: false });
    await restores.shows("by-bucket", { phase: "Failed", reason: "WouldBePurged" });
    await site.applyPolicy({ allowRestoreTo: [other] });
    await restores.edit("copy", { attempt: 2 });
    await restores.shows("copy", "Succeeded");
  });
});
