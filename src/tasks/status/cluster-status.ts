import type { ClusterStatus, ScyllaCluster, StatusEntry, TaskSpec } from "../../resources/scylla-cluster.ts";
import type { TaskType } from "../../resources/task-types.ts";
import { listOf, TASK_TYPES } from "../../resources/task-types.ts";
import { sameJson } from "../../shared/json.ts";
import { formatTime } from "../../shared/time.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import { FIELDS_OF, readField, sameValue, showField } from "../fields.ts";
import type { HeldTask } from "../model.ts";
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
    const [tasks, entries] = [spec[listOf(type)], status[listOf(type)]];
    return tasks.length === entries.length && tasks.every((task, index) => entryShowsSpec(type, task, entries[index]));
  });
}

/** Which of our fields a status has. */
export const presentFields = (status: ClusterStatus): string[] =>
  Object.entries(status).flatMap(([field, value]) => (value?.length ? [field] : []));
