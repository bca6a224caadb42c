import type { Clusters } from "../../kubernetes/clusters.ts";
import type { EventRecorder } from "../../kubernetes/events.ts";
import type { ClusterJobs } from "../../kubernetes/jobs.ts";
import { drillsFrom } from "../../kubernetes/jobs.ts";
import type { OperatorPresence } from "../../kubernetes/operator.ts";
import type { Policies } from "../../kubernetes/policies.ts";
import type { ClusterEvent } from "../../resources/event.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import type { Policy } from "../../resources/policy.ts";
import type { ClusterStatus, ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { entriesOf } from "../../resources/scylla-cluster.ts";
import { thenBreathe } from "../../shared/breathing.ts";
import type { Log } from "../../shared/log.ts";
import { retirementOf } from "../../tasks/plan/retirement.ts";
import { lastRestored, reportDrill } from "../../tasks/status/drills.ts";
import { actEvents, troubleEvents } from "../../tasks/status/events.ts";
import { lastListed } from "../../tasks/status/proof.ts";
import type { ClusterError, Report } from "../../tasks/status/report.ts";
import type { RunFacts } from "../../tasks/status/run-reports.ts";
import type { Result } from "../controller.ts";
import type { Application } from "./apply.ts";
import { asFailure, isOutage } from "./failure.ts";
import { renderSync } from "./render-sync.ts";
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
  isUnmanaged?: boolean;
  application?: Application;
  /** By task id. Absent until they have been read. */
  runs?: Map<string, RunFacts>;
  layouts?: string;
  /** Why Manager does not hold the validations that the policy asks for. */
  verifyErrors?: string[];
  /** It has changed a task that is not the spec's, so its report is to be followed by another. */
  isOutdated?: boolean;
  failure?: ClusterError;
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
      jobs: ClusterJobs;
      log: Log;
    },
  ) {}

  async report(cluster: ScyllaCluster, record: SyncRecord): Promise<Result & { report: Report }> {
    const { clusters, policies } = this.uses;
    const { state, policy, application, failure } = record;
    const { status, report } = await thenBreathe(() => renderSync(cluster, record));
    Object.assign(report, this.#restoresFrom(cluster, record));
    report.listedAt = lastListed(report.tasks, record.earlier?.listedAt);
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
    return { report, requeueAfterMs: dueAt - Date.now(), isOutage: isOutage(failure) || unwritten.length > 0 };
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
    return { isOutage: isOutage(failure) };
  }

  #restoresFrom(
    cluster: ScyllaCluster,
    { policy, earlier }: SyncRecord,
  ): Pick<Report, "drills" | "restored" | "isScratch"> {
    const { jobs } = this.uses;
    const drills = drillsFrom(jobs, cluster, policy);
    const restored = lastRestored(drills, jobs.restores.restoringFrom(cluster), earlier?.restored);
    return {
      drills: drills.length ? drills.map((drill) => reportDrill(drill, cluster.createdAt)) : undefined,
      restored,
      isScratch: cluster.isScratch,
    };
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
