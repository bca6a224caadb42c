import type { Path } from "../shared/json.ts";
import { DAY_MS } from "../shared/time.ts";
import type { Problem } from "../tasks/desired/problems.ts";
import type { Task } from "../tasks/model.ts";
import { writtenFields } from "../values/cron.ts";
import { runsAtClockChanges } from "../values/schedule.ts";
import { quote } from "../values/value-error.ts";

// Crons that Manager takes, and that seldom mean what they were meant to. Each phrase follows the cron in a message.

export function cronTraps(task: Task, now: number): string[] {
  if (!task.cron) return [];
  return [misspelling(task.cron), clockChanges(task, now)].filter((trap) => trap !== undefined);
}

/** For the cron of something that is no backup or repair. */
export function spellingTraps(cron: string | undefined, path: Path): Problem[] {
  const trap = cron && misspelling(cron);
  return trap ? [{ path, message: `${path.slice(1).join(".")} ${quote(cron)} ${trap}` }] : [];
}

function misspelling(cron: string): string | undefined {
  const fields = writtenFields(cron);
  return paddedField(fields) ?? starredField(fields);
}

const isAny = (field = "") => field === "*" || field === "?";
const isHours = (field = "") => field.split(",").every((hour) => /^(?:[01]?\d|2[0-3])$/.test(hour));

/** A sixth field at the end, where some crons have the year, turns the hour into a minute. */
function paddedField(fields: string[]): string | undefined {
  if (fields.length !== 6 || !isHours(fields[1]) || !isAny(fields[2]) || !isAny(fields[5])) return undefined;
  const [meant, same] = [fields.slice(0, 5), fields.slice(1)].map((five) => JSON.stringify(five.join(" ")));
  return `has six fields, so the first is seconds and it runs every hour; write ${meant}, or ${same} if that is meant`;
}

/** A star in the seconds or the minutes, under a field that picks some hours or days. */
function starredField(fields: string[]): string | undefined {
  const units = fields.length === 6 ? ["second", "minute"] : ["minute"];
  const unit = units.find((_, at) => {
    const [field = "", ...coarser] = fields.slice(at);
    return isAny(field) ? !coarser.every(isAny) : field.startsWith("*/") && /^\d+$/.test(coarser[0] ?? "");
  });
  return unit && `has * as its ${unit}, so it runs many times in a row; write one ${unit}, such as 0`;
}

const YEAR_MS = 366 * DAY_MS;

function clockChanges(task: Task, now: number): string | undefined {
  const from = Math.max(now, task.start ?? now);
  const effects = runsAtClockChanges(task, from, from + YEAR_MS).map(
    ({ date, isSkipped }) => `${isSkipped ? "does not run" : "runs twice"} on ${date}`,
  );
  if (effects.length === 0) return undefined;
  return `${effects.join(" and ")}, when the clocks change; choose another hour, or UTC`;
}
