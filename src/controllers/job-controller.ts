import { hasStatus, KubernetesError } from "../kubernetes/api.ts";
import type { EventRecorder } from "../kubernetes/events.ts";
import type { Jobs } from "../kubernetes/jobs.ts";
import type { ManagerClient, NewManagerClient } from "../manager/client.ts";
import { ManagerError } from "../manager/errors.ts";
import type { Claims } from "../queue/claims.ts";
import type { JobStatus } from "../resources/job.ts";
import { hasEnded } from "../resources/job.ts";
import type { Kind } from "../resources/kind.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import type { ScyllaCluster } from "../resources/scylla-cluster.ts";
import type { Log } from "../shared/log.ts";
import { SECOND_MS } from "../shared/time.ts";
import type { HoldingUses } from "../snapshots/holdings.ts";
import { asSetback, Impossible, Waiting } from "../snapshots/setbacks.ts";
import type { SpecProblem } from "../tasks/desired/job-specs.ts";
import type { Controller, Result, Turn } from "./controller.ts";
import { JobWriter } from "./job-status.ts";

export interface JobUses extends HoldingUses {
  claims: Claims;
  events: EventRecorder;
  newManagerClient: NewManagerClient;
  directory: { version(): Promise<string> };
  log: Log;
}

/** One turn at one object. */
export interface JobTurn<Spec, Status extends JobStatus> {
  uses: JobUses;
  writer: JobWriter<Spec, Status>;
  /** For reads. */
  manager: ManagerClient;
  /** Runs `work` under the claim on a cluster, with a client that may write to it. */
  writeTo<Done>(cluster: ObjectName, work: (manager: ManagerClient) => Promise<Done>): Promise<Done>;
}

export interface JobSteps {
  /** Throws Waiting, Impossible, or a refusal of Manager's, which is as final. */
  advance(): Promise<Result>;
  /** Undoes what must not outlast a failure, and writes it to status. */
  fail(failure: Impossible): Promise<Result>;
}

const CLAIM_PATIENCE_MS = 2 * SECOND_MS;
const SHORTEST_PAUSE_MS = 100;
const LONGEST_PAUSE_IN_WAIT_MS = 10 * SECOND_MS;

/** What has only just begun may be over soon, so the pause grows with the time that it has taken. */
export const pauseSince = (since: number | undefined, longestMs = SECOND_MS): Result => ({
  requeueAfterMs: Math.min(Math.max(SHORTEST_PAUSE_MS, (Date.now() - (since ?? Date.now())) / 4), longestMs),
});

/** The controller of a kind whose objects each ask for one piece of work. Its phase is in the object's status. */
export class JobController<Spec, Status extends JobStatus> implements Controller {
  readonly kind: Kind;

  constructor(
    private readonly objects: Jobs<Spec, Status>,
    private readonly uses: JobUses,
    private readonly stepsOf: (turn: JobTurn<Spec, Status>) => JobSteps,
  ) {
    this.kind = objects.kind;
  }

  async reconcile(name: ObjectName, turn: Turn): Promise<Result> {
    const claim = await this.uses.claims.claim(`${this.kind.plural}:${keyOf(name)}`);
    try {
      const job = await this.objects.readLive(name);
      return job ? await this.#advance(this.#turnAt(new JobWriter(job, this.objects, this.uses), turn)) : {};
    } catch (error) {
      if (hasStatus(error, 409) || hasStatus(error, 404)) return { requeueAfterMs: SHORTEST_PAUSE_MS };
      if (error instanceof KubernetesError || error instanceof ManagerError) return { isOutage: true };
      throw error;
    } finally {
      await claim.release();
    }
  }

  async #advance(turn: JobTurn<Spec, Status>): Promise<Result> {
    const steps = this.stepsOf(turn);
    const { writer } = turn;
    const note = (changes: JobStatus) => writer.update(changes as Partial<Status>);
    try {
      return await steps.advance().catch((error) => {
        const setback = asSetback(error);
        if (setback instanceof Impossible) return steps.fail(setback);
        throw setback;
      });
    } catch (error) {
      if (hasEnded(writer.status)) throw error;
      if (error instanceof Waiting) {
        await note({ phase: "Pending", reason: error.reason, message: error.message });
        return pauseSince(Date.parse(writer.status.progressAt ?? ""), LONGEST_PAUSE_IN_WAIT_MS);
      }
      if (error instanceof ManagerError)
        await note({
          phase: writer.status.phase ?? "Pending",
          reason: "ManagerUnavailable",
          message: `waiting for Manager: ${error.message}`,
        });
      throw error;
    }
  }

  #turnAt(writer: JobWriter<Spec, Status>, { urgent, countCall }: Turn): JobTurn<Spec, Status> {
    const { uses } = this;
    const beforeCall = (confirm?: () => Promise<AbortSignal>) => async (isWrite: boolean) => {
      if (isWrite && !confirm) throw new Error("a write to Manager without the cluster's claim");
      const signal = isWrite ? await confirm?.() : undefined;
      countCall(1);
      return signal;
    };
    const manager = uses.newManagerClient({
      beforeCall: beforeCall(),
      afterCall: () => countCall(-1),
      failsFast: !urgent,
    });
    const writeTo: JobTurn<Spec, Status>["writeTo"] = async (cluster, work) => {
      const claim = await uses.claims.claim(keyOf(cluster), CLAIM_PATIENCE_MS);
      try {
        return await work(manager.withHooks({ beforeCall: beforeCall(claim.confirm) }));
      } finally {
        await claim.release();
      }
    };
    return { uses, writer, manager, writeTo };
  }
}

/** Undefined if there is none. The objects of one outside the selection are another installation's to see to. */
export async function findCluster(
  { clusters }: JobUses,
  name: ObjectName,
): Promise<ScyllaCluster | "unselected" | undefined> {
  return (await clusters.readLive(name)) ?? ((await clusters.readWhole(name)) && "unselected");
}

export const invalidSpec = (problems: SpecProblem[]): Impossible =>
  new Impossible("InvalidSpec", problems.map(({ message }) => message).join("; "));
