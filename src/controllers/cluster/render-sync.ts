import { MAX_TASKS } from "../../resources/limits.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { LABEL, readList } from "../../tasks/labels.ts";
import { retirementOf } from "../../tasks/plan/retirement.ts";
import type { Step } from "../../tasks/plan/step.ts";
import { reportFailure } from "../../tasks/status/failure-reports.ts";
import type { Notice, Report } from "../../tasks/status/report.ts";
import type { StepResult, TaskReports } from "../../tasks/status/task-reports.ts";
import { reportResults } from "../../tasks/status/task-reports.ts";
import { loginErrors, loginNotice } from "./logins.ts";
import type { SyncRecord } from "./reporter.ts";
import { recordedId } from "./reporter.ts";
import { recallRuns } from "./run-facts.ts";
import { UNMANAGED } from "./unmanaged.ts";

/** A sync's findings, as the ScyllaCluster's status and as the report. */
export function renderSync(cluster: ScyllaCluster, record: SyncRecord, now = Date.now()) {
  if (record.isUnmanaged) return { status: cluster.status, report: reportUnmanaged(cluster, now) };
  const { observeOnly, application, earlier, policy } = record;
  const registration = application?.planner.registration;
  const error =
    record.failure ?? (application?.error ? { reason: "Blocked" as const, message: application.error } : undefined);
  const { entries, tasks, notices } = renderTasks(cluster, record, error?.message, now);
  const managerId = registration?.id ?? recordedId(record);
  const earlierIds = registration ? readList(registration.labels[LABEL.earlierIds]) : earlier?.earlierIds;
  const report: Report = {
    uid: cluster.uid,
    createdAt: cluster.createdAt,
    syncedAt: now,
    readAt: application ? now : earlier?.readAt,
    managerId,
    earlierIds: earlierIds?.length ? earlierIds : undefined,
    error,
    observeOnly: observeOnly ? true : undefined,
    expect: policy?.spec.expect,
    notices: [
      ...(observeOnly ? [{ reason: "OperatorActive", message: observeOnly } as const] : notices),
      ...loginNotices(record),
    ],
    tasks,
  };
  return { status: { managerId, ...entries }, report };
}

const reportUnmanaged = ({ uid, createdAt }: ScyllaCluster, now: number): Report => ({
  uid,
  createdAt,
  syncedAt: now,
  expect: { backup: false, repair: false },
  notices: [{ reason: "Unmanaged", message: UNMANAGED }],
  tasks: [],
});

function loginNotices({ application, state }: SyncRecord): Notice[] {
  if (!application) return [];
  const notices = [...loginErrors(application.planner.observation.logins), ...application.registration.loginRefusals];
  if (state.login?.isAccepted === false)
    notices.push(
      loginNotice("cql_creds", "the database refuses the user name or the password in cql.credentialsSecret"),
    );
  return notices;
}

function renderTasks(cluster: ScyllaCluster, record: SyncRecord, error: string | undefined, now: number): TaskReports {
  const { application, observeOnly, earlier, policy } = record;
  const since = earlier?.readAt === undefined ? cluster.createdAt : now;
  if (!application?.planner.registration) {
    const message = error ?? observeOnly ?? "the cluster is not registered in Manager";
    const reports = reportFailure(cluster, message, {
      report: earlier,
      policy,
      since: application || earlier?.readAt ? since : undefined,
    });
    // Snapshots are no safer because Manager cannot be read.
    const risks = application ? [] : (earlier?.notices.filter(({ reason }) => reason === "Unparked") ?? []);
    return { ...reports, notices: risks };
  }
  const { planner, plan } = application;
  const results = observeOnly ? plan.steps.map(asObserved) : application.results;
  const planned = new Set(plan.steps.map(({ held }) => held?.id));
  const others = [...planner.tasks.values()].filter(({ id }) => !planned.has(id)).slice(0, MAX_TASKS);
  const runs = record.runs ?? recallRuns([...planner.tasks.values()], earlier);
  return reportResults(results, { clusterError: error, others, runs, earlier, since, now });
}

/** While the Operator syncs a cluster, a task of its making is judged by its runs; one that it has not made is an error. */
function asObserved({ type, name, desired, held, entry, problems: own }: Step): StepResult {
  const message = "not in Manager, and observing only: Scylla Operator's own sync is active for this cluster";
  const problems = held || own.length ? own : [{ field: "name", inPolicy: false, message }];
  const stop = held && retirementOf(held) ? "retired" : undefined;
  return {
    step: { type, name, desired, held, entry, problems, stop, isOurStop: false, disable: false, remove: false },
  };
}
