import type { Policy } from "../../resources/policy.ts";
import type { ClusterStatus, ScyllaCluster, StatusEntry } from "../../resources/scylla-cluster.ts";
import type { TaskType } from "../../resources/task-types.ts";
import { describeTask, listOf, TASK_TYPES, taskKey } from "../../resources/task-types.ts";
import { clip } from "../../shared/text.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import { describeProblems } from "../desired/problems.ts";
import { type HeldTask, isPaused, isRunning, type Run } from "../model.ts";
import { blocksRemoval, type Step } from "../plan/plan.ts";
import { renderEntry } from "./cluster-status.ts";
import { verdictOf } from "./judge-task.ts";
import { comingRunTimes, type Report, type TaskReport } from "./report.ts";

/** What became of one step of a plan. */
export interface StepResult {
  step: Step;
  /** What Manager holds now. */
  held: HeldTask | undefined;
  refusal?: string;
  disabled?: boolean;
  written?: boolean;
  removed?: boolean;
  /** It left the spec, and waits for a new task of its type. */
  keptRunning?: boolean;
  /** Read only for a task that is running, or whose last run failed. */
  latestRun?: Pick<Run, "cause" | "startedAt">;
}

/** The same facts twice: for the ScyllaCluster's status, and for everything else. */
export interface TaskReports {
  entries: Pick<ClusterStatus, "backups" | "repairs">;
  tasks: TaskReport[];
  notices: string[];
}

export function reportResults(results: StepResult[], clusterError: string | undefined, now: number): TaskReports {
  const reports: TaskReports = { entries: { backups: [], repairs: [] }, tasks: [], notices: [] };
  const kept = results.filter(({ keptRunning }) => keptRunning).map(({ step }) => step);
  for (const result of results) {
    const { step, held, refusal } = result;
    const { desired } = step;
    if (!desired) {
      const notice = refusal ? `left the spec, but Manager refused to remove it: ${refusal}` : step.notice;
      if (notice) reports.notices.push(`${describeTask(step)} ${notice}`);
      continue;
    }
    const syncError = describeSyncError(result, kept, clusterError);
    const error = syncError ?? (held && describeState(held, result));
    const entry = held ? renderEntry(desired, held, step.entry, now) : { name: desired.name };
    reports.entries[listOf(step.type)].push(error ? { ...entry, error } : entry);
    reports.tasks.push(renderTask(result, desired, { error, isInSync: !syncError }, now));
  }
  return reports;
}

function describeSyncError(
  { step, held, refusal }: StepResult,
  kept: Step[],
  clusterError?: string,
): string | undefined {
  const own = describeProblems(step.problems) ?? (refusal && `Manager refused the task: ${refusal}`);
  if (!own) return clusterError;
  const isNew = blocksRemoval({ desired: step.desired, held });
  const others = isNew ? [...(held ? [held] : []), ...kept.filter(({ type }) => type === step.type)] : [];
  const names = clip(others.map(({ name }) => JSON.stringify(name)).join(", "), 200);
  const meanwhile = others.length ? `until this is fixed, what left the spec keeps running: ${step.type} ${names}` : "";
  return [clusterError, own, meanwhile].filter(Boolean).join("; ");
}

function describeState(held: HeldTask, { step, latestRun }: StepResult): string | undefined {
  if (step.suspended) return "paused: suspended by the ScyllaTaskPolicy";
  if (!held.enabled) return "paused: the task is disabled in Manager";
  if (held.runs.clusterSuspended) return "paused: the cluster is suspended in Manager";
  if (held.runs.status === "ERROR") return `last run failed: ${latestRun?.cause ?? "Manager gives no cause"}`;
  return undefined;
}

function renderTask(
  { step, held, latestRun }: StepResult,
  { type, name, rules: { maxAge: maxAgeSeconds } }: DesiredTask,
  { error, isInSync }: { error: string | undefined; isInSync: boolean },
  now: number,
): TaskReport {
  const runningSince = held && isRunning(held) ? latestRun?.startedAt : undefined;
  const verdict = verdictOf({ held: isInSync ? held : undefined, maxAgeSeconds, runningSince }, now);
  const task: TaskReport = { type, name, id: held?.id, verdict, error, notice: step.notice, maxAgeSeconds };
  if (!held) return task;

  const { lastSuccess, lastError, nextRun } = held.runs;
  const suspended = !held.enabled && (step.suspended || step.wasSuspended) ? true : undefined;
  Object.assign(task, {
    lastSuccess,
    lastError,
    cause: latestRun?.cause,
    disabled: !held.enabled || undefined,
    suspended,
  });
  if (isPaused(held)) return task;
  const { cron, intervalSeconds, timezone, start, window } = held;
  task.schedule = { cron, intervalSeconds, timezone, start, window };
  task.nextRun = nextRun ?? comingRunTimes(task, now, 1)[0];
  return task;
}

/** For a sync that learnt nothing of Manager's tasks: what was known stays, and every task shows the failure. */
export function reportFailure(
  { spec, status }: ScyllaCluster,
  error: string,
  earlier: { report: Report | undefined; policy: Policy | undefined },
): TaskReports {
  const reports: TaskReports = { entries: { backups: [], repairs: [] }, tasks: [], notices: [] };
  const reported = new Map(earlier.report?.tasks.map((task) => [taskKey(task), task]));
  const byName = <Item extends { name?: unknown }>(items: Item[] = []) =>
    new Map(items.map((item) => [item.name, item]));
  const renderType = (type: TaskType) => {
    const list = listOf(type);
    const entries = byName<StatusEntry>(status[list]);
    const inPolicy = byName(earlier.policy?.status[list]);
    for (const { name: given } of spec[list]) {
      const name = typeof given === "string" ? given : "";
      const known = reported.get(taskKey({ type, name }));
      const { suspended, lastSuccess, id: policyId } = inPolicy.get(name) ?? {};
      const id = entries.get(name)?.id ?? known?.id ?? policyId;
      reports.entries[list].push({ ...entries.get(name), name, id, error });
      const remembered = known ?? { suspended, lastSuccess: lastSuccess ? Date.parse(lastSuccess) : undefined };
      reports.tasks.push({ ...remembered, type, name, id, verdict: "error", error });
    }
  };
  TASK_TYPES.forEach(renderType);
  return reports;
}
