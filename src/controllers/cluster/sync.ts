import type { Secrets } from "../../kubernetes/secrets.ts";
import type { NewManagerClient } from "../../manager/client.ts";
import { ManagerRefusal } from "../../manager/errors.ts";
import type { Claim, Stored } from "../../queue/claims.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { thenBreathe } from "../../shared/breathing.ts";
import { noteAbandoned } from "../../snapshots/restore-tasks.ts";
import { Facts } from "../../tasks/plan/facts.ts";
import { oldManagerError } from "../../tasks/plan/registration.ts";
import type { Intent } from "../../tasks/plan/step.ts";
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
import { asFailure } from "./failure.ts";
import type { LeftoverUses, Means } from "./leftovers.ts";
import { Leftovers } from "./leftovers.ts";
import { findLostLogins } from "./login-checks.ts";
import type { HeldCluster, Lookup } from "./lookup.ts";
import type { NextChecks } from "./next-check.ts";
import type { Observation, Observer } from "./observe.ts";
import type { Remembered } from "./remembered.ts";
import { rememberedOf, UNREAD_TOKEN } from "./remembered.ts";
import { type Reporter, recordedId, type SyncRecord } from "./reporter.ts";
import { Conflict, NotFound } from "./request-errors.ts";
import { readDatabase, readResults } from "./results.ts";
import { REQUEST, readState, requestsOf, writeState } from "./state.ts";
import { StaleCache, SyncCalls } from "./sync-calls.ts";
import type { Done } from "./task-actions.ts";
import { actOnTask } from "./task-actions.ts";
import { isUnmanaged, UNMANAGED } from "./unmanaged.ts";
import { writeValidations } from "./validation-writes.ts";

export interface SyncUses extends DeletionUses, LeftoverUses {
  observer: Observer;
  reporter: Reporter;
  directory: Directory;
  secrets: Secrets;
  newManagerClient: NewManagerClient;
  nextChecks: NextChecks;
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
  readonly #lookup: Lookup;
  readonly #remembered: Remembered | undefined;
  readonly #isResync: boolean;
  readonly #lostLogins: string[];
  readonly #facts = new Facts();
  readonly #calls: SyncCalls;

  constructor(
    private readonly uses: SyncUses,
    private readonly name: ObjectName,
    private readonly claim: Claim,
    private readonly turn: Turn,
  ) {
    const { state, report: earlier } = readState(claim);
    this.#record = { state, earlier };
    const isCurrent = state.remembered?.tokenVersion === uses.secrets.tokenVersion(name);
    this.#remembered = isCurrent && claim.requests.length === 0 ? state.remembered : undefined;
    state.remembered = undefined;
    this.#attempts = new Attempts(state.waits);
    this.#lostLogins = requestsOf(claim, REQUEST.loginLost);
    this.#isResync = requestsOf(claim, REQUEST.resync).length > 0;
    if (this.#isResync) {
      if (oldManagerError(uses.directory.lastVersion)) uses.directory.forgetVersion();
      this.#attempts.endWaits();
      this.#facts.askForHosts();
      state.erasure &&= { ...state.erasure, until: 0 };
    }
    const pinners = [...new Set([...(state.pinners ?? []), ...requestsOf(claim, REQUEST.pin)])];
    state.pinners = pinners.length ? pinners : undefined;
    this.#calls = new SyncCalls(uses, this.#record, claim, turn);
    this.#facts.version = uses.directory.recentVersion;
    this.#lookup = uses.observer.lookUp(name, this.#calls.manager, pinners);
  }

  get #sources(): Sources {
    const manager = this.#record.observeOnly ? this.#calls.besideOperator : this.#calls.manager;
    return { manager, version: () => this.uses.directory.version() };
  }

  async run(): Promise<SyncResult> {
    const record = this.#record;
    const cached = this.uses.clusters.watcher.items.get(keyOf(this.name));
    record.cluster = cached;
    // A sweep that finds nothing to write has no need of the API server.
    const trustsCache = !this.turn.urgent && cached !== undefined && statusShowsSpec(cached);
    if (cached && !(trustsCache && this.#remembered))
      this.#lookup.prefetch(record.state.registrationId ?? cached.status.managerId);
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
  async runFor(cluster: ScyllaCluster, request: TaskRequest): Promise<SyncResult & { done?: Done; error?: unknown }> {
    const record = this.#record;
    record.cluster = cluster;
    try {
      const application = await this.#observe(undefined);
      if (!application) throw new NotFound(`this service watches no ScyllaCluster ${keyOf(this.name)}`);
      if (record.observeOnly) throw new Conflict(record.observeOnly);
      if (request.action !== "pause") await application.registration.register(record.earlier?.earlierIds ?? []);
      const done = await actOnTask(application, request, this.#sources);
      if (request.action !== "confirm" || done.step.guard)
        this.uses.reporter.tell(cluster, requestEvent(done.step, request));
      await this.#readResults(application).catch(asFailure);
      return { ...(await this.#finish()), done };
    } catch (error) {
      const isAnswer = error instanceof Conflict || error instanceof NotFound || error instanceof ManagerRefusal;
      if (!isAnswer) record.failure = asFailure(error);
      else if (record.application) await this.#readResults(record.application).catch(asFailure);
      // What the request cut short is left to a sync of its own.
      return { ...(await this.#finish()), requeueAfterMs: 0, error };
    }
  }

  async #converge(cached: ScyllaCluster | undefined): Promise<void> {
    const record = this.#record;
    const application = await this.#observe(cached);
    if (!application) return this.#stopIfDeleted();
    if (record.isUnmanaged) return;
    const { registration, planner } = application;
    const { inManager, policy } = planner.observation;
    if (!record.observeOnly) await registration.register(record.earlier?.earlierIds ?? []);
    await this.#tendLeftovers(inManager, {
      readHosts: async () => (await readDatabase(this.#calls.manager, inManager.id, this.#facts)).hostIds,
      noteAbandoned: async (restore) => {
        const held = planner.registration;
        if (held) planner.registration = (await noteAbandoned(this.#sources.manager, held, restore)) ?? held;
      },
    });
    if (!record.observeOnly) {
      record.state.lent = undefined;
      await application.converge();
    } else if (planner.registration) await registration.lendLogins(planner.registration, record.state);
    if (planner.registration) {
      const tasks = [...planner.tasks.values(), ...inManager.sideTasks];
      const { hasWritten, errors } = await writeValidations(
        this.#sideMeans,
        planner.registration.id,
        tasks,
        policy?.spec,
        record.earlier,
      );
      record.verifyErrors = errors;
      record.isOutdated ||= hasWritten;
    }
    await this.#readResults(application);
  }

  get #sideMeans() {
    return { manager: this.#calls.besideOperator, attempts: this.#attempts };
  }

  async #tendLeftovers(held: HeldCluster, database?: Means["database"]): Promise<void> {
    const leftovers = new Leftovers(this.uses, this.name, held, { ...this.#sideMeans, database });
    await leftovers.tend();
    this.#record.isOutdated ||= leftovers.hasWritten;
  }

  /** Undefined for a name that no selected ScyllaCluster has. */
  async #observe(cached: ScyllaCluster | undefined): Promise<Application | undefined> {
    const { observer, clusters, operator } = this.uses;
    const record = this.#record;
    this.#calls.trustsCache = cached !== undefined;
    record.application = this.#calls.unreadId = undefined;
    record.policy = observer.cachedPolicy(this.name);
    const policy = observer.readPolicy(this.name, !cached);
    // Awaited later, unless the cluster fails first.
    policy.catch(() => {});
    const cluster = cached ?? (await clusters.readLive(this.name));
    record.cluster = cluster;
    if (!cluster) return undefined;
    if (record.earlier && record.earlier.uid !== cluster.uid) this.#forgetPredecessor();
    record.observeOnly = operator.reasonToObserve(cluster);
    record.isUnmanaged = !recordedId(record) && isUnmanaged({ cluster, policy: record.policy }, this.uses);
    if (oldManagerError(this.uses.directory.lastVersion)) await this.#calls.requireNewManager();

    const remembered = cached && this.#remembered;
    const recalled = remembered && (await this.#lookup.recall(remembered));
    const findHeld = async () =>
      recalled ??
      this.#lookup.find({
        uid: cluster.uid,
        recordedId: recordedId(record),
        lastSeenId: record.state.registrationId,
        isUntouched: this.claim.isFirst,
        isFromSweep: !this.turn.urgent,
      });
    const token = recalled && { version: remembered.tokenVersion, token: UNREAD_TOKEN };
    const observation = await observer.observe(cluster, { policy, findHeld, token });
    this.#calls.unreadId = recalled?.id;
    record.policy = observation.policy;
    record.isUnmanaged = isUnmanaged(observation, this.uses);
    if (record.isUnmanaged) record.observeOnly = UNMANAGED;
    record.state.registrationId = observation.inManager.registration?.id ?? record.state.registrationId;
    const pinners = observation.inManager.pins.map(({ targetId }) => targetId);
    record.state.pinners = pinners.length ? pinners : undefined;
    if (this.#isResync)
      this.#lostLogins.push(
        ...(await findLostLogins(this.uses.directory, observation.inManager.registration, record.state)),
      );
    return thenBreathe(() => this.#apply(observation));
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
      mayHaveStopped: requestsOf(this.claim, REQUEST.stopped),
      backups: state.backups,
      hostsUnknownSince: state.hostsUnknownSince,
      lostLogins: this.#lostLogins,
      isDeleted: !cluster,
    });
    this.#record.application = new Application(planner, this.#sources, this.#attempts, (task) =>
      this.claim.bequeath(REQUEST.stopped + task),
    );
    return this.#record.application;
  }

  #stopIfDeleted(): Promise<void> {
    // The database of a cluster that is gone is asked nothing.
    this.#facts.takeQuestions();
    return stopDeletedCluster(this.uses, this.name, {
      lastSeenId: this.#record.state.registrationId,
      findHeld: (lastSeenId) => this.#lookup.find({ lastSeenId }),
      tendLeftovers: (held) => this.#tendLeftovers(held),
      apply: (observation) => this.#apply(observation),
      ...this.#sideMeans,
    });
  }

  async #finish(): Promise<SyncResult> {
    const { observer, reporter, nextChecks } = this.uses;
    const record = this.#record;
    const { state, cluster, application, failure, observeOnly } = record;
    state.waits = this.#attempts.remaining(failure !== undefined);
    if (application && !failure) state.remembered = rememberedOf(application);
    if (application && !observeOnly) this.#remember(application);
    if (!cluster) {
      observer.forget(this.name);
      const { registrationId, waits, stopped, backups, pinners } = state;
      record.state = { registrationId, waits, stopped, backups, pinners };
    }
    const result: Result & { report?: Report } = cluster
      ? await reporter.report(cluster, record)
      : await reporter.reportAbsence(this.name, record, this.turn.outages > 0);

    const { report, isOutage, requeueAfterMs = Infinity } = result;
    const now = Date.now();
    const dueAt = Math.min(
      record.isOutdated ? now : this.#attempts.nextDue,
      report ? nextChecks.after(report, now) : Infinity,
    );
    return {
      report,
      isOutage,
      stored: writeState(record.state, report),
      requeueAfterMs: Math.min(requeueAfterMs, dueAt - now),
    };
  }

  #remember({ planner, plan, error }: Application): void {
    const { state, failure } = this.#record;
    const { database } = planner.facts;
    state.stopped = planner.unrecordedStops();
    state.backups = planner.backups(plan, !failure && !error);
    if (database)
      state.hostsUnknownSince = database.hostIds.length ? undefined : (state.hostsUnknownSince ?? Date.now());
  }

  #forgetPredecessor(): void {
    const record = this.#record;
    record.earlier = record.state.statusFields = record.state.erasure = undefined;
    this.#attempts.endWaits();
  }

  #readResults({ planner }: Application): Promise<void> {
    return readResults(this.#calls.manager, planner, this.#record, this.#isResync);
  }
}
