import type { ManagerClient } from "../../manager/client.ts";
import type { Claim } from "../../queue/claims.ts";
import type { CallCounter } from "../../queue/slots.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { taskKey } from "../../resources/task-types.ts";
import { LABEL } from "../../tasks/labels.ts";
import { isRunning } from "../../tasks/model.ts";
import { statusShowsSpec } from "../../tasks/status/cluster-status.ts";
import type { StepResult } from "../../tasks/status/task-reports.ts";
import { Application } from "./apply.ts";
import { Attempts } from "./attempts.ts";
import type { Context } from "./context.ts";
import { retire } from "./deletion.ts";
import { asFailure, Blocked } from "./failure.ts";
import { Lookup } from "./lookup.ts";
import { hasWrites, makePlan, observe, readPolicy } from "./observe.ts";
import { type Conclusion, conclude, concludeAbsence, type Progress, recordedId } from "./reporter.ts";
import { REQUEST, readState } from "./state.ts";

export interface Turn {
  urgent: boolean;
  countCall: CallCounter;
}

/** The watch's copy is out of date, so the sync begins again from a live read. */
class StaleCache extends Error {}

/** One sync of one cluster, from observe to report, under a claim on its key. */
export class Sync {
  readonly #key: string;
  readonly #progress: Progress;
  readonly #attempts: Attempts;
  readonly #manager: ManagerClient;
  readonly #lookup: Lookup;

  constructor(
    private readonly context: Context,
    private readonly name: ObjectName,
    private readonly claim: Claim,
    private readonly turn: Turn,
  ) {
    this.#key = keyOf(name);
    const { state, report: earlier } = readState(claim);
    this.#progress = { state, earlier };
    this.#attempts = new Attempts(state.waits);
    if (claim.requests.some((request) => request.startsWith(REQUEST.resync))) {
      this.#attempts.endWaits();
      state.erasure &&= { ...state.erasure, until: 0 };
    }
    this.#manager = context.newManagerClient({
      beforeCall: (isWrite) => this.#beforeCall(isWrite),
      afterCall: () => turn.countCall(-1),
    });
    this.#lookup = new Lookup(context, this.#manager, this.#key);
  }

  async run(): Promise<Conclusion> {
    const { context } = this;
    const progress = this.#progress;
    const cached = context.clusters.watcher.items.get(this.#key);
    // A sweep that finds nothing to write has no need of the API server.
    const trustsCache = !this.turn.urgent && cached !== undefined && statusShowsSpec(cached);
    progress.cluster = cached;
    progress.policy = context.policies.watcher.items.get(this.#key);
    if (cached) this.#lookup.prefetch(progress.state.registrationId ?? cached.status.managerId);

    try {
      await this.#converge(trustsCache ? cached : undefined).catch((error) => {
        if (!(error instanceof StaleCache)) throw error;
        return this.#converge(undefined);
      });
    } catch (error) {
      progress.failure = asFailure(error);
    }
    progress.state.waits = this.#attempts.remaining(progress.failure !== undefined);
    const conclusion = progress.cluster
      ? await conclude(context, progress.cluster, progress)
      : await concludeAbsence(context, this.name, progress);
    return { ...conclusion, dueAt: Math.min(conclusion.dueAt, this.#attempts.nextDue) };
  }

  async #converge(cached: ScyllaCluster | undefined): Promise<void> {
    const { context } = this;
    const progress = this.#progress;
    const policy = readPolicy(context, this.name, !cached);
    // Awaited later, unless the cluster fails first.
    policy.catch(() => {});
    const cluster = cached ?? (await context.clusters.readLive(this.name));
    progress.cluster = cluster;
    if (!cluster) {
      const lastSeenId = progress.state.registrationId;
      return retire(context, this.name, { manager: this.#manager, attempts: this.#attempts, lastSeenId });
    }
    if (progress.earlier && progress.earlier.uid !== cluster.uid) this.#forgetPredecessor();
    progress.observeOnly = context.operator.reasonToObserve(cluster);

    const findHeld = () =>
      this.#lookup.find({
        recordedId: recordedId(progress),
        lastSeenId: progress.state.registrationId,
        isUntouched: this.claim.isFirst,
        isFromSweep: !this.turn.urgent,
      });
    const observation = await observe(context, cluster, { policy, findHeld });
    const { registration } = observation.inManager;
    progress.policy = observation.policy;
    progress.state.registrationId = registration?.id ?? progress.state.registrationId;

    const credentialsLost = this.claim.requests.includes(REQUEST.credentialsLost);
    const plan = makePlan(context.instance, observation, { knownIds: progress.state.knownIds, credentialsLost });
    if (!progress.observeOnly && hasWrites(plan)) {
      if (cached) throw new StaleCache();
      // A registration that carries our label shows that this Manager keeps labels.
      const tooOld = registration?.labels[LABEL.instance] ? undefined : await context.directory.versionError();
      if (tooOld) throw new Blocked(tooOld);
    }
    progress.application = new Application(observation, plan, this.#manager, this.#attempts);
    if (!progress.observeOnly) await progress.application.run();
    await this.#readLatestRuns(observation.inManager.id, progress.application.results);
  }

  #forgetPredecessor(): void {
    const progress = this.#progress;
    progress.earlier = progress.state.statusFields = progress.state.erasure = undefined;
    this.#attempts.endWaits();
  }

  async #beforeCall(isWrite: boolean): Promise<void> {
    if (!this.turn.urgent) await this.context.slots.giveWay();
    if (isWrite) await this.#confirmRightToWrite();
    this.turn.countCall(1);
  }

  async #confirmRightToWrite(): Promise<void> {
    const progress = this.#progress;
    await this.claim.confirm();
    progress.observeOnly = progress.cluster && this.context.operator.reasonToObserve(progress.cluster);
    if (progress.observeOnly) throw new Blocked(progress.observeOnly);
  }

  /** Only a run has the cause of a failure, or the time at which it began. */
  async #readLatestRuns(clusterId: string, results: StepResult[]): Promise<void> {
    const known = new Map(this.#progress.earlier?.tasks.map((task) => [taskKey(task), task]));
    for (const result of results) {
      const { held, step } = result;
      if (!held || !step.desired || !(held.runs.status === "ERROR" || isRunning(held))) continue;
      const { id, cause, lastError } = known.get(taskKey(step)) ?? {};
      const isKnown = !isRunning(held) && cause && id === held.id && lastError === held.runs.lastError;
      result.latestRun = isKnown ? { cause } : (await this.#manager.listRuns(clusterId, held, 1))[0];
    }
  }
}
