import type { TaskAction, TaskView } from "../api/shapes.ts";
import { keyOf } from "../resources/names.ts";
import { describeTask, listOf, TASK_TYPES } from "../resources/task-types.ts";
import { ApiClient, clusterPath } from "./api-client.ts";
import { type ApiOptions, chooseCluster } from "./api-options.ts";
import { printJson, printLines } from "./api-output.ts";

const DONE = { run: "started", pause: "paused", resume: "resumed" };

/** `reference` is TYPE/TASK, where the task's name may hold more slashes. */
export async function steerTask(action: TaskAction, name: string, reference: string, options: ApiOptions) {
  const [, word, task] = /^([^/]+)\/(.+)$/s.exec(reference) ?? [];
  const type = TASK_TYPES.find((candidate) => word === candidate || word === listOf(candidate));
  if (!type || !task) {
    const expected = TASK_TYPES.map((candidate) => `${candidate}/NAME`).join(" or ");
    throw new Error(`${JSON.stringify(reference)} names no task; expected ${expected}`);
  }
  const client = await ApiClient.open(options);
  const cluster = await chooseCluster(name, options);
  const path = `${clusterPath(cluster)}/tasks/${type}/${encodeURIComponent(task)}/${action}`;
  const view = await client.call<TaskView>("POST", path);
  if (options.output === "json") printJson(view);
  else printLines([`${keyOf(cluster)} ${describeTask(view)} ${DONE[action]}`]);
}
