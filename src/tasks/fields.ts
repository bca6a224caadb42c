import { MAX_INT32, MAX_LIST_ITEMS, MAX_VALUE_LENGTH } from "../resources/limits.ts";
import type { FieldName, TaskType } from "../resources/task-types.ts";
import { perType, TASK_TYPE } from "../resources/task-types.ts";
import { fingerprint } from "../shared/fingerprint.ts";
import { parseCron } from "../values/cron.ts";
import { formatGoDuration, formatInterval, parseGoDuration, parseInterval } from "../values/duration.ts";
import { parseGlobs, parseHost, parseLimits, parseLocations } from "../values/lists.ts";
import { formatByteSize, parseByteSize, parseIntensity } from "../values/size.ts";
import { parseTimezone } from "../values/timezone.ts";
import { ValueError } from "../values/value-error.ts";
import type { Task } from "./model.ts";

/** How one field of the spec maps to a task in Manager, and back into status. */
export interface Field {
  name: string;
  /** Where a Task keeps the value: one of its own fields, or one of its properties. */
  place: { own: "cron" | "timezone" | "intervalSeconds" | "numRetries" | "retryWaitSeconds" } | { property: string };
  /** From the spec's value to Manager's. Throws ValueError. */
  parse(value: unknown): unknown;
  /** From Manager's value to the spec's spelling; undefined for one that the CRD would refuse. */
  show(value: unknown): unknown;
  /** What the CRD fills in. */
  default?: unknown;
  /** Older CRDs lack the field, so its absence says nothing. */
  optional?: true;
  /** The task is refused without it. This says what is expected. */
  required?: string;
}

export function asText(value: unknown): string {
  if (typeof value !== "string") throw new ValueError("is not a string; expected it in quotes");
  if (value.length > MAX_VALUE_LENGTH) throw new ValueError(`is too long; the limit is ${MAX_VALUE_LENGTH} characters`);
  return value;
}

export function asList(value: unknown): string[] {
  if (!isStringList(value)) throw new ValueError('is not a list of strings; expected the form ["a", "b"]');
  if (value.length > MAX_LIST_ITEMS) throw new ValueError(`is too long; the limit is ${MAX_LIST_ITEMS} items`);
  return value.map(asText);
}

function asCount(value: unknown): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= 0 && value <= MAX_INT32) return value;
  throw new ValueError(`is not a count; expected a whole number from 0 to ${MAX_INT32}, without quotes`);
}

function asFlag(value: unknown): boolean {
  if (typeof value !== "boolean") throw new ValueError("is not a flag; expected true or false, without quotes");
  return value;
}

const isStringList = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((item) => typeof item === "string");

const text = (parse: (value: string) => unknown) => ({
  parse: (value: unknown) => parse(asText(value)),
  show: (value: unknown) => (typeof value === "string" ? value : undefined),
});

const list = (parse: (value: string[]) => string[]) => ({
  parse: (value: unknown) => parse(asList(value)),
  show: (value: unknown) => (isStringList(value) ? value : undefined),
});

const quantity = (parse: (value: string) => number, format: (value: number) => string) => ({
  parse: (value: unknown) => parse(asText(value)),
  show: (value: unknown) => (typeof value === "number" ? format(value) : undefined),
});

const count = { parse: asCount, show: (value: unknown) => (Number.isSafeInteger(value) ? value : undefined) };
const flag = { parse: asFlag, show: (value: unknown) => (typeof value === "boolean" ? value : undefined) };

function checkedCron(expression: string): string {
  parseCron(expression);
  return expression;
}

/** Every task field but `name` and `startDate`, which have rules of their own. */
const FIELDS: Record<FieldName, Omit<Field, "name">> = {
  cron: { place: { own: "cron" }, ...text(checkedCron) },
  timezone: { place: { own: "timezone" }, ...text(parseTimezone) },
  interval: { place: { own: "intervalSeconds" }, ...quantity(parseInterval, formatInterval) },
  numRetries: { place: { own: "numRetries" }, ...count, default: 3 },
  retryWait: {
    place: { own: "retryWaitSeconds" },
    ...quantity(parseGoDuration, formatGoDuration),
    optional: true,
  },
  dc: { place: { property: "dc" }, ...list(parseGlobs) },
  keyspace: { place: { property: "keyspace" }, ...list(parseGlobs) },
  location: { place: { property: "location" }, ...list(parseLocations), required: 'a list such as ["s3:my-bucket"]' },
  rateLimit: { place: { property: "rate_limit" }, ...list(parseLimits) },
  snapshotParallel: { place: { property: "snapshot_parallel" }, ...list(parseLimits) },
  uploadParallel: { place: { property: "upload_parallel" }, ...list(parseLimits) },
  retention: { place: { property: "retention" }, ...count, default: 3 },
  intensity: {
    place: { property: "intensity" },
    ...quantity(parseIntensity, String),
    default: "1",
  },
  parallel: { place: { property: "parallel" }, ...count, default: 0 },
  smallTableThreshold: {
    place: { property: "small_table_threshold" },
    ...quantity(parseByteSize, formatByteSize),
    default: "1GiB",
  },
  failFast: { place: { property: "fail_fast" }, ...flag },
  host: { place: { property: "host" }, ...text(parseHost) },
  ignoreDownHosts: { place: { property: "ignore_down_hosts" }, ...flag, optional: true },
};

export const FIELDS_OF = perType((type): Field[] => TASK_TYPE[type].fields.map((name) => ({ name, ...FIELDS[name] })));

const UNSET = { cron: "", timezone: "", intervalSeconds: 0, numRetries: 0, retryWaitSeconds: 0 };

export const readField = (task: Task, { place }: Field): unknown =>
  "own" in place ? task[place.own] : task.properties[place.property];

/** Undefined unsets the field. */
export function writeField(task: Task, { place }: Field, value: unknown): void {
  if ("own" in place) Object.assign(task, { [place.own]: value ?? UNSET[place.own] });
  else if (meaning(value) === undefined && value !== false) delete task.properties[place.property];
  else task.properties[place.property] = value;
}

/** Manager reads null, an empty list, "" and false as it reads an absent property. */
function meaning(value: unknown): unknown {
  if (value === null || value === "" || value === false) return undefined;
  return Array.isArray(value) ? (value.length ? JSON.stringify(value) : undefined) : value;
}

/** Equal for values that Manager reads alike. */
export const normalise = ({ name }: Field, value: unknown): unknown =>
  name === "timezone" ? value || "UTC" : meaning(value);

export const sameValue = (field: Field, left: unknown, right: unknown): boolean =>
  normalise(field, left) === normalise(field, right);

/** What a task holds for the field, spelled as in a spec; undefined where it holds nothing. */
export function showField(task: Task, field: Field): unknown {
  const value = readField(task, field);
  const isUnsetDuration = value === 0 && "own" in field.place && field.name !== "numRetries";
  return isUnsetDuration || meaning(value) === undefined ? undefined : field.show(value);
}

/** Of all that a spec says of a task but its name. Labels hold these, so a new field must leave the old ones as they are. */
export function digestOf(type: TaskType, read: (field: Field) => unknown, startDate: unknown): string {
  const values = FIELDS_OF[type].map((field) => [field.name, normalise(field, read(field))] as const);
  const set = values.filter(([name, value]) => value && !(name === "timezone" && value === "UTC"));
  return fingerprint([set, startDate || null]);
}
