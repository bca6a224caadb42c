import { describeTask, type TaskView, taskKey } from "../api/shapes.ts";

export const isRetired = ({ verdict }: TaskView): boolean => verdict === "retired";

export const isOwn = ({ source }: TaskView): boolean => source === "spec";

/** The spec's, or a validation that its policy asks for. */
export const isAskedFor = (task: TaskView): boolean => isOwn(task) || task.source === "policy";

/** Only the spec's tasks are sure to have a name of their own, and only they may lack an id. */
export const identityOf = (task: TaskView): string => (isOwn(task) && !isRetired(task) ? taskKey(task) : `${task.id}`);

export const shortIdOf = ({ id }: TaskView): string => id?.slice(0, 8) ?? "";

export function mention(task: TaskView): string {
  if (isAskedFor(task)) return describeTask(task);
  return `${task.name ? describeTask(task) : task.type} (${task.source}, ${shortIdOf(task)})`;
}

/** A backup that was continued can end a day after its snapshot was taken, and one that only purges takes none. */
export function lastGoodRun(tasks: TaskView[]): string | undefined {
  const times = tasks.flatMap((task) => (task.type === "backup" ? task.snapshotAt : task.lastSuccess) ?? []);
  return times.sort().at(-1);
}

export const backupsOf = (tasks: TaskView[]): TaskView[] => tasks.filter(({ type }) => type === "backup");
