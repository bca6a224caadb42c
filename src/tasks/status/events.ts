import { describeOrphaning } from "../../api/plan-view.ts";
import type { Application } from "../../controllers/cluster/apply.ts";
import { describeCqlWrite } from "../../controllers/cluster/cql.ts";
import type { ClusterEvent } from "../../resources/event.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { describeTask, listOf, taskKey } from "../../resources/task-types.ts";
import { addToGroup } from "../../shared/grouping.ts";
import { isInherited, LABEL } from "../labels.ts";
import type { Change } from "../plan/diff.ts";
import { entryShowsSpec } from "./cluster-status.ts";
import type { Report } from "./report.ts";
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

/** What a sync did: one Event for each kind of act, so that a cluster of many tasks floods nothing. */
export function announceActs(application: Application): ClusterEvent[] {
  const lines = new Map<string, string[]>();
  const add = (reason: string, line: string) => addToGroup(lines, reason, line);

  const { observation, plan } = application;
  if (application.registrationWritten && observation.inManager.registration) {
    const changes = describeChanges(plan.registration?.changes ?? []) || "adopted";
    add("ClusterUpdated", `registration ${observation.inManager.id} in Manager: ${changes}`);
  }
  for (const { field, to } of application.cqlWritten.map(describeCqlWrite)) add("ClusterUpdated", `${field} ${to}`);

  for (const result of application.results) {
    const { step, removed, disabled, written } = result;
    const task = describeTask(step);
    const orphans = removed && step.type === "backup" && step.held && describeOrphaning(step.held.properties);
    if (removed) add("TaskRemoved", `removed ${task}${orphans ? `, orphaning its snapshots: ${orphans}` : ""}`);
    else if (disabled) add("TaskSuspended", `suspended ${task}`);
    if (!written) continue;
    const changes = describeChanges(step.write?.changes ?? []);
    if (wasDrift(result, application))
      add("TaskPutBack", `put back ${task}: ${step.held ? changes : "it was missing"}`);
    else if (step.held) add("TaskUpdated", changes ? `updated ${task}: ${changes}` : `adopted ${task}`);
    else add("TaskCreated", `created ${task}`);
    if (step.type === "backup" && !step.held && step.entry?.id) {
      const fate = describeOrphaning({});
      add(
        BACKUP_LOST,
        `${task} had gone from Manager and has a new id, which orphans the snapshots of ${step.entry.id}: ${fate}`,
      );
    }
  }
  return [...lines].map(([reason, texts]) => ({
    type: reason === BACKUP_LOST ? "Warning" : "Normal",
    reason,
    message: summarise(texts),
  }));
}

/** Manager differed though neither the spec nor the policy had changed. */
function wasDrift({ step }: StepResult, { observation: { policy }, plan }: Application): boolean {
  const { desired, entry, held, write } = step;
  if (!desired || !entryShowsSpec(step.type, desired.spec, entry) || step.wasSuspended) return false;
  if (held && (isInherited(held.labels, plan.owner) || !(LABEL.instance in held.labels))) return false;
  if (policy && policy.generation !== policy.status.observedGeneration) return false;
  return !held || !write?.changes.some(({ field }) => field.startsWith("labels."));
}

/** What is wrong now and was not before. Without an earlier report, status tells what was known. */
export function announceTroubles(cluster: ScyllaCluster, report: Report, earlier: Report | undefined): ClusterEvent[] {
  const warning = (reason: string, message: string): ClusterEvent => ({ type: "Warning", reason, message, once: true });
  const events = report.notices
    .filter((notice) => !earlier?.notices.includes(notice))
    .map((notice) => warning(notice.startsWith("observing only") ? "OperatorActive" : "Notice", notice));
  if (report.observeOnly) return events;
  if (report.error) return report.error === earlier?.error ? events : [...events, warning("SyncFailed", report.error)];

  const known = new Map(earlier?.tasks.map((task) => [taskKey(task), task]));
  const lines = { TaskFailing: [] as string[], TaskOverdue: [] as string[], Notice: [] as string[] };
  for (const task of report.tasks) {
    const { type, name, error, notice, verdict } = task;
    const before = known.get(taskKey(task));
    if (error && !error.startsWith("paused")) {
      const knownError = earlier
        ? before?.error
        : cluster.status[listOf(type)].find((entry) => entry.name === name)?.error;
      if (error !== knownError) lines.TaskFailing.push(`${describeTask(task)}: ${error}`);
    }
    if (verdict === "overdue" && before?.verdict !== verdict)
      lines.TaskOverdue.push(`${describeTask(task)} is overdue`);
    if (notice && notice !== before?.notice) lines.Notice.push(`${describeTask(task)}: ${notice}`);
  }
  for (const [reason, texts] of Object.entries(lines)) if (texts.length) events.push(warning(reason, summarise(texts)));
  return events;
}
