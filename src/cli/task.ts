import type { TaskView } from "../api/cluster-view.ts";
import type { TaskAction } from "../api/task-actions.ts";
import { describeTask, keyOf } from "../tasks/model.ts";
import { ApiClient, clusterPath } from "./api-client.ts";
import { type ApiOptions, chooseCluster } from "./api-options.ts";
import { printJson, printLines } from "./api-output.ts";

const DONE = { run: "started", pause: "paused", resume: "resumed" };

/** `reference` is TYPE/TASK, where the task's name may hold more slashes. */
export async function steerTask(action: TaskAction, name: string, reference: string, options: ApiOptions) {
  const [, type, task] = /^(backup|repair)s?\/(.+)$/s.exec(reference) ?? [];
  if (!task) throw new Error(`${JSON.stringify(reference)} names no task; expected backup/NAME or repair/NAME`);
  const client = await ApiClient.open(options);
  const cluster = await chooseCluster(name, options);
  const path = `${clusterPath(cluster)}/tasks/${type}/${encodeURIComponent(task)}/${action}`;
  const view = await client.call<TaskView>("POST", path);
  if (options.output === "json") printJson(view);
  else printLines([`${keyOf(cluster)} ${describeTask(view)} ${DONE[action]}`]);
}
