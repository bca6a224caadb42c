import type { PolicySpec } from "../resources/policy.ts";
import { desiredTasks, taskProblem } from "../tasks/desired/desired-tasks.ts";
import { MAX_TASKS } from "../tasks/limits.ts";
import { LIST_OF, TASK_TYPES, type TaskSpec, type TaskType } from "../tasks/model.ts";
import { isMapping, type Path } from "./manifest-error.ts";

export interface Problem {
  path: Path;
  message: string;
}

// The CRD's rules, where they ask more than the service's parsers do. A test holds the two together.
const MAX_AGE = /^(\d{1,4}(\.\d\d?)?d|\d{1,5}(\.\d\d?)?h|\d{1,6}(\.\d)?m|\d{1,9}s){1,8}$/;
const MAX_WINDOW_ITEMS = 42;
const SECRET_NAME = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

export const CQL_FIELDS = ["credentialsSecret", "tlsSecret"] as const;

const problemAt = (path: Path, value: unknown, reason: string): Problem => ({
  path,
  message: taskProblem(String(path.at(-1)), value, reason, true).message,
});

/** Why the API server would refuse the parts of a policy that belong to no single task. Paths start in `spec`. */
export function policyProblems(spec: PolicySpec): Problem[] {
  const problems: Problem[] = [];
  const { suspend = false, cql = {} } = spec;
  if (typeof suspend !== "boolean") {
    problems.push(problemAt(["suspend"], suspend, "is not a flag; expected true or false, without quotes"));
  }
  if (!isMapping(cql))
    problems.push(problemAt(["cql"], cql, `is not a mapping; expected ${CQL_FIELDS.join(" or ")} in it`));
  for (const field of CQL_FIELDS) {
    const name = cql[field];
    if (name === undefined || (typeof name === "string" && SECRET_NAME.test(name))) continue;
    problems.push(problemAt(["cql", field], name, "is not the name of a Secret; expected one such as db-manager"));
  }
  for (const list of TASK_TYPES.map((type) => LIST_OF[type])) {
    const count = spec[list]?.length ?? 0;
    const message = `the ScyllaTaskPolicy has ${count} ${list}; the limit is ${MAX_TASKS}`;
    if (count > MAX_TASKS) problems.push({ path: [list], message });
  }
  return problems;
}

/** Why the API server would refuse each of a policy's entries of one type. Paths start in `spec`. */
export function entryProblems(spec: PolicySpec, type: TaskType): Problem[][] {
  const list = LIST_OF[type];
  const names = new Set<unknown>();
  return (spec[list] ?? []).map((entry, index) => {
    const problems = parserProblems(entry, type);
    const refuse = (field: string, reason: string) => {
      if (!problems.some((problem) => problem.field === field))
        problems.push(taskProblem(field, entry[field], reason, true));
    };
    const { name, maxAge, window } = entry;
    if (names.has(name)) refuse("name", `is used more than once; names must be unique among ${list}`);
    names.add(name);

    if (typeof maxAge === "string" && !MAX_AGE.test(maxAge)) {
      refuse("maxAge", "has a sign or too many digits; expected a duration such as 26h, 9d or 1.5d");
    }
    if (Array.isArray(window) && (window.length > MAX_WINDOW_ITEMS || window.some(isNotOneTime))) {
      refuse("window", `is not one time to an item; expected up to ${MAX_WINDOW_ITEMS}, such as ["22:00", "6:00"]`);
    }
    return problems.map(({ field, message }) => ({ path: [list, index, field], message }));
  });
}

/** The service reads an entry only beside a task of its name, so it is given one. */
function parserProblems(entry: TaskSpec, type: TaskType) {
  const list = LIST_OF[type];
  const [task] = desiredTasks(
    { backups: [], repairs: [], [list]: [{ name: "" }] },
    { [list]: [{ ...entry, name: "" }] },
  );
  return task?.problems.filter(({ inPolicy }) => inPolicy) ?? [];
}

const isNotOneTime = (item: unknown): boolean => typeof item === "string" && /^$|[\s,]/.test(item);
