import type { Policy } from "../../resources/policy.ts";
import type { ClusterSpec, ScyllaCluster } from "../../resources/scylla-cluster.ts";
import type { TaskType } from "../../resources/task-types.ts";
import { listOf, perList, TASK_TYPES, taskKey } from "../../resources/task-types.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import { desiredTasks, specError } from "../desired/desired-tasks.ts";
import { matchTasks } from "../plan/match.ts";
import type { Report, TaskReport } from "./report.ts";
import { listedTasks, notInSync } from "./report.ts";
import { reportUnheld } from "./run-reports.ts";
import type { TaskReports } from "./task-reports.ts";

/** For a sync that learnt nothing of Manager's tasks: what was known stays, and every task shows the failure. */
export function reportFailure(cluster: ScyllaCluster, error: string, earlier: Earlier): TaskReports {
  const reports: TaskReports = { entries: perList(() => []), tasks: [], notices: [] };
  const spec = specError(cluster.spec) ? worthReporting(cluster, earlier) : cluster.spec;
  const desired = desiredTasks(spec, earlier.policy?.spec);
  for (const type of TASK_TYPES) {
    const tasks = desired.filter((task) => task.type === type);
    // An id follows a rename here too, or an edit after it would leave nothing to know the task by.
    const { pairs } = matchTasks(tasks, knownTasks(type, cluster, earlier));
    for (const task of tasks) {
      const { entry, report, id } = pairs.get(task) ?? {};
      const { name } = task;
      const digest = digestToKeep(task, id, report);
      reports.entries[listOf(type)].push({ ...entry, name, id, error });
      const known =
        earlier.since === undefined || (id && report?.status) ? report : reportUnheld(task, report, earlier.since);
      reports.tasks.push({ isUnknown: !known || undefined, ...known, type, name, id, digest, error: notInSync(error) });
    }
  }
  const names = new Set(desired.map(taskKey));
  const others = earlier.report?.tasks.filter((task) => (task.isRetired || task.madeBy) && !names.has(taskKey(task)));
  return { ...reports, tasks: [...reports.tasks, ...(others ?? [])] };
}

/** With no earlier digest, an id is paired by the name alone, which may have passed to another task. */
const digestToKeep = (task: DesiredTask, id: string | undefined, report: TaskReport | undefined) =>
  id && !report?.digest ? undefined : (task.digest ?? report?.digest);

/**
 * For a spec that is too large: the tasks that Manager has, since they run on whether it lists them or not, and its
 * first, to carry the error. Status must still fit.
 */
const worthReporting = (cluster: ScyllaCluster, earlier: Earlier): ClusterSpec =>
  perList((list, type) => {
    const running = new Set(knownTasks(type, cluster, earlier).flatMap(({ id, name }) => (id ? name : [])));
    const listed = cluster.spec[list].filter(({ name }, index) => running.delete(String(name)) || index === 0);
    return [...listed, ...[...running].map((name) => ({ name }))];
  });

interface Earlier {
  report: Report | undefined;
  policy: Policy | undefined;
  /** As in `Findings`. Absent where Manager has not been read, so that nothing is known of what it lacks. */
  since?: number;
}

function knownTasks(type: TaskType, { status }: ScyllaCluster, earlier: Earlier) {
  const entries = byName(status[listOf(type)]);
  const inPolicy = byName(earlier.policy?.status[listOf(type)]);
  const reported = byName(listedTasks(earlier.report).filter((task) => task.type === type));
  return [...new Set([...entries.keys(), ...inPolicy.keys(), ...reported.keys()])].map((name) => {
    const { suspended, lastSuccess, deadline, id } = inPolicy.get(name) ?? {};
    const remembered = { type, name, suspended, lastSuccess: readTime(lastSuccess), deadline: readTime(deadline) };
    const report: TaskReport | undefined =
      reported.get(name) ?? (id ? { ...remembered, isUnknown: !lastSuccess } : undefined);
    const entry = entries.get(name);
    return { name, entry, report, id: entry?.id ?? report?.id ?? id, digests: report?.digest ? [report.digest] : [] };
  });
}

const readTime = (time: string | undefined) => (time ? Date.parse(time) : undefined);

const byName = <Item extends { name: string }>(items: Item[] = []) => new Map(items.map((item) => [item.name, item]));
