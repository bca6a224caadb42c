import type { ScyllaCluster } from "../resources/scylla-cluster.ts";
import { formatTime, MINUTE_MS } from "../shared/time.ts";
import { comingRuns } from "../tasks/coming-runs.ts";
import { reportFailure } from "../tasks/status/failure-reports.ts";
import type { Report, TaskReport } from "../tasks/status/report.ts";
import { notInSync } from "../tasks/status/task-reports.ts";
import type { Verdict } from "../tasks/status/verdicts.ts";
import { worstVerdict } from "../tasks/status/verdicts.ts";
import { formatInterval } from "../values/duration.ts";
import type { ClusterView, TaskView } from "./shapes.ts";

/** Stands in until the first sync, and after Redis has lost its data: nothing is vouched for that was not seen. */
export function missingReport(cluster: ScyllaCluster): Report {
  const error = "not synced yet";
  const { tasks } = reportFailure(cluster, error, { report: undefined, policy: undefined });
  return { uid: cluster.uid, syncedAt: 0, managerId: cluster.status.managerId, error, notices: [], tasks };
}

/** When syncs stop, yesterday's `ok` must not go on passing for today's. */
export function unlessStale(report: Report, resyncIntervalMs: number, now: number): Report {
  if (now - report.syncedAt <= 3 * resyncIntervalMs + 5 * MINUTE_MS) return report;
  const error = `no sync has ended since ${formatTime(report.syncedAt)}; see the service's log`;
  return {
    ...report,
    error,
    tasks: report.tasks.map((task) =>
      task.verdict === "retired" ? task : { ...task, verdict: "error", error: notInSync(error) },
    ),
  };
}

export const clusterVerdict = ({ error, tasks }: Report): Verdict =>
  error ? "error" : worstVerdict(tasks.map(({ verdict }) => verdict));

const showTime = (at: number | undefined) => (at ? formatTime(at) : null);

export const taskView = (task: TaskReport, now: number, runCount: number): TaskView => ({
  type: task.type,
  name: task.name,
  id: task.id ?? null,
  verdict: task.verdict,
  error: task.error?.message ?? null,
  notice: task.notice ?? null,
  lastSuccess: showTime(task.lastSuccess),
  nextRuns: comingRuns(task, now, runCount),
  maxAge: task.maxAgeSeconds ? formatInterval(task.maxAgeSeconds) : null,
  disabled: task.disabled ?? false,
  suspended: task.suspended ?? false,
  guarded: task.guarded ?? false,
});

export function clusterView(cluster: ScyllaCluster, report: Report, now: number, runCount: number): ClusterView {
  return {
    namespace: cluster.namespace,
    name: cluster.name,
    managerId: report.managerId ?? null,
    earlierManagerIds: report.earlierIds ?? [],
    verdict: clusterVerdict(report),
    error: report.error ?? null,
    observeOnly: report.observeOnly ?? false,
    notices: report.notices.map(({ message }) => message),
    syncedAt: showTime(report.syncedAt),
    tasks: report.tasks.map((task) => taskView(task, now, runCount)),
  };
}
