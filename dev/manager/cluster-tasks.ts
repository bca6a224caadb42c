import { randomUUID } from "node:crypto";
import type { Clock } from "./clock.ts";
import { ApiError, failure, invalid } from "./errors.ts";
import { asUuid, NIL_UUID, printList } from "./go/scalars.ts";
import { formatMs, formatTime, isZero, msOf, timeAt } from "./go/time.ts";
import { asStored, EMPTY_SCHEDULE, plainCron, type Schedule } from "./schedule.ts";
import { type BeginJob, Scheduler } from "./scheduler.ts";
import { blankTask, storedLabels, type Task, type TaskListItem, wireTask } from "./task.ts";
import type { Release } from "./version.ts";

export interface TaskFilter {
  all: boolean;
  short?: boolean;
  type?: string;
  status?: string;
  id?: string;
}

interface Suspension {
  allowedType: string;
  interrupted: Task[];
  /** When each waiting task was to run. */
  dueAt: Map<Task, number>;
}

export interface SuspendOptions {
  allowedType: string;
  failIfRunning: boolean;
  noContinue: boolean;
}

export interface ResumeOptions {
  startInterrupted: boolean;
  startMissed: boolean;
  noContinue: boolean;
}

const MINUTE_MS = 60_000;

const nameKey = ({ type, name }: Task) => `${type}/${name}`;

/** Such a task runs whenever Manager schedules it anew, even if it was stopped. */
const awaitsItsOneRun = ({ schedule: { cron, interval, window }, successCount, errorCount }: Task) =>
  !cron && interval === 0n && window.length > 0 && successCount + errorCount === 0;

/** The tasks under one cluster id. They and the suspension outlive the cluster's deletion. */
export class ClusterTasks {
  readonly scheduler: Scheduler;
  suspension: Suspension | undefined;
  private readonly tasks = new Map<string, Task>();
  /** One holder per name, the last stored, so either twin's deletion frees the name. */
  private readonly holders = new Map<string, Task>();

  constructor(
    private readonly clusterId: string,
    private readonly clock: Clock,
    beginJob: BeginJob,
    losesZone: () => boolean,
  ) {
    this.scheduler = new Scheduler(clock, beginJob, losesZone);
  }

  find(type: string, id: string): Task | undefined {
    const task = this.tasks.get(id);
    return task?.type === type ? this.caughtUp(task) : undefined;
  }

  live(): Task[] {
    return [...this.tasks.values()].filter((task) => !task.deleted).map((task) => this.caughtUp(task));
  }

  /** The deleted ones too. Health checks may be behind in their counts. */
  everStored(): Task[] {
    return [...this.tasks.values()];
  }

  /** Runs each recurring backup that has a coming activation, the soonest first, and one at a time. */
  async runScheduledBackups(): Promise<void> {
    const dueAt = (task: Task) => {
      const recurs = task.schedule.cron !== undefined || task.schedule.interval !== 0n;
      const activation = task.type === "backup" && task.enabled && recurs && this.scheduler.activation(task);
      return activation ? msOf(activation.at) : undefined;
    };
    const backups = this.everStored().filter((task) => dueAt(task) !== undefined);
    for (const task of backups.sort((a, b) => Number(dueAt(a)) - Number(dueAt(b)))) {
      // It may have been disabled or started while an earlier one ran.
      if (dueAt(task) !== undefined) await this.scheduler.runToEnd(task);
    }
  }

  list({ all, short, type, status, id }: TaskFilter, release: Release): TaskListItem[] {
    const matches = (task: Task) =>
      (all || task.enabled) &&
      (!type || task.type === type) &&
      (!status || task.status === status) &&
      (!id || task.id === id);
    // The database sorts by type and id, so the order of creation is lost.
    const tasks = this.live()
      .filter(matches)
      .sort((a, b) => ((a.type === b.type ? a.id < b.id : a.type < b.type) ? -1 : 1));
    return tasks.map((task) => {
      const activation = short ? undefined : this.activation(task);
      return Object.assign(wireTask(short ? blankTask(task.clusterId, task.type, task.id, task.name) : task, release), {
        suspended: !short && !activation && this.suspension !== undefined,
        next_activation: activation?.at ?? null,
        retry: activation?.retry ?? 0,
      });
    });
  }

  /** Everything that Manager checks before it stores. Another write can slip in between the two. */
  check(task: Task, release: Release): void {
    const isNew = task.id === NIL_UUID;
    const problems = asUuid(task.name) ? ["name cannot be an UUID"] : [];
    if (task.type === "" || task.type === "unknown") problems.push("no TaskType specified");
    if (problems.length > 0) throw invalid(`invalid task: ${problems.join("; ")}`);
    if (isNew) this.checkNotSuspended(task.type);
    const holder = task.name === "" ? undefined : this.holders.get(nameKey(task));
    if (holder && holder.id !== task.id) throw failure(`task name ${task.name} is already used`);
    const { start, interval } = task.schedule;
    if (isNew && !isZero(start) && msOf(start) < this.clock.now() && (interval !== 0n || !release.pastStartAlone)) {
      throw failure("start date of scheduled task cannot be in the past");
    }
  }

  create(request: Task): Task {
    const startsNow = isZero(request.schedule.start);
    const schedule = startsNow ? { ...request.schedule, start: timeAt(this.clock.now()) } : request.schedule;
    const task: Task = {
      ...request,
      id: randomUUID(),
      status: "NEW",
      labels: storedLabels(request.labels),
      schedule: asStored(schedule),
      tags: null,
    };
    this.tasks.set(task.id, task);
    this.schedule(task, schedule, startsNow && !schedule.cron);
    return task;
  }

  /** Leaves `deleted` alone, so an update that overlaps a deletion makes a task that runs unseen. */
  update(task: Task, { name, labels, enabled, schedule, properties }: Task): void {
    const stored = asStored(schedule);
    this.holders.delete(nameKey(task));
    Object.assign(task, { name, labels: storedLabels(labels), enabled, schedule: stored, properties });
    this.schedule(task, schedule, false);
  }

  /** A run in progress goes on. */
  delete(task: Task): void {
    this.holders.delete(nameKey(task));
    Object.assign(task, { deleted: true, enabled: false, name: "" });
    this.scheduler.unschedule(task);
  }

  start(task: Task, afresh: boolean): void {
    if (this.isSuspended(task.type)) throw invalid("cluster is suspended");
    this.scheduler.start(task, afresh);
  }

  stop(task: Task, disable: boolean, release: Release): void {
    if (disable && task.enabled) {
      this.check(task, release);
      this.update(task, { ...task, enabled: false });
    }
    this.scheduler.stop(task);
  }

  /** Skips the name check, which is how two overlapping registrations of one id double these tasks. */
  addAutomatic(type: string, name: string, schedule: Partial<Schedule>, properties: object): void {
    this.checkNotSuspended(type);
    const task = blankTask(this.clusterId, type, NIL_UUID, name);
    this.create({ ...task, enabled: true, schedule: { ...EMPTY_SCHEDULE, timezone: "UTC", ...schedule }, properties });
  }

  addHealthChecks(): void {
    for (const mode of ["cql", "rest", "alternator"]) {
      this.addAutomatic("healthcheck", mode, { cron: plainCron("* * * * *") }, { mode });
    }
  }

  /** Resolves when every run has ended, with whether the cluster was not suspended yet. */
  async suspend({ allowedType, failIfRunning, noContinue }: SuspendOptions): Promise<boolean> {
    if (this.suspension) return false;
    const interrupted = this.scheduler.running();
    const inTheWay = interrupted.filter(({ type }) => type !== allowedType);
    if (failIfRunning && inTheWay.length > 0) {
      throw new ApiError(
        409,
        `running tasks ${printList(inTheWay.map(({ id }) => id))}: not allowed tasks are running. ` +
          "Use suspend_policy='stop_running_tasks' to stop those tasks before suspending cluster",
      );
    }
    const dueAt = new Map<Task, number>();
    for (const task of this.everStored()) {
      const activation = this.scheduler.activation(task);
      if (activation) dueAt.set(task, msOf(activation.at));
    }
    this.suspension = { allowedType, interrupted, dueAt };
    this.scheduler.stopAll();
    for (const task of this.scheduler.running()) await this.scheduler.whenIdle(task);
    for (const task of this.live()) {
      if (task.type === allowedType) this.schedule(task, task.schedule, interrupted.includes(task));
      else if (noContinue) this.scheduler.forbidContinuing(task);
    }
    return true;
  }

  resume({ startInterrupted, startMissed, noContinue }: ResumeOptions): void {
    if (!this.suspension) return;
    const { allowedType, interrupted, dueAt } = this.suspension;
    const now = this.clock.now();
    this.suspension = undefined;
    for (const task of this.live().filter(({ type }) => type !== allowedType)) {
      if (noContinue) this.scheduler.forbidContinuing(task);
      const wasMissed = startMissed && (dueAt.get(task) ?? now) < now;
      const runNow = (startInterrupted && interrupted.includes(task)) || wasMissed || awaitsItsOneRun(task);
      this.schedule(task, task.schedule, runNow);
    }
  }

  /** What Manager does when it starts. Pending retries are forgotten. */
  load(): void {
    for (const task of this.live())
      this.schedule(task, task.schedule, task.status === "ABORTED" || awaitsItsOneRun(task));
  }

  private isSuspended(type: string): boolean {
    return this.suspension !== undefined && this.suspension.allowedType !== type;
  }

  private checkNotSuspended(type: string): void {
    if (this.isSuspended(type)) throw invalid("cluster is suspended, scheduling tasks is not allowed");
  }

  private schedule(task: Task, schedule: Schedule, runNow: boolean): void {
    this.holders.set(nameKey(task), task);
    if (task.type === "healthcheck" || this.isSuspended(task.type)) return;
    if (task.enabled) this.scheduler.schedule(task, schedule, runNow);
    else this.scheduler.unschedule(task);
  }

  private currentMinute(): number {
    return Math.floor(this.clock.now() / MINUTE_MS);
  }

  /** Health checks have no timers: a fleet has too many. They are taken to have passed every minute. */
  private caughtUp(task: Task): Task {
    if (task.type !== "healthcheck" || !task.enabled) return task;
    const minute = this.currentMinute();
    const passed = minute - Math.floor((task.lastSuccess ?? msOf(task.schedule.start)) / MINUTE_MS);
    if (passed <= 0) return task;
    return Object.assign(task, {
      status: "DONE",
      successCount: task.successCount + passed,
      lastSuccess: minute * MINUTE_MS,
    });
  }

  private activation(task: Task): { at: string; retry: number } | undefined {
    if (task.type === "healthcheck") {
      return task.enabled ? { at: formatMs((this.currentMinute() + 1) * MINUTE_MS), retry: 0 } : undefined;
    }
    const activation = this.scheduler.activation(task);
    return activation && { at: formatTime(activation.at), retry: activation.retry };
  }
}
