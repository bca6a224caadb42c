import type { ManagerClient } from "../manager/client.ts";
import type { Claim } from "../queue/ledger.ts";
import type { CallCounter } from "../queue/slots.ts";
import { LABEL } from "../tasks/labels.ts";
import { type ClusterStatus, keyOf, type ObjectName, type ScyllaCluster, taskKey } from "../tasks/model.ts";
import { type Outcome, renderFailure, renderOutcome, type StepResult } from "../tasks/outcome.ts";
import type { Policy } from "../tasks/policy.ts";
import type { Report } from "../tasks/report.ts";
import { statusShowsSpec } from "../tasks/status.ts";
import { isRunning } from "../tasks/verdict.ts";
import { announceActs, announceTroubles } from "./announce.ts";
import { Application } from "./apply.ts";
import { Attempts } from "./attempts.ts";
import type { Context } from "./context.ts";
import { cqlErrors } from "./cql.ts";
import { asFailure, Blocked, type Failure } from "./failure.ts";
import { Lookup } from "./lookup.ts";
import { type Memory, REQUEST, readNotes } from "./memory.ts";
import { hasWrites, makePlan, observe, readPolicy } from "./observe.ts";
import { ERASURE_NOTICE, publishPolicyStatus, publishStatus } from "./publish.ts";
import { retire } from "./retire.ts";

export interface SyncResult {
  memory: Memory;
  report: Report | undefined;
  /** When a held-back write is due. Infinity if there is none. */
  dueAt: number;
  isOutage: boolean;
}

export interface Turn {
  urgent: boolean;
  countCall: CallCounter;
}

/** The watch's copy is out of date, so the sync begins again from a live read. */
class StaleCache extends Error {}

/** One sync of one cluster, from observe to report, under a claim on its key. */
export class Sync {
  readonly #key: string;
  readonly #memory: Memory;
  readonly #attempts: Attempts;
  readonly #manager: ManagerClient;
  readonly #lookup: Lookup;
  #earlier: Report | undefined;
  #cluster: ScyllaCluster | undefined;
  #policy: Policy | undefined;
  #application: Application | undefined;
  #observeOnly: string | undefined;

  constructor(
    private readonly context: Context,
    private readonly name: ObjectName,
    private readonly claim: Claim,
    private readonly turn: Turn,
  ) {
    this.#key = keyOf(name);
    ({ memory: this.#memory, report: this.#earlier } = readNotes(claim));
    this.#attempts = new Attempts(this.#memory.waits);
    if (claim.requests.some((request) => request.startsWith(REQUEST.resync))) {
      this.#attempts.endWaits();
      this.#memory.erasure &&= { ...this.#memory.erasure, until: 0 };
    }
    this.#manager = context.newManagerClient({
      beforeCall: (isWrite) => this.#beforeCall(isWrite),
      afterCall: () => turn.countCall(-1),
    });
    this.#lookup = new Lookup(context, this.#manager, this.#key);
  }

  async run(): Promise<SyncResult> {
    const cached = this.context.clusters.watcher.items.get(this.#key);
    // A sweep that finds nothing to write has no need of the API server.
    const trustsCache = !this.turn.urgent && cached !== undefined && statusShowsSpec(cached);
    this.#cluster = cached;
    this.#policy = this.context.policies.watcher.items.get(this.#key);
    if (cached) this.#lookup.prefetch(this.#memory.registrationId ?? cached.status.managerId);

    let failure: Failure | undefined;
    try {
      await this.#converge(trustsCache ? cached : undefined).catch((error) => {
        if (!(error instanceof StaleCache)) throw error;
        return this.#converge(undefined);
      });
    } catch (error) {
      failure = asFailure(error);
    }
    this.#memory.waits = this.#attempts.remaining(failure !== undefined);
    return this.#cluster ? this.#report(this.#cluster, failure) : this.#reportAbsence(failure);
  }

  async #converge(cached: ScyllaCluster | undefined): Promise<void> {
    const { context } = this;
    const policy = readPolicy(context, this.name, !cached);
    // Awaited later, unless the cluster fails first.
    policy.catch(() => {});
    const cluster = cached ?? (await context.clusters.readLive(this.name));
    this.#cluster = cluster;
    if (!cluster) {
      const lastSeenId = this.#memory.registrationId;
      return retire(context, this.name, { manager: this.#manager, attempts: this.#attempts, lastSeenId });
    }
    if (this.#earlier && this.#earlier.uid !== cluster.uid) this.#forgetPredecessor();
    this.#observeOnly = context.operator.reasonToObserve(cluster);

    const findHoldings = () =>
      this.#lookup.find({
        recordedId: this.#recordedId(cluster),
        lastSeenId: this.#memory.registrationId,
        isUntouched: this.claim.isFirst,
        isFromSweep: !this.turn.urgent,
      });
    const observation = await observe(context, cluster, { policy, findHoldings });
    const { registration } = observation.holdings;
    this.#policy = observation.policy;
    this.#memory.registrationId = registration?.id ?? this.#memory.registrationId;

    const credentialsLost = this.claim.requests.includes(REQUEST.credentialsLost);
    const plan = makePlan(context.instance, observation, { knownIds: this.#memory.knownIds, credentialsLost });
    if (!this.#observeOnly && hasWrites(plan)) {
      if (cached) throw new StaleCache();
      // A registration that carries our label shows that this Manager keeps labels.
      const tooOld = registration?.labels[LABEL.instance] ? undefined : await context.directory.versionError();
      if (tooOld) throw new Blocked(tooOld);
    }
    this.#application = new Application(observation, plan, this.#manager, this.#attempts);
    if (!this.#observeOnly) await this.#application.run();
    await this.#readLatestRuns(observation.holdings.id, this.#application.results);
  }

  #recordedId(cluster: ScyllaCluster): string | undefined {
    return cluster.status.managerId ?? this.#earlier?.managerId ?? this.#policy?.status.managerId;
  }

  #forgetPredecessor(): void {
    this.#earlier = this.#memory.statusFields = this.#memory.erasure = undefined;
    this.#attempts.endWaits();
  }

  async #beforeCall(isWrite: boolean): Promise<void> {
    if (!this.turn.urgent) await this.context.slots.giveWay();
    if (isWrite) await this.#confirmRightToWrite();
    this.turn.countCall(1);
  }

  async #confirmRightToWrite(): Promise<void> {
    await this.claim.confirm();
    this.#observeOnly = this.#cluster && this.context.operator.reasonToObserve(this.#cluster);
    if (this.#observeOnly) throw new Blocked(this.#observeOnly);
  }

  /** Only a run has the cause of a failure, or the time at which it began. */
  async #readLatestRuns(clusterId: string, results: StepResult[]): Promise<void> {
    const known = new Map(this.#earlier?.tasks.map((task) => [taskKey(task), task]));
    for (const result of results) {
      const { held, step } = result;
      if (!held || !step.wanted || !(held.runs.status === "ERROR" || isRunning(held))) continue;
      const { id, cause, lastError } = known.get(taskKey(step)) ?? {};
      const isKnown = !isRunning(held) && cause && id === held.id && lastError === held.runs.lastError;
      result.latestRun = isKnown ? { cause } : (await this.#manager.listRuns(clusterId, held, 1))[0];
    }
  }

  async #report(cluster: ScyllaCluster, failure: Failure | undefined): Promise<SyncResult> {
    const { context } = this;
    const application = this.#application;
    const error = failure?.message ?? application?.registrationError;
    const { entries, tasks, notices } = this.#render(cluster, error);
    const managerId = application?.registration?.id ?? this.#recordedId(cluster);
    const status = { managerId, ...entries };
    this.#rememberIds(cluster.status, status);

    const cqlProblems = application ? [...cqlErrors(application.observation.cql), ...application.cqlRefusals] : [];
    const report: Report = {
      uid: cluster.uid,
      syncedAt: Date.now(),
      managerId,
      error,
      observeOnly: this.#observeOnly ? true : undefined,
      notices: this.#observeOnly ? [this.#observeOnly] : [...notices, ...cqlProblems],
      tasks,
    };

    let dueAt = this.#attempts.nextDue;
    const writes = await Promise.allSettled([
      this.#mayWriteStatus(cluster) && publishStatus(context, cluster, status, this.#memory),
      this.#policy && publishPolicyStatus(context, this.#policy, report, cqlProblems.join("; ") || undefined),
    ]);
    const unwritten = writes.flatMap((write) => (write.status === "rejected" ? [asFailure(write.reason).message] : []));
    if (writes[0].status === "fulfilled" && writes[0].value) dueAt = Math.min(dueAt, writes[0].value);
    report.notices.push(...unwritten.map((message) => `status cannot be written: ${message}`));
    if ((this.#memory.erasure?.attempts ?? 0) > 1) report.notices.push(ERASURE_NOTICE);

    const events = [
      ...(application ? announceActs(application) : []),
      ...announceTroubles(cluster, report, this.#earlier),
    ];
    for (const event of events) {
      context.log[event.type === "Warning" ? "warn" : "info"](
        { cluster: this.#key, reason: event.reason },
        event.message,
      );
      context.events.record(cluster, event);
    }
    return { memory: this.#memory, report, dueAt, isOutage: failure?.isOutage === true || unwritten.length > 0 };
  }

  /** A failure may have come before the Operator was asked about; where that is unknown, status may be its own. */
  #mayWriteStatus(cluster: ScyllaCluster): boolean {
    try {
      return !this.context.operator.reasonToObserve(cluster);
    } catch {
      return false;
    }
  }

  #render(cluster: ScyllaCluster, error: string | undefined): Outcome {
    const application = this.#application;
    if (!application?.registration) {
      const message = error ?? this.#observeOnly ?? "the cluster is not registered in Manager";
      return renderFailure(cluster, message, { report: this.#earlier, policy: this.#policy });
    }
    const results = this.#observeOnly ? application.results.map(asObserved) : application.results;
    return renderOutcome(results, error, Date.now());
  }

  /** A task that is ours by its id in status alone must not become a stranger's when its entry goes. */
  #rememberIds(before: ClusterStatus, after: ClusterStatus): void {
    const idsOf = ({ backups, repairs }: ClusterStatus) => [...backups, ...repairs].flatMap(({ id }) => id ?? []);
    const application = this.#application;
    const ids = application?.registration
      ? application.results.flatMap(({ held, removed }) => (held && !removed ? [held.id] : []))
      : [...(this.#memory.knownIds ?? []), ...idsOf(before)];
    const inStatus = new Set(idsOf(after));
    const knownIds = this.#observeOnly ? [] : [...new Set(ids)].filter((id) => !inStatus.has(id));
    this.#memory.knownIds = knownIds.length ? knownIds : undefined;
    this.#memory.registrationId = application?.registration?.id ?? this.#memory.registrationId;
  }

  async #reportAbsence(failure: Failure | undefined): Promise<SyncResult> {
    const { context } = this;
    context.tokens.forget(this.#key);
    let problem = failure;
    // With a label selector, the cluster and its policy may be another installation's.
    if (this.#policy && !failure) {
      try {
        const isOrphan = await context.clusters.wasDeleted(this.name);
        if (isOrphan) await publishPolicyStatus(context, this.#policy, undefined, undefined);
      } catch (error) {
        problem = asFailure(error);
      }
    }
    if (problem && !this.#memory.outages) {
      context.log.warn({ cluster: this.#key, error: problem.message }, "cannot see to a cluster that is gone");
    }
    const { registrationId, waits, outages } = this.#memory;
    const memory = { registrationId, waits, outages };
    return { memory, report: undefined, dueAt: this.#attempts.nextDue, isOutage: problem?.isOutage === true };
  }
}

/** While the Operator syncs a cluster, a task of its making is judged by its runs; one that it has not made is an error. */
function asObserved(result: StepResult): StepResult {
  const { step, held } = result;
  const message = "not in Manager, and observing only: Scylla Operator's own sync is active for this cluster";
  const problems = held || step.problems.length ? step.problems : [{ field: "name", inPolicy: false, message }];
  return { ...result, step: { ...step, problems, suspended: false, notice: undefined } };
}
