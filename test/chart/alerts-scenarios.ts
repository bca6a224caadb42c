import { expect } from "vitest";
import { DAY, HOUR } from "../unit/plan-support.ts";
import { KEY, nightly, Site } from "../unit/site.ts";
import {
  BACKUP,
  clusterNotInSync,
  critical,
  daily,
  each,
  emptyRedis,
  failed,
  failing,
  healthy,
  idLost,
  loseBoth,
  managerDown,
  NO_REPAIR,
  notInSync,
  notRepaired,
  overdue,
  passUntil,
  REPAIR,
  serviceDown,
  setRepairs,
  stopManager,
  unprotected,
  warning,
  withOverdueRepair,
} from "./alerts-support.ts";
import { CLUSTER, RELEASE, Watch } from "./alerts-watch.ts";

const protection = {
  async "a cluster with no backups pages, until a policy waives that"() {
    const watch = new Watch(await healthy({ backups: [] }));
    await watch.after(12, unprotected);
    watch.site.setPolicy({ expect: { backup: false } });
    await watch.after(6);
    watch.isRedisDown = true;
    await watch.after(15, serviceDown);
    return watch;
  },
  async "removing the backups of a healthy cluster pages"() {
    const watch = new Watch(await healthy());
    await watch.throughout(5);
    watch.site.edit();
    await watch.after(12, unprotected);
    return watch;
  },
  async "a new cluster is quiet until its first deadline"() {
    const watch = new Watch(new Site("3.12.0", [nightly({ cron: "0 11 * * *" })]));
    watch.site.manager.setRunMode("fail");
    await watch.throughout(54);
    await watch.after(3, unprotected);
    return watch;
  },
  ...each(
    "a cluster with no backup that Manager cannot register %s",
    { "only warns at first": [0.5], "pages after a day": [1, unprotected] },
    async ([days, ...alerts]) => {
      const watch = new Watch(new Site("3.12.0", []));
      watch.site.manager.setNodes("unreachable");
      await watch.site.pass(days);
      await watch.after(20, clusterNotInSync, ...alerts);
      return watch;
    },
  ),
  async "a backup that has failed for 45 days pages once, until it succeeds"() {
    const watch = new Watch(await failing(45));
    await watch.after(40, unprotected, notRepaired);
    watch.site.manager.setRunMode("normal");
    await watch.site.act("run");
    await watch.after(7, notRepaired);
    return watch;
  },
  ...each(
    "a backup that is 40 days overdue pages without a break through %s",
    {
      "its removal": [(site) => site.edit()],
      "a typo in its time zone": [(site) => site.edit(nightly({ timezone: "warsaw" })), notInSync],
      "the loss of its cron": [(site) => site.edit(nightly({ cron: undefined }))],
      "a new attempt": [(site) => site.manager.setRunMode("hold") ?? site.act("run")],
      "a pause": [(site) => site.act("pause")],
      "an outage of Manager": [stopManager],
      "the loss of Redis": [emptyRedis],
      "an outage of Manager and the loss of Redis": [loseBoth],
    },
    async ([change, ...more]) => {
      const watch = new Watch(await failing(40, { policy: NO_REPAIR }));
      await watch.after(15, unprotected);
      await change(watch.site);
      await watch.throughout(15, unprotected);
      await watch.after(5, unprotected, ...more);
      return watch;
    },
  ),
  async "the loss of Manager's data ends no page"() {
    const watch = new Watch(await failing(3));
    await watch.after(15, unprotected);
    emptyRedis(watch.site).manager.wipe();
    await watch.throughout(1, unprotected);
    await watch.throughout(20, unprotected, idLost);
    return watch;
  },
  async "a start that moves daily pages"() {
    const site = await healthy();
    for (let day = 0; day < 4; day++) {
      site.edit(nightly({ startDate: new Date(site.clock.now() + 2 * DAY).toISOString() }));
      await site.pass(1);
    }
    const watch = new Watch(site);
    await watch.after(12, unprotected);
    return watch;
  },
  async "deleting the cluster ends its alerts"() {
    const watch = new Watch(await failing(11));
    await watch.after(35, unprotected, notRepaired);
    watch.site.cluster = undefined;
    await watch.throughout(5);
    return watch;
  },
};

const outages = {
  ...each(
    "a Manager that is down for five days pages, %s",
    {
      "and so does the missed backup": [nightly(), () => {}, unprotected],
      "even before a deadline": [nightly({ cron: "0 3 16 * *" }), () => {}],
      "even with Redis emptied": [nightly(), emptyRedis],
    },
    async ([backup, change, ...more]) => {
      const site = stopManager(await healthy({ backups: [backup] }));
      change(site);
      await site.pass(5);
      const watch = new Watch(site);
      await watch.after(65, managerDown, ...more);
      emptyRedis(site);
      await watch.throughout(10, managerDown, ...more);
      site.isManagerDown = false;
      await watch.after(3);
      return watch;
    },
  ),
  ...each(
    "a deadline passes on the clock while %s",
    {
      "Redis is down": [(watch) => Object.assign(watch, { isRedisDown: true }), serviceDown],
      "no replica is scraped": [(watch) => Object.assign(watch, { isServiceDown: true }), serviceDown],
      "Manager is down and Redis is emptied": [(watch) => loseBoth(watch.site), managerDown],
      "the namespace is forbidden": [
        (watch) => Object.assign(watch, { isForbidden: true }),
        critical("ScyllaNamespaceNotWatched", { ...RELEASE, cluster_namespace: "prod" }),
      ],
      "no sync ends": [
        (watch) => Object.assign(watch, { isSyncing: false }),
        critical("ScyllaTaskSyncStalled", RELEASE),
      ],
    },
    async ([change, cause]) => {
      const watch = new Watch(await healthy());
      await passUntil(watch.site, 2.25);
      await watch.throughout(5);
      change(watch);
      await watch.after(50, cause);
      await watch.after(10, cause, unprotected);
      return watch;
    },
  ),
  async "one cluster that cannot be read pages for itself, and not for Manager"() {
    const watch = new Watch(new Site("3.12.0"));
    watch.neighbours = { other: new Site("3.12.0") };
    stopManager(watch.site);
    await watch.after(55, clusterNotInSync);
    await watch.after(10, clusterNotInSync, critical("ScyllaClusterProtectionUnknown", CLUSTER));
    return watch;
  },
  async "a task's page lasts through a restart, Redis's outage and the loss of its deadline, and ends with its removal"() {
    const [watch, alert] = await withOverdueRepair();
    watch.isServiceDown = true;
    await watch.throughout(3, alert);
    Object.assign(watch, { isServiceDown: false, isRedisDown: true, pods: ["c"] });
    await watch.throughout(6, alert);
    watch.isRedisDown = false;
    loseBoth(watch.site);
    await watch.throughout(19, alert);
    setRepairs(watch.site);
    await watch.after(2);
    return watch;
  },
  async "the page of a task made with sctool lasts while Manager cannot list it"() {
    const site = await healthy();
    const body = { type: "repair", name: "fail", enabled: true, schedule: { cron: "0 4 * * *" }, properties: {} };
    await site.manager.call("POST", `/api/v1/cluster/${site.report.managerId}/tasks`, body);
    await site.pass(1);
    const watch = new Watch(site);
    const alert = overdue({ ...REPAIR, task: "fail", source: "sctool" });
    await watch.after(12, alert);
    loseBoth(site);
    await watch.throughout(20, alert);
    return watch;
  },
};

const tasks = {
  ...each(
    "a task that is %s ends its alert, and no later gap brings it back",
    {
      retired: (site) => site.edit(nightly({ name: "other", cron: "0 4 * * *", location: ["s3:far"] })),
      paused: (site) => site.act("pause"),
      suspended: (site) => site.setPolicy({ backups: [{ name: "nightly", suspend: true }] }),
    },
    async (change) => {
      const site = await healthy({
        backups: [nightly(), nightly({ name: "other", cron: "0 4 * * *", location: ["s3:far"] })],
      });
      site.manager.setBucket("vault", "denied");
      await site.pass(1);
      const watch = new Watch(site);
      await watch.after(35, overdue(BACKUP));
      await change(site);
      await watch.after(2);
      watch.isRedisDown = true;
      await watch.after(35, serviceDown);
      return watch;
    },
  ),
  async "a backup that has failed for 20 days within its maxAge pages during each attempt, a typo and an outage"() {
    const policy = { ...NO_REPAIR, backups: [{ name: "nightly", maxAge: "30d" }] };
    const site = await failing(20, { policy, backups: [nightly({ numRetries: 1 })] });
    await passUntil(site, 2.25);
    const watch = new Watch(site);
    await watch.after(35, failed);
    site.manager.setRunMode("hold");
    await watch.throughout(20, failed);
    site.manager.setRunMode("fail");
    await watch.throughout(20, failed);
    site.edit(nightly({ numRetries: 1, timezone: "warsaw" }));
    await watch.after(20, failed, notInSync);
    loseBoth(site);
    await watch.throughout(20, failed, notInSync);
    return watch;
  },
  async "a failed backup pages again after a pause and a resumption"() {
    const watch = new Watch(await failing(2, { policy: { backups: [{ name: "nightly", maxAge: "9d" }] } }));
    await watch.after(35, failed);
    await watch.site.act("pause");
    await watch.throughout(5);
    await watch.site.act("resume");
    await watch.after(40, failed);
    return watch;
  },
  ...each(
    "a failure is quiet while retries are left, and then pages once, %s",
    { "by its schedule": [undefined, unprotected], "within its maxAge": ["9d", failed] },
    async ([maxAge, alert]) => {
      const policy = { backups: [{ name: "nightly", maxAge }] };
      const watch = new Watch(await healthy({ backups: [nightly({ numRetries: 3 })], policy }));
      watch.site.manager.setRunMode("fail");
      await passUntil(watch.site, 2.9);
      await watch.throughout(85);
      await watch.after(30, alert);
      return watch;
    },
  ),
  async "a one-shot backup that hangs pages"() {
    const site = await healthy({ policy: { backups: [{ name: "nightly", maxAge: "9d" }] } });
    site.manager.setRunMode("hold");
    site.edit(nightly({ cron: "0 3 1 * *" }), nightly({ name: "once", cron: undefined, startDate: "now" }));
    // A run in progress asks for a sync every few seconds, which pass() would grant.
    await site.sync();
    await site.advance(0.99 * DAY);
    await site.sync();
    const watch = new Watch(site);
    await watch.throughout(15);
    await watch.after(25, overdue({ ...BACKUP, task: "once" }));
    return watch;
  },
  async "a healthy backup of four hours is quiet"() {
    const watch = new Watch(await healthy());
    await passUntil(watch.site, 2.9);
    watch.site.manager.setRunMode("hold");
    await watch.throughout(246);
    watch.site.manager.setRunMode("normal");
    await watch.throughout(20);
    return watch;
  },
  async "a repair that waits between two nights of its window is quiet"() {
    const policy = { repairs: [{ name: "daily", window: ["22:00", "6:00"] }] };
    const site = await healthy({ repairs: [daily({ cron: "0 23 * * 6" })], policy });
    await passUntil(site, 22.5);
    // The simulator does not interrupt a run when its window closes.
    const startedAt = site.clock.now() + HOUR / 2;
    const call = site.manager.call.bind(site.manager);
    site.manager.call = async (...request) => {
      const reply = await call(...request);
      if (!/\/tasks(\?|$)/.test(request[1]) || request[0] !== "GET" || site.clock.now() < startedAt) return reply;
      const waiting = { status: "WAITING", last_success: null, success_count: 0 };
      const listed = JSON.parse(reply.text).map((task) => (task.type === "repair" ? { ...task, ...waiting } : task));
      return { ...reply, text: JSON.stringify(listed) };
    };
    await passUntil(site, 12);
    expect(site.report.tasks[1]).toMatchObject({ status: "WAITING", lastSuccess: undefined });
    const watch = new Watch(site);
    await watch.throughout(45);
    return watch;
  },
};

const warnings = {
  async "a guarded backup is not in sync, until it is confirmed"() {
    const watch = new Watch(await healthy({ backups: [nightly({ retention: 30 })] }));
    watch.site.edit(nightly());
    await watch.throughout(15);
    await watch.after(5, notInSync);
    await watch.site.act("confirm");
    await watch.after(1);
    return watch;
  },
  async "ten days with no repair warn, unless a policy waives that"() {
    const watch = new Watch(await healthy());
    await watch.site.pass(8.99);
    await watch.throughout(40);
    await watch.after(10, notRepaired);
    watch.site.setPolicy(NO_REPAIR);
    await watch.after(2);
    return watch;
  },
  async "a repair still counts after its task is removed"() {
    const watch = new Watch(await healthy({ repairs: [daily()] }));
    await watch.site.pass(11);
    await watch.throughout(5);
    setRepairs(watch.site);
    await watch.throughout(40);
    return watch;
  },
  async "a policy that is not Ready warns, and one that is in force beside the Operator does not"() {
    const watch = new Watch(await healthy({ policy: { backups: [{ name: "nigthly", maxAge: "26h" }] } }));
    await watch.after(20, warning("ScyllaTaskPolicyNotReady", { ...CLUSTER, reason: "UnknownTask" }));
    watch.site.uses.operator.reasonToObserve = () => "Scylla Operator's own sync is active";
    watch.site.setPolicy({ backups: [{ name: "nightly", maxAge: "26h" }] });
    await watch.after(2);
    await watch.throughout(20);
    expect(watch.test.input_series.find(({ series }) => series.includes("observe_only")).values).toMatch(/^0 .* 1$/);
    return watch;
  },
  async "a lost backup id warns for three days"() {
    const site = await healthy();
    await site.sctool("nightly", "delete");
    await site.pass(2.99);
    const watch = new Watch(site);
    await watch.throughout(10, idLost);
    await watch.after(10);
    return watch;
  },
  async "a backup that cannot be parked pages, through an outage, until it is parked"() {
    const site = await healthy({ version: "3.10.1" });
    const mend = site.manager.inject({
      kind: "status",
      status: 500,
      method: "PUT",
      path: `${site.entry().id}$`,
      cluster: KEY,
    });
    await site.act("pause");
    const watch = new Watch(site);
    const atRisk = critical("ScyllaSnapshotsAtRisk", CLUSTER);
    await watch.after(20, atRisk);
    stopManager(site);
    await watch.throughout(10, atRisk);
    site.isManagerDown = false;
    mend();
    await site.resync();
    await watch.after(2);
    return watch;
  },
};

/** Each returns a Watch, which holds what the service reported and which alerts must fire when. */
export const SCENARIOS = { ...protection, ...outages, ...tasks, ...warnings };
