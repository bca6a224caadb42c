import { parseKey } from "../resources/names.ts";
import type { Policy } from "../resources/policy.ts";
import type { ScyllaCluster } from "../resources/scylla-cluster.ts";
import { ownsSnapshots } from "../resources/task-types.ts";
import { breathing, mapPiecewise } from "../shared/breathing.ts";
import { formatTime, MINUTE_MS } from "../shared/time.ts";
import { comingRuns } from "../tasks/coming-runs.ts";
import { judgeDrills } from "../tasks/status/drills.ts";
import { reportFailure } from "../tasks/status/failure-reports.ts";
import { judgeCluster, verdictOf } from "../tasks/status/judge.ts";
import { proofOf } from "../tasks/status/proof.ts";
import type { ClusterError, Report, TaskReport } from "../tasks/status/report.ts";
import { isInSync, notInSync } from "../tasks/status/report.ts";
import { formatInterval } from "../values/duration.ts";
import type { ClusterView, ProofView, TaskView } from "./shapes.ts";

/** Stands in until the first sync, and after Redis has lost its data: nothing is vouched for that was not seen. */
export function missingReport(cluster: ScyllaCluster, policy: Policy | undefined): Report {
  const error = { reason: "NotSynced", message: "not synced yet" } as const;
  const { uid, createdAt, status } = cluster;
  const { tasks } = reportFailure(cluster, error.message, { report: undefined, policy });
  return {
    uid,
    createdAt,
    syncedAt: 0,
    managerId: status.managerId,
    error,
    expect: policy?.spec.expect,
    notices: [],
    tasks,
  };
}

/** When syncs stop, yesterday's `ok` must not go on passing for today's. */
export function unlessStale(report: Report, resyncIntervalMs: number, now: number): Report {
  if (now - report.syncedAt <= 3 * resyncIntervalMs + 5 * MINUTE_MS) return report;
  return outOfDate(report, `no sync has ended since ${formatTime(report.syncedAt)}; see the service's log`);
}

export function outOfDate(report: Report, message: string, reason: ClusterError["reason"] = "NotSynced"): Report {
  const tasks = report.tasks.map((task) => (task.isRetired ? task : { ...task, error: notInSync(message) }));
  return { ...report, error: { reason, message }, tasks };
}

export const showTime = (at: number | undefined): string | null => (at ? formatTime(at) : null);

export const taskView = (task: TaskReport, now: number, runCount: number): TaskView => ({
  type: task.type,
  name: task.name,
  id: task.id ?? null,
  source: task.madeBy ?? "spec",
  verdict: verdictOf(task, now),
  inSync: isInSync(task),
  error: task.error?.message ?? null,
  notice: task.notice ?? null,
  historyKnown: !task.isUnknown,
  lastSuccess: showTime(task.lastSuccess),
  lastFailure: showTime(task.lastError),
  snapshotAt: showTime(ownsSnapshots(task) && !task.isRetired && !task.onlyPurges ? task.goodAt : undefined),
  deadline: showTime(task.deadline),
  lostId: task.lost?.id ?? null,
  recurring: task.isRecurring ?? false,
  nextRuns: comingRuns(task, now, runCount),
  maxAge: task.maxAgeSeconds ? formatInterval(task.maxAgeSeconds) : null,
  disabled: task.disabled ?? false,
  suspended: task.suspended ?? false,
  guarded: task.guarded ?? false,
});

function proofView(report: Report, now: number): ProofView {
  const { listedAt, validatedAt, restoredAt, restoreSeconds = null } = proofOf(report);
  const drill = judgeDrills(report.drills, now);
  const name = drill && parseKey(drill.key);
  return {
    listedAt: showTime(listedAt),
    validatedAt: showTime(validatedAt),
    restoredAt: showTime(restoredAt),
    restoreSeconds,
    drill: name ? { ...name, state: drill.state, message: drill.message } : null,
  };
}

export async function clusterView(
  cluster: ScyllaCluster,
  report: Report,
  now: number,
  runCount: number,
): Promise<ClusterView> {
  return {
    namespace: cluster.namespace,
    name: cluster.name,
    managerId: report.managerId ?? null,
    earlierManagerIds: report.earlierIds ?? [],
    ...judgeCluster(report, now),
    inSync: !report.error && report.tasks.every(isInSync),
    error: report.error?.message ?? null,
    errorReason: report.error?.reason ?? null,
    observeOnly: report.observeOnly ?? false,
    notices: report.notices.map(({ message }) => message),
    syncedAt: showTime(report.syncedAt),
    readAt: showTime(report.readAt),
    restore: report.restore
      ? { name: parseKey(report.restore.key)?.name ?? "", halfRestored: report.restore.isStranded }
      : null,
    proof: proofView(report, now),
    scratch: report.isScratch ?? false,
    tasks: await breathing(mapPiecewise(report.tasks, (task) => taskView(task, now, runCount))),
  };
}
