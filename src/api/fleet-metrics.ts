import type { KeyQueue } from "../queue/key-queue.ts";
import { keyOf } from "../resources/names.ts";
import type { Policy } from "../resources/policy.ts";
import { DAY_MS } from "../shared/time.ts";
import type { Labels } from "../tasks/model.ts";
import { judgeCluster, protectedUntil, verdictOf } from "../tasks/status/judge.ts";
import type { ClusterError, Notice, Report, TaskReport } from "../tasks/status/report.ts";
import { countsForCluster, isInSync } from "../tasks/status/report.ts";
import type { Fleet } from "./fleet.ts";
import { Gauges, labelsOf } from "./gauges.ts";
import { setJobs, type WatchedJobs } from "./job-metrics.ts";
import { setDetachedDrills, setProof } from "./proof-metrics.ts";

export interface Shared {
  fleet: Fleet;
  queue: KeyQueue;
  jobs: WatchedJobs;
}

export async function renderFleet({ fleet, queue, jobs }: Shared): Promise<string> {
  const gauges = new Gauges();
  const now = Date.now();
  gauges.set("queue_depth", "Syncs that are due and have not begun, over all replicas.", await queue.depth());
  let [oldest, latest] = [Infinity, 0];
  const errors: (ClusterError | undefined)[] = [];
  const [lasting, scratch, shownDrills] = [new Set<string>(), new Set<string>(), new Set<string>()];
  for await (const { cluster, report } of fleet.list()) {
    errors.push(report.error);
    if (report.syncedAt) [oldest, latest] = [Math.min(oldest, report.syncedAt), Math.max(latest, report.syncedAt)];
    (cluster.isScratch ? scratch : lasting).add(keyOf(cluster));
    for (const { key } of report.drills ?? []) shownDrills.add(key);
    // Its drill speaks for a scratch cluster. With no series, it can raise no alert under anyone's rules.
    if (!cluster.isScratch) setReport(gauges, report, labelsOf(cluster), now);
  }
  gauges.set("clusters", "How many ScyllaClusters are watched. Absent while they cannot be read.", errors.length);
  gauges.set("scratch_clusters", "How many of them drills have made.", scratch.size);
  setManager(gauges, errors);
  setJobs(gauges, jobs, lasting, now);
  setDetachedDrills(gauges, jobs.drills.watcher.items.values(), shownDrills);
  for (const policy of fleet.policies()) if (!scratch.has(keyOf(policy))) setPolicy(gauges, policy);
  if (latest) {
    gauges.setTime("last_sync_timestamp_seconds", "When any sync last ended.", latest);
    gauges.setTime("oldest_report_timestamp_seconds", "When the least recently synced cluster was synced.", oldest);
  }
  return gauges.render();
}

function setReport(gauges: Gauges, report: Report, labels: Labels, now: number): void {
  setCluster(gauges, report, labels, now);
  setProof(gauges, report, labels, now);
  if (report.restore?.isStranded)
    gauges.set("cluster_half_restored", "1, if a restore has stopped half-way.", 1, labels);
  else if (report.restore) gauges.set("cluster_restoring", "1, while its tasks wait for a restore.", 1, labels);
  for (const task of report.tasks) if (task.isRetired || countsForCluster(task)) setTask(gauges, task, labels, now);
}

function setPolicy(gauges: Gauges, policy: Policy): void {
  const ready = policy.status.conditions?.find(({ type }) => type === "Ready");
  if (ready)
    gauges.set("policy_ready", "Whether the ScyllaTaskPolicy is Ready.", Number(ready.status === "True"), {
      ...labelsOf(policy),
      reason: ready.reason,
    });
}

/** Manager may fail for one cluster alone, so it is down only if no other is synced either. */
function setManager(gauges: Gauges, errors: (ClusterError | undefined)[]): void {
  const reasons = new Set(errors.map((error) => error?.reason));
  if (reasons.size === 1 && reasons.has("NotSynced")) return;
  const isDown = reasons.has("ManagerUnavailable") && !reasons.has(undefined);
  gauges.set("manager_down", "Whether syncs find Manager unavailable, and none succeeds.", Number(isDown));
}

/** The first deadline of a cluster that has an excuse. One with no backup gets a day to be registered in Manager. */
function graceUntil({ tasks, createdAt }: Report): number {
  const deadlines = tasks.flatMap(({ coversUntil }) => coversUntil ?? []);
  return deadlines.length ? Math.max(...deadlines) : createdAt + DAY_MS;
}

function setCluster(gauges: Gauges, report: Report, labels: Labels, now: number): void {
  const flag = (name: string, help: string, value: unknown) =>
    gauges.set(`cluster_${name}`, help, value ? 1 : 0, labels);
  const { verdict, protection } = judgeCluster(report, now);
  gauges.set("cluster_verdict", "1, for the verdict that the cluster has.", 1, { ...labels, verdict });
  gauges.set("cluster_protection", "1, for the cluster's state of protection.", 1, {
    ...labels,
    state: protection.state,
  });
  const hasNotice = (wanted: Notice["reason"]) => report.notices.some(({ reason }) => reason === wanted);
  flag(
    "error",
    "Whether the whole cluster fails to sync, or its status cannot be written.",
    report.error ?? hasNotice("StatusNotWritten"),
  );
  flag(
    "observe_only",
    "Whether Scylla Operator syncs the cluster, so that the service only observes.",
    report.observeOnly,
  );
  flag("expects_backup", "0 if a policy waives the cluster's protection.", report.expect?.backup !== false);
  flag("snapshots_at_risk", "Whether Manager has dropped the retention of a stopped backup.", hasNotice("Unparked"));
  gauges.setTime(
    "cluster_protected_until_timestamp_seconds",
    "Until when its snapshots protect it.",
    protectedUntil(report),
    labels,
  );
  if (protection.state === "unprotected" && verdict !== "unprotected" && report.expect?.backup !== false)
    gauges.setTime(
      "cluster_grace_until_timestamp_seconds",
      "Until when it may wait for its first snapshot.",
      graceUntil(report),
      labels,
    );

  if (report.readAt === undefined || report.expect?.repair === false) return;
  const repairs = report.tasks.map(({ type, goodAt = 0 }) => (type === "repair" ? goodAt : 0));
  const repairedAt = Math.max(...repairs, 0) || report.createdAt;
  gauges.setTime(
    "cluster_last_repair_timestamp_seconds",
    "When any repair last succeeded, or else the cluster was made.",
    repairedAt,
    labels,
  );
}

function setTask(gauges: Gauges, task: TaskReport, ofCluster: Labels, now: number): void {
  // sctool's tasks are nameless by default.
  const labels = { ...ofCluster, type: task.type, task: task.madeBy ? task.name || String(task.id) : task.name };
  const time = (name: string, help: string, at: number | undefined) =>
    gauges.setTime(`task_${name}_timestamp_seconds`, help, at, labels);
  gauges.set("task_verdict", "1, for the verdict that the task has.", 1, { ...labels, verdict: verdictOf(task, now) });
  if (task.isRetired) return;
  gauges.set("task_in_sync", "Whether Manager holds the task as specified.", Number(isInSync(task)), labels);
  // Only the spec's tasks are still listed once Redis is emptied, so the rules must tell them from the others.
  const withSource = { ...labels, source: task.madeBy ?? "spec" };
  if (task.status)
    gauges.set(
      "task_gave_up",
      "Whether a run failed with no retry left, and none has succeeded since.",
      Number(task.hasGivenUp === true),
      withSource,
    );
  if (task.doubt)
    gauges.set("task_snapshot_doubt", "1, for why the backup's last snapshot does not count.", 1, {
      ...labels,
      reason: task.doubt.reason,
    });
  time("last_success", "When the task last succeeded.", task.lastSuccess);
  time("next_run", "When the task runs next.", task.nextRun);
  gauges.setTime(
    "task_deadline_timestamp_seconds",
    "When the task becomes overdue. Absent if it has no run to make, or that is not known.",
    task.deadline,
    withSource,
  );
  time("id_lost", "When the backup was made again, after Manager had lost it.", task.lost?.at);
}
