import { MAX_TASKS } from "../../resources/limits.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { LABEL, readList } from "../../tasks/labels.ts";
import { isOnDemand } from "../../tasks/on-demand.ts";
import { retirementOf } from "../../tasks/plan/retirement.ts";
import type { Step } from "../../tasks/plan/step.ts";
import { isValidation } from "../../tasks/plan/validations.ts";
import { isOpen, isStranded, restoreRecords } from "../../tasks/restores.ts";
import { reportFailure } from "../../tasks/status/failure-reports.ts";
import type { Notice, Report } from "../../tasks/status/report.ts";
import { restoreNotices } from "../../tasks/status/restore-notices.ts";
import type { StepResult, TaskReports } from "../../tasks/status/task-reports.ts";
import { reportResults } from "../../tasks/status/task-reports.ts";
import { reportValidation } from "../../tasks/status/validation-reports.ts";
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
  const restores = restoresOf(record);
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
    layouts: record.layouts ?? earlier?.layouts,
    ...restores,
    notices: [
      ...(observeOnly ? [{ reason: "OperatorActive", message: observeOnly } as const] : notices),
      ...loginNotices(record),
      ...(record.verifyErrors ?? []).map((message) => ({ reason: "VerifyError", message }) as const),
      ...restoreNotices({ ...restores, observeOnly: observeOnly !== undefined }),
    ],
    tasks,
  };
  return { status: { managerId, ...entries }, report };
}

/** A cluster is no less half restored because Manager cannot be read. */
function restoresOf({ application, earlier }: SyncRecord): Pick<Report, "pins" | "restore"> {
  if (!application) return { pins: earlier?.pins, restore: earlier?.restore };
  const { pins, sideTasks } = application.planner.observation.inManager;
  const open = restoreRecords(sideTasks).find(isOpen);
  return { pins: pins.length ? pins : undefined, restore: open && { key: open.key, isStranded: isStranded(open) } };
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
  const others = [...planner.tasks.values()]
    .filter((task) => !planned.has(task.id) && !isOnDemand(task))
    .slice(0, MAX_TASKS);
  const validations = planner.observation.inManager.sideTasks.filter(isValidation).slice(0, MAX_TASKS);
  const runs = record.runs ?? recallRuns([...planner.tasks.values(), ...validations], earlier);
  const reports = reportResults(results, { clusterError: error, others, runs, earlier, since, now });
  for (const task of validations) {
    const before = earlier?.tasks.find(({ id }) => id === task.id);
    reports.tasks.push(reportValidation(task, runs.get(task.id)?.validation ?? { asOf: 0 }, before, now));
  }
  return reports;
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
