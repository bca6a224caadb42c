import type { DesiredTask } from "../desired/desired-tasks.ts";
import { FIELDS_OF, readField, sameValue, showField } from "../fields.ts";
import {
  type ClusterStatus,
  formatTime,
  type HeldTask,
  LIST_OF,
  type ScyllaCluster,
  type StatusEntry,
  TASK_TYPES,
  type TaskSpec,
  type TaskType,
} from "../model.ts";
import { wasSetBySpec } from "../plan/merge.ts";

/** What Manager holds for a task, in the spec's own spelling wherever that means the same. */
export function renderEntry(
  desired: DesiredTask,
  held: HeldTask,
  previous: StatusEntry | undefined,
  now: number,
): StatusEntry {
  const entry: StatusEntry = { name: desired.name, id: held.id };
  for (const field of FIELDS_OF[desired.type]) {
    const { name } = field;
    const value = desired.values[name];
    // Status is how a later sync knows that the spec set such a field, so one that sctool set is not shown.
    if (field.optional && value === undefined && !wasSetBySpec(name, held, undefined) && !previous?.[name]) continue;
    const asSpecified = value !== undefined && sameValue(field, value, readField(held, field));
    const shown = asSpecified && name !== "numRetries" ? desired.spec[name] : showField(held, field);
    if (shown !== undefined) entry[name] = shown;
  }
  const startDate = showStart(desired, held, now);
  if (startDate) entry.startDate = startDate;
  return entry;
}

const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)$/;

/** A cron with no start of its own has only the moment of its creation, which says nothing of its runs. */
export const showsStart = (desired: DesiredTask): boolean => desired.startDate !== undefined || !desired.values.cron;

function showStart(desired: DesiredTask, { start, cronStart }: HeldTask, now: number): string | undefined {
  if (start === undefined || !(showsStart(desired) || (cronStart && start > now))) return undefined;
  const { startDate, spec } = desired;
  const asSpecified = startDate?.kind === "absolute" && startDate.at === start && RFC_3339.test(String(spec.startDate));
  return asSpecified ? String(spec.startDate) : formatTime(start);
}

/** Compares JSON values whatever the order of their keys, which the API server changes. Undefined is absent. */
export function sameJson(left: unknown, right: unknown): boolean {
  if (typeof left !== "object" || typeof right !== "object" || !left || !right) return left === right;
  const [a, b] = [left as Record<string, unknown>, right as Record<string, unknown>];
  for (const key in a) if (!sameJson(a[key], b[key])) return false;
  for (const key in b) if (a[key] === undefined && b[key] !== undefined) return false;
  return true;
}

/** Whether an entry shows the task as the spec has it. A relative start cannot be told from status, and is skipped. */
export function entryShowsSpec(type: TaskType, spec: TaskSpec, entry: StatusEntry | undefined): boolean {
  if (!entry?.id || entry.name !== spec.name) return false;
  // failFast overrides the retries, and a policy's retentionDays replaces the count.
  const isOverridden = (name: string) =>
    (name === "numRetries" && spec.failFast === true) || (name === "retention" && entry.retention === undefined);
  return FIELDS_OF[type].every(({ name }) => sameJson(entry[name], spec[name] ?? undefined) || isOverridden(name));
}

/** A guess from the object alone, good enough to choose who goes first. */
export function statusShowsSpec({ spec, status }: Pick<ScyllaCluster, "spec" | "status">): boolean {
  if (!status.managerId) return false;
  return TASK_TYPES.every((type) => {
    const [tasks, entries] = [spec[LIST_OF[type]], status[LIST_OF[type]]];
    return tasks.length === entries.length && tasks.every((task, index) => entryShowsSpec(type, task, entries[index]));
  });
}

/** Which of our three fields a status has. */
export const presentFields = ({ managerId, backups, repairs }: ClusterStatus): string[] =>
  Object.entries({ managerId, backups, repairs }).flatMap(([field, value]) => (value?.length ? [field] : []));
