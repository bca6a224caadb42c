import type { ManagerClient } from "../../manager/client.ts";
import type { PolicySpec } from "../../resources/policy.ts";
import { SECOND_MS } from "../../shared/time.ts";
import { readValidation } from "../../snapshots/validations.ts";
import type { AnyTask } from "../../tasks/model.ts";
import { isRunning } from "../../tasks/model.ts";
import type { ValidationTask } from "../../tasks/plan/validations.ts";
import { desiredValidations, differs, isPolicyValidation, verifyProblem } from "../../tasks/plan/validations.ts";
import type { Report } from "../../tasks/status/report.ts";
import type { Attempts } from "./attempts.ts";

const RESULT_KEPT_MS = 5 * SECOND_MS;

export interface ValidationWrites {
  hasWritten: boolean;
  /** Why Manager does not hold what the policy asks. */
  errors: string[];
}

/**
 * Makes Manager hold the validations that the policy's `verify` asks for. Any other of ours goes, unless its last run is
 * the record of a broken snapshot.
 */
export async function writeValidations(
  { manager, attempts }: { manager: ManagerClient; attempts: Attempts },
  clusterId: string,
  tasks: AnyTask[],
  policy: PolicySpec = {},
  earlier?: Report,
): Promise<ValidationWrites> {
  const problem = verifyProblem(policy.verify);
  if (problem) return { hasWritten: false, errors: [problem.message] };
  const result: ValidationWrites = { hasWritten: false, errors: [] };
  const attempt = async (name: string, request: unknown, write: () => Promise<unknown>) => {
    const refusal = await attempts.attemptOrGoOn(`validation/${name}`, request, async () => void (await write()));
    if (refusal) result.errors.push(`Manager refused the validation ${name}: ${refusal}`);
    result.hasWritten ||= !refusal;
  };
  const remove = async (task: ValidationTask) => {
    if (isRunning(task)) await manager.disableTask(clusterId, task);
    await manager.deleteTask(clusterId, task);
  };

  const ours = new Map(tasks.filter(isPolicyValidation).map((task) => [task.name, task]));
  for (const task of desiredValidations(policy, tasks)) {
    const held = ours.get(task.name);
    ours.delete(task.name);
    if (!held) await attempt(task.name, task, () => manager.createTask(clusterId, task));
    else if (held.enabled && !task.enabled) await attempt(task.name, task, () => manager.disableTask(clusterId, held));
    else if (task.enabled && differs(held, task))
      await attempt(task.name, task, () => manager.updateTask(clusterId, held, { ...task, start: held.start }));
  }
  for (const held of ours.values()) {
    if (!(await isKept(manager, clusterId, held, earlier))) await attempt(held.name, [], () => remove(held));
    else if (held.enabled) await attempt(held.name, [], () => manager.disableTask(clusterId, held));
  }
  return result;
}

async function isKept(manager: ManagerClient, clusterId: string, held: ValidationTask, earlier: Report | undefined) {
  const { found } = await readValidation(manager, clusterId, held, earlier);
  // Whoever has run a kept one by hand is still to read its result.
  const isAwaited = !held.enabled && (isRunning(held) || Date.now() - (found?.at ?? 0) < RESULT_KEPT_MS);
  return isAwaited || Boolean(found?.brokenTags.length);
}
