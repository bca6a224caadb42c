import type { Clusters } from "../../kubernetes/clusters.ts";
import type { EventRecorder } from "../../kubernetes/events.ts";
import type { OperatorPresence } from "../../kubernetes/operator.ts";
import type { Policies } from "../../kubernetes/policies.ts";
import type { ClusterEvent } from "../../resources/event.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import type { Policy } from "../../resources/policy.ts";
import type { ClusterStatus, ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { entriesOf } from "../../resources/scylla-cluster.ts";
import type { Log } from "../../shared/log.ts";
import { LABEL, readList } from "../../tasks/labels.ts";
import { retirementOf } from "../../tasks/plan/retirement.ts";
import type { Step } from "../../tasks/plan/step.ts";
import { actEvents, troubleEvents } from "../../tasks/status/events.ts";
import { reportFailure } from "../../tasks/status/failure-reports.ts";
import type { Notice, Report } from "../../tasks/status/report.ts";
import type { LatestRun, StepResult, TaskReports } from "../../tasks/status/task-reports.ts";
import { reportResults } from "../../tasks/status/task-reports.ts";
import type { Result } from "../controller.ts";
import type { Application } from "./apply.ts";
import { cqlErrors } from "./cql.ts";
import type { Failure } from "./failure.ts";
import { asFailure } from "./failure.ts";
import type { ClusterState } from "./state.ts";
import { ERASURE_NOTICE, writeClusterStatus, writePolicyStatus } from "./write-status.ts";

/** What a sync has learnt and done. It may have failed at any point, so most of it may be missing. */
export interface SyncRecord {
  state: ClusterState;
  earlier?: Report;
  cluster?: ScyllaCluster;
  policy?: Policy;
  /** Why nothing may be written, while the Operator's own sync is active. */
  observeOnly?: string;
  application?: Application;
  /** By task id. Read only for a task that is running, or whose last run failed. */
  latestRuns?: Map<string, LatestRun>;
  failure?: Failure;
}

/** Where the Operator erases status, the id is still in the last report, and in a policy's status. */
export const recordedId = ({ cluster, earlier, policy }: SyncRecord): string | undefined =>
  cluster?.status.managerId ?? earlier?.managerId ?? policy?.status.managerId;

/** The one exit of a sync, however far it came: status, a policy's status, Events, and the report. */
export class Reporter {
  constructor(
    private readonly uses: {
      clusters: Clusters;
      policies: Policies;
      operator: OperatorPresence;
      events: EventRecorder;
      log: Log;
    },
  ) {}

  async report(cluster: ScyllaCluster, record: SyncRecord): Promise<Result & { report: Report }> {
    const { clusters, policies } = this.uses;
    const { state, policy, application, failure } = record;
    const { status, report } = renderSync(cluster, record);
    rememberIds(record, cluster.status, status);

    const writes = await Promise.allSettled([
      this.#mayWriteStatus(cluster) ? writeClusterStatus(clusters, cluster, status, state) : undefined,
      policy && writePolicyStatus(policies, policy, report),
    ]);
    const unwritten = writes.flatMap((write) => (write.status === "rejected" ? [asFailure(write.reason).message] : []));
    for (const cause of unwritten) {
      report.notices.push({ reason: "StatusNotWritten", message: `status cannot be written: ${cause}` });
    }
    if ((state.erasure?.attempts ?? 0) > 1) report.notices.push({ reason: "StatusErased", message: ERASURE_NOTICE });

    const acts = application ? actEvents(application.acts) : [];
    for (const event of [...acts, ...troubleEvents(cluster, report, record.earlier)]) this.tell(cluster, event);
    const dueAt = (writes[0].status === "fulfilled" && writes[0].value) || Infinity;
    return { report, requeueAfterMs: dueAt - Date.now(), isOutage: failure?.isOutage || unwritten.length > 0 };
  }

  /** For a name that no selected ScyllaCluster has. */
  async reportAbsence(name: ObjectName, { policy, failure }: SyncRecord, isRetry: boolean): Promise<Result> {
    const { clusters, policies, log } = this.uses;
    try {
      // With a label selector, the cluster and its policy may be another installation's.
      if (policy && !failure && (await clusters.wasDeleted(name))) await writePolicyStatus(policies, policy, undefined);
    } catch (error) {
      failure = asFailure(error);
    }
    if (failure && !isRetry) {
      const message = "the ScyllaCluster is gone, and its tasks may still be running in Manager; trying again";
      log.warn({ cluster: keyOf(name), error: failure.message }, message);
    }
    return { isOutage: failure?.isOutage };
  }

  tell(cluster: ScyllaCluster, event: ClusterEvent): void {
    const level = event.type === "Warning" ? "warn" : "info";
    this.uses.log[level]({ cluster: keyOf(cluster), reason: event.reason }, event.message);
    this.uses.events.record(cluster, event);
  }

  /** A failure may have come before the Operator was asked about; where that is unknown, status may be its own. */
  #mayWriteStatus(cluster: ScyllaCluster): boolean {
    try {
      return !this.uses.operator.reasonToObserve(cluster);
    } catch {
      return false;
    }
  }
}

export function renderSync(cluster: ScyllaCluster, record: SyncRecord, now = Date.now()) {
  const { observeOnly, application, failure, earlier } = record;
  const registration = application?.planner.registration;
  const error = failure?.message ?? application?.error;
  const { entries, tasks, notices } = renderTasks(cluster, record, error, now);
  const managerId = registration?.id ?? recordedId(record);
  const earlierIds = registration ? readList(registration.labels[LABEL.earlierIds]) : earlier?.earlierIds;
  const cqlProblems = application
    ? [...cqlErrors(application.planner.observation.cql), ...application.registration.cqlRefusals]
    : [];
  const report: Report = {
    uid: cluster.uid,
    syncedAt: now,
    managerId,
    earlierIds: earlierIds?.length ? earlierIds : undefined,
    error,
    observeOnly: observeOnly ? true : undefined,
    notices: observeOnly
      ? [{ reason: "OperatorActive", message: observeOnly }]
      : [...notices, ...cqlProblems.map((message): Notice => ({ reason: "CqlError", message }))],
    tasks,
  };
  return { status: { managerId, ...entries }, report };
}

function renderTasks(cluster: ScyllaCluster, record: SyncRecord, error: string | undefined, now: number): TaskReports {
  const { application, observeOnly, earlier, policy, latestRuns } = record;
  if (!application?.planner.registration) {
    const message = error ?? observeOnly ?? "the cluster is not registered in Manager";
    return reportFailure(cluster, message, { report: earlier, policy });
  }
  const results = application.results.map((result) => ({
    ...(observeOnly ? asObserved(result.step) : result),
    latestRun: latestRuns?.get(result.step.held?.id ?? ""),
  }));
  return reportResults(results, error, now);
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

/** A task that is ours by its id in status alone must not become a stranger's when its entry goes. */
function rememberIds(
  { state, application, observeOnly }: SyncRecord,
  before: ClusterStatus,
  after: ClusterStatus,
): void {
  const idsOf = (status: ClusterStatus) => entriesOf(status).flatMap(({ id }) => id ?? []);
  const registration = application?.planner.registration;
  const ids =
    application && registration
      ? application.plan.steps.flatMap(({ held }) => (held && !retirementOf(held) ? [held.id] : []))
      : [...(state.knownIds ?? []), ...idsOf(before)];
  const inStatus = new Set(idsOf(after));
  const knownIds = observeOnly ? [] : [...new Set(ids)].filter((id) => !inStatus.has(id));
  state.knownIds = knownIds.length ? knownIds : undefined;
  state.registrationId = registration?.id ?? state.registrationId;
}
