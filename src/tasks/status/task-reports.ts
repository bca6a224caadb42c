import type { StatusEntry } from "../../resources/scylla-cluster.ts";
import type { TaskList } from "../../resources/task-types.ts";
import { describeTask, listOf, perList, taskKey } from "../../resources/task-types.ts";
import { clip } from "../../shared/text.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import { describeProblems } from "../desired/problems.ts";
import { LABEL, readList } from "../labels.ts";
import type { HeldTask, Task } from "../model.ts";
import { isFailing } from "../model.ts";
import { describeRetention, FALLBACK_DAYS, retentionOf } from "../plan/retention.ts";
import { retirementOf } from "../plan/retirement.ts";
import type { Step } from "../plan/step.ts";
import { renderEntry } from "./cluster-status.ts";
import { withExpiry } from "./expiry.ts";
import type { Notice, Report, TaskError, TaskReport } from "./report.ts";
import { isUnsound, listedTasks, notInSync } from "./report.ts";
import type { RunFacts } from "./run-reports.ts";
import { reportHeld, reportUnheld } from "./run-reports.ts";

/** A step that is still in the plan when a sync ends. Most have nothing left to do. */
export interface StepResult {
  step: Step;
  refusal?: string;
}

/** The same facts twice: for the ScyllaCluster's status, and for everything else. */
export interface TaskReports {
  entries: Record<TaskList, StatusEntry[]>;
  tasks: TaskReport[];
  notices: Notice[];
}

/** What a sync that has read Manager knows, beyond its steps. */
export interface Findings {
  clusterError: string | undefined;
  /** The tasks that Manager holds and no step is about. */
  others: HeldTask[];
  /** By task id. */
  runs: ReadonlyMap<string, RunFacts>;
  earlier: Report | undefined;
  /** The earliest that a task which no report has seen may have been asked for. */
  since: number;
  now: number;
}

export function reportResults(results: StepResult[], findings: Findings): TaskReports {
  const { clusterError, runs, earlier, now } = findings;
  const reports: TaskReports = { entries: perList(() => []), tasks: [], notices: results.flatMap(noticesOf) };
  const steps = results.map(({ step }) => step);
  const waiting = steps.filter(({ awaits }) => awaits);
  const byId = new Map(earlier?.tasks.map((task) => [task.id, task]));
  const byKey = new Map(listedTasks(earlier).map((task) => [taskKey(task), task]));
  const around = (held: HeldTask) => ({
    runs: runs.get(held.id),
    before: byId.get(held.id) ?? byId.get(lostIdOf(held)),
    now,
  });
  const reportRuns = ({ held, stop, lostId }: Step, desired: DesiredTask) => {
    if (held)
      return reportHeld(held, { ...around(held), maxAgeSeconds: desired.rules.maxAge, isHeldBack: stop === "held" });
    const before = byKey.get(taskKey(desired));
    return reportUnheld(desired, before?.id === lostId ? before : undefined, findings.since);
  };

  for (const result of results) {
    const { step } = result;
    const { desired, held } = step;
    if (!desired) continue;
    const error = describeSyncError(result, waiting, clusterError) ?? describeState(step, runs.get(held?.id ?? ""));
    // Until it is made again, the id that was lost is the only sign that its snapshots need care.
    const entry = held ? renderEntry(desired, held, step.entry, now) : { name: desired.name, id: step.lostId };
    reports.entries[listOf(step.type)].push(error ? { ...entry, error: error.message } : entry);
    reports.tasks.push({ ...reportRuns(step, desired), ...reportStep(step), id: entry.id, error });
  }
  const leavers = steps.flatMap(({ desired, held, stop, write }) => {
    if (desired || !held) return [];
    return stop === "retired" ? reportRetired(held, write?.task ?? held) : reportOther(held, "spec", around(held));
  });
  const others = findings.others.map((held) => reportOther(held, makerOf(held), around(held)));
  const allHeld = [...steps.flatMap(({ held }) => held ?? []), ...findings.others];
  return { ...reports, tasks: withExpiry([...reports.tasks, ...leavers, ...others], allHeld) };
}

const reportStep = ({ name, desired, held, notice, stop, guard }: Step) => ({
  name,
  digest: desired?.digest,
  notice,
  suspended: (held?.enabled === false && stop === "suspended") || undefined,
  guarded: guard ? true : undefined,
});

const lostIdOf = ({ labels }: HeldTask): string => readList(labels[LABEL.lostId])[0] ?? "";

const makerOf = ({ labels }: HeldTask) => (LABEL.ownerUid in labels ? "operator" : "sctool");

function reportOther(
  held: HeldTask,
  madeBy: TaskReport["madeBy"],
  surroundings: Parameters<typeof reportHeld>[1],
): TaskReport {
  const notice =
    madeBy === "spec" ? "it has left the spec, and goes on until what replaces it is in Manager" : undefined;
  return { ...reportHeld(held, surroundings), madeBy, notice, error: describeState({ held }, surroundings.runs) };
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

function describeSyncError(
  { step, refusal }: StepResult,
  waiting: Step[],
  clusterError?: string,
): TaskError | undefined {
  const { held, problems, write } = step;
  // A task that only could not be parked is as specified, and a notice tells the rest.
  const isRefused = refusal && (step.disable || !write || (write.changes.length > 0 && step.stop !== "held"));
  const own = describeProblems(problems) ?? (isRefused ? `Manager refused the task: ${refusal}` : undefined);
  if (!own) return clusterError ? notInSync(clusterError) : undefined;
  const isNew = held?.name !== step.name;
  const others = isNew ? [...(held ? [held] : []), ...waiting.filter(({ type }) => type === step.type)] : [];
  const names = clip(others.map(({ name }) => JSON.stringify(name)).join(", "), 200);
  const meanwhile = others.length ? `until this is fixed, what left the spec keeps running: ${step.type} ${names}` : "";
  return notInSync([clusterError, own, meanwhile].filter(Boolean).join("; "));
}

const paused = (cause: string): TaskError => ({ reason: "Paused", message: `paused: ${cause}` });

function describeState({ held, stop, guard, hold }: Partial<Step>, runs: RunFacts | undefined): TaskError | undefined {
  if (guard) return { reason: "Guarded", message: guard };
  if (hold && stop === "held") return { reason: "HeldBack", message: hold };
  if (!held) return undefined;
  if (stop === "suspended") return paused("suspended by the ScyllaTaskPolicy");
  if (!held.enabled) return paused(`the task is ${held.isParked ? "parked" : "disabled"} in Manager`);
  if (held.runs.clusterSuspended) return paused("the cluster is suspended in Manager");
  if (!isFailing(held.runs))
    return runs?.doubt && isUnsound(runs)
      ? { reason: "RunFailed", message: `last run succeeded, but ${runs.doubt.message}` }
      : undefined;
  return {
    reason: "RunFailed",
    message: `last run failed: ${runs?.cause ?? "its cause could not be read from Manager"}`,
  };
}

/** `marked` is what it is, or will be once Manager takes the write. */
function reportRetired(held: HeldTask, marked: Task): TaskReport {
  const { type, name, id, runs, properties } = held;
  const { name: listedAs = name, isOfEarlierDatabase } = retirementOf(marked) ?? {};
  const origin = isOfEarlierDatabase ? `it was ${JSON.stringify(listedAs)} of an earlier database` : "it left the spec";
  const notice = `retired: ${origin}; it never runs, and keeps ${describeRetention(retentionOf(properties))}`;
  return {
    type,
    name,
    id,
    isRetired: true,
    notice,
    lastSuccess: runs.lastSuccess,
    goodAt: isOfEarlierDatabase ? undefined : runs.lastSuccess,
    disabled: true,
  };
}
