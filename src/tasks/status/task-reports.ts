import type { StatusEntry } from "../../resources/scylla-cluster.ts";
import type { TaskList } from "../../resources/task-types.ts";
import { describeTask, listOf, ownsSnapshots, perList } from "../../resources/task-types.ts";
import { clip } from "../../shared/text.ts";
import { comingRunTimes } from "../coming-runs.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import { describeProblems } from "../desired/problems.ts";
import type { HeldTask, Run } from "../model.ts";
import { isPaused, isRunning } from "../model.ts";
import { describeRetention, FALLBACK_DAYS, retentionOf } from "../plan/retention.ts";
import { retirementOf } from "../plan/retirement.ts";
import type { Step } from "../plan/step.ts";
import { renderEntry } from "./cluster-status.ts";
import { verdictOf } from "./judge-task.ts";
import type { Notice, TaskError, TaskReport } from "./report.ts";

export type LatestRun = Pick<Run, "cause" | "startedAt">;

/** A step that is still in the plan when a sync ends. Most have nothing left to do. */
export interface StepResult {
  step: Step;
  refusal?: string;
  latestRun?: LatestRun;
}

/** The same facts twice: for the ScyllaCluster's status, and for everything else. */
export interface TaskReports {
  entries: Record<TaskList, StatusEntry[]>;
  tasks: TaskReport[];
  notices: Notice[];
}

export function reportResults(results: StepResult[], clusterError: string | undefined, now: number): TaskReports {
  const reports: TaskReports = { entries: perList(() => []), tasks: [], notices: results.flatMap(noticesOf) };
  const waiting = results.map(({ step }) => step).filter(({ awaits }) => awaits);
  for (const result of results) {
    const { desired, held, entry, stop, type } = result.step;
    if (!desired) {
      if (held && stop === "retired") reports.tasks.push(reportRetired(held));
      continue;
    }
    const error = describeSyncError(result, waiting, clusterError) ?? describeState(result);
    // Until it is made again, the id that was lost is the only sign that its snapshots need care.
    const shown = held ? renderEntry(desired, held, entry, now) : { name: desired.name, id: result.step.lostId };
    reports.entries[listOf(type)].push(error ? { ...shown, error: error.message } : shown);
    reports.tasks.push(reportTask(result, desired, error, now));
  }
  return reports;
}

function noticesOf({ step, refusal }: StepResult): Notice[] {
  if (!refusal) return [];
  const task = describeTask(step);
  if (step.isUnparked) {
    const risk = `so this Manager would purge its snapshots at ${FALLBACK_DAYS} days in another backup's run`;
    return [{ reason: "Unparked", message: `${task} is disabled and could not be parked, ${risk}: ${refusal}` }];
  }
  const fate = step.remove ? "remove it" : "mark it as retired";
  return step.desired
    ? []
    : [{ reason: "TaskLeft", message: `${task} left the spec, but Manager refused to ${fate}: ${refusal}` }];
}

export const notInSync = (message: string): TaskError => ({ reason: "NotInSync", message });

function describeSyncError(
  { step, refusal }: StepResult,
  waiting: Step[],
  clusterError?: string,
): TaskError | undefined {
  const { held, problems, write } = step;
  // A task that only could not be parked is as specified, and a notice tells the rest.
  const isRefused = refusal && (step.disable || write?.changes.length);
  const own = describeProblems(problems) ?? (isRefused ? `Manager refused the task: ${refusal}` : undefined);
  if (!own) return clusterError ? notInSync(clusterError) : undefined;
  const isNew = held?.name !== step.name;
  const others = isNew ? [...(held ? [held] : []), ...waiting.filter(({ type }) => type === step.type)] : [];
  const names = clip(others.map(({ name }) => JSON.stringify(name)).join(", "), 200);
  const meanwhile = others.length ? `until this is fixed, what left the spec keeps running: ${step.type} ${names}` : "";
  return notInSync([clusterError, own, meanwhile].filter(Boolean).join("; "));
}

const paused = (cause: string): TaskError => ({ reason: "Paused", message: `paused: ${cause}` });

function describeState({ step: { held, stop, guard, hold }, latestRun }: StepResult): TaskError | undefined {
  if (guard) return { reason: "Guarded", message: guard };
  if (hold && stop === "held") return { reason: "HeldBack", message: hold };
  if (!held) return undefined;
  if (stop === "suspended") return paused("suspended by the ScyllaTaskPolicy");
  if (!held.enabled) return paused(`the task is ${held.isParked ? "parked" : "disabled"} in Manager`);
  if (held.runs.clusterSuspended) return paused("the cluster is suspended in Manager");
  if (held.runs.status !== "ERROR") return undefined;
  return { reason: "RunFailed", message: `last run failed: ${latestRun?.cause ?? "Manager gives no cause"}` };
}

function reportRetired(held: HeldTask): TaskReport {
  const { type, name, id, runs, properties } = held;
  const { name: listedAs = name, isOfEarlierDatabase } = retirementOf(held) ?? {};
  const origin = isOfEarlierDatabase ? `it was ${JSON.stringify(listedAs)} of an earlier database` : "it left the spec";
  const notice = `retired: ${origin}; it never runs, and keeps ${describeRetention(retentionOf(properties))}`;
  return { type, name, id, verdict: "retired", notice, lastSuccess: runs.lastSuccess, disabled: true };
}

function reportTask(
  { step, latestRun }: StepResult,
  desired: DesiredTask,
  error: TaskError | undefined,
  now: number,
): TaskReport {
  const { held, notice, guard } = step;
  const { type, name, digest, rules } = desired;
  const maxAgeSeconds = rules.maxAge;
  const runningSince = held && isRunning(held) ? latestRun?.startedAt : undefined;
  const isAsSpecified = !error || error.reason === "Paused" || error.reason === "RunFailed";
  const verdict = verdictOf({ held: isAsSpecified ? held : undefined, maxAgeSeconds, runningSince }, now);
  const task: TaskReport = { type, name, id: held?.id ?? step.lostId, digest, verdict, error, notice, maxAgeSeconds };
  if (!held) return task;

  const { lastSuccess, lastError, nextRun } = held.runs;
  Object.assign(task, {
    lastSuccess,
    lastError,
    keeps: ownsSnapshots(held) ? retentionOf(held.properties) : undefined,
    cause: latestRun?.cause,
    disabled: !held.enabled || undefined,
    suspended: (!held.enabled && step.stop === "suspended") || undefined,
    guarded: guard ? true : undefined,
  });
  if (isPaused(held)) return task;
  const { cron, intervalSeconds, timezone, start, window } = held;
  task.schedule = { cron, intervalSeconds, timezone, start, window };
  task.nextRun = nextRun ?? comingRunTimes(task, now, 1)[0];
  return task;
}
