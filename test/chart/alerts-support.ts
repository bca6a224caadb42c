import { DAY, HOUR } from "../unit/plan-support.ts";
import { nightly, Site } from "../unit/site.ts";
import { CLUSTER, RELEASE, Watch } from "./alerts-watch.ts";

export const BACKUP = { ...CLUSTER, type: "backup", task: "nightly" };
export const REPAIR = { ...CLUSTER, type: "repair", task: "daily" };
export const critical = (alertname, labels) => ({ alertname, severity: "critical", ...labels });
export const warning = (alertname, labels) => ({ alertname, severity: "warning", ...labels });

export const unprotected = critical("ScyllaClusterUnprotected", CLUSTER);
export const overdue = (task) => critical("ScyllaTaskOverdue", { source: "spec", ...task });
export const failed = critical("ScyllaTaskFailed", { ...BACKUP, source: "spec" });
export const managerDown = critical("ScyllaManagerDown", RELEASE);
export const serviceDown = critical("ScyllaTaskSyncDown", RELEASE);
export const notInSync = warning("ScyllaTaskNotInSync", BACKUP);
export const clusterNotInSync = warning("ScyllaClusterNotInSync", CLUSTER);
export const idLost = warning("ScyllaBackupIdLost", BACKUP);
export const notRepaired = warning("ScyllaClusterNotRepaired", CLUSTER);

export const NO_REPAIR = { expect: { repair: false } };
export const daily = (fields = {}) => ({ name: "daily", cron: "0 5 * * *", numRetries: 0, ...fields });
export const setRepairs = (site, ...repairs) => {
  site.cluster = { ...site.cluster, spec: { ...site.cluster.spec, repairs } };
};

/** To the next time that the clock shows this hour. */
export const passUntil = (site, hour) => site.pass(((hour * HOUR - (site.clock.now() % DAY) + DAY) % DAY) / DAY);

export async function healthy({ backups = [nightly()], repairs = [], policy = undefined, version = "3.12.0" } = {}) {
  const site = new Site(version, backups);
  setRepairs(site, ...repairs);
  site.setPolicy(policy);
  await site.pass(1);
  return site;
}

export async function failing(days, options = undefined) {
  const site = await healthy(options);
  site.manager.setRunMode("fail");
  await site.pass(days);
  return site;
}

/** The backup works, and the repair has missed its deadline. */
export async function withOverdueRepair() {
  const site = await healthy({ repairs: [daily({ name: "fail" })] });
  const watch = new Watch(site);
  const alert = overdue({ ...REPAIR, task: "fail" });
  await watch.after(12, alert);
  return [watch, alert];
}

export const emptyRedis = (site) => Object.assign(site, { stored: {} });
export const stopManager = (site) => Object.assign(site, { isManagerDown: true });
export const loseBoth = (site) => emptyRedis(stopManager(site));

export const each = (name, cases, scenario) =>
  Object.fromEntries(Object.entries(cases).map(([key, value]) => [name.replace("%s", key), () => scenario(value)]));
