import { isMeant, unknownTask } from "../controllers/cluster/task-actions.ts";
import type { ManagerClient } from "../manager/client.ts";
import { keyOf } from "../resources/names.ts";
import type { ShownType, TaskName } from "../resources/task-types.ts";
import { judgeFindings, readValidationRuns, type ValidationRun } from "../snapshots/audit/history.ts";
import type { AnyTask, Run, RunProgress } from "../tasks/model.ts";
import { showTime } from "./cluster-view.ts";
import type { Reported } from "./fleet.ts";
import type { RunProgressView, RunView } from "./shapes.ts";

/** The task that a request means, and where Manager has its runs. No `at` where it has none. */
export async function findRuns(manager: ManagerClient, { cluster, report }: Reported, asked: TaskName<ShownType>) {
  const task = report.tasks.find((candidate) => isMeant(candidate, asked));
  if (!task) throw unknownTask(cluster, asked);
  if (!report.managerId || !task.id) return { task };
  // Ids can come from status, which the cluster's owner may write; they must not lead to another's history.
  const registration = await manager.findCluster(report.managerId);
  if (registration?.name !== keyOf(cluster)) return { task };
  return { task, at: [registration.id, { type: task.type, id: task.id }] as const };
}

/** Each costs a call to Manager. */
const MOST_FINDINGS_READ = 20;

/** A validation's runs are judged by what they found, since Manager's status for them misleads. */
export async function viewRuns(
  manager: ManagerClient,
  [clusterId, task]: readonly [string, Pick<AnyTask, "type" | "id">],
  runs: Run[],
): Promise<RunView[]> {
  if (task.type !== "validation") return runs.map((run) => runView(run));
  const results = await readValidationRuns({ manager, clusterId, since: 0 }, { task, runs }, MOST_FINDINGS_READ);
  const resultOf = new Map(results.map((result) => [result.id, result]));
  return runs.map((run) => runView(run, resultOf.get(run.id)));
}

const runView = ({ id, status, cause, startedAt, endedAt }: Run, result?: Partial<ValidationRun>): RunView => ({
  id,
  status,
  outcome: result?.outcome,
  cause: result?.cause ?? cause ?? null,
  startedAt: showTime(startedAt),
  endedAt: showTime(endedAt),
});

export const runProgressView = (run: RunProgress, type: ShownType): RunProgressView => ({
  ...runView(run, type === "validation" && ["DONE", "ERROR"].includes(run.status) ? judgeFindings(run) : undefined),
  percent: run.status === "DONE" ? 100 : (run.percent ?? null),
  snapshotTag: run.snapshotTag ?? null,
});
