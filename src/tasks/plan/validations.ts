import type { PolicySpec } from "../../resources/policy.ts";
import { TASK_POLICY } from "../../resources/policy.ts";
import { fingerprint } from "../../shared/fingerprint.ts";
import { sameJson } from "../../shared/json.ts";
import { parseCron } from "../../values/cron.ts";
import { parseTimezone } from "../../values/timezone.ts";
import { quote, ValueError } from "../../values/value-error.ts";
import { LABEL, otherOwner } from "../labels.ts";
import type { AnyTask, HeldTask, Task } from "../model.ts";
import { bucketsOf, isBackup, unscheduledTask } from "../model.ts";
import { isOnDemand } from "../on-demand.ts";
import { retirementOf } from "./retirement.ts";

export type ValidationTask = HeldTask<"validation">;

export const isValidation = (task: AnyTask): task is ValidationTask => task.type === "validation";

export const isPolicyValidation = (task: AnyTask): task is ValidationTask =>
  isValidation(task) && otherOwner(task.labels) === TASK_POLICY.kind;

/** Why a policy's `verify` cannot be applied. */
export function verifyProblem(verify: PolicySpec["verify"]): { field: string; message: string } | undefined {
  for (const [field, parse] of [
    ["cron", parseCron],
    ["timezone", parseTimezone],
  ] as const) {
    const value = verify?.[field];
    try {
      if (value !== undefined) parse(value);
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      return { field, message: `verify.${field} ${quote(value ?? "")} ${error.message}` };
    }
  }
  return undefined;
}

/** A node looks in one bucket for each task, so there is a task for each place that a backup goes to. */
export function desiredValidations({ verify, suspend }: PolicySpec, tasks: AnyTask[]): Task<"validation">[] {
  if (!verify) return [];
  const backups = tasks.filter((task) => isBackup(task) && !isOnDemand(task) && !retirementOf(task));
  const places = new Map(backups.map(({ properties: { location } }) => [JSON.stringify(location), location]));
  const timezone = parseTimezone(verify.timezone ?? "");
  return [...places.values()].map((location) => {
    const [bucket = ""] = bucketsOf({ location });
    const suffix = sameJson(location, [bucket]) ? "" : `-${fingerprint(location).slice(0, 6)}`;
    const fields = { name: `verify-${bucket.replace(":", "-")}${suffix}`, labels: { [LABEL.owner]: TASK_POLICY.kind } };
    // Some Managers forget a task's zone, and none forgets the one in its cron.
    const cron =
      timezone && !/^\s*(@every|CRON_TZ=|TZ=)/.test(verify.cron) ? `CRON_TZ=${timezone} ${verify.cron}` : verify.cron;
    const task = unscheduledTask({ type: "validation", ...fields, enabled: !suspend, properties: { location } });
    return { ...task, cron, timezone, start: undefined };
  });
}

export const differs = (held: ValidationTask, task: Task<"validation">): boolean =>
  held.cron !== task.cron || held.enabled !== task.enabled || !sameJson(held.properties, task.properties);
