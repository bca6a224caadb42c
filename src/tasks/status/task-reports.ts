import type { Policy } from "../../resources/policy.ts";
import type { ScyllaCluster, StatusEntry } from "../../resources/scylla-cluster.ts";
import type { TaskList } from "../../resources/task-types.ts";
import { describeTask, listOf, perList, perType, taskKey } from "../../resources/task-types.ts";
import { clip } from "../../shared/text.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import { desiredTasks } from "../desired/desired-tasks.ts";
import { describeProblems } from "../desired/problems.ts";
import { type HeldTask, isPaused, isRunning, type Run } from "../model.ts";
import { blocksRemoval, type Step } from "../plan/plan.ts";
import { renderEntry } from "./cluster-status.ts";
import { verdictOf } from "./judge-task.ts";
import type { Notice, TaskError } from "./report.ts";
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
  entries: Record<TaskList, StatusEntry[]>;
  tasks: TaskReport[];
  notices: Notice[];
}

export function reportResults(results: StepResult[], clusterError: string | undefined, now: number): TaskReports {
  const reports: TaskReports = { entries: perList(() => []), tasks: [], notices: [] };
  const kept = results.filter(({ keptRunning }) => keptRunning).map(({ step }) => step);
  for (const result of results) {
    const { step, held } = result;
    const { desired } = step;
    if (!desired) {
      reports.notices.push(...describeLeaver(result));
      continue;
    }
    const syncError = describeSyncError(result, kept, clusterError);
    const error = syncError ? notInSync(syncError) : held && describeState(held, result);
    const entry = held ? renderEntry(desired, held, step.entry, now) : { name: desired.name };
    reports.entries[listOf(step.type)].push(error ? { ...entry, error: error.message } : entry);
    reports.tasks.push(renderTask(result, desired, error, now));
  }
  return reports;
}

function describeLeaver({ step, refusal }: StepResult): Notice[] {
  const notice = refusal ? `left the spec, but Manager refused to remove it: ${refusal}` : step.notice;
  return notice ? [{ reason: "TaskLeft", message: `${describeTask(step)} ${notice}` }] : [];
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

export const notInSync = (message: string): TaskError => ({ reason: "NotInSync", message });

const paused = (cause: string): TaskError => ({ reason: "Paused", message: `paused: ${cause}` });

function describeState(held: HeldTask, { step, latestRun }: StepResult): TaskError | undefined {
  if (step.suspended) return paused("suspended by the ScyllaTaskPolicy");
  if (!held.enabled) return paused("the task is disabled in Manager");
  if (held.runs.clusterSuspended) return paused("the cluster is suspended in Manager");
  if (held.runs.status !== "ERROR") return undefined;
  return { reason: "RunFailed", message: `last run failed: ${latestRun?.cause ?? "Manager gives no cause"}` };
}

function renderTask(
  { step, held, latestRun }: StepResult,
  { type, name, rules: { maxAge: maxAgeSeconds } }: DesiredTask,
  error: TaskError | undefined,
  now: number,
): TaskReport {
  const runningSince = held && isRunning(held) ? latestRun?.startedAt : undefined;
  const verdict = verdictOf(
    { held: error?.reason === "NotInSync" ? undefined : held, maxAgeSeconds, runningSince },
    now,
  );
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
  const reports: TaskReports = { entries: perList(() => []), tasks: [], notices: [] };
  const reported = new Map(earlier.report?.tasks.map((task) => [taskKey(task), task]));
  const entries = perType((type) => byName(status[listOf(type)]));
  const inPolicy = perType((type) => byName(earlier.policy?.status[listOf(type)]));
  for (const { type, name } of desiredTasks(spec, earlier.policy?.spec)) {
    const known = reported.get(taskKey({ type, name }));
    const { suspended, lastSuccess, id: policyId } = inPolicy[type].get(name) ?? {};
    const entry = entries[type].get(name);
    const id = entry?.id ?? known?.id ?? policyId;
    reports.entries[listOf(type)].push({ ...entry, name, id, error });
    const remembered = known ?? { suspended, lastSuccess: lastSuccess ? Date.parse(lastSuccess) : undefined };
    reports.tasks.push({ ...remembered, type, name, id, verdict: "error", error: notInSync(error) });
  }
  return reports;
}

const byName = <Item extends { name: string }>(items: Item[] = []) => new Map(items.map((item) => [item.name, item]));
