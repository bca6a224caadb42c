import type { ManagerClient } from "../../manager/client.ts";
import { ManagerRefusal } from "../../manager/errors.ts";
import { taskKey } from "../../resources/task-types.ts";
import type { HeldTask } from "../../tasks/model.ts";
import { isRunning, runsOnce } from "../../tasks/model.ts";
import { stoppedForms } from "../../tasks/plan/parking.ts";
import { isPinned, pinnersOf } from "../../tasks/plan/pins.ts";
import type { Step, Write } from "../../tasks/plan/step.ts";
import { asPlanned, asSent } from "../../tasks/plan/wire-form.ts";
import { showsStart } from "../../tasks/status/cluster-status.ts";
import type { Act } from "../../tasks/status/events.ts";
import type { Attempts } from "./attempts.ts";
import type { ClusterPlanner } from "./cluster-plan.ts";

/** A sync's writes to one cluster's tasks. Each returns whether it tried anything, after which the plan is out of date. */
export class TaskWrites {
  readonly acts: Act[] = [];
  #hasStarted = false;

  constructor(
    private readonly planner: ClusterPlanner,
    private readonly manager: ManagerClient,
    private readonly attempts: Attempts,
  ) {}

  /** Why Manager does not hold the step's task as planned. */
  refusalOf({ held, write }: Step): string | undefined {
    const ofHeld = ["disable", "remove", "start"].map((act) => held && `${act}/${held.id}`);
    return [...ofHeld, write?.subject].map((subject) => this.attempts.refusalOf(subject)).find(Boolean);
  }

  async disable(clusterId: string, step: Step): Promise<boolean> {
    const { held } = step;
    if (!held || !step.disable || this.attempts.isRefused(`disable/${held.id}`)) return false;
    await this.attempts.attempt(`disable/${held.id}`, [], async () => {
      await this.manager.disableTask(clusterId, held);
      this.planner.tasks.set(held.id, { ...held, enabled: false, runs: { ...held.runs, nextRun: undefined } });
      this.acts.push({ did: "disable", step });
      if (step.remove) this.planner.facts.listings.clear();
    });
    return true;
  }

  async remove(clusterId: string, step: Step): Promise<boolean> {
    const { held } = step;
    if (!held || !step.remove || step.disable || this.attempts.isRefused(`remove/${held.id}`)) return false;
    await this.attempts.attempt(`remove/${held.id}`, [], async () => {
      // A run that outlives its task can never be stopped.
      if (held.enabled || held.isParked || isRunning(held)) await this.manager.disableTask(clusterId, held);
      await this.manager.deleteTask(clusterId, held);
      this.planner.tasks.delete(held.id);
      this.acts.push({ did: "remove", step });
    });
    return true;
  }

  async write(clusterId: string, step: Step): Promise<boolean> {
    const { held, write, desired } = step;
    if (held && step.start) return this.#start(clusterId, held);
    if (!write || this.attempts.isRefused(write.subject)) return false;
    const request = [desired?.spec, desired?.rules, step.stop, pinnersOf(write.task)];
    const send = async () => {
      await (held ? this.#update(clusterId, held, write) : this.#create(clusterId, write));
      this.acts.push({ did: "write", step });
    };
    const mustGoOn = write.form || (held && isPinned(write.task) && !isPinned(held));
    const refusal = await this.attempts[mustGoOn ? "attemptOrGoOn" : "attempt"](write.subject, request, send);
    if (held && write.runNow && !refusal) await this.#start(clusterId, held);
    return true;
  }

  async #start(clusterId: string, { id }: HeldTask): Promise<boolean> {
    const task = this.planner.tasks.get(id);
    if (!task || this.attempts.isRefused(`start/${id}`)) return false;
    await this.attempts.attempt(`start/${id}`, [], async () => {
      // A retry goes on where the failed run stopped; a new start is a new run.
      await this.manager.startTask(clusterId, task, { continues: task.runs.status !== "DONE" && !runsOnce(task) });
      this.planner.tasks.set(id, { ...task, runs: { ...task.runs, status: "RUNNING" } });
      this.#hasStarted = true;
    });
    return true;
  }

  /** Names are unique, so a task that is to have another's waits until that one has been renamed. */
  isBlocked(steps: Step[]): (step: Step) => boolean {
    const leaving = new Set(
      steps.flatMap(({ held, write }) => (held && write && write.task.name !== held.name ? taskKey(held) : [])),
    );
    return ({ held, write }) =>
      write !== undefined && write.task.name !== held?.name && leaving.has(taskKey(write.task));
  }

  /** Of two tasks that wait for each other's name, one has to take a third. */
  async stepAside(clusterId: string, step: Step): Promise<void> {
    const { held, write } = step;
    if (!held || !write || this.attempts.isRefused(write.subject)) return;
    const aside = { ...write, task: { ...write.task, name: `renaming-${held.id}-` } };
    await this.attempts.attempt(`aside/${held.id}`, [write.task.name], () => this.#update(clusterId, held, aside));
  }

  /** Only Manager knows what came of a start, and which start it gave a task that was created without one. */
  get needsReadingBack(): boolean {
    return (
      this.#hasStarted ||
      this.acts.some(({ did, step: { held, write, desired } }) => {
        return did === "write" && !held && write?.task.start === undefined && desired && showsStart(desired);
      })
    );
  }

  async #create(clusterId: string, { task }: Write): Promise<void> {
    const id = await this.manager.createTask(clusterId, asSent(task));
    this.planner.tasks.set(id, { ...task, id, runs: { status: "NEW", clusterSuspended: false } });
  }

  async #update(clusterId: string, held: HeldTask, { task, form }: Write): Promise<void> {
    const { tasks } = this.planner;
    // An update never stops a run.
    if (form && tasks.get(held.id)?.enabled && isRunning(held)) await this.manager.stopRun(clusterId, held);
    const neighbours = form ? this.planner.backupPlaces() : [];
    const forms = form ? stoppedForms(task, form === "parked", neighbours) : [task];
    let firstRefusal: unknown;
    for (const candidate of forms) {
      try {
        const sent = asSent(candidate);
        await this.manager.updateTask(clusterId, held, sent);
        tasks.set(
          held.id,
          asPlanned({ ...sent, id: held.id, runs: { ...held.runs, nextRun: undefined, isRetryPending: false } }),
        );
        return;
      } catch (error) {
        if (!(error instanceof ManagerRefusal)) throw error;
        firstRefusal ??= error;
      }
    }
    throw firstRefusal;
  }
}
