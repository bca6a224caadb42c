import type { PolicySpec } from "../../resources/policy.ts";
import { parseInterval } from "../../values/duration.ts";
import { parseWindow } from "../../values/lists.ts";
import { parseStartDate, type StartDate } from "../../values/start-date.ts";
import { ValueError } from "../../values/value-error.ts";
import { asCount, asFlag, asList, asText, FIELDS_OF } from "../fields.ts";
import { clip, MAX_TASKS } from "../limits.ts";
import { type ClusterSpec, LIST_OF, TASK_TYPES, type TaskSpec, type TaskType } from "../model.ts";

export interface TaskProblem {
  /** The field at fault. */
  field: string;
  inPolicy: boolean;
  message: string;
}

/** What a policy asks of one task. */
export interface Rules {
  suspend: boolean;
  retentionDays?: number;
  window?: string[];
  maxAgeSeconds?: number;
}

/** One task of the spec, with its entry in the policy. */
export interface DesiredTask {
  type: TaskType;
  name: string;
  /** Its position among the backups, or among the repairs. */
  index: number;
  spec: TaskSpec;
  /** By field name, in Manager's terms. Absent and faulty fields are left out. */
  values: Record<string, unknown>;
  startDate?: StartDate;
  rules: Rules;
  /** With any of these, nothing of the task is written. */
  problems: TaskProblem[];
}

const UUID = /^(?:urn:uuid:|\{)?[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?$/i;
const SHOWN_VALUE_LENGTH = 80;

/** Why the whole spec is refused, if it is. */
export function specError({ backups, repairs }: ClusterSpec): string | undefined {
  const count = backups.length + repairs.length;
  return count > MAX_TASKS ? `the spec has ${count} backups and repairs; the limit is ${MAX_TASKS}` : undefined;
}

/** Judges every task of a spec, backups first. One task's faults never reach another. */
export function desiredTasks(spec: ClusterSpec, policy: PolicySpec = {}): DesiredTask[] {
  return TASK_TYPES.flatMap((type) => {
    const rulesByName = new Map((policy[LIST_OF[type]] ?? []).map((rules) => [rules.name, rules]));
    const tasks = spec[LIST_OF[type]].map((taskSpec, index) => {
      const task = readTask(type, index, taskSpec);
      task.rules = readRules(rulesByName.get(task.name) ?? {}, task);
      task.rules.suspend ||= policy.suspend === true;
      return task;
    });
    refuseTwins(tasks);
    return tasks;
  });
}

export const describeProblems = (problems: TaskProblem[]): string | undefined =>
  problems.length ? clip(problems.map(({ message }) => message).join("; ")) : undefined;

export const taskProblem = (field: string, value: unknown, reason: string, inPolicy = false): TaskProblem => ({
  field,
  inPolicy,
  message: `${inPolicy ? "ScyllaTaskPolicy " : ""}${field} ${clip(JSON.stringify(value), SHOWN_VALUE_LENGTH)} ${reason}`,
});

function fieldReader(source: TaskSpec, problems: TaskProblem[], inPolicy: boolean) {
  return <Value>(field: string, parse: (value: unknown) => Value): Value | undefined => {
    const value = source[field];
    if (value === undefined || value === null) return undefined;
    try {
      return parse(value);
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      problems.push(taskProblem(field, value, error.message, inPolicy));
      return undefined;
    }
  };
}

function readTask(type: TaskType, index: number, spec: TaskSpec): DesiredTask {
  const problems: TaskProblem[] = [];
  const read = fieldReader(spec, problems, false);
  const require = (field: string, expected: string) =>
    problems.push({ field, inPolicy: false, message: `${field} is missing; expected ${expected}` });

  const name = typeof spec.name === "string" ? spec.name : "";
  if ((spec.name ?? "") === "") require("name", `a name that no other ${type} has`);
  read("name", parseName);

  const values: Record<string, unknown> = {};
  for (const field of FIELDS_OF[type]) {
    const value = read(field.name, field.parse);
    if (value !== undefined) values[field.name] = value;
  }
  // Manager would retry a repair that failed fast; sctool prevents that in the same way.
  if (values.failFast) values.numRetries = 0;
  if (values.cron && values.interval) {
    problems.push(taskProblem("interval", spec.interval, "cannot be combined with a cron; remove one of the two"));
  }
  const hasLocation = problems.some(({ field }) => field === "location") || (values.location as string[])?.length;
  if (type === "backup" && !hasLocation) require("location", 'a list such as ["s3:my-bucket"]');

  // Charts render an unset start date as "".
  const startDate = spec.startDate === "" ? undefined : read("startDate", (value) => parseStartDate(asText(value)));
  return { type, name, index, spec, values, startDate, rules: { suspend: false }, problems };
}

function parseName(value: unknown): string {
  const name = asText(value);
  if (UUID.test(name)) throw new ValueError("is a UUID, which Manager does not take as a name; expected other text");
  return name;
}

function readRules(entry: TaskSpec, { type, problems }: DesiredTask): Rules {
  const read = fieldReader(entry, problems, true);
  return {
    suspend: read("suspend", asFlag) ?? false,
    retentionDays: type === "backup" ? read("retentionDays", asCount) : undefined,
    window: read("window", (value) => parseWindow(asList(value))),
    maxAgeSeconds: read("maxAge", parseMaxAge),
  };
}

function parseMaxAge(value: unknown): number {
  const seconds = parseInterval(asText(value));
  if (seconds === 0) throw new ValueError("is zero; expected a duration such as 26h or 9d");
  return seconds;
}

function refuseTwins(tasks: DesiredTask[]): void {
  const counts = new Map<string, number>();
  for (const { name } of tasks) counts.set(name, (counts.get(name) ?? 0) + 1);
  for (const { type, name, problems } of tasks) {
    if (name !== "" && counts.get(name) !== 1) {
      problems.push(taskProblem("name", name, `is used more than once; names must be unique among ${LIST_OF[type]}`));
    }
  }
}
