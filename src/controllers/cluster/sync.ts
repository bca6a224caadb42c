import type { NewManagerClient } from "../../manager/client.ts";
import { ManagerRefusal } from "../../manager/errors.ts";
import type { Claim, Stored } from "../../queue/claims.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { ownsSnapshots } from "../../resources/task-types.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { LABEL } from "../../tasks/labels.ts";
import { isRunning } from "../../tasks/model.ts";
import { Facts } from "../../tasks/plan/facts.ts";
import { DUE_SOON_MS } from "../../tasks/plan/plan.ts";
import { oldManagerError } from "../../tasks/plan/registration.ts";
import type { Intent, Step } from "../../tasks/plan/step.ts";
import { statusShowsSpec } from "../../tasks/status/cluster-status.ts";
import { requestEvent } from "../../tasks/status/events.ts";
import type { Report } from "../../tasks/status/report.ts";
import { listedTasks } from "../../tasks/status/report.ts";
import type { Result, Turn } from "../controller.ts";
import { Application } from "./apply.ts";
import { Attempts } from "./attempts.ts";
import type { Sources } from "./cluster-plan.ts";
import { ClusterPlanner } from "./cluster-plan.ts";
import type { DeletionUses } from "./deletion.ts";
import { stopDeletedCluster } from "./deletion.ts";
import type { Directory } from "./directory.ts";
import { asFailure, Blocked } from "./failure.ts";
import type { Lookup } from "./lookup.ts";
import type { Observation, Observer } from "./observe.ts";
import { type Reporter, recordedId, type SyncRecord } from "./reporter.ts";
import { REQUEST, readState, writeState } from "./state.ts";
import { actOnTask, Conflict, NotFound } from "./task-actions.ts";

/** The watch's copy is out of date, so the sync begins again from a live read. */
class StaleCache extends Error {}

export interface SyncUses extends DeletionUses {
  observer: Observer;
  reporter: Reporter;
  directory: Directory;
  newManagerClient: NewManagerClient;
  resyncIntervalMs: number;
}

/** What a user asks of a task through the API. */
export interface TaskRequest extends Intent {
  username: string;
}

export interface SyncResult extends Result {
  report: Report | undefined;
  stored: Stored;
}

/** One sync of one cluster, from observe to report, under a claim on its key. */
export class Sync {
  readonly #record: SyncRecord;
  readonly #attempts: Attempts;
  readonly #sources: Sources;
  readonly #lookup: Lookup;
  readonly #facts = new Facts();
  #trustsCache = false;

  constructor(
    private readonly uses: SyncUses,
    private readonly name: ObjectName,
    private readonly claim: Claim,
    private readonly turn: Turn,
  ) {
    const { state, report: earlier } = readState(claim);
    this.#record = { state, earlier };
    this.#attempts = new Attempts(state.waits);
    if (claim.requests.some((request) => request.startsWith(REQUEST.resync))) {
      this.#attempts.endWaits();
      this.#facts.askForHosts();
      state.erasure &&= { ...state.erasure, until: 0 };
    }
    const manager = uses.newManagerClient({
      beforeCall: (isWrite) => this.#beforeCall(isWrite),
      afterCall: () => turn.countCall(-1),
    });
    this.#sources = { manager, version: () => uses.directory.version() };
    this.#lookup = uses.observer.lookUp(name, manager);
  }

  async run(): Promise<SyncResult> {
    const record = this.#record;
    const cached = this.uses.clusters.watcher.items.get(keyOf(this.name));
    record.cluster = cached;
    if (cached) this.#lookup.prefetch(record.state.registrationId ?? cached.status.managerId);
    // A sweep that finds nothing to write has no need of the API server.
    const trustsCache = !this.turn.urgent && cached !== undefined && statusShowsSpec(cached);
    try {
      await this.#converge(trustsCache ? cached : undefined).catch((error) => {
        if (!(error instanceof StaleCache)) throw error;
        return this.#converge(undefined);
      });
    } catch (error) {
      record.failure = asFailure(error);
    }
    return this.#finish();
  }

  /** The result comes with any error, since the sync has to be reported all the same. */
  async runFor(cluster: ScyllaCluster, request: TaskRequest): Promise<SyncResult & { step?: Step; error?: unknown }> {
    const record = this.#record;
    record.cluster = cluster;
    try {
      const application = await this.#observe(undefined);
      if (!application) throw new NotFound(`this service watches no ScyllaCluster ${keyOf(this.name)}`);
      if (record.observeOnly) throw new Conflict(record.observeOnly);
      if (request.action !== "pause") await application.registration.register(record.earlier?.earlierIds ?? []);
      const step = await actOnTask(application, request, this.#sources);
      this.uses.reporter.tell(cluster, requestEvent(step, request));
      await this.#readLatestRuns(application).catch(asFailure);
      return { ...(await this.#finish()), step };
    } catch (error) {
      const isAnswer = error instanceof Conflict || error instanceof NotFound || error instanceof ManagerRefusal;
      if (!isAnswer) record.failure = asFailure(error);
      else if (record.application) await this.#readLatestRuns(record.application).catch(asFailure);
      // What the request cut short is left to a sync of its own.
      return { ...(await this.#finish()), requeueAfterMs: 0, error };
    }
  }

  async #converge(cached: ScyllaCluster | undefined): Promise<void> {
    const record = this.#record;
    const application = await this.#observe(cached);
    if (!application) return this.#stopIfDeleted();
    if (!record.observeOnly) {
      await application.registration.register(record.earlier?.earlierIds ?? []);
      await application.converge();
    }
    await this.#readLatestRuns(application);
  }

  /** Undefined for a name that no selected ScyllaCluster has. */
  async #observe(cached: ScyllaCluster | undefined): Promise<Application | undefined> {
    const { observer, clusters, operator } = this.uses;
    const record = this.#record;
    this.#trustsCache = cached !== undefined;
    record.application = undefined;
    record.policy = observer.cachedPolicy(this.name);
    const policy = observer.readPolicy(this.name, !cached);
    // Awaited later, unless the cluster fails first.
    policy.catch(() => {});
    const cluster = cached ?? (await clusters.readLive(this.name));
    record.cluster = cluster;
    if (!cluster) return undefined;
    if (record.earlier && record.earlier.uid !== cluster.uid) this.#forgetPredecessor();
    record.observeOnly = operator.reasonToObserve(cluster);

    const findHeld = () =>
      this.#lookup.find({
        recordedId: recordedId(record),
        lastSeenId: record.state.registrationId,
        isUntouched: this.claim.isFirst,
        isFromSweep: !this.turn.urgent,
      });
    const observation = await observer.observe(cluster, { policy, findHeld });
    record.policy = observation.policy;
    record.state.registrationId = observation.inManager.registration?.id ?? record.state.registrationId;
    return this.#apply(observation);
  }

  #apply(observation: Observation): Application {
    const { state, earlier, cluster } = this.#record;
    const planner = new ClusterPlanner(observation, {
      instance: this.uses.instance,
      now: Date.now,
      facts: this.#facts,
      failures: this.#attempts,
      sightings: listedTasks(earlier),
      knownIds: state.knownIds,
      stopped: state.stopped,
      credentialsLost: this.claim.requests.includes(REQUEST.credentialsLost),
      isDeleted: !cluster,
    });
    this.#record.application = new Application(planner, this.#sources, this.#attempts);
    return this.#record.application;
  }

  #stopIfDeleted(): Promise<void> {
    // The database of a cluster that is gone is asked nothing.
    this.#facts.takeQuestions();
    return stopDeletedCluster(this.uses, this.name, {
      findHeld: () => this.#lookup.find({ lastSeenId: this.#record.state.registrationId }),
      apply: (observation) => this.#apply(observation),
      manager: this.#sources.manager,
      attempts: this.#attempts,
    });
  }

  async #finish(): Promise<SyncResult> {
    const { observer, reporter, resyncIntervalMs } = this.uses;
    const record = this.#record;
    const { state, cluster, application, failure, observeOnly } = record;
    state.waits = this.#attempts.remaining(failure !== undefined);
    if (application && !observeOnly) state.stopped = application.planner.unrecordedStops();
    if (!cluster) {
      observer.forget(this.name);
      record.state = { registrationId: state.registrationId, waits: state.waits, stopped: state.stopped };
    }
    const result: Result & { report?: Report } = cluster
      ? await reporter.report(cluster, record)
      : await reporter.reportAbsence(this.name, record, this.turn.outages > 0);

    const { report, isOutage, requeueAfterMs = Infinity } = result;
    const now = Date.now();
    const dueAt = Math.min(
      this.#attempts.nextDue,
      report && !observeOnly ? nextCheck(report, now, resyncIntervalMs) : Infinity,
    );
    return {
      report,
      isOutage,
      stored: writeState(record.state, report),
      requeueAfterMs: Math.min(requeueAfterMs, dueAt - now),
    };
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
    if (this.#trustsCache) throw new StaleCache();
    // A registration that carries our label shows that this Manager keeps labels.
    const keepsLabels = record.application?.planner.registration?.labels[LABEL.instance];
    const tooOld = keepsLabels ? undefined : oldManagerError(await this.#sources.version());
    if (tooOld) throw new Blocked(tooOld);
    await this.claim.confirm();
    record.observeOnly = record.cluster && this.uses.operator.reasonToObserve(record.cluster);
    if (record.observeOnly) throw new Blocked(record.observeOnly);
  }

  /** Only a run has the cause of a failure, or the time at which it began. */
  async #readLatestRuns({ plan, planner }: Application): Promise<void> {
    const record = this.#record;
    const known = new Map(record.earlier?.tasks.map((task) => [task.id, task]));
    record.latestRuns = new Map();
    for (const { held, desired } of plan.steps) {
      if (!held || !desired || !planner.registration || !(held.runs.status === "ERROR" || isRunning(held))) continue;
      const { cause, lastError } = known.get(held.id) ?? {};
      const isKnown = !isRunning(held) && cause && lastError === held.runs.lastError;
      const [run] = isKnown ? [{ cause }] : await this.#sources.manager.listRuns(planner.registration.id, held, 1);
      if (run) record.latestRuns.set(held.id, run);
    }
  }
}

/** Sweeps may be further apart than `DUE_SOON_MS`, so a sync is set for just before a backup, to ask for the hosts. */
function nextCheck({ tasks }: Report, now: number, resyncIntervalMs: number): number {
  const backups = tasks.filter(ownsSnapshots);
  if (!backups.some(({ lastSuccess, lastError }) => lastSuccess ?? lastError)) return Infinity;
  const times = backups.flatMap(({ nextRun }) => {
    if (nextRun === undefined || nextRun > now + resyncIntervalMs + DUE_SOON_MS) return [];
    // One that is due already has been asked about, and the sync after it learns of its next run.
    return nextRun - CHECK_LEAD_MS > now ? nextRun - CHECK_LEAD_MS : Math.max(nextRun, now) + SECOND_MS;
  });
  return Math.min(...times);
}

const CHECK_LEAD_MS = 15 * SECOND_MS;
