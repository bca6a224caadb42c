import type { Mapping, Path } from "../../shared/json.ts";
import { clip } from "../../shared/text.ts";
import { ValueError } from "../../values/value-error.ts";

/** A bad value, and where it is in its object. */
export interface Problem {
  path: Path;
  message: string;
}

/** A bad value in a task, or in its entry in the policy. */
export interface TaskProblem {
  field: string;
  inPolicy: boolean;
  message: string;
}

const SHOWN_VALUE_LENGTH = 80;

export const describeProblems = (problems: { message: string }[]): string | undefined =>
  problems.length ? clip(problems.map(({ message }) => message).join("; ")) : undefined;

export const taskProblem = (field: string, value: unknown, reason: string, inPolicy = false): TaskProblem => ({
  field,
  inPolicy,
  message: `${inPolicy ? "ScyllaTaskPolicy " : ""}${field} ${clip(JSON.stringify(value), SHOWN_VALUE_LENGTH)} ${reason}`,
});

/** The reader gives undefined for an absent field, and for a bad one, which it adds to `problems`. */
export function fieldReader(source: Mapping, problems: TaskProblem[], inPolicy: boolean) {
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
