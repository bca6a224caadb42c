import { isMeant, unknownTask } from "../controllers/cluster/task-actions.ts";
import type { ManagerClient } from "../manager/client.ts";
import { keyOf } from "../resources/names.ts";
import type { ScyllaCluster } from "../resources/scylla-cluster.ts";
import type { TaskName } from "../resources/task-types.ts";
import type { Run } from "../tasks/model.ts";
import type { Report } from "../tasks/status/report.ts";

/** Newest first. */
export async function readRuns(
  manager: ManagerClient,
  { cluster, report }: { cluster: ScyllaCluster; report: Report },
  task: TaskName,
  limit: number,
): Promise<Run[]> {
  const reported = report.tasks.find((candidate) => isMeant(candidate, task));
  if (!reported) throw unknownTask(cluster, task);
  if (!report.managerId || !reported.id) return [];
  // Ids can come from status, which the cluster's owner may write; they must not lead to another's history.
  const registration = await manager.findCluster(report.managerId);
  if (registration?.name !== keyOf(cluster)) return [];
  return manager.listRuns(registration.id, { type: task.type, id: reported.id }, limit);
}
