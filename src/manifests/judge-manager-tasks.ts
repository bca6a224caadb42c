import { MANAGER_TASK } from "../resources/manager-task.ts";
import { type CheckedTask, type InFile, locate, type Source } from "./findings.ts";
import { describeCreation, errorOf, planCreation, refusalOf } from "./judge-tasks.ts";
import type { NewTask } from "./lint.ts";
import { type ManagerTask, readManagerTask } from "./manager-task.ts";
import type { ManagerTaskManifest } from "./objects.ts";

export interface JudgedManagerTask extends ManagerTask, Source {
  /** The object's name, which an annotation may set apart from the task's. */
  name: string;
  checked: CheckedTask;
  created?: NewTask;
}

export function judgeManagerTask(manifest: InFile<ManagerTaskManifest>, now: number): JudgedManagerTask {
  const { file, name, lineOf } = manifest;
  const read = readManagerTask(manifest);
  const { cluster, desired, problems } = read;
  const judged = { ...read, file, name, lineOf };
  const subject = { file, cluster, kind: MANAGER_TASK.kind, type: desired?.type, name: desired?.name ?? name };
  const [step] = desired ? planCreation([desired], now) : [];
  const refusal = step ? refusalOf(manifest, step, problems) : { error: errorOf(manifest, problems) };
  if (refusal || !step?.write) return { ...judged, checked: { ...subject, ...refusal } };

  // The labels are this service's, and it never writes such a task.
  const task = { ...step.write.task, labels: {} };
  const created: NewTask = {
    task,
    at: (field, message) => locate(manifest, { path: ["spec", task.type, field], message }),
  };
  return { ...judged, checked: { ...subject, ...describeCreation(task, now) }, created };
}
