import type { PolicyEntry, PolicySpec, TaskRules } from "../../resources/policy.ts";
import { RULES_OF } from "../../resources/policy.ts";
import type { TaskName, TaskType } from "../../resources/task-types.ts";
import { describeTask, listOf, TASK_TYPES, taskKey } from "../../resources/task-types.ts";
import { parseInterval } from "../../values/duration.ts";
import { parseWindow } from "../../values/lists.ts";
import { ValueError } from "../../values/value-error.ts";
import { asList, asText } from "../fields.ts";
import type { TaskProblem } from "./problems.ts";
import { fieldReader } from "./problems.ts";

/** What a policy asks of one task, in Manager's terms. */
export type Rules = Omit<TaskRules, "maxAge"> & { /** In seconds. */ maxAge?: number };

/** For the rules that are written in one of Manager's formats. Their messages say more than the schema's. */
const PARSERS: Partial<Record<string, (value: unknown) => unknown>> = {
  window: (value) => parseWindow(asList(value)),
  maxAge(value) {
    const seconds = parseInterval(asText(value));
    if (seconds === 0) throw new ValueError("is zero; expected a duration such as 26h or 9d");
    return seconds;
  },
};

/** Refuses what the API server would. A bad rule is left out, and added to `problems`. */
export function readRules(type: TaskType, entry: PolicyEntry | undefined, problems: TaskProblem[]): Rules {
  if (!entry) return {};
  const read = fieldReader(entry, problems, true);
  const rules = Object.entries(RULES_OF[type]).map(([field, schema]) => [
    field,
    read(field, (value) => {
      const parsed = PARSERS[field]?.(value) ?? value;
      const issue = schema.safeParse(value).error?.issues[0];
      if (issue) throw new ValueError(issue.message);
      return parsed;
    }),
  ]);
  return Object.fromEntries(rules);
}

/** The policy's entries whose name no task has. */
export function unmatchedEntries(policy: PolicySpec, tasks: TaskName[]) {
  const keys = new Set(tasks.map(taskKey));
  return TASK_TYPES.flatMap((type) => {
    const list = listOf(type);
    return (policy[list] ?? []).flatMap((entry, index) => {
      const task = { type, name: entry.name };
      if (keys.has(taskKey(task))) return [];
      const message = `the ScyllaCluster has no ${describeTask(task)} in spec.${list}`;
      return { ...task, entry, path: ["spec", list, index, "name"], message };
    });
  });
}
