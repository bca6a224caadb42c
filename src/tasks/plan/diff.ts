import { formatTime } from "../../shared/time.ts";
import { formatInZone } from "../../values/start-date.ts";
import { FIELDS_OF, readField, sameValue, showField } from "../fields.ts";
import { LABEL } from "../labels.ts";
import type { HeldTask, Task } from "../model.ts";
import { appliedSpecOf, writeAppliedSpec } from "./applied-spec.ts";

/** One difference, spelled as in the spec. A side that has no value is left out. */
export interface Change {
  field: string;
  from?: unknown;
  to?: unknown;
}

/** These only record the outcome of a write, so their absence is no reason for one. */
const RECORDS: string[] = [LABEL.startAt, LABEL.scheduledSince, LABEL.deadline, LABEL.appliedSpec, LABEL.lostId];

/** What writing `task` would change. Without `held`, everything that it sets. */
export function changesBetween(held: HeldTask | undefined, task: Task, now: number): Change[] {
  const changes: Change[] = [];
  const compare = (field: string, from: unknown, to: unknown) => {
    if (from !== to && JSON.stringify(from) !== JSON.stringify(to)) changes.push({ field, from, to });
  };

  compare("name", held?.name, task.name);
  changes.push(...fieldChanges(held, task));
  if (held?.start !== task.start) compare("startDate", showTime(held?.start), showTime(task.start));
  else if (held && startsInAnotherOffset(held, task, now)) {
    compare("startDate", held.cronStart, formatInZone(task.start ?? now, task.timezone));
  }
  compare("window", held?.window.length ? held.window : undefined, task.window.length ? task.window : undefined);
  compare("retentionDays", held?.properties.retention_days, task.properties.retention_days);
  compare("enabled", held?.enabled ?? true, task.enabled);
  if (!held) return changes;
  for (const name of Object.values(LABEL)) {
    if (!RECORDS.includes(name)) compare(`labels.${name}`, held.labels[name], task.labels[name]);
  }
  // An edit that changes nothing else, as under a guard, is still what the next edit is compared with.
  const applied = task.labels[LABEL.appliedSpec];
  if (applied && changes.length === 0)
    compare(`labels.${LABEL.appliedSpec}`, writeAppliedSpec(appliedSpecOf(held)), applied);
  return changes;
}

function fieldChanges(held: HeldTask | undefined, task: Task): Change[] {
  return FIELDS_OF[task.type]
    .filter((field) =>
      held ? !sameValue(field, readField(held, field), readField(task, field)) : showField(task, field) !== undefined,
    )
    .map((field) => ({ field: field.name, from: held && showField(held, field), to: showField(task, field) }));
}

const showTime = (at: number | undefined) => (at === undefined ? undefined : formatTime(at));

const offsetOf = (time: string) => /[+-]\d\d:\d\d$/.exec(time)?.[0].replace("+00:00", "") ?? "";

/** sctool sends a start back in UTC, which moves a cron's first run to another hour. */
function startsInAnotherOffset({ cronStart }: HeldTask, { cron, start, timezone }: Task, now: number): boolean {
  if (!cron || cronStart === undefined || start === undefined || start <= now) return false;
  return offsetOf(cronStart) !== offsetOf(formatInZone(start, timezone));
}
