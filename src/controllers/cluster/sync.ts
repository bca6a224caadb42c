import type { ManagerClient, NewManagerClient } from "../../manager/client.ts";
import type { Claim, Stored } from "../../queue/claims.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { taskKey } from "../../resources/task-types.ts";
import { LABEL } from "../../tasks/labels.ts";
import { isRunning } from "../../tasks/model.ts";
import { statusShowsSpec } from "../../tasks/status/cluster-status.ts";
import type { Report } from "../../tasks/status/report.ts";
import type { StepResult } from "../../tasks/status/task-reports.ts";
import type { Result, Turn } from "../controller.ts";
import { Application } from "./apply.ts";
import { Attempts } from "./attempts.ts";
import { hasWrites, makePlan } from "./cluster-plan.ts";
import type { DeletionUses } from "./deletion.ts";
import { stopDeletedCluster } from "./deletion.ts";
import type { Directory } from "./directory.ts";
import { asFailure, Blocked } from "./failure.ts";
import type { Lookup } from "./lookup.ts";
import type { Observer } from "./observe.ts";
import { type Reporter, recordedId, type SyncRecord } from "./reporter.ts";
import { REQUEST, readState, writeState } from "./state.ts";

/** The watch's copy is out of date, so the sync begins again from a live read. */
class StaleCache extends Error {}

export interface SyncUses extends DeletionUses {
  observer: Observer;
  reporter: Reporter;
  directory: Directory;
  newManagerClient: NewManagerClient;
}

/** One sync of one cluster, from observe to report, under a claim on its key. */
export class Sync {
  readonly #key: string;
  readonly #record: SyncRecord;
  readonly #attempts: Attempts;
  readonly #manager: ManagerClient;
  readonly #lookup: Lookup;

  constructor(
    private readonly uses: SyncUses,
    private readonly name: ObjectName,
    private readonly claim: Claim,
    private readonly turn: Turn,
  ) {
    this.#key = keyOf(name);
    const { state, report: earlier } = readState(claim);
    this.#record = { state, earlier };
    this.#attempts = new Attempts(state.waits);
    if (claim.requests.some((request) => request.startsWith(REQUEST.resync))) {
      this.#attempts.endWaits();
      state.erasure &&= { ...state.erasure, until: 0 };
    }
    this.#manager = uses.newManagerClient({
      beforeCall: (isWrite) => this.#beforeCall(isWrite),
      afterCall: () => turn.countCall(-1),
    });
    this.#lookup = uses.observer.lookUp(name, this.#manager);
  }

  async run(): Promise<Result & { stored: Stored }> {
    const { uses } = this;
    const record = this.#record;
    const cached = uses.clusters.watcher.items.get(this.#key);
    // A sweep that finds nothing to write has no need of the API server.
    const trustsCache = !this.turn.urgent && cached !== undefined && statusShowsSpec(cached);
    record.cluster = cached;
    record.policy = uses.observer.cachedPolicy(this.name);
    if (cached) this.#lookup.prefetch(record.state.registrationId ?? cached.status.managerId);

    try {
      await this.#converge(trustsCache ? cached : undefined).catch((error) => {
        if (!(error instanceof StaleCache)) throw error;
        return this.#converge(undefined);
      });
    } catch (error) {
      record.failure = asFailure(error);
    }
    record.state.waits = this.#attempts.remaining(record.failure !== undefined);
    const { report, requeueAfterMs = Infinity, isOutage } = await this.#report();
    const stored = writeState(record.state, report);
    return { stored, isOutage, requeueAfterMs: Math.min(requeueAfterMs, this.#attempts.nextDue - Date.now()) };
  }

  #report(): Promise<Result & { report?: Report }> {
    const { observer, reporter } = this.uses;
    const record = this.#record;
    if (record.cluster) return reporter.report(record.cluster, record);
    observer.forget(this.name);
    record.state = { registrationId: record.state.registrationId, waits: record.state.waits };
    return reporter.reportAbsence(this.name, record, this.turn.outages > 0);
  }

  async #converge(cached: ScyllaCluster | undefined): Promise<void> {
    const { uses } = this;
    const record = this.#record;
    const policy = uses.observer.readPolicy(this.name, !cached);
    // Awaited later, unless the cluster fails first.
    policy.catch(() => {});
    const cluster = cached ?? (await uses.clusters.readLive(this.name));
    record.cluster = cluster;
    if (!cluster) {
      const findHeld = () => this.#lookup.find({ lastSeenId: record.state.registrationId });
      return stopDeletedCluster(uses, this.name, { manager: this.#manager, attempts: this.#attempts, findHeld });
    }
    if (record.earlier && record.earlier.uid !== cluster.uid) this.#forgetPredecessor();
    record.observeOnly = uses.operator.reasonToObserve(cluster);

    const findHeld = () =>
      this.#lookup.find({
        recordedId: recordedId(record),
        lastSeenId: record.state.registrationId,
        isUntouched: this.claim.isFirst,
        isFromSweep: !this.turn.urgent,
      });
    const observation = await uses.observer.observe(cluster, { policy, findHeld });
    const { registration } = observation.inManager;
    record.policy = observation.policy;
    record.state.registrationId = registration?.id ?? record.state.registrationId;

    const credentialsLost = this.claim.requests.includes(REQUEST.credentialsLost);
    const plan = makePlan(uses.instance, observation, {
      now: Date.now(),
      knownIds: record.state.knownIds,
      credentialsLost,
    });
    if (!record.observeOnly && hasWrites(plan)) {
      if (cached) throw new StaleCache();
      // A registration that carries our label shows that this Manager keeps labels.
      const tooOld = registration?.labels[LABEL.instance] ? undefined : await uses.directory.versionError();
      if (tooOld) throw new Blocked(tooOld);
    }
    record.application = new Application(observation, plan, this.#manager, this.#attempts);
    if (!record.observeOnly) await record.application.run();
    await this.#readLatestRuns(observation.inManager.id, record.application.results);
  }

  #forgetPredecessor(): void {
    const record = this.#record;
    record.earlier = record.state.statusFields = record.state.erasure = undefined;
    this.#attempts.endWaits();
  }

  async #beforeCall(isWrite: boolean): Promise<void> {
    if (isWrite) await this.#confirmRightToWrite();
    this.turn.countCall(1);
  }

  async #confirmRightToWrite(): Promise<void> {
    const record = this.#record;
    await this.claim.confirm();
    record.observeOnly = record.cluster && this.uses.operator.reasonToObserve(record.cluster);
    if (record.observeOnly) throw new Blocked(record.observeOnly);
  }

  /** Only a run has the cause of a failure, or the time at which it began. */
  async #readLatestRuns(clusterId: string, results: StepResult[]): Promise<void> {
    const known = new Map(this.#record.earlier?.tasks.map((task) => [taskKey(task), task]));
    for (const result of results) {
      const { held, step } = result;
      if (!held || !step.desired || !(held.runs.status === "ERROR" || isRunning(held))) continue;
      const { id, cause, lastError } = known.get(taskKey(step)) ?? {};
      const isKnown = !isRunning(held) && cause && id === held.id && lastError === held.runs.lastError;
      result.latestRun = isKnown ? { cause } : (await this.#manager.listRuns(clusterId, held, 1))[0];
    }
  }
}
