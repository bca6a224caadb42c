import type { Request } from "express";
import type { ObjectName } from "../resources/names.ts";
import { parseKey } from "../resources/names.ts";
import type { ShownType, TaskName } from "../resources/task-types.ts";
import { quote, ValueError } from "../values/value-error.ts";
import { HttpError } from "./http-error.ts";

export function clusterName({ params }: Request): ObjectName {
  const name = parseKey(`${params.namespace}/${params.name}`);
  if (!name) throw new HttpError(404, "no ScyllaCluster can have that namespace and name");
  return name;
}

export function taskName<Type extends ShownType>({ params }: Request, types: Type[]): TaskName<Type> {
  const type = types.find((candidate) => candidate === params.type);
  if (!type)
    throw new HttpError(404, `there is no type of task ${quote(String(params.type))}; expected ${types.join(" or ")}`);
  return { type, name: String(params.task) };
}

/** An empty parameter is an absent one. */
export function textParameter({ query }: Request, name: string): string | undefined {
  const value = query[name];
  if (Array.isArray(value)) throw new HttpError(400, `${name} is given more than once`);
  return value ? String(value) : undefined;
}

export function countParameter(
  request: Request,
  name: string,
  range: { min: number; max: number; default: number },
): number {
  const text = textParameter(request, name) ?? String(range.default);
  if (/^\d+$/.test(text) && Number(text) >= range.min && Number(text) <= range.max) return Number(text);
  throw new HttpError(
    400,
    `${name} ${quote(text)} is not valid; expected a whole number from ${range.min} to ${range.max}`,
  );
}

export function choiceParameter<Choice extends string>(
  request: Request,
  name: string,
  choices: readonly Choice[],
): Choice | undefined {
  const text = textParameter(request, name);
  const choice = choices.find((candidate) => candidate === text);
  if (text === undefined || choice) return choice;
  throw new HttpError(400, `${name} ${quote(text)} is not valid; expected one of ${choices.join(", ")}`);
}

/** For one of the value formats that a spec has too. */
export function parsedParameter<Value>(
  request: Request,
  name: string,
  parse: (text: string) => Value,
): Value | undefined {
  const text = textParameter(request, name) ?? request.params[name]?.toString();
  try {
    return text === undefined ? undefined : parse(text);
  } catch (error) {
    throw error instanceof ValueError ? new HttpError(400, `${name} ${quote(text ?? "")} ${error.message}`) : error;
  }
}

export const flagParameter = (request: Request, name: string): boolean =>
  choiceParameter(request, name, ["true", "false"]) === "true";
