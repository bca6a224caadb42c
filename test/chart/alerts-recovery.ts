import { DAY, HOUR } from "../unit/plan-support.ts";
import { KEY, nightly, Site } from "../unit/site.ts";
import {
  BACKUP,
  critical,
  each,
  failing,
  healthy,
  loseBoth,
  managerDown,
  overdue,
  passUntil,
  serviceDown,
  stopManager,
  unprotected,
  warning,
} from "./alerts-support.ts";
import { CLUSTER, RELEASE, Watch } from "./alerts-watch.ts";

const RESTORE = { ...CLUSTER, name: "rebuild" };
const DRILL = { ...CLUSTER, drill: "drills/weekly" };
const VALIDATION = { ...CLUSTER, type: "validation", source: "policy" };
const VERIFY = { verify: { cron: "0 12 * * *" } };
const halfRestored = critical("ScyllaClusterHalfRestored", CLUSTER);
const stalled = critical("ScyllaRestoreStalled", RESTORE);
const restoreFailed = warning("ScyllaRestoreFailed", RESTORE);

const newestTag = (site) => site.manager.snapshots().at(-1).tag;
const validationOf = (site) => ({
  ...VALIDATION,
  task: site.report.tasks.find(({ type }) => type === "validation").name,
});

/** An object whose status last changed so many hours ago. */
function job({ clock }, status, { hoursAgo = 0, name = "rebuild", ...spec } = {}) {
  const at = new Date(clock.now() - hoursAgo * HOUR).toISOString();
  const times = { progressAt: at, endedAt: ["Failed", "Succeeded"].includes(status.phase) ? at : undefined };
  return { namespace: "prod", name, spec: { cluster: "db", ...spec }, status: { ...times, ...status } };
}

async function watchWith(kind, ...jobs) {
  const watch = new Watch(await healthy());
  watch[kind] = jobs.map((args) => job(watch.site, ...args));
  return watch;
}

async function setRestoring(watch, isRestoring) {
  const { manager, report } = watch.site;
  const query = isRestoring ? "allow_task_type=restore" : "start_tasks=true";
  await manager.call("PUT", `/api/v1/cluster/${report.managerId}/suspended?${query}`, isRestoring);
  watch.inReport = { restore: isRestoring ? { key: "prod/rebuild", isStranded: false } : undefined };
}

const proof = {
  ...each(
    "a snapshot that %s pages, until the next is sound",
    {
      "has left the bucket": (site) => site.manager.removeSnapshots({}),
      "lacks a node": (site) => site.manager.damageSnapshot(newestTag(site), "missing-manifest"),
    },
    async (damage) => {
      const watch = new Watch(await healthy());
      await watch.throughout(3);
      damage(watch.site);
      await watch.site.resync();
      await watch.after(20, unprotected);
      await watch.site.act("run");
      await watch.after(7);
      return watch;
    },
  ),
  async "a snapshot of a half-restored cluster protects nothing"() {
    const watch = new Watch(await healthy());
    const tasks = watch.site.report.tasks.map((task) => ({ ...task, doubt: { reason: "HalfRestored" } }));
    watch.inReport = { tasks, restore: { isStranded: true } };
    await watch.after(20, unprotected, halfRestored);
    return watch;
  },
  async "a missing snapshot pages though another backup protects the cluster"() {
    const other = nightly({ name: "other", cron: "0 2 * * *", location: ["s3:far"] });
    const watch = new Watch(await healthy({ backups: [nightly(), other] }));
    watch.site.manager.setBucket("vault", "missing");
    await watch.site.resync();
    await watch.after(20, critical("ScyllaSnapshotUnsound", { ...BACKUP, reason: "Missing" }));
    return watch;
  },
  async "a validation that finds the last snapshot broken pages for itself and for the cluster"() {
    const site = await healthy({ policy: VERIFY });
    site.manager.damageSnapshot(newestTag(site), "missing-file");
    await passUntil(site, 18);
    const watch = new Watch(site);
    await watch.after(35, unprotected, overdue(validationOf(site)));
    return watch;
  },
  async "a validation that finds an older snapshot broken pages for itself alone"() {
    const site = await healthy({ policy: VERIFY });
    await site.pass(1);
    site.manager.damageSnapshot(site.manager.snapshots()[0].tag, "missing-file");
    await passUntil(site, 18);
    const watch = new Watch(site);
    await watch.after(35, overdue(validationOf(site)));
    return watch;
  },
  async "a bucket that cannot be listed pages within the hour, however far off the deadline is"() {
    const watch = new Watch(await healthy());
    await watch.throughout(3);
    watch.site.manager.setBucket("vault", "denied");
    await watch.site.resync();
    await watch.throughout(55);
    const unknown = critical("ScyllaClusterProtectionUnknown", CLUSTER);
    await watch.after(10, unknown);
    watch.isRedisDown = true;
    await watch.throughout(5, unknown);
    watch.isRedisDown = false;
    watch.site.manager.setBucket("vault", "ok");
    await watch.site.resync();
    await watch.after(2);
    return watch;
  },
};

const restores = {
  ...each(
    "a restore's suspension is quiet %s",
    {
      "in a new cluster": async () => {
        const site = new Site("3.12.0");
        await site.sync();
        return site;
      },
      "across the hour of the backup": async () => {
        const site = await healthy();
        await passUntil(site, 2.75);
        return site;
      },
    },
    async (makeSite) => {
      const watch = new Watch(await makeSite());
      await setRestoring(watch, true);
      await watch.throughout(60);
      return watch;
    },
  ),
  async "a backup that is added during a restore waits quietly"() {
    const watch = new Watch(await healthy());
    await setRestoring(watch, true);
    watch.site.edit(nightly(), nightly({ name: "other", cron: "0 4 * * *" }));
    await watch.throughout(25);
    return watch;
  },
  async "a restore ends no page"() {
    const watch = new Watch(await failing(3));
    await watch.after(15, unprotected);
    await setRestoring(watch, true);
    await watch.throughout(15, unprotected);
    return watch;
  },
  ...each(
    "a restore that does not move on pages when it is %s",
    {
      loading: [{ phase: "RestoringTables", stage: "DATA" }, 1],
      "waiting for its nodes": [{ phase: "Pending", reason: "NodesDown" }, 1],
      "waiting for a backup": [{ phase: "Pending", reason: "SourceBusy" }, 12],
      repairing: [{ phase: "RestoringTables", stage: "REPAIR" }, 12],
      "building views": [{ phase: "RestoringTables", stage: "RECREATE_VIEWS" }, 12],
    },
    async ([status, hours]) => {
      const watch = await watchWith("restores", [status, { hoursAgo: hours - 0.25 }]);
      await watch.throughout(20);
      await watch.after(3, stalled);
      watch.restores = [job(watch.site, status)];
      await watch.after(2);
      return watch;
    },
  ),
  async "a stalled restore gives way to Manager's outage"() {
    const watch = await watchWith("restores", [{ phase: "RestoringSchema" }, { hoursAgo: 0.75 }]);
    stopManager(watch.site);
    await watch.throughout(25);
    await watch.after(15, managerDown);
    return watch;
  },
  async "a restore that failed and changed nothing warns for a day"() {
    const watch = await watchWith("restores", [{ phase: "Failed", reason: "NotEmpty" }, { hoursAgo: 23.75 }]);
    await watch.after(10, restoreFailed);
    await watch.after(10);
    return watch;
  },
  ...each(
    "no alert comes of %s",
    {
      "a failed dry run": [[{ phase: "Failed" }, { dryRun: true }]],
      "a dry run that waits": [[{ phase: "Pending" }, { dryRun: true, hoursAgo: 2 }]],
      "an abandoned restore": [[{ phase: "Failed", reason: "Abandoned" }]],
      "a failure before a success": [
        [{ phase: "Failed" }, { hoursAgo: 1 }],
        [{ phase: "Succeeded" }, { name: "again" }],
      ],
    },
    async (jobs) => {
      const watch = await watchWith("restores", ...jobs);
      await watch.throughout(10);
      return watch;
    },
  ),
  async "a half-restored cluster pages once, through outages and after its object has gone"() {
    const watch = await watchWith("restores", [{ phase: "Failed", reason: "RunFailed" }]);
    watch.inReport = { restore: { key: "prod/rebuild", isStranded: true } };
    await watch.after(10, halfRestored);
    Object.assign(watch, { restores: [], isRedisDown: true });
    await watch.after(15, halfRestored, serviceDown);
    Object.assign(watch, { inReport: {}, isRedisDown: false });
    loseBoth(watch.site);
    await watch.throughout(10, halfRestored);
    watch.site.isManagerDown = false;
    await watch.after(7);
    return watch;
  },
  async "a failed ScyllaBackup warns, until a later one succeeds"() {
    const watch = await watchWith("backups", [{ phase: "Failed" }, { name: "before-upgrade" }]);
    await watch.after(10, warning("ScyllaBackupFailed", { ...CLUSTER, name: "before-upgrade" }));
    watch.backups.push(job(watch.site, { phase: "Succeeded" }));
    await watch.after(2);
    return watch;
  },
};

const drills = {
  ...each(
    "a drill that %s alerts on its source, until it passes",
    {
      failed: [{ state: "failed" }, critical("ScyllaDrillFailed", DRILL)],
      "got no cluster": [{ state: "noCluster" }, warning("ScyllaDrillGotNoCluster", DRILL)],
      "is overdue": [{ state: "ok", deadline: 0 }, warning("ScyllaDrillOverdue", DRILL)],
    },
    async ([drill, alert]) => {
      const watch = new Watch(await healthy());
      watch.inReport = { drills: [{ key: DRILL.drill, ...drill }] };
      await watch.after(20, alert);
      watch.isRedisDown = true;
      await watch.throughout(5, alert);
      watch.isRedisDown = false;
      watch.inReport = { drills: [{ key: DRILL.drill, state: "ok", deadline: watch.site.clock.now() + DAY }] };
      await watch.after(2);
      return watch;
    },
  ),
  async "a scheduled drill that no cluster shows warns under its own namespace"() {
    const watch = new Watch(await healthy());
    const status = { phase: "Failed", reason: "NoCluster" };
    watch.drills = [
      { namespace: "drills", name: "weekly", spec: { cron: "0 9 * * 1" }, status },
      { namespace: "drills", name: "once", spec: {}, status },
    ];
    await watch.after(
      20,
      warning("ScyllaDrillGotNoCluster", { ...RELEASE, cluster_namespace: "drills", drill: DRILL.drill }),
    );
    return watch;
  },
  async "a scratch cluster, its policy and its restore raise nothing"() {
    const site = await healthy({ backups: [], policy: { backups: [{ name: "unknown" }] } });
    site.manager.setNodes("unreachable", KEY);
    const watch = new Watch(site);
    site.cluster.isScratch = true;
    watch.inReport = { restore: { isStranded: true } };
    watch.restores = [job(site, { phase: "Failed" })];
    await watch.throughout(20);
    return watch;
  },
};

export const RECOVERY_SCENARIOS = { ...proof, ...restores, ...drills };
