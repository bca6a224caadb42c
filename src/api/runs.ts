import { isMeant, unknownTask } from "../controllers/cluster/task-actions.ts";
import type { ManagerClient } from "../manager/client.ts";
import { keyOf } from "../resources/names.ts";
import type { ShownType, TaskName } from "../resources/task-types.ts";
import type { Run, RunProgress } from "../tasks/model.ts";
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

export const runView = ({ id, status, cause, startedAt, endedAt }: Run): RunView => ({
  id,
  status,
  cause: cause ?? null,
  startedAt: showTime(startedAt),
  endedAt: showTime(endedAt),
});

export const runProgressView = (run: RunProgress): RunProgressView => ({
  ...runView(run),
  percent: run.status === "DONE" ? 100 : (run.percent ?? null),
  snapshotTag: run.snapshotTag ?? null,
});
