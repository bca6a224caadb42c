import { formatTime } from "../shared/time.ts";
import type { AnyType, Task } from "../tasks/model.ts";
import { formatInterval } from "../values/duration.ts";
import { formatInZone } from "../values/start-date.ts";
import { ValueError } from "../values/value-error.ts";

/** Manager's way of saying that there is no such time. */
export const ZERO_TIME = "0001-01-01T00:00:00Z";

export const wireType = (type: AnyType): string => (type === "validation" ? "validate_backup" : type);

/** The body of a task's POST or PUT. An update replaces everything, so it always carries a start date. */
export function taskBody(task: Task<AnyType>, purpose: "create" | "update"): Record<string, unknown> {
  const { type, name, enabled, labels, properties } = task;
  const schedule = {
    cron: task.cron || undefined,
    timezone: task.timezone || undefined,
    interval: formatInterval(task.intervalSeconds) || undefined,
    start_date: startDate(task) ?? (purpose === "update" ? ZERO_TIME : undefined),
    num_retries: task.numRetries,
    retry_wait: formatInterval(task.retryWaitSeconds) || undefined,
    window: task.window.length ? task.window : undefined,
  };
  return { type: wireType(type), name, enabled, labels, schedule, properties };
}

/** Manager works out a cron's first run in the offset of the start date, whatever the time zone says. */
function startDate({ start, cron, timezone }: Task<AnyType>): string | undefined {
  if (start === undefined) return undefined;
  try {
    return cron ? formatInZone(start, timezone) : formatTime(start);
  } catch (error) {
    // sctool may have set a zone that only Manager's host knows.
    if (error instanceof ValueError || error instanceof RangeError) return formatTime(start);
    throw error;
  }
}
