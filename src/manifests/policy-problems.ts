import { MAX_TASKS } from "../resources/limits.ts";
import type { PolicySpec } from "../resources/policy.ts";
import { CLUSTER_RULES } from "../resources/policy.ts";
import type { TaskType } from "../resources/task-types.ts";
import { listOf, TASK_LISTS } from "../resources/task-types.ts";
import type { Path } from "../shared/json.ts";
import type { Problem, TaskProblem } from "../tasks/desired/problems.ts";
import { taskProblem } from "../tasks/desired/problems.ts";
import { readRules } from "../tasks/desired/rules.ts";
import { verifyProblem } from "../tasks/plan/validations.ts";
import { spellingTraps } from "./cron-traps.ts";

/** Why the API server would refuse the parts of a policy that belong to no single task. */
export function policyProblems(spec: PolicySpec): Problem[] {
  const issues = CLUSTER_RULES.safeParse(spec, { reportInput: true }).error?.issues ?? [];
  const problems = issues.map(({ path, input, message }) => ({
    path: ["spec", ...(path as Path)],
    message:
      input === undefined
        ? `ScyllaTaskPolicy ${path.join(".")} is missing`
        : taskProblem(String(path.findLast((key) => typeof key === "string")), input, message, true).message,
  }));
  for (const list of TASK_LISTS) {
    const count = spec[list]?.length ?? 0;
    const message = `the ScyllaTaskPolicy has ${count} ${list}; the limit is ${MAX_TASKS}`;
    if (count > MAX_TASKS) problems.push({ path: ["spec", list], message });
  }
  return problems;
}

/** The API server takes any text for the values of `verify`. One of the wrong shape is among `policyProblems`. */
export function judgeVerify({ verify }: PolicySpec): { errors: Problem[]; warnings: Problem[] } {
  if (!CLUSTER_RULES.safeParse({ verify }).success) return { errors: [], warnings: [] };
  const problem = verifyProblem(verify);
  if (!problem) return { errors: [], warnings: spellingTraps(verify?.cron, ["spec", "verify", "cron"]) };
  const message = `ScyllaTaskPolicy ${problem.message}`;
  return { errors: [{ path: ["spec", "verify", problem.field], message }], warnings: [] };
}

/** Why the API server would refuse each of a policy's entries of one type. */
export function entryProblems(spec: PolicySpec, type: TaskType): Problem[][] {
  const list = listOf(type);
  const names = new Set<string>();
  return (spec[list] ?? []).map((entry, index) => {
    const problems: TaskProblem[] = [];
    readRules(type, entry, problems);
    if (names.has(entry.name)) {
      problems.push(
        taskProblem("name", entry.name, `is used more than once; names must be unique among ${list}`, true),
      );
    }
    names.add(entry.name);
    return problems.map(({ field, message }) => ({ path: ["spec", list, index, field], message }));
  });
}
