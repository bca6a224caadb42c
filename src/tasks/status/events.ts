import type { ClusterEvent } from "../../resources/event.ts";
import type { Policy } from "../../resources/policy.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import type { TaskName } from "../../resources/task-types.ts";
import { describeTask, listOf, ownsSnapshots, taskKey } from "../../resources/task-types.ts";
import { addToGroup } from "../../shared/grouping.ts";
import type { Owner } from "../labels.ts";
import { isInherited, isOwnedBy, LABEL } from "../labels.ts";
import type { HeldTask, Task } from "../model.ts";
import type { Change } from "../plan/diff.ts";
import { describeRetention, retentionOf } from "../plan/retention.ts";
import { retirementOf } from "../plan/retirement.ts";
import type { Intent, Step } from "../plan/step.ts";
import { entryShowsSpec } from "./cluster-status.ts";
import { judgeCluster, verdictOf } from "./judge.ts";
import type { Notice, Report, TaskReport } from "./report.ts";
import { listedTasks } from "./report.ts";

const LISTED_TASKS = 10;
const WARNINGS = ["BackupIdLost", "RetentionLowered", "DatabaseReplaced", "ClusterIdChanged"];

function summarise(lines: string[]): string {
  const more = lines.length > LISTED_TASKS ? [`and ${lines.length - LISTED_TASKS} more`] : [];
  return [...lines.slice(0, LISTED_TASKS), ...more].join("; ");
}

function describeChanges(changes: Change[]): string {
  const show = (value: unknown) => (value === undefined ? "unset" : JSON.stringify(value));
  return changes
    .filter(({ field }) => !field.startsWith("labels."))
    .map(({ field, from, to }) =>
      from === undefined && to === undefined ? field : `${field} ${show(from)} → ${show(to)}`,
    )
    .join(", ");
}

/** One write that Manager took, and the step that it was planned in. */
export interface Act {
  did: "disable" | "write" | "remove";
  step: Step;
}

/** What a sync did. */
export interface Acts {
  owner: Owner;
  policy: Policy | undefined;
  id: string | undefined;
  formerId: string | undefined;
  /** To a registration that was there before. */
  changes: Change[] | undefined;
  loginChanges: Change[];
  tasks: Act[];
}

type Line = [reason: string, text: string];

/** One Event for each reason, so that a cluster of many tasks floods nothing. */
function asEvents(lines: Line[], typeOf: (reason: string) => Pick<ClusterEvent, "type" | "once">): ClusterEvent[] {
  const groups = new Map<string, string[]>();
  for (const [reason, text] of lines) addToGroup(groups, reason, text);
  return [...groups].map(([reason, texts]) => ({ ...typeOf(reason), reason, message: summarise(texts) }));
}

export function actEvents(acts: Acts): ClusterEvent[] {
  const { id, formerId, changes, loginChanges, tasks } = acts;
  const lines: Line[] = [];
  if (changes)
    lines.push(["ClusterUpdated", `registration ${id} in Manager: ${describeChanges(changes) || "adopted"}`]);
  if (formerId) {
    const cause = `a bucket may hold snapshots under ${formerId} of backups that Manager does not know, and would purge`;
    lines.push(["ClusterIdChanged", `registered as ${id}, because ${cause}; under that id they are kept for good`]);
  }
  for (const { field, to } of loginChanges) lines.push(["ClusterUpdated", `${field} ${to}`]);
  for (const act of tasks) lines.push(...describeAct(act, acts));
  return asEvents(lines, (reason) => ({ type: WARNINGS.includes(reason) ? "Warning" : "Normal" }));
}

const REQUEST_EVENTS = {
  run: ["TaskStarted", "started"],
  pause: ["TaskPaused", "paused"],
  resume: ["TaskResumed", "resumed"],
  confirm: ["PurgeConfirmed", "released from its guard"],
  delete: ["TaskDeleted", "deleted"],
} as const;

export function requestEvent(task: TaskName, { action, username }: Intent & { username: string }): ClusterEvent {
  const [reason, done] = REQUEST_EVENTS[action];
  return { type: "Normal", reason, message: `${describeTask(task)} ${done} by ${JSON.stringify(username)}` };
}

function describeAct({ did, step }: Act, acts: Acts): Line[] {
  const { held, stop, write } = step;
  const task = describeTask(step);
  if (did === "remove") return held && retirementOf(held) ? [] : [["TaskRemoved", `removed ${task}`]];
  const isStopping = did === "disable" || (held?.enabled && !step.disable);
  const stopped: Line[] = isStopping && stop === "suspended" ? [["TaskSuspended", `suspended ${task}`]] : [];
  if (did === "disable" || !write) return stopped;
  if (!held) return describeCreation(step, acts);
  return stop === "retired" ? describeRetirement(held, write.task) : [...stopped, ...describeUpdate(step, acts)];
}

function describeRetirement(held: HeldTask, task: Task): Line[] {
  const kept = `keeps ${describeRetention(retentionOf(task.properties))}`;
  const renamed = held.name === task.name ? "" : ` as ${JSON.stringify(task.name)}`;
  if (retirementOf(task)?.isOfEarlierDatabase && !retirementOf(held)?.isOfEarlierDatabase) {
    return [
      ["DatabaseReplaced", `the database is a new one, so ${describeTask(held)} is retired${renamed}, and ${kept}`],
    ];
  }
  return retirementOf(held) && !renamed ? [] : [["TaskRetired", `retired ${describeTask(held)}${renamed}; it ${kept}`]];
}

function describeCreation(step: Step, acts: Acts): Line[] {
  const task = describeTask(step);
  const isBack = wasDrift(step, acts) && (step.lostId || !ownsSnapshots(step));
  const created: Line = isBack
    ? ["TaskPutBack", `put back ${task}: it was missing`]
    : ["TaskCreated", `created ${task}`];
  if (!step.lostId) return [created];
  return [
    created,
    ["BackupIdLost", `${task} had gone from Manager and has a new id; its snapshots are filed under ${step.lostId}`],
  ];
}

function describeUpdate(step: Step, acts: Acts): Line[] {
  const { held, write, lowering, stop, isOurStop } = step;
  const task = describeTask(step);
  // A pause or a resumption by hand has an Event of its own, and so has a suspension.
  const changes = describeChanges(
    write?.changes.filter(({ field }) => field !== "enabled" || (isOurStop && !stop)) ?? [],
  );
  const lines: Line[] = [];
  if (changes)
    lines.push(
      wasDrift(step, acts)
        ? ["TaskPutBack", `put back ${task}: ${changes}`]
        : ["TaskUpdated", `updated ${task}: ${changes}`],
    );
  else if (held && !isOwnedBy(held.labels, acts.owner)) lines.push(["TaskUpdated", `adopted ${task}`]);
  if (lowering && !lowering.guard) {
    const fall = `keeps ${describeRetention(lowering.to)}, in place of ${describeRetention(lowering.from)}`;
    lines.push(["RetentionLowered", `${task} now ${fall}; the next backup to its bucket purges the rest`]);
  }
  return lines;
}

/** Manager differed though neither the spec nor the policy had changed. */
function wasDrift(step: Step, { policy, owner }: Acts): boolean {
  const { desired, entry, held, write } = step;
  if (!desired || !entryShowsSpec(step.type, desired.spec, entry) || step.isOurStop) return false;
  if (held && (isInherited(held.labels, owner) || !(LABEL.instance in held.labels))) return false;
  if (policy && policy.generation !== policy.status.observedGeneration) return false;
  return !held || !write?.changes.some(({ field }) => field.startsWith("labels."));
}

const NAMED_NOTICES: Notice["reason"][] = ["OperatorActive", "Unparked", "Restoring", "HalfRestored", "Pinned"];

/** What is wrong now and was not before. Without an earlier report, status tells what was known. */
export function troubleEvents(cluster: ScyllaCluster, report: Report, earlier: Report | undefined): ClusterEvent[] {
  const warning = { type: "Warning", once: true } as const;
  const events = report.notices
    .filter(({ message }) => !earlier?.notices.some((known) => known.message === message))
    .map(
      ({ reason, message }): ClusterEvent => ({
        ...warning,
        type: reason === "Restoring" || reason === "Pinned" ? "Normal" : "Warning",
        reason: NAMED_NOTICES.includes(reason) ? reason : "Notice",
        message,
      }),
    );
  if (report.observeOnly) return events;
  const { error, syncedAt } = report;
  if (error && error.message !== earlier?.error?.message)
    events.push({ ...warning, reason: "SyncFailed", message: error.message });

  const known = new Map(listedTasks(earlier).map((task) => [taskKey(task), task]));
  const lines = listedTasks(report).flatMap((task) => {
    const before = known.get(taskKey(task));
    const wasOverdue = before && earlier && verdictOf(before, earlier.syncedAt) === "overdue";
    const overdue: Line[] =
      !wasOverdue && verdictOf(task, syncedAt) === "overdue"
        ? [["TaskOverdue", `${describeTask(task)} is overdue`]]
        : [];
    const inStatus = () => cluster.status[listOf(task.type)].find(({ name }) => name === task.name)?.error;
    return error
      ? overdue
      : [...overdue, ...describeTroubles(task, before, earlier || !task.error ? before?.error?.message : inStatus())];
  });
  const { verdict, protection } = judgeCluster(report, syncedAt);
  if (verdict === "unprotected" && !(earlier && judgeCluster(earlier, earlier.syncedAt).verdict === verdict)) {
    for (const { message } of protection.reasons) lines.push(["Unprotected", message]);
  }
  return [...events, ...asEvents(lines, () => warning)];
}

function describeTroubles(task: TaskReport, before: TaskReport | undefined, knownError: string | undefined): Line[] {
  const { error, notice } = task;
  const name = describeTask(task);
  const lines: Line[] = [];
  if (error && error.reason !== "Paused" && error.message !== knownError) {
    lines.push([error.reason === "Guarded" ? "TaskGuarded" : "TaskFailing", `${name}: ${error.message}`]);
  }
  if (notice && notice !== before?.notice) lines.push(["Notice", `${name}: ${notice}`]);
  return lines;
}
