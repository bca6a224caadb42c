import { describe, test } from "vitest";
import { clusterPath } from "../../dev/stack/clusters.ts";
import { timeOfTag } from "../../src/values/tag.ts";
import { ALL_TABLES, openDrillSite } from "../support/recovery.ts";
import { NIGHTLY, useStack } from "../support/stack.ts";

const stack = useStack({ jobs: true });

describe.concurrent("a drill", () => {
  test("restores into a scratch cluster, shows on the source, and leaves nothing", async (context) => {
    const { expect } = context;
    const site = await openDrillSite(stack, context);
    await site.drills.create("weekly", site.drillSpec);
    const { history } = await site.drills.shows("weekly", "Succeeded");
    expect(history).toMatchObject([{ result: "Succeeded", snapshotTag: site.tags()[0], seconds: expect.any(Number) }]);
    expect(
      site.manager
        .loads()
        .map(({ table }) => table)
        .sort(),
    ).toEqual(ALL_TABLES);
    await expect.poll(site.leftovers).toEqual([]);
    await expect
      .poll(async () => (await site.view()).proof)
      .toMatchObject({ restoredAt: expect.any(String), drill: { name: "weekly", state: "ok" } });
    await expect.poll(() => site.task("nightly").properties.retention).toBe(3);

    await expect(site.drills.edit("weekly", { from: { cluster: "new" } })).rejects.toThrow("from cannot be changed");
    await site.drills.edit("weekly", { cron: "@every 1s" });
    await expect.poll(async () => (await site.drills.read("weekly")).status.history.length).toBeGreaterThan(1);
  });

  test("tells a snapshot that does not restore from a cluster that it cannot get", async (context) => {
    const { expect } = context;
    const site = await openDrillSite(stack, context);
    const { drills, drillSpec } = site;
    const quotas = `/api/v1/namespaces/${site.namespace}/resourcequotas`;
    const hard = { "count/scyllaclusters.scylla.scylladb.com": "2" };
    await site.send("POST", quotas, { metadata: { name: "full" }, spec: { hard } });
    await site.send("PATCH", `${quotas}/full/status`, { status: { hard, used: hard } });
    await drills.create("template", { ...drillSpec, timeout: "2s" });
    await drills.create("source", { ...drillSpec, from: { cluster: "bd" } });
    await drills.create("seeds", {
      ...drillSpec,
      template: { spec: { ...drillSpec.template.spec, externalSeeds: ["db"] } },
    });
    expect((await drills.shows("template", { phase: "Failed", reason: "NoCluster" })).message).toMatch(
      /after 2s.*exceeded quota/,
    );
    await drills.shows("source", { phase: "Failed", reason: "NoCluster" });
    await drills.shows("seeds", { phase: "Failed", reason: "InvalidSpec" });
    await expect.poll(site.view).toMatchObject({ verdict: "error", proof: { drill: { state: "noCluster" } } });

    await site.send("DELETE", `${quotas}/full`);
    site.manager.damageSnapshot(site.tags()[0], "missing-file");
    await drills.create("broken", drillSpec);
    const { scratch } = await drills.shows("broken", { phase: "Failed", reason: "NotRestored" });
    await expect
      .poll(site.view)
      .toMatchObject({ verdict: "failed", proof: { restoredAt: null, drill: { name: "broken" } } });
    expect(await site.view(scratch.name)).toMatchObject({ scratch: true });
    await drills.edit("broken", { keepOnFailure: "0s" });
    await expect.poll(site.leftovers).toEqual([]);
    await expect.poll(() => site.task("nightly").properties.retention).toBe(3);
  });

  test.for([
    ["is not in the bucket", (manager, tag) => manager.removeSnapshots({ tag })],
    ["lacks a node", (manager, tag) => manager.damageSnapshot(tag, "missing-manifest")],
  ])("does not pass on an older snapshot when the latest %s", async ([flaw, damage], context) => {
    const { expect } = context;
    const site = await openDrillSite(stack, context);
    const [older] = site.tags();
    await expect.poll(() => Date.now() > timeOfTag(older) + 1000).toBe(true);
    const latest = await site.night();
    await site.resync();
    damage(site.manager, latest);
    await site.drills.create("weekly", site.drillSpec);
    const { message } = await site.drills.shows("weekly", {
      phase: "Failed",
      reason: "NotRestored",
      snapshotTag: older,
    });
    expect(message).toContain(`${latest} ${flaw}`);
    await expect.poll(async () => (await site.view()).protection.state).toBe("unprotected");
  });

  test("waits for a backup that will purge the snapshot before, and passes on the new one", async (context) => {
    const site = await openDrillSite(stack, context);
    await site.edit({ backups: [{ ...NIGHTLY, retention: 1 }] });
    await site.applyPolicy({ backups: [{ name: "nightly", allowPurge: true }] });
    await context.expect.poll(() => site.task("nightly").properties.retention).toBe(1);
    site.manager.setRunMode("hold", site.key());
    const night = site.night();
    await site.drills.create("weekly", site.drillSpec);
    await site.drills.shows("weekly", { message: context.expect.stringContaining("waiting for a backup") });
    site.manager.setRunMode("normal", site.key());
    await site.drills.shows("weekly", { phase: "Succeeded", snapshotTag: await night });
  });

  test("passes on a part of the cluster only if it asks for no more", { retry: 2 }, async (context) => {
    const site = await openDrillSite(stack, context);
    await site.edit({ backups: [{ ...NIGHTLY, keyspace: ["ks1"] }] });
    await context.expect.poll(() => site.task("nightly").properties.keyspace).toEqual(["ks1"]);
    await site.night();
    await site.drills.create("all", site.drillSpec);
    await site.drills.create("part", { ...site.drillSpec, keyspace: ["ks1"] });
    context.expect((await site.drills.shows("all", "Failed")).message).toMatch(/left empty.*ks2\.t1/);
    await site.drills.shows("part", "Succeeded");
  });

  test("that could not be held runs again once it is mended, and a misspelt source shows at once", async (context) => {
    const { drills, drillSpec, manager } = await openDrillSite(stack, context);
    await drills.create("backup", { ...drillSpec, cron: "0 9 1 1 *", from: { cluster: "db", backup: "nigthly" } });
    await drills.shows("backup", { phase: "Failed", reason: "UnknownSource" });
    manager.setRestoreDuration(600_000);
    await drills.create("once", drillSpec);
    await drills.shows("once", "Restoring");
    await drills.edit("once", { timeout: "6 h" });
    await drills.shows("once", "Failed");
    manager.setRestoreDuration(0);
    await drills.edit("once", { timeout: "6h" });
    await drills.shows("once", "Succeeded");
  });

  test("that is deleted in mid-run, with the service down, is cleared up, and a copy of its cluster is not", async (context) => {
    const { expect } = context;
    const site = await openDrillSite(stack, context);
    site.manager.setRestoreDuration(600_000);
    await site.drills.create("weekly", site.drillSpec);
    const { scratch } = await site.drills.shows("weekly", "Restoring");
    const { apiVersion, kind, metadata, spec } = await site.read(scratch.name);
    await site.send("POST", clusterPath(site.namespace), {
      apiVersion,
      kind,
      spec,
      metadata: { name: "kept", labels: metadata.labels },
    });
    await site.services[0].stop();
    await site.drills.remove("weekly");
    await site.start({ DRILL_NAMESPACES: site.namespace });
    await expect.poll(site.leftovers).toEqual(["persistentvolumeclaims/data-kept-0", "scyllaclusters/kept"]);
  });

  test("makes nothing in a namespace that is not set aside for drills", async (context) => {
    const site = await openDrillSite(stack, context, { DRILL_NAMESPACES: "" });
    await site.drills.create("weekly", site.drillSpec);
    await site.drills.shows("weekly", { phase: "Failed", reason: "NotEnabled" });
    context.expect(await site.leftovers()).toEqual([]);
  });
});
