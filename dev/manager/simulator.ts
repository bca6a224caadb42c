import type { Cluster, Credentials } from "./cluster.ts";
import { control } from "./controls/http.ts";
import { RestoreControls } from "./controls/restores.ts";
import { checkOneOf, copy, type SimulatorOptions } from "./controls/server.ts";
import { isZero, timeAt } from "./go/time.ts";
import type { Registration } from "./manager.ts";
import type { ApiRequest, Reply } from "./routes/reply.ts";
import { PROVOKED_FAILURE, RUN_MODES, type RunMode, recordWork } from "./runner.ts";
import { addRun } from "./scheduler.ts";
import type { TaskListItem } from "./task.ts";

export type { BucketRequests, BucketState, Purge } from "./buckets.ts";
export type { CallResult } from "./callers.ts";
export type { DatabaseState } from "./controls/databases.ts";
export type { Fault } from "./faults.ts";
export type { NodeMode, Topology } from "./nodes.ts";
export type { LoggedRequest, Stats } from "./request-log.ts";
export type { Load, RestoreStage, SchemaLoad } from "./restore/work.ts";
export type { Damage, Snapshot } from "./snapshot.ts";
export type { RunMode, SimulatorOptions, TaskListItem };

export type StoredCluster = Cluster & Credentials;

export interface PastRun {
  status: "DONE" | "ERROR" | "RUNNING" | "STOPPED";
  startedAt?: Date;
  endedAt?: Date;
  cause?: string;
}

const DEFAULT_CAUSES: Partial<Record<PastRun["status"], string>> = {
  ERROR: PROVOKED_FAILURE,
  STOPPED: "task was stopped",
};

const stored = ({ cluster, credentials }: Registration): StoredCluster => copy({ ...cluster, ...credentials });

/** Adds the controls of Manager's clusters and tasks to those in `controls/`. */
export class Simulator extends RestoreControls {
  /** With `hold` no run ends by itself until the mode changes. With `fail` each ends in an error. */
  setRunMode(mode: RunMode, clusterName?: string): void {
    checkOneOf("run mode", mode, RUN_MODES);
    this.conditions.runModes.set(mode, clusterName);
    this.backend.manager.releaseHeldRuns();
  }

  /** Runs every recurring backup that has a coming activation, one after another, as a night would. */
  async runScheduled(nameOrId?: string): Promise<void> {
    const { manager } = this.backend;
    const registrations = nameOrId === undefined ? manager.all() : manager.matching(nameOrId);
    for (const { tasks } of registrations) await tasks.runScheduledBackups();
  }

  clusters(): StoredCluster[] {
    return this.backend.manager.all().map(stored);
  }

  cluster(nameOrId: string): StoredCluster | undefined {
    const registration = this.backend.manager.find(nameOrId);
    return registration && stored(registration);
  }

  /** Sorted by type and name, without health checks. Empty if there is no such cluster. */
  tasks(nameOrId: string): TaskListItem[] {
    const items = this.backend.manager.find(nameOrId)?.tasks.list({ all: true }, this.conditions.release) ?? [];
    return copy(items.filter(({ type }) => type !== "healthcheck")).sort(
      (a, b) => a.type.localeCompare(b.type) || a.name.localeCompare(b.name),
    );
  }

  /** Adds a run to the history. One that is `RUNNING` lasts until stopped, and a `DONE` backup leaves a snapshot. */
  recordRun(nameOrId: string, type: string, taskName: string, past: PastRun): void {
    const { task, registration } = this.locate(nameOrId, type, taskName);
    const { scheduler } = registration.tasks;
    const { status, cause = DEFAULT_CAUSES[status] } = past;
    const startedAt = (past.startedAt ?? past.endedAt)?.getTime() ?? this.conditions.clock.now();
    const endedAt = past.endedAt?.getTime() ?? startedAt;
    if (status === "RUNNING") scheduler.stop(task);
    const run =
      status === "RUNNING" ? scheduler.hold(task, startedAt) : addRun(task, { status, cause, startedAt, endedAt });
    recordWork(this.backend.manager, registration, task, run);
  }

  /** Moves a task's stored start date. It does not run, and its next activation stays. */
  backdate(nameOrId: string, type: string, taskName: string, createdAt: Date): void {
    const { task } = this.locate(nameOrId, type, taskName);
    const start = timeAt(createdAt.getTime());
    const { cron } = task.schedule;
    const copiedToCron = cron && !isZero(cron.start);
    task.schedule = { ...task.schedule, start, cron: copiedToCron ? { ...cron, start } : cron };
  }

  protected control(request: ApiRequest): Promise<Reply> {
    return control(this, request);
  }

  private locate(nameOrId: string, type: string, taskName: string) {
    const registration = this.backend.manager.find(nameOrId);
    const task = registration?.tasks.live().find((task) => task.type === type && task.name === taskName);
    if (!registration || !task) throw new Error(`cluster ${nameOrId} has no ${type} named ${taskName}`);
    return { task, registration };
  }
}

export async function startSimulator(options: SimulatorOptions = {}): Promise<Simulator> {
  const simulator = new Simulator(options);
  await simulator.start();
  return simulator;
}
