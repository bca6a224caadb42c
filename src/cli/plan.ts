import type { ChangeView, PlanView, TaskPlan } from "../api/shapes.ts";
import { keyOf } from "../resources/names.ts";
import { describeTask } from "../resources/task-types.ts";
import { ApiClient, clusterPath } from "./api-client.ts";
import { type ApiOptions, chooseCluster, EXIT } from "./api-options.ts";
import { printJson, printLines } from "./api-output.ts";

interface PlanOptions extends ApiOptions {
  filename?: string[];
  exitCode?: boolean;
}

/** Returns the exit code. */
export async function plan(name: string | undefined, options: PlanOptions): Promise<number> {
  const { filename: files } = options;
  if (name === undefined && !files) throw new Error("name a ScyllaCluster, or pass -f FILE");
  const client = await ApiClient.open(options);
  const only = name === undefined ? undefined : await chooseCluster(name, options);
  const plans: PlanView[] = [];
  let hasFileErrors = false;
  if (files) {
    const { readProposals } = await import("./plan-files.ts");
    const { proposals, hasErrors } = await readProposals(files, only, options);
    hasFileErrors = hasErrors;
    for (const { cluster, body } of proposals) {
      plans.push(await client.call<PlanView>("POST", `${clusterPath(cluster)}/plan`, { body }));
    }
  } else if (only) plans.push(await client.call<PlanView>("GET", `${clusterPath(only)}/plan`));

  if (options.output === "json") printJson(only ? plans[0] : { items: plans });
  else printLines(plans.flatMap((view) => describePlan(view, options.output === "wide")));
  if (hasFileErrors || plans.some(hasRefusal)) return EXIT.trouble;
  return options.exitCode && plans.some(hasChanges) ? EXIT.changes : EXIT.fine;
}

const hasRefusal = ({ error, tasks }: PlanView): boolean => Boolean(error) || tasks.some((task) => task.error);

const hasChanges = ({ registration, tasks, restarts }: PlanView): boolean =>
  restarts.length > 0 ||
  registration.action !== "none" ||
  tasks.some(({ action, changes }) => action === "remove" || action === "retire" || changes.length > 0);

const indent = (lines: string[]) => lines.map((line) => `  ${line}`);

function describePlan(view: PlanView, isWide: boolean): string[] {
  const { error, notices, registration, tasks, warnings, orphanedBackups, restarts } = view;
  const { action, changes } = registration;
  const shown = tasks.filter((task) => isWide || task.action !== "none" || task.notice || task.error);
  const isIdle = !error && !hasChanges(view) && tasks.every((task) => !task.error);
  return [
    `${keyOf(view)}:${isIdle ? " no changes" : ""}`,
    ...indent([
      ...(error ? [`error: ${error}`] : []),
      ...(action === "none" ? [] : [`${action} the registration`, ...indent(changes.map(describeChange))]),
      ...shown.flatMap((task) => describeTaskPlan(task, isWide)),
      ...[...warnings, ...orphanedBackups].map(({ message }) => `warning: ${message}`),
      ...(restarts.length ? [`warning: the database restarts, for a change of ${restarts.join(", ")}`] : []),
      ...notices.map((notice) => `notice: ${notice}`),
    ]),
  ];
}

function describeTaskPlan(task: TaskPlan, isWide: boolean): string[] {
  const { action, id, changes, runsAtOnce, error, notice } = task;
  return [
    `${action === "none" ? "leave" : action} ${describeTask(task)}${isWide && id ? ` (${id})` : ""}`,
    ...indent([
      ...changes.map(describeChange),
      ...(runsAtOnce ? ["it runs at once"] : []),
      ...(error ? [`error: ${error}`] : []),
      ...(notice ? [`notice: ${notice}`] : []),
    ]),
  ];
}

function describeChange({ field, from, to }: ChangeView): string {
  if (from === undefined) return `${field}: ${JSON.stringify(to) ?? "(not shown)"}`;
  return `${field}: ${JSON.stringify(from)} -> ${JSON.stringify(to) ?? "(unset)"}`;
}
