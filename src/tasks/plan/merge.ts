import type { StatusEntry } from "../../resources/scylla-cluster.ts";
import { ownsSnapshots } from "../../resources/task-types.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import type { TaskProblem } from "../desired/problems.ts";
import { taskProblem } from "../desired/problems.ts";
import { FIELDS_OF, writeField } from "../fields.ts";
import { LABEL, type Owner, ownerLabels, readList, withLabels, writeList } from "../labels.ts";
import type { HeldTask, Task } from "../model.ts";
import { copyOf } from "../model.ts";
import { applyAge } from "./retention.ts";
import { resolveStart } from "./start.ts";
import { applyWindow } from "./window.ts";

export interface MergedTask {
  task: Task;
  runNow: boolean;
  problem?: TaskProblem;
  notice?: string;
}

interface Surroundings {
  owner: Owner;
  now: number;
  held?: HeldTask;
  entry?: StatusEntry;
}

/** What Manager should hold for a task: the spec and the policy laid over whatever else it holds now. */
export function mergeTask(desired: DesiredTask, { owner, now, held, entry }: Surroundings): MergedTask {
  const task = held ? copyOf(held) : blankTask(desired);
  task.name = desired.name;

  const optionalFields: string[] = [];
  for (const field of FIELDS_OF[desired.type]) {
    const value = desired.values[field.name];
    if (field.optional && value !== undefined) optionalFields.push(field.name);
    if (!field.optional || value !== undefined || wasSetBySpec(field.name, held, entry)) writeField(task, field, value);
  }

  const start = resolveStart(desired, task, held, now);
  task.start = start.at;
  task.labels = withLabels(task.labels, {
    ...ownerLabels(owner),
    ...start.labels,
    [LABEL.owner]: undefined,
    [LABEL.retired]: undefined,
    [LABEL.optionalFields]: writeList(optionalFields) || undefined,
  });

  applyWindow(task, desired.rules);
  const notice = ownsSnapshots(desired) ? applyAge(task, desired.rules, held) : undefined;
  const problem = start.missed ? taskProblem("startDate", desired.spec.startDate, MISSED_START) : undefined;
  return { task, runNow: start.runNow === true, problem, notice };
}

const MISSED_START =
  "has passed, and with no cron or interval the task would never run; expected a time to come, now, or a schedule";

/** The label says the same as status, and outlives an Operator that erases status. */
export const wasSetBySpec = (field: string, held: HeldTask | undefined, entry: StatusEntry | undefined): boolean =>
  entry?.[field] !== undefined || readList(held?.labels[LABEL.optionalFields]).includes(field);

const blankTask = ({ type, name }: DesiredTask): Task => ({
  type,
  name,
  labels: {},
  enabled: true,
  cron: "",
  intervalSeconds: 0,
  timezone: "",
  start: undefined,
  numRetries: 0,
  retryWaitSeconds: 0,
  window: [],
  properties: {},
});
