import type { DeletionView, RunProgressView, RunView, TaskAction, TaskView } from "../api/shapes.ts";
import { keyOf } from "../resources/names.ts";
import { describeTask, SHOWN_TYPES } from "../resources/task-types.ts";
import { ApiClient, clusterPath } from "./api-client.ts";
import { type ApiOptions, chooseCluster, EXIT } from "./api-options.ts";
import { NONE, printColumns, printJson, printLines, printToStderr } from "./api-output.ts";
import { agrees } from "./ask.ts";
import { followStarted } from "./follow.ts";

const DONE = {
  run: "started",
  pause: "paused",
  resume: "resumed",
  confirm: "is released, and Manager may now purge what its guard kept",
};

const UNDER_WAY = ["NEW", "RUNNING", "STOPPING"];

/** `reference` is TYPE/TASK, where the task's name may hold more slashes. */
async function openTask(name: string, reference: string, options: ApiOptions) {
  const [, word, task] = /^([^/]+)\/(.+)$/s.exec(reference) ?? [];
  const type = SHOWN_TYPES.find((candidate) => word === candidate || word === `${candidate}s`);
  if (!type || !task) {
    const expected = SHOWN_TYPES.map((candidate) => `${candidate}/NAME`).join(" or ");
    throw new Error(`${JSON.stringify(reference)} names no task; expected ${expected}`);
  }
  const client = await ApiClient.open(options);
  const cluster = await chooseCluster(name, options);
  const pathOf = (nameOrId: string) => `${clusterPath(cluster)}/tasks/${type}/${encodeURIComponent(nameOrId)}`;
  return { client, cluster, type, task, pathOf };
}

export async function steerTask(action: TaskAction, name: string, reference: string, options: ApiOptions) {
  const { client, cluster, type, task, pathOf } = await openTask(name, reference, options);
  if (type === "validation" && action !== "run")
    throw new Error("a validation can only be run; verify in the ScyllaTaskPolicy says when else it runs");
  const view = await client.call<TaskView & { released?: string | null }>("POST", `${pathOf(task)}/${action}`);
  if (options.output === "json") printJson(view);
  else
    printLines([
      `${keyOf(cluster)} ${describeTask(view)} ${view.released === null ? "was not guarded, so nothing has changed" : DONE[action]}`,
    ]);
}

/** Returns the exit code. */
export async function runAndWait(name: string, reference: string, options: ApiOptions): Promise<number> {
  const { client, cluster, task, pathOf } = await openTask(name, reference, options);
  const started = await client.call<TaskView & { runId: string }>("POST", `${pathOf(task)}/run`);
  const subject = `${keyOf(cluster)} ${describeTask(started)}`;
  const pause = `scylla-task-sync task pause ${keyOf(cluster)} ${started.type}/${started.id}`;
  const run = await followStarted<RunProgressView>({
    read: () => client.call("GET", `${pathOf(started.id ?? task)}/runs/${started.runId}`),
    progressOf: ({ status, percent }) => (UNDER_WAY.includes(status) ? { percent: percent ?? 0 } : undefined),
    farewell: `The run of ${subject} goes on${started.type === "validation" ? "" : `; \`${pause}\` stops it`}.`,
  });
  if (options.output === "json") printJson(run);
  else printLines([`${subject} ${describeEnd(run)}`]);
  return hasSucceeded(run) ? EXIT.fine : EXIT.trouble;
}

const hasSucceeded = ({ status, outcome }: RunView): boolean => (outcome ? outcome === "passed" : status === "DONE");

function describeEnd(run: RunProgressView): string {
  const { status, outcome, cause, snapshotTag } = run;
  if (hasSucceeded(run)) return snapshotTag ? `succeeded: snapshot ${snapshotTag}` : "succeeded";
  if (status === "WAITING") return "was interrupted by the end of its window, and goes on when that opens again";
  return outcome || status === "ERROR" ? `failed: ${cause}` : `did not finish: Manager says ${status}`;
}

export async function showHistory(name: string, reference: string, options: ApiOptions & { limit?: string }) {
  const { client, task, pathOf } = await openTask(name, reference, options);
  const runs = await client.call<{ items: RunView[] }>("GET", `${pathOf(task)}/runs`, {
    query: { limit: options.limit },
  });
  if (options.output === "json") return printJson(runs);
  if (runs.items.length === 0) printToStderr(["Manager has no run of that task."]);
  printColumns(
    [
      ["STARTED", true, ({ startedAt }) => startedAt ?? NONE],
      ["ENDED", true, ({ endedAt }) => endedAt ?? NONE],
      ["STATUS", true, ({ status, outcome }) => outcome ?? status],
      ["ID", options.output === "wide", ({ id }) => id],
      ["CAUSE", true, ({ cause }) => cause ?? ""],
    ],
    runs.items,
  );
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
    if (process.stdin.isTTY && !options.yes && !(await agrees("Delete it?"))) throw new Error("nothing was deleted");
    // By id, since the name may be another task's by now.
    deletion = await client.call<DeletionView>("DELETE", pathOf(deletion.id));
  }
  if (isJson) printJson(deletion);
  else if (deletion.deleted) printLines([`${keyOf(cluster)} ${describeTask(deletion)} deleted`]);
}
