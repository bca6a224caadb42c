import type { Rules } from "../desired/rules.ts";
import { LABEL, readList, withLabels, writeList } from "../labels.ts";
import type { Task } from "../model.ts";

/** Sets the policy's window, or puts back the one that was there before a policy set any. */
export function applyWindow(task: Task, { window }: Rules): void {
  const before = task.labels[LABEL.windowBefore];
  if (window) {
    task.labels = withLabels(task.labels, { [LABEL.windowBefore]: before ?? (writeList(task.window) || NO_WINDOW) });
    task.window = window;
  } else if (before !== undefined) {
    task.labels = withLabels(task.labels, { [LABEL.windowBefore]: undefined });
    task.window = before === NO_WINDOW ? [] : readList(before);
  }
}

const NO_WINDOW = "none";
