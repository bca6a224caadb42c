import { describe, test, vi } from "vitest";
import { createApp } from "../../src/api/app.ts";
import { Auth } from "../../src/api/auth.ts";
import { Metrics } from "../../src/api/metrics.ts";
import { Access } from "../../src/kubernetes/access.ts";
import { KubernetesApi } from "../../src/kubernetes/api.ts";
import { readCredentials } from "../../src/kubernetes/credentials.ts";
import { contractClient, seriesOf } from "../support/contract.ts";
import { openDrillSite } from "../support/recovery.ts";
import { NIGHTLY, openSite, useStack, WEEKLY } from "../support/stack.ts";
import { tokenWith } from "../support/users.ts";

const stack = useStack({ jobs: true });
const realAccess = () => new Access(new KubernetesApi(() => readCredentials(stack.kube.kubeconfig)));

describe.concurrent("/metrics", () => {
  test("has each task's series under its very name, until the task goes", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    const names = ['a"} 1\nscylla_task_sync_ready{x="', "back\\slash\\n", "x,type:repair", "__proto__", "$& 夜間"];
    await site.create({ backups: names.map((name) => ({ ...NIGHTLY, name })), repairs: [WEEKLY] });
    const api = contractClient((await site.start()).url);
    const scrape = async (metric) => seriesOf((await api.get("/metrics")).text, metric);
    await site.inSync();
    site.manager.recordRun(site.key(), "repair", "weekly", { status: "DONE" });
    const weekly = (await site.resync()).tasks.at(-1);

    const cluster = { cluster_namespace: site.namespace, cluster: "db" };
    const ofWeekly = { ...cluster, type: "repair", task: "weekly" };
    expect(await scrape("task_verdict")).toEqual([
      ...names.map((task) => ({ ...cluster, type: "backup", task, verdict: "pending", value: 1 })),
      { ...ofWeekly, verdict: "ok", value: 1 },
    ]);
    const at = (time) => ({ ...ofWeekly, value: Date.parse(time) / 1000 });
    expect(await scrape("task_last_success_timestamp_seconds")).toEqual([at(weekly.lastSuccess)]);
    expect(await scrape("task_next_run_timestamp_seconds")).toContainEqual(at(weekly.nextRuns[0]));
    expect(await scrape("ready")).toEqual([{ value: 1 }]);
    expect(await scrape("cluster_error")).toEqual([{ ...cluster, value: 0 }]);
    expect(await scrape("clusters")).toEqual([{ value: 1 }]);
    expect(await scrape("manager_down")).toEqual([{ value: 0 }]);
    expect(await scrape("cluster_observe_only")).toEqual([{ ...cluster, value: 0 }]);
    expect(await scrape("cluster_protection")).toEqual([{ ...cluster, state: "unprotected", value: 1 }]);
    const deadlines = await scrape("task_deadline_timestamp_seconds");
    expect(deadlines).toContainEqual({ ...at(weekly.deadline), source: "spec" });
    expect(await scrape("cluster_grace_until_timestamp_seconds")).toEqual([{ ...cluster, value: deadlines[0].value }]);
    await expect.poll(() => scrape("queue_depth")).toEqual([{ value: 0 }]);
    expect((await scrape("sync_duration_seconds_count"))[0].value).toBeGreaterThan(0);
    const posts = site.writes().filter(({ method }) => method === "POST").length;
    expect(await scrape("manager_requests_total")).toContainEqual({ method: "POST", outcome: "ok", value: posts });

    await site.edit({ backups: null });
    await expect.poll(() => scrape("task_verdict")).toMatchObject([ofWeekly]);
    expect(await scrape("task_next_run_timestamp_seconds")).toMatchObject([ofWeekly]);
    await site.remove();
    await expect.poll(async () => (await api.get("/metrics")).text).not.toContain(site.namespace);

    // What a browser sends once another site's name has been pointed at loopback.
    const statusFor = async (Host) => (await api.get("/metrics", { Host })).status;
    for (const host of ["rebound.example:8080", "127.0.0.1.example", "localhost.example"]) {
      expect(await statusFor(host), host).toBe(401);
    }
    for (const host of ["localhost:8080", "[::1]:8080", "127.0.0.1"]) expect(await statusFor(host), host).toBe(200);
  });

  test("follows a restore, shows only the last of many backups, and nothing of a scratch cluster", async (context) => {
    const { expect } = context;
    const site = await openDrillSite(stack, context);
    const { manager, backups, restores, drills } = site;
    const api = contractClient(site.services[0].url);
    const scrape = async (metric) => seriesOf((await api.get("/metrics")).text, metric);
    const shows = (metric, series) => expect.poll(() => scrape(metric)).toMatchObject(series);

    for (const name of ["first", "second"]) {
      await backups.create(name, { cluster: "db" });
      await backups.shows(name, "Succeeded");
    }
    await shows("backup_phase", [{ cluster: "db", name: "second", phase: "Succeeded" }]);

    manager.holdRestore(site.key("new"), "REPAIR");
    await restores.create("rebuild", { cluster: "new", from: { cluster: "db" } });
    const { progressAt } = await restores.shows("rebuild", { stage: "REPAIR" });
    await shows("restore_progress_timestamp_seconds", [{ step: "REPAIR", value: Date.parse(progressAt) / 1000 }]);
    await shows("restore_percent", [{ cluster: "new", name: "rebuild", value: 99 }]);
    await shows("cluster_restoring", [{ cluster: "new" }]);
    await restores.remove("rebuild");
    await shows("cluster_half_restored", [{ cluster: "new" }]);
    await shows("cluster_restoring", []);

    await drills.create("sound", site.drillSpec);
    const { history } = await drills.shows("sound", "Succeeded");
    await shows("cluster_last_restore_duration_seconds", [{ cluster: "db", value: history[0].seconds }]);
    await shows("cluster_last_listed_timestamp_seconds", [{ cluster: "db" }]);
    manager.damageSnapshot(site.tags().at(-1), "missing-file");
    await drills.create("broken", site.drillSpec);
    const { scratch } = await drills.shows("broken", "Failed");
    await shows("cluster_drill", [{ cluster: "db", drill: site.key("broken"), state: "failed" }]);
    await shows("scratch_clusters", [{ value: 1 }]);
    expect((await api.get("/metrics")).text).not.toContain(scratch.name);
  });

  test("off loopback, is for those who may get it or list every ScyllaCluster", async ({ expect }) => {
    const { kube } = stack;
    const state = { resyncIntervalSeconds: 60, concurrencyLimit: 1, whenReady: undefined };
    const service = { access: realAccess(), faults: () => [], renderMetrics: () => new Metrics().render(state) };
    const app = createApp(service, { isLoopbackOnly: false }, console);
    const rights = [{ path: "/metrics" }, { verb: "list" }, { verb: "list", namespace: "default" }, { verb: "get" }];
    const tokens = [...(await Promise.all(rights.map((right) => tokenWith(kube, right)))), "not-a-token", undefined];
    const responses = await Promise.all(tokens.map((token) => contractClient(app, token).get("/metrics")));
    expect(responses.map(({ status }) => status)).toEqual([200, 200, 403, 403, 401, 401]);
    expect((await contractClient(app, kube.adminToken).get("/v1/clusters")).status).toBe(503);
  });
});

test("a user past their burst is limited until it refills, and another is not", async ({ expect, onTestFinished }) => {
  const [busy, quiet] = await Promise.all([tokenWith(stack.kube), tokenWith(stack.kube)]);
  const auth = new Auth(realAccess());
  const clock = vi.spyOn(performance, "now").mockReturnValue(0);
  onTestFinished(() => clock.mockRestore());
  const request = (token) => auth.identify({ get: () => `Bearer ${token}`, socket: {} });
  const admitted = async (token, count) => {
    const results = await Promise.allSettled(Array.from({ length: count }, () => request(token)));
    return results.filter(({ status }) => status === "fulfilled").length;
  };
  await request(busy);
  expect(await admitted(busy, 310)).toBe(300);
  await expect(request(busy)).rejects.toMatchObject({ status: 429, headers: { "Retry-After": "1" } });
  expect(await admitted(quiet, 1)).toBe(1);
  clock.mockReturnValue(100);
  expect(await admitted(busy, 20)).toBe(10);
});

test("among many namespaces, what is remembered of one user's rights serves no other", async ({ expect }) => {
  const auth = new Auth(realAccess());
  const namespaces = ["default", "kube-system", ...Array.from({ length: 30 }, (_, index) => `team-${index}`)];
  for (const namespace of ["default", "kube-system"]) {
    const user = await realAccess().identify(await tokenWith(stack.kube, { verb: "list", namespace }));
    expect(await auth.namespacesFor(user, "list", namespaces)).toEqual(new Set([namespace]));
    expect(await auth.namespacesFor(user, "patch", namespaces)).toEqual(new Set());
  }
});
