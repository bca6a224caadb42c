import { SecretError } from "../../kubernetes/secrets.ts";
import type { ManagerClient } from "../../manager/client.ts";
import { taskKey } from "../../resources/task-types.ts";
import { LABEL, withLabels, writeList } from "../../tasks/labels.ts";
import type { Registration } from "../../tasks/model.ts";
import { blocksRemoval, type Write } from "../../tasks/plan/plan.ts";
import { showsStart } from "../../tasks/status/cluster-status.ts";
import type { Acts } from "../../tasks/status/events.ts";
import type { StepResult } from "../../tasks/status/task-reports.ts";
import type { Attempts } from "./attempts.ts";
import type { Plan } from "./cluster-plan.ts";
import { isRegistered } from "./cluster-plan.ts";
import type { CqlWrite } from "./cql.ts";
import { describeCqlWrite } from "./cql.ts";
import type { Observation } from "./observe.ts";

/** Carries out a plan, one write at a time. What was done stays on record here if an outage cuts it short. */
export class Application {
  readonly results: StepResult[];
  registration: Registration | undefined;
  /** Why the registration is not as it should be. */
  registrationError: string | undefined;
  registrationWritten = false;
  readonly cqlWritten: CqlWrite[] = [];
  readonly cqlRefusals: string[] = [];

  constructor(
    readonly observation: Observation,
    readonly plan: Plan,
    private readonly manager: ManagerClient,
    private readonly attempts: Attempts,
  ) {
    this.results = plan.steps.map((step) => ({ step, held: step.held }));
    this.registration = observation.inManager.registration;
    if (observation.token instanceof SecretError) this.registrationError = observation.token.message;
  }

  get acts(): Acts {
    const { observation, plan, results } = this;
    const { id, registration: before } = observation.inManager;
    const registration =
      before && this.registrationWritten ? { id, changes: plan.registration?.changes ?? [] } : undefined;
    return {
      owner: plan.owner,
      policy: observation.policy,
      registration,
      cql: this.cqlWritten.map(describeCqlWrite),
      results,
    };
  }

  async run(): Promise<void> {
    await this.#register();
    if (!this.registration) return;
    const { id } = this.registration;

    // Noted first: a task that was disabled and not noted would pass for one that an administrator disabled.
    await this.#noteSuspensions();
    for (const result of this.results) if (result.step.disable) await this.#disable(id, result);
    // A registration that was ours still serves its tasks while a new token is missing or refused.
    if (!this.registrationWritten && !isRegistered(this.observation, this.plan)) return;

    for (const write of this.plan.cql) await this.#writeCql(this.registration, write);
    for (const result of this.results) if (result.step.desired) await this.#write(id, result);
    for (const result of this.results) if (!result.step.desired) await this.#removeOrKeep(id, result);
    await this.#noteSuspensions();
    await this.#readBackStarts(id);
  }

  async #register(): Promise<void> {
    const { token, cluster } = this.observation;
    const { desired, changes } = this.plan.registration ?? {};
    if (!desired || token instanceof SecretError) return;
    const refusal = await this.attempts.attempt("registration", [token.version, cluster.uid], () =>
      this.registration ? this.manager.updateCluster(desired) : this.manager.createCluster(desired),
    );
    if (refusal) {
      const hint = refusal.includes("unable to connect") ? "; a wrong auth token looks the same" : "";
      this.registrationError = `Manager refused the cluster: ${refusal}${hint}`;
      return;
    }
    this.registration = desired;
    this.registrationWritten = true;
    if (changes?.some(({ field }) => field === "authToken")) this.attempts.endWaits();
  }

  async #writeCql(held: Registration, write: CqlWrite): Promise<void> {
    const { part, version, values } = write;
    const desired = write.apply(held);
    const refusal = await this.attempts.attempt(`cql/${part}`, [version], async () => {
      // Before the label goes, which is all that says whose they are.
      if (!values) await this.manager.deleteClusterSecret(held.id, part === "tls" ? "ssl_user_cert" : "cql_creds");
      await this.manager.updateCluster(desired, values);
    });
    if (refusal) {
      this.cqlRefusals.push(`Manager refused cql.${part}Secret: ${refusal}`);
      return;
    }
    this.registration = desired;
    this.cqlWritten.push(write);
    // A backup is checked over CQL, so new credentials may be what it was waiting for.
    this.attempts.endWaits();
  }

  async #noteSuspensions(): Promise<void> {
    const held = this.registration;
    const names = this.results.flatMap(({ step, held: task, removed }) => {
      const awaitsResume = step.write?.task.enabled && step.wasSuspended && !task?.enabled;
      return !removed && (step.suspended || awaitsResume) ? [step, task ?? step].map(taskKey) : [];
    });
    const label = writeList([...new Set(names)].sort()) || undefined;
    if (!held || held.labels[LABEL.suspendedTasks] === label) return;
    const desired = { ...held, labels: withLabels(held.labels, { [LABEL.suspendedTasks]: label }) };
    const refusal = await this.attempts.attempt("suspensions", [label], () => this.manager.updateCluster(desired));
    if (!refusal) this.registration = desired;
  }

  async #disable(clusterId: string, result: StepResult): Promise<void> {
    const { held } = result;
    if (!held) return;
    result.refusal = await this.attempts.attempt(`disable/${held.id}`, [], async () => {
      await this.manager.disableTask(clusterId, held);
      result.held = { ...held, enabled: false, runs: { ...held.runs, nextRun: undefined } };
      result.disabled = true;
    });
  }

  async #write(clusterId: string, result: StepResult): Promise<void> {
    const { write, desired } = result.step;
    if (!write) return;
    const request = [desired?.spec, desired?.rules];
    result.refusal ??= await this.attempts.attempt(taskKey(result.step), request, () =>
      result.held ? this.#update(clusterId, result, write) : this.#create(clusterId, result, write),
    );
  }

  async #create(clusterId: string, result: StepResult, { task }: Write): Promise<void> {
    const id = await this.manager.createTask(clusterId, task);
    result.held = { ...task, id, runs: { status: "NEW", clusterSuspended: false } };
    result.written = true;
  }

  async #update(clusterId: string, result: StepResult, { task, runNow }: Write): Promise<void> {
    const { held } = result;
    if (!held) return;
    await this.manager.updateTask(clusterId, held, task);
    result.held = { ...task, id: held.id, runs: { ...held.runs, nextRun: undefined } };
    result.written = true;
    if (runNow) await this.manager.startTask(clusterId, held);
  }

  async #removeOrKeep(clusterId: string, result: StepResult): Promise<void> {
    const { held, step } = result;
    if (!held || !step.remove) return;
    const isBlocked = this.results.some(
      (other) => other.step.type === step.type && blocksRemoval({ desired: other.step.desired, held: other.held }),
    );
    if (isBlocked) {
      result.keptRunning = true;
      return this.#write(clusterId, result);
    }
    result.refusal = await this.attempts.attempt(`remove/${held.id}`, [], async () => {
      await this.manager.removeTask(clusterId, held);
      result.removed = true;
    });
  }

  /** Manager chose the start of a task that was created without one; status would otherwise change at the next sweep. */
  async #readBackStarts(clusterId: string): Promise<void> {
    const created = this.results.filter(({ step, written }) => written && !step.held);
    if (!created.some(({ step, held }) => held?.start === undefined && step.desired && showsStart(step.desired)))
      return;
    const tasks = new Map((await this.manager.listTasks(clusterId))?.map((task) => [task.id, task]));
    for (const result of created) result.held = tasks.get(result.held?.id ?? "") ?? result.held;
  }
}
