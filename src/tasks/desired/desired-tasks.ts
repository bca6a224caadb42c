import { MAX_SPEC_KIB, MAX_TASKS } from "../../resources/limits.ts";
import type { PolicySpec } from "../../resources/policy.ts";
import type { ClusterSpec, TaskSpec } from "../../resources/scylla-cluster.ts";
import { SCYLLA_CLUSTER } from "../../resources/scylla-cluster.ts";
import type { TaskType } from "../../resources/task-types.ts";
import { listOf, TASK_LISTS, TASK_TYPES } from "../../resources/task-types.ts";
import type { Path } from "../../shared/json.ts";
import { parseStartDate, type StartDate } from "../../values/start-date.ts";
import { ValueError } from "../../values/value-error.ts";
import { asText, digestOf, FIELDS_OF, normalise } from "../fields.ts";
import type { TaskProblem } from "./problems.ts";
import { fieldReader, taskProblem } from "./problems.ts";
import type { Rules } from "./rules.ts";
import { readRules } from "./rules.ts";

/** One task of the spec, with its entry in the policy. */
export interface DesiredTask {
  type: TaskType;
  name: string;
  /** The object that asks for it, and where in that object. */
  source: { kind: string; path: Path };
  spec: TaskSpec;
  /** By field name, in Manager's terms. Absent and faulty fields are left out. */
  values: Record<string, unknown>;
  startDate?: StartDate;
  rules: Rules;
  /** Equal for tasks that differ only by name. Absent for one with a bad value. */
  digest?: string;
  /** With any of these, nothing of the task is written. */
  problems: TaskProblem[];
}

const UUID = /^(?:urn:uuid:|\{)?[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?$/i;

/** A spec is replaced and never changed, and the watch's copy serves one sync after another. */
const sizes = new WeakMap<ClusterSpec, { count: number; kib: number }>();

function sizeOf(spec: ClusterSpec) {
  const size = sizes.get(spec) ?? {
    count: TASK_LISTS.reduce((sum, list) => sum + spec[list].length, 0),
    kib: Math.ceil(Buffer.byteLength(JSON.stringify(spec)) / 1024),
  };
  sizes.set(spec, size);
  return size;
}

/** Its size as a share of the limits. Work on a spec of weight 1 takes about ten megabytes. */
export function weightOf(spec: ClusterSpec | undefined): number {
  const size = spec && sizeOf(spec);
  return size ? Math.min(1, Math.max(size.count / MAX_TASKS, size.kib / MAX_SPEC_KIB)) : 0;
}

/** Why the whole spec is refused, if it is. */
export function specError(spec: ClusterSpec): string | undefined {
  const { count, kib } = sizeOf(spec);
  const lists = TASK_LISTS.join(" and ");
  if (count > MAX_TASKS) return `the spec has ${count} ${lists}; the limit is ${MAX_TASKS}`;
  return kib > MAX_SPEC_KIB
    ? `the spec's ${lists} take ${kib} KiB as JSON; the limit is ${MAX_SPEC_KIB} KiB`
    : undefined;
}

/** The tasks that a cluster should have, type by type. One task's problems never reach another. */
export function desiredTasks(spec: ClusterSpec, policy: PolicySpec = {}): DesiredTask[] {
  return TASK_TYPES.flatMap((type) => {
    const list = listOf(type);
    const entries = new Map(policy[list]?.map((entry) => [entry.name, entry]));
    const tasks = spec[list].map((taskSpec, index): DesiredTask => {
      const task = readTask(type, taskSpec);
      const rules = readRules(type, entries.get(task.name), task.problems);
      rules.suspend ||= policy.suspend === true;
      return { ...task, rules, source: { kind: SCYLLA_CLUSTER.kind, path: ["spec", list, index] } };
    });
    refuseTwins(tasks);
    return tasks;
  });
}

function readTask(type: TaskType, spec: TaskSpec): Omit<DesiredTask, "rules" | "source"> {
  const problems: TaskProblem[] = [];
  const read = fieldReader(spec, problems, false);
  const require = (field: string, expected: string) => {
    if (problems.some((problem) => problem.field === field)) return;
    problems.push({ field, inPolicy: false, message: `${field} is missing; expected ${expected}` });
  };

  const name = typeof spec.name === "string" ? spec.name : "";
  if (!read("name", parseName)) require("name", `a name that no other ${type} has`);

  const values: Record<string, unknown> = {};
  for (const field of FIELDS_OF[type]) {
    const value = read(field.name, field.parse);
    if (value !== undefined) values[field.name] = value;
    if (field.required && normalise(field, value) === undefined) require(field.name, field.required);
  }
  // Manager would retry a repair that failed fast; sctool prevents that in the same way.
  if (values.failFast) values.numRetries = 0;
  if (values.cron && values.interval) {
    problems.push(taskProblem("interval", spec.interval, "cannot be combined with a cron; remove one of the two"));
  }

  // Charts render an unset start date as "".
  const startDate = spec.startDate === "" ? undefined : read("startDate", (value) => parseStartDate(asText(value)));
  const digest = problems.length ? undefined : digestOf(type, (field) => values[field.name], spec.startDate);
  return { type, name, spec, values, startDate, digest, problems };
}

function parseName(value: unknown): string {
  const name = asText(value);
  if (UUID.test(name)) throw new ValueError("is a UUID, which Manager does not take as a name; expected other text");
  return name;
}

function refuseTwins(tasks: DesiredTask[]): void {
  const counts = new Map<string, number>();
  for (const { name } of tasks) counts.set(name, (counts.get(name) ?? 0) + 1);
  for (const { type, name, problems } of tasks) {
    if (name !== "" && counts.get(name) !== 1) {
      problems.push(taskProblem("name", name, `is used more than once; names must be unique among ${listOf(type)}`));
    }
  }
}
