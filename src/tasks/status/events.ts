import type { ClusterEvent } from "../../resources/event.ts";
import type { Policy } from "../../resources/policy.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { describeTask, listOf, ownsSnapshots, taskKey } from "../../resources/task-types.ts";
import { addToGroup } from "../../shared/grouping.ts";
import type { Owner } from "../labels.ts";
import { isInherited, LABEL } from "../labels.ts";
import type { Change } from "../plan/diff.ts";
import { describeOrphaning } from "../plan/policy-rules.ts";
import { entryShowsSpec } from "./cluster-status.ts";
import type { Report, TaskReport } from "./report.ts";
import type { StepResult } from "./task-reports.ts";

const LISTED_TASKS = 10;
const BACKUP_LOST = "BackupIdLost";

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

/** What a sync did. */
export interface Acts {
  owner: Owner;
  policy: Policy | undefined;
  /** Of a registration that was there before, and was written. */
  registration?: { id: string; changes: Change[] };
  cql: Change[];
  results: StepResult[];
}

type Line = [reason: string, text: string];

/** One Event for each reason, so that a cluster of many tasks floods nothing. */
function asEvents(lines: Line[], typeOf: (reason: string) => Pick<ClusterEvent, "type" | "once">): ClusterEvent[] {
  const groups = new Map<string, string[]>();
  for (const [reason, text] of lines) addToGroup(groups, reason, text);
  return [...groups].map(([reason, texts]) => ({ ...typeOf(reason), reason, message: summarise(texts) }));
}

export function actEvents(acts: Acts): ClusterEvent[] {
  const { registration, cql, results } = acts;
  const lines = cql.map(({ field, to }): Line => ["ClusterUpdated", `${field} ${to}`]);
  if (registration) {
    const changes = describeChanges(registration.changes) || "adopted";
    lines.unshift(["ClusterUpdated", `registration ${registration.id} in Manager: ${changes}`]);
  }
  for (const result of results)
    lines.push(...describeStop(result), ...(result.written ? describeWrite(result, acts) : []));
  return asEvents(lines, (reason) => ({ type: reason === BACKUP_LOST ? "Warning" : "Normal" }));
}

function describeStop({ step, removed, disabled }: StepResult): Line[] {
  const task = describeTask(step);
  const orphans = ownsSnapshots(step) && step.held && describeOrphaning(step.held.properties);
  if (removed) return [["TaskRemoved", `removed ${task}${orphans ? `, orphaning its snapshots: ${orphans}` : ""}`]];
  return disabled ? [["TaskSuspended", `suspended ${task}`]] : [];
}

function describeWrite(result: StepResult, acts: Acts): Line[] {
  const { step } = result;
  const task = describeTask(step);
  const isDrift = wasDrift(result, acts);
  const changes = describeChanges(step.write?.changes ?? []);
  if (step.held && isDrift) return [["TaskPutBack", `put back ${task}: ${changes}`]];
  if (step.held) return [["TaskUpdated", changes ? `updated ${task}: ${changes}` : `adopted ${task}`]];

  const created: Line = isDrift
    ? ["TaskPutBack", `put back ${task}: it was missing`]
    : ["TaskCreated", `created ${task}`];
  if (!ownsSnapshots(step) || !step.entry?.id) return [created];
  const loss = `${task} had gone from Manager and has a new id, which orphans the snapshots of ${step.entry.id}`;
  return [created, [BACKUP_LOST, `${loss}: ${describeOrphaning({})}`]];
}

/** Manager differed though neither the spec nor the policy had changed. */
function wasDrift({ step }: StepResult, { policy, owner }: Acts): boolean {
  const { desired, entry, held, write } = step;
  if (!desired || !entryShowsSpec(step.type, desired.spec, entry) || step.wasSuspended) return false;
  if (held && (isInherited(held.labels, owner) || !(LABEL.instance in held.labels))) return false;
  if (policy && policy.generation !== policy.status.observedGeneration) return false;
  return !held || !write?.changes.some(({ field }) => field.startsWith("labels."));
}

/** What is wrong now and was not before. Without an earlier report, status tells what was known. */
export function troubleEvents(cluster: ScyllaCluster, report: Report, earlier: Report | undefined): ClusterEvent[] {
  const warning = { type: "Warning", once: true } as const;
  const events = report.notices
    .filter(({ message }) => !earlier?.notices.some((known) => known.message === message))
    .map(({ reason, message }) => ({ ...warning, reason: reason === "OperatorActive" ? reason : "Notice", message }));
  if (report.observeOnly || (report.error && report.error === earlier?.error)) return events;
  if (report.error) return [...events, { ...warning, reason: "SyncFailed", message: report.error }];

  const known = new Map(earlier?.tasks.map((task) => [taskKey(task), task]));
  const lines = report.tasks.flatMap((task) => {
    const before = known.get(taskKey(task));
    const inStatus = () => cluster.status[listOf(task.type)].find(({ name }) => name === task.name)?.error;
    return describeTroubles(task, before, earlier || !task.error ? before?.error?.message : inStatus());
  });
  return [...events, ...asEvents(lines, () => warning)];
}

function describeTroubles(task: TaskReport, before: TaskReport | undefined, knownError: string | undefined): Line[] {
  const { error, notice, verdict } = task;
  const name = describeTask(task);
  const lines: Line[] = [];
  if (error && error.reason !== "Paused" && error.message !== knownError) {
    lines.push(["TaskFailing", `${name}: ${error.message}`]);
  }
  if (verdict === "overdue" && before?.verdict !== verdict) lines.push(["TaskOverdue", `${name} is overdue`]);
  if (notice && notice !== before?.notice) lines.push(["Notice", `${name}: ${notice}`]);
  return lines;
}
