import { taskKey } from "../../resources/task-types.ts";
import { isOwnedBy } from "../../tasks/labels.ts";
import type { Registration } from "../../tasks/model.ts";
import type { Step } from "../../tasks/plan/step.ts";
import { asPlanned } from "../../tasks/plan/wire-form.ts";
import type { Acts } from "../../tasks/status/events.ts";
import type { StepResult } from "../../tasks/status/task-reports.ts";
import type { Attempts } from "./attempts.ts";
import type { ClusterPlanner, Plan, Sources } from "./cluster-plan.ts";
import { RegistrationWrites } from "./registration-writes.ts";
import { TaskWrites } from "./task-writes.ts";

/** Far more than any plan needs. It ends a sync whose plans would never agree with their own writes. */
const MOST_PASSES = 25;

/** Takes Manager to what the spec asks, one write at a time. It plans again wherever a write's result matters. */
export class Application {
  readonly registration: RegistrationWrites;
  readonly #tasks: TaskWrites;
  /** Undefined once a write has outdated it. */
  #plan: Plan | undefined;
  /** Why no task may be written, though Manager has the registration. */
  #halt: string | undefined;

  constructor(
    readonly planner: ClusterPlanner,
    private readonly sources: Sources,
    private readonly attempts: Attempts,
    private readonly noteStop: (task: string) => Promise<void>,
  ) {
    this.registration = new RegistrationWrites(planner, sources.manager, attempts);
    this.#tasks = new TaskWrites(planner, sources.manager, attempts);
  }

  /** What is still to do, if anything. */
  get plan(): Plan {
    this.#plan ??= this.planner.plan();
    return this.#plan;
  }

  get error(): string | undefined {
    return this.registration.error ?? this.#halt;
  }

  get results(): StepResult[] {
    return this.plan.steps.map((step) => ({ step, refusal: this.#tasks.refusalOf(step) }));
  }

  get acts(): Acts {
    const { observation, owner, registration } = this.planner;
    const { changes, loginChanges, formerId } = this.registration;
    const { policy } = observation;
    return { owner, policy, id: registration?.id, formerId, changes, loginChanges, tasks: this.#tasks.acts };
  }

  /** Asks Manager all that the plan needs, and writes nothing. */
  async survey(): Promise<Plan> {
    this.#plan = await this.planner.settle(this.sources);
    return this.#plan;
  }

  forgetPlan(): void {
    this.#plan = undefined;
  }

  async converge({ retriesRefused = false } = {}): Promise<void> {
    if (retriesRefused) this.attempts.forgetRefusals();
    for (let pass = 0; this.planner.registration; pass++) {
      if (pass === MOST_PASSES) throw new Error("the plan keeps changing");
      this.#plan = undefined;
      const plan = await this.planner.settle(this.sources);
      if (await this.#advance(plan, this.planner.registration)) continue;
      this.#plan = plan;
      if (!this.#tasks.needsReadingBack) return;
      await this.readTasks();
      this.#plan = await this.planner.planBreathing();
      return;
    }
    this.#plan = undefined;
  }

  async readTasks(): Promise<void> {
    const { registration, tasks } = this.planner;
    const listed = registration && (await this.sources.manager.listTasks(registration.id));
    for (const task of listed ?? []) if (tasks.has(task.id)) tasks.set(task.id, asPlanned(task));
    this.#plan = undefined;
  }

  /** Does the first part of the plan that has anything to do, and tells whether there was one. */
  async #advance(plan: Plan, held: Registration): Promise<boolean> {
    const { planner, registration } = this;
    const { id } = held;
    if (plan.needsNewId) return this.#move(held);

    // Noted first: a task that was stopped and not noted would pass for one that an administrator stopped.
    const isRecorded = await registration.record(held, plan);
    await Promise.all(planner.unrecordedStops()?.map(this.noteStop) ?? []);
    this.#halt = isRecorded ? undefined : `Manager refused the cluster's labels: ${registration.recordsRefusal}`;
    // Those that are held back go first, since their runs would purge for the others once those are disabled.
    const byUrgency = plan.steps.toSorted((a, b) => Number(b.stop === "held") - Number(a.stop === "held"));
    const hasDisabled = await inTurn(byUrgency, (step) => this.#tasks.disable(id, step));
    // A registration that was ours still serves its tasks while a new token is missing or refused.
    if (!isOwnedBy(held.labels, planner.owner) || !isRecorded) return hasDisabled;
    if (plan.inheritedSecrets && planner.registration !== held) return true;

    for (const write of plan.logins) await registration.writeLogin(planner.registration ?? held, write);
    return this.#writeTasks(id, plan.steps, hasDisabled);
  }

  async #move(held: Registration): Promise<boolean> {
    // Without a token, the cluster could not be registered again.
    if (!this.registration.error) await this.registration.moveToNewId(held);
    return !this.registration.error;
  }

  async #writeTasks(id: string, steps: Step[], hasDisabled: boolean): Promise<boolean> {
    const tasks = this.#tasks;
    const isBlocked = tasks.isBlocked(steps);
    const [free, blocked] = [steps.filter((step) => !isBlocked(step)), steps.filter(isBlocked)];
    // What is to run waits for what is to stop, because a backup that cannot be parked may hold others back.
    const stopping = free.filter(({ held, stop, remove }) => held && (stop || remove));
    const hasStopped = await inTurn(stopping, async (step) => (await tasks.remove(id, step)) || tasks.write(id, step));
    if (hasStopped || hasDisabled) return true;

    const wanted = new Set(blocked.flatMap(({ write }) => (write ? taskKey(write.task) : [])));
    for (const step of blocked) if (step.held && wanted.has(taskKey(step.held))) await tasks.stepAside(id, step);
    return inTurn([...free, ...blocked], (step) => tasks.write(id, step));
  }
}

async function inTurn(steps: Step[], act: (step: Step) => Promise<boolean>): Promise<boolean> {
  let hasActed = false;
  for (const step of steps) if (await act(step)) hasActed = true;
  return hasActed;
}
