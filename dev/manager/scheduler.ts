import type { Clock } from "./clock.ts";
import { ApiError } from "./errors.ts";
import { later, msOf, type Time, timeAt, ZERO_TIME } from "./go/time.ts";
import { inZoneOf, nextTrigger, retryDelay, type Schedule } from "./schedule.ts";
import { newRunId, type Run, type Task } from "./task.ts";
import { nextOpening } from "./window.ts";

const SCHEDULER_STOPPED = "scheduler and all tasks were stopped";
/** A negative interval makes a thousand runs a second. */
const RUNS_KEPT = 1000;

/** What a run does. */
export interface Job {
  /** Does what is due, and says for how many milliseconds nothing is. Throws the refusal that fails the run. */
  advance(): number | "held" | "done";
  ignoresStop?: boolean;
}

/** Throws the refusal that fails the run. With `afresh`, it does not go on where the last one stopped. */
export type BeginJob = (task: Task, run: Run, afresh: boolean) => Job;

interface Plan {
  schedule: Schedule;
  /** Only a success or a stop gives the retries back. */
  retriesUsed: number;
}

export interface Activation {
  at: Time;
  retry: number;
  cancel: () => void;
}

interface ActiveRun {
  run: Run;
  retry: number;
  /** When the first attempt was due. */
  firstDue: Time;
  cancel?: () => void;
  job?: Job;
  /** Set if it was told to stop, and goes on. */
  stopCause?: string;
  onEnd: (() => void)[];
}

function applyOutcome(task: Task, { status, endedAt = 0 }: Run): void {
  task.status = task.runs[0]?.status ?? status;
  if (status === "DONE") {
    task.successCount++;
    task.lastSuccess = Math.max(task.lastSuccess ?? endedAt, endedAt);
  } else if (status === "ERROR") {
    task.errorCount++;
    task.lastError = Math.max(task.lastError ?? endedAt, endedAt);
  }
}

export function addRun(task: Task, outcome: Omit<Run, "id">): Run {
  const run = { id: newRunId(), ...outcome };
  task.runs.splice(task.runs.findLastIndex(({ startedAt }) => startedAt > run.startedAt) + 1, 0, run);
  task.runs.splice(RUNS_KEPT);
  applyOutcome(task, run);
  return run;
}

/** Runs the tasks of one cluster. */
export class Scheduler {
  private readonly plans = new Map<Task, Plan>();
  private readonly activations = new Map<Task, Activation>();
  private readonly active = new Map<Task, ActiveRun>();
  private readonly toStartAfresh = new Set<Task>();

  constructor(
    private readonly clock: Clock,
    private readonly beginJob: BeginJob,
    /** Some releases look for the run after a run in the server's zone, which here is UTC. */
    private readonly losesZone: () => boolean,
  ) {}

  activation(task: Task): Activation | undefined {
    return this.activations.get(task);
  }

  running(): Task[] {
    return [...this.active.keys()];
  }

  /** Replaces the task's pending activation, be it a retry. A run in progress goes on. */
  schedule(task: Task, schedule: Schedule, runNow: boolean, afresh = false): void {
    this.plans.set(task, { schedule, retriesUsed: 0 });
    if (this.active.has(task)) return;
    const now = this.now(schedule);
    const at = runNow ? now : nextTrigger(schedule, now);
    if (runNow && nextOpening(schedule.window, now) === now) this.begin(task, 0, now, afresh);
    else this.queue(task, schedule, at, 0);
  }

  unschedule(task: Task): void {
    this.plans.delete(task);
    this.dequeue(task);
  }

  start(task: Task, afresh = false): void {
    if (this.active.has(task)) return;
    const plan = this.plans.get(task);
    if (plan) this.begin(task, 0, this.now(plan.schedule), afresh);
    else this.schedule(task, { ...task.schedule, cron: undefined, interval: 0n, start: ZERO_TIME }, true, afresh);
  }

  /** Starts an idle task, and resolves when that run has ended. */
  runToEnd(task: Task): Promise<void> {
    this.start(task);
    return this.whenIdle(task);
  }

  whenIdle(task: Task): Promise<void> {
    const active = this.active.get(task);
    return new Promise((resolve) => {
      if (active) active.onEnd.push(resolve);
      else resolve();
    });
  }

  /** The task's next run, whenever it comes, does not go on where the last one stopped. */
  forbidContinuing(task: Task): void {
    this.toStartAfresh.add(task);
  }

  /** Lets the runs go on that nothing holds any more. */
  releaseHeld(): void {
    for (const [task, active] of [...this.active]) this.advance(task, active);
  }

  /** Makes a run that began earlier, and lasts until it is stopped. */
  hold(task: Task, startedAt: number): Run {
    this.dequeue(task);
    const run = addRun(task, { status: "RUNNING", startedAt });
    this.active.set(task, { run, retry: 0, firstDue: this.now(task.schedule), onEnd: [] });
    return run;
  }

  stop(task: Task): void {
    const active = this.active.get(task);
    if (active) task.status = active.run.status = "STOPPING";
    this.interrupt(task, "task was stopped");
  }

  stopAll(): void {
    for (const task of this.plans.keys()) this.unschedule(task);
    for (const task of this.running()) this.interrupt(task, SCHEDULER_STOPPED);
  }

  /** Manager's death. Its successor marks only the runs that it finds `RUNNING`. */
  abortAll(): void {
    this.toStartAfresh.clear();
    for (const task of this.plans.keys()) this.unschedule(task);
    for (const [task, { run }] of [...this.active]) {
      if (run.status === "RUNNING") this.end(task, "ABORTED", SCHEDULER_STOPPED);
      else this.retire(task);
    }
  }

  private interrupt(task: Task, cause: string): void {
    const active = this.active.get(task);
    if (active?.job?.ignoresStop) active.stopCause ??= cause;
    else this.end(task, "STOPPED", cause);
  }

  private now(schedule: Schedule): Time {
    return inZoneOf(schedule, timeAt(this.clock.now()));
  }

  private dequeue(task: Task): void {
    this.activations.get(task)?.cancel();
    this.activations.delete(task);
  }

  private queue(task: Task, schedule: Schedule, due: Time | undefined, retry: number, firstDue = due): void {
    if (!due || !firstDue) {
      this.unschedule(task);
      return;
    }
    this.dequeue(task);
    const at = nextOpening(schedule.window, due);
    const wait = Math.max(1, msOf(at) - this.clock.now());
    const cancel = this.clock.after(wait, () => this.begin(task, retry, retry > 0 ? firstDue : at));
    this.activations.set(task, { at, retry, cancel });
  }

  private begin(task: Task, retry: number, firstDue: Time, afresh = false): void {
    this.dequeue(task);
    const run = addRun(task, { status: "RUNNING", startedAt: this.clock.now() });
    const active: ActiveRun = { run, retry, firstDue, onEnd: [] };
    this.active.set(task, active);
    this.failOnRefusal(task, () => {
      active.job = this.beginJob(task, run, this.toStartAfresh.delete(task) || afresh);
    });
    this.advance(task, active);
  }

  private advance(task: Task, active: ActiveRun): void {
    active.cancel?.();
    this.failOnRefusal(task, () => {
      const wait = active.job?.advance();
      if (wait === "done") this.end(task, "DONE");
      else if (typeof wait === "number") active.cancel = this.clock.after(wait, () => this.advance(task, active));
    });
  }

  private failOnRefusal(task: Task, action: () => void): void {
    try {
      action();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const stopCause = this.active.get(task)?.stopCause;
      this.end(task, stopCause ? "STOPPED" : "ERROR", stopCause ?? error.message);
    }
  }

  private retire(task: Task): ActiveRun | undefined {
    const active = this.active.get(task);
    this.active.delete(task);
    active?.cancel?.();
    for (const notify of active?.onEnd ?? []) notify();
    return active;
  }

  private end(task: Task, status: string, cause?: string): void {
    const active = this.retire(task);
    if (!active) return;
    applyOutcome(task, Object.assign(active.run, { status, cause, endedAt: this.clock.now() }));

    const plan = this.plans.get(task);
    if (!plan) return;
    const { schedule } = plan;
    const now = this.now(schedule);
    if (status !== "ERROR") {
      plan.retriesUsed = 0;
      // Counting from when the run was due makes up for a firing that it overran.
      const zoned = this.losesZone() ? { ...schedule, timezone: "UTC" } : schedule;
      this.queue(task, schedule, nextTrigger(schedule, inZoneOf(zoned, later(active.firstDue, 1n))), 0);
      return;
    }
    const delay = retryDelay(schedule, plan.retriesUsed++);
    if (delay === undefined) this.queue(task, schedule, nextTrigger(schedule, later(now, 1n)), 0);
    else this.queue(task, schedule, later(now, delay), active.retry + 1, active.firstDue);
  }
}
