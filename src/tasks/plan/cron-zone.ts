import { LABEL, withLabels } from "../labels.ts";
import type { HeldTask, Task } from "../model.ts";
import type { Facts } from "./facts.ts";

// Manager 3.5.1 to 3.8.0 forgets a task's time zone after its first run. A zone in the cron itself is not forgotten.

const prefixOf = ({ timezone }: Task) => `CRON_TZ=${timezone} `;

/** Marks a task whose cron is to be sent with its zone. Returns a notice of what that does not cure. */
export function keepCronZone(task: Task, facts: Facts): string | undefined {
  const hasZone = task.timezone !== "" && task.timezone !== "UTC";
  const takesPrefix = hasZone && task.cron !== "" && !/^\s*(@every|CRON_TZ=|TZ=)/.test(task.cron);
  const isAffected = hasZone && (takesPrefix || task.window.length > 0) && facts.forgetsTimezone();
  const isPrefixed = takesPrefix && (isAffected || LABEL.cronZone in task.labels);
  task.labels = withLabels(task.labels, { [LABEL.cronZone]: isPrefixed ? "prefixed" : undefined });
  if (!isAffected || task.window.length === 0) return undefined;
  return `after its first run, this Manager opens the window by UTC and not by ${task.timezone}; upgrade it to 3.8.1 or later`;
}

export const addCronZone = (task: Task): Task =>
  LABEL.cronZone in task.labels && task.cron ? { ...task, cron: prefixOf(task) + task.cron } : task;

export function stripCronZone(held: HeldTask): HeldTask {
  if (!(LABEL.cronZone in held.labels) || !held.cron) return held;
  if (held.cron.startsWith(prefixOf(held))) return { ...held, cron: held.cron.slice(prefixOf(held).length) };
  return { ...held, labels: withLabels(held.labels, { [LABEL.cronZone]: undefined }) };
}
