import type { ClusterStatus, StatusEntry } from "../../resources/scylla-cluster.ts";
import type { TaskType } from "../../resources/task-types.ts";
import { listOf, ownsSnapshots, TASK_TYPES, taskKey } from "../../resources/task-types.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import type { TaskProblem } from "../desired/problems.ts";
import { taskProblem } from "../desired/problems.ts";
import { isInherited, type Owner, otherOwner } from "../labels.ts";
import { type HeldTask, runsOnce, type Task } from "../model.ts";
import { type Change, changesBetween } from "./diff.ts";
import { matchTasks } from "./match.ts";
import { copyOf, mergeTask } from "./merge.ts";

export interface PlanInput {
  desired: DesiredTask[];
  held: HeldTask[];
  status: ClusterStatus;
  owner: Owner;
  now: number;
  /** The policy suspends the whole cluster. */
  suspendAll?: boolean;
  /** The `taskKey` of each task that a policy disabled. */
  suspended?: ReadonlySet<string>;
  /** Tasks that are ours though neither a label nor status says so any more. */
  knownIds?: string[];
}

export interface Write {
  task: Task;
  changes: Change[];
  /** Start the task once it is written. */
  runNow: boolean;
}

/** What to do about one task, in the order of these fields. */
export interface Step {
  type: TaskType;
  name: string;
  /** Absent for a task of ours that left the spec. */
  desired?: DesiredTask;
  held?: HeldTask;
  entry?: StatusEntry;
  problems: TaskProblem[];
  notice?: string;
  /** The task is disabled, or is about to be, by a policy and not by an administrator. */
  suspended: boolean;
  /** A policy disabled it earlier. That stays on record until it is enabled again. */
  wasSuspended?: boolean;
  /** Stop and disable it. Unlike a write, this works while the database is down. */
  disable: boolean;
  /** A create, or an update if there is a held task. */
  write?: Write;
  /** Stop and delete it, unless `blocksRemoval` holds for another step of its type. */
  remove: boolean;
}

/** Works out what would make Manager hold the spec. The spec's tasks come first, in its order. */
export function planTasks(input: PlanInput): Step[] {
  const { owner, now } = input;
  const leavers: Step[] = [];
  const steps = TASK_TYPES.flatMap((type) => {
    const statusEntries = input.status[listOf(type)];
    const entries = new Map(statusEntries.map((entry) => [entry.name, entry]));
    const knownIds = new Set([...statusEntries.flatMap(({ id }) => id ?? []), ...(input.knownIds ?? [])]);
    const desired = input.desired.filter((task) => task.type === type);
    const held = input.held.filter((task) => task.type === type && !otherOwner(task.labels));
    const { heldFor, leaving, ambiguous } = matchTasks(desired, held, { owner, now, entries, knownIds });

    const stepsOfType = desired.map((task) => {
      const rivals = ambiguous.get(task);
      if (rivals) return planDesired({ ...task, problems: [unclearRename(task, rivals)] }, undefined, undefined, input);
      const match = heldFor.get(task);
      return planDesired(task, match, entries.get(task.name) ?? (match && entries.get(match.name)), input);
    });
    leavers.push(...leaving.map((task) => planLeaver(task, input)));
    return stepsOfType;
  });
  return [...steps, ...leavers];
}

function unclearRename({ name }: DesiredTask, rivals: HeldTask[]): TaskProblem {
  const names = rivals.map((rival) => JSON.stringify(rival.name)).join(" or of ");
  const remedy = "rename one at a time, or give it its retentionDays in the policy";
  return taskProblem(
    "name",
    name,
    `could be the new name of ${names}, which keep snapshots for different times; ${remedy}`,
  );
}

/** Until a new task exists, those that it may replace keep running: a bad edit must not end a cluster's backups. */
export const blocksRemoval = ({ desired, held }: Pick<Step, "desired" | "held">): boolean =>
  desired !== undefined && held?.name !== desired.name;

export const changesManager = ({ disable, write, remove }: Step): boolean => disable || remove || write !== undefined;

interface Switch {
  enabled: boolean;
  suspended: boolean;
  wasSuspended: boolean;
  disable: boolean;
}

/** Only what this service disabled, for a policy or a deleted ScyllaCluster, is ever enabled again. */
function planSwitch(held: HeldTask | undefined, suspend: boolean, { owner, suspended }: PlanInput): Switch {
  const wasSuspended = held?.enabled === false && suspended?.has(taskKey(held)) === true;
  const shouldRun = !held || held.enabled || isInherited(held.labels, owner) || wasSuspended;
  return {
    enabled: shouldRun && !suspend,
    suspended: shouldRun && suspend,
    wasSuspended,
    disable: suspend && held?.enabled === true,
  };
}

function planDesired(
  desired: DesiredTask,
  held: HeldTask | undefined,
  entry: StatusEntry | undefined,
  input: PlanInput,
): Step {
  const { owner, now } = input;
  const { enabled, suspended, wasSuspended, disable } = planSwitch(held, desired.rules.suspend === true, input);
  const { type, name, problems } = desired;
  const step: Step = { type, name, desired, held, entry, problems, suspended, wasSuspended, disable, remove: false };

  const merged = problems.length ? undefined : mergeTask(desired, { owner, now, held, entry });
  if (merged?.problem) step.problems = [merged.problem];
  if (!merged || merged.problem) return { ...step, write: resumeAsItIs(held, enabled, now) };

  const task = { ...merged.task, enabled };
  const changes = changesBetween(held && disable ? { ...held, enabled: false } : held, task, now);
  const runNow = enabled && (merged.runNow || missedItsOnlyRun(held, task, now));
  return { ...step, notice: merged.notice, write: changes.length ? { task, changes, runNow } : undefined };
}

/** Manager never makes up for the start of a one-shot task that was disabled at the time. */
export const missedItsOnlyRun = (held: HeldTask | undefined, task: Task, now: number): boolean =>
  held?.enabled === false && held.runs.status === "NEW" && runsOnce(task) && (task.start ?? 0) <= now;

/** A fault in the spec must not keep a task that was running before from running again. */
function resumeAsItIs(held: HeldTask | undefined, enabled: boolean, now: number): Write | undefined {
  if (!held || held.enabled || !enabled) return undefined;
  const task = { ...copyOf(held), enabled };
  return { task, changes: changesBetween(held, task, now), runNow: false };
}

function planLeaver(held: HeldTask, input: PlanInput): Step {
  const { type, name } = held;
  const step: Step = { type, name, held, problems: [], suspended: false, disable: false, remove: true };
  // A new ScyllaCluster of an old name is often the merged of a restore, and these snapshots are its source.
  if (ownsSnapshots(held) && isInherited(held.labels, input.owner)) {
    const notice =
      "belongs to an earlier ScyllaCluster of this name and stays disabled, because deleting it would let Manager " +
      "purge its snapshots; add it to the spec, or delete it with sctool";
    return { ...step, notice, remove: false, disable: held.enabled };
  }
  const { enabled, suspended, wasSuspended, disable } = planSwitch(held, input.suspendAll === true, input);
  const write = isInherited(held.labels, input.owner) ? undefined : resumeAsItIs(held, enabled, input.now);
  return { ...step, suspended, wasSuspended, disable, write };
}
