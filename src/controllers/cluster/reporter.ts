import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import type { Policy } from "../../resources/policy.ts";
import type { ClusterStatus, ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { announceActs, announceTroubles } from "../../tasks/status/events.ts";
import type { Report } from "../../tasks/status/report.ts";
import { reportFailure, reportResults, type StepResult, type TaskReports } from "../../tasks/status/task-reports.ts";
import type { Application } from "./apply.ts";
import type { Context } from "./context.ts";
import { cqlErrors } from "./cql.ts";
import { asFailure, type Failure } from "./failure.ts";
import type { ClusterState } from "./state.ts";
import { ERASURE_NOTICE, publishPolicyStatus, publishStatus } from "./write-status.ts";

/** What a sync has learnt and done. It may have failed at any point, so most of it may be missing. */
export interface Progress {
  state: ClusterState;
  earlier?: Report;
  cluster?: ScyllaCluster;
  policy?: Policy;
  /** Why nothing may be written, while the Operator's own sync is active. */
  observeOnly?: string;
  application?: Application;
  failure?: Failure;
}

export interface Conclusion {
  state: ClusterState;
  report: Report | undefined;
  /** When a held-back write is due. Infinity if there is none. */
  dueAt: number;
  isOutage: boolean;
}

/** Where the Operator erases status, the id is still in the last report, and in a policy's status. */
export const recordedId = ({ cluster, earlier, policy }: Progress): string | undefined =>
  cluster?.status.managerId ?? earlier?.managerId ?? policy?.status.managerId;

/** The one exit of a sync, however far it came: status, a policy's status, Events, and the report. */
export async function conclude(context: Context, cluster: ScyllaCluster, progress: Progress): Promise<Conclusion> {
  const { state, earlier, policy, observeOnly, application, failure } = progress;
  const error = failure?.message ?? application?.registrationError;
  const { entries, tasks, notices } = render(cluster, progress, error);
  const managerId = application?.registration?.id ?? recordedId(progress);
  const status = { managerId, ...entries };
  rememberIds(progress, cluster.status, status);

  const cqlProblems = application ? [...cqlErrors(application.observation.cql), ...application.cqlRefusals] : [];
  const report: Report = {
    uid: cluster.uid,
    syncedAt: Date.now(),
    managerId,
    error,
    observeOnly: observeOnly ? true : undefined,
    notices: observeOnly ? [observeOnly] : [...notices, ...cqlProblems],
    tasks,
  };

  const writes = await Promise.allSettled([
    mayWriteStatus(context, cluster) ? publishStatus(context, cluster, status, state) : undefined,
    policy && publishPolicyStatus(context, policy, report, cqlProblems.join("; ") || undefined),
  ]);
  const unwritten = writes.flatMap((write) => (write.status === "rejected" ? [asFailure(write.reason).message] : []));
  report.notices.push(...unwritten.map((message) => `status cannot be written: ${message}`));
  if ((state.erasure?.attempts ?? 0) > 1) report.notices.push(ERASURE_NOTICE);

  for (const event of [
    ...(application ? announceActs(application) : []),
    ...announceTroubles(cluster, report, earlier),
  ]) {
    const level = event.type === "Warning" ? "warn" : "info";
    context.log[level]({ cluster: keyOf(cluster), reason: event.reason }, event.message);
    context.events.record(cluster, event);
  }
  const dueAt = (writes[0].status === "fulfilled" && writes[0].value) || Infinity;
  return { state, report, dueAt, isOutage: failure?.isOutage === true || unwritten.length > 0 };
}

/** For a name that no selected ScyllaCluster has. */
export async function concludeAbsence(context: Context, name: ObjectName, progress: Progress): Promise<Conclusion> {
  const { policy } = progress;
  const { registrationId, waits, outages } = progress.state;
  let { failure } = progress;
  context.tokens.forget(keyOf(name));
  try {
    // With a label selector, the cluster and its policy may be another installation's.
    const isOrphan = policy && !failure && (await context.clusters.wasDeleted(name));
    if (isOrphan) await publishPolicyStatus(context, policy, undefined, undefined);
  } catch (error) {
    failure = asFailure(error);
  }
  if (failure && !outages) {
    context.log.warn({ cluster: keyOf(name), error: failure.message }, "cannot see to a cluster that is gone");
  }
  const state = { registrationId, waits, outages };
  return { state, report: undefined, dueAt: Infinity, isOutage: failure?.isOutage === true };
}

/** A failure may have come before the Operator was asked about; where that is unknown, status may be its own. */
function mayWriteStatus({ operator }: Context, cluster: ScyllaCluster): boolean {
  try {
    return !operator.reasonToObserve(cluster);
  } catch {
    return false;
  }
}

function render(cluster: ScyllaCluster, progress: Progress, error: string | undefined): TaskReports {
  const { application, observeOnly, earlier, policy } = progress;
  if (!application?.registration) {
    const message = error ?? observeOnly ?? "the cluster is not registered in Manager";
    return reportFailure(cluster, message, { report: earlier, policy });
  }
  return reportResults(observeOnly ? application.results.map(asObserved) : application.results, error, Date.now());
}

/** While the Operator syncs a cluster, a task of its making is judged by its runs; one that it has not made is an error. */
function asObserved(result: StepResult): StepResult {
  const { step, held } = result;
  const message = "not in Manager, and observing only: Scylla Operator's own sync is active for this cluster";
  const problems = held || step.problems.length ? step.problems : [{ field: "name", inPolicy: false, message }];
  return { ...result, step: { ...step, problems, suspended: false, notice: undefined } };
}

/** A task that is ours by its id in status alone must not become a stranger's when its entry goes. */
function rememberIds({ state, application, observeOnly }: Progress, before: ClusterStatus, after: ClusterStatus): void {
  const idsOf = ({ backups, repairs }: ClusterStatus) => [...backups, ...repairs].flatMap(({ id }) => id ?? []);
  const ids = application?.registration
    ? application.results.flatMap(({ held, removed }) => (held && !removed ? [held.id] : []))
    : [...(state.knownIds ?? []), ...idsOf(before)];
  const inStatus = new Set(idsOf(after));
  const knownIds = observeOnly ? [] : [...new Set(ids)].filter((id) => !inStatus.has(id));
  state.knownIds = knownIds.length ? knownIds : undefined;
  state.registrationId = application?.registration?.id ?? state.registrationId;
}
