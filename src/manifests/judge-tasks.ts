import { taskBody } from "../manager/task-body.ts";
import { emptyStatus } from "../resources/scylla-cluster.ts";
import { formatTime } from "../shared/time.ts";
import type { DesiredTask } from "../tasks/desired/desired-tasks.ts";
import type { Problem } from "../tasks/desired/problems.ts";
import { describeProblems } from "../tasks/desired/problems.ts";
import { LABEL, withLabels } from "../tasks/labels.ts";
import type { Task } from "../tasks/model.ts";
import { Facts } from "../tasks/plan/facts.ts";
import { planTasks } from "../tasks/plan/plan.ts";
import type { Step } from "../tasks/plan/step.ts";
import { type CheckedTask, type FileProblem, locate, type Source } from "./findings.ts";
import { firstRuns } from "./forecast.ts";

const SHOWN_RUNS = 5;
const NO_OWNER = { instance: "", uid: "" };

/** A step for each task, in order, as if Manager held none of them. */
export const planCreation = (desired: DesiredTask[], now: number): Step[] =>
  planTasks({ desired, held: [], status: emptyStatus(), records: {}, owner: NO_OWNER, now, facts: new Facts() }).steps;

/** Several problems as one error, at the line of the first. */
export function errorOf(source: Source, problems: Problem[]): FileProblem | undefined {
  return problems[0] && locate(source, { path: problems[0].path, message: describeProblems(problems) ?? "" });
}

/** The step's error, with `others` that the planner does not see. One in the policy alone is left to the policy. */
export function refusalOf(
  source: Source,
  { desired, problems }: Step,
  others: Problem[],
): Pick<CheckedTask, "error" | "isErrorOfCreation"> | undefined {
  const own = problems.find(({ inPolicy }) => !inPolicy);
  const path = [...(desired?.source.path ?? []), own?.field ?? ""];
  const error = errorOf(source, [...others, ...(own ? problems.map(({ message }) => ({ path, message })) : [])]);
  return error && { error, isErrorOfCreation: others.length === 0 && desired?.problems.length === 0 };
}

export function describeCreation(task: Task, now: number): Pick<CheckedTask, "nextRuns" | "request"> {
  const labels = withLabels(task.labels, {
    [LABEL.ownerUid]: undefined,
    [LABEL.instance]: undefined,
    [LABEL.appliedSpec]: undefined,
  });
  const nextRuns = task.enabled ? firstRuns(task, now, SHOWN_RUNS).map(formatTime) : [];
  return { nextRuns, request: taskBody({ ...task, labels }, "create") };
}
