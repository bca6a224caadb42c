import { createInterface } from "node:readline/promises";
import type { DeletionView, TaskAction, TaskView } from "../api/shapes.ts";
import { keyOf } from "../resources/names.ts";
import { describeTask, listOf, TASK_TYPES } from "../resources/task-types.ts";
import { ApiClient, clusterPath } from "./api-client.ts";
import { type ApiOptions, chooseCluster } from "./api-options.ts";
import { printJson, printLines, printToStderr } from "./api-output.ts";

const DONE = { run: "started", pause: "paused", resume: "resumed", confirm: "now has the retention that is specified" };

/** `reference` is TYPE/TASK, where the task's name may hold more slashes. */
async function openTask(name: string, reference: string, options: ApiOptions) {
  const [, word, task] = /^([^/]+)\/(.+)$/s.exec(reference) ?? [];
  const type = TASK_TYPES.find((candidate) => word === candidate || word === listOf(candidate));
  if (!type || !task) {
    const expected = TASK_TYPES.map((candidate) => `${candidate}/NAME`).join(" or ");
    throw new Error(`${JSON.stringify(reference)} names no task; expected ${expected}`);
  }
  const client = await ApiClient.open(options);
  const cluster = await chooseCluster(name, options);
  const pathOf = (nameOrId: string) => `${clusterPath(cluster)}/tasks/${type}/${encodeURIComponent(nameOrId)}`;
  return { client, cluster, task, pathOf };
}

export async function steerTask(action: TaskAction, name: string, reference: string, options: ApiOptions) {
  const { client, cluster, task, pathOf } = await openTask(name, reference, options);
  const view = await client.call<TaskView>("POST", `${pathOf(task)}/${action}`);
  if (options.output === "json") printJson(view);
  else printLines([`${keyOf(cluster)} ${describeTask(view)} ${DONE[action]}`]);
}

export async function deleteTask(
  name: string,
  reference: string,
  options: ApiOptions & { dryRun?: boolean; yes?: boolean },
) {
  const { client, cluster, task, pathOf } = await openTask(name, reference, options);
  const isJson = options.output === "json";
  let deletion = await client.call<DeletionView>("DELETE", pathOf(task), { query: { dryRun: "true" } });
  (isJson ? printToStderr : printLines)([deletion.message]);
  if (!options.dryRun) {
    if (process.stdin.isTTY && !options.yes && !(await agrees("Delete it? [y/N] ")))
      throw new Error("nothing was deleted");
    // By id, since the name may be another task's by now.
    deletion = await client.call<DeletionView>("DELETE", pathOf(deletion.id));
  }
  if (isJson) printJson(deletion);
  else if (deletion.deleted) printLines([`${keyOf(cluster)} ${describeTask(deletion)} deleted`]);
}

async function agrees(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  return /^y(es)?$/i.test((await terminal.question(question).finally(() => terminal.close())).trim());
}
