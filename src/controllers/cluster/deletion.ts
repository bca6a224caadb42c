import type { Clusters } from "../../kubernetes/clusters.ts";
import type { OperatorPresence } from "../../kubernetes/operator.ts";
import type { ManagerClient } from "../../manager/client.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import { describeTask } from "../../resources/task-types.ts";
import type { Log } from "../../shared/log.ts";
import { LABEL } from "../../tasks/labels.ts";
import type { Attempts } from "./attempts.ts";
import type { HeldCluster } from "./lookup.ts";

export interface DeletionUses {
  instance: string;
  onDelete: "pause" | "deregister";
  clusters: Clusters;
  operator: OperatorPresence;
  log: Log;
}

/** Stops the tasks of a name that no selected ScyllaCluster has, if that is because it was deleted. */
export async function stopDeletedCluster(
  uses: DeletionUses,
  cluster: ObjectName,
  { manager, attempts, findHeld }: { manager: ManagerClient; attempts: Attempts; findHeld(): Promise<HeldCluster> },
): Promise<void> {
  const { instance, log } = uses;
  const key = keyOf(cluster);
  // Under an Operator from 1.18, a registration with our label was released to us; one that it took back has lost it.
  if (uses.operator.reasonToObserve({ releasedByOperator: true })) return;

  const { id, registration, tasks } = await findHeld();
  if (registration?.labels[LABEL.instance] !== instance) return;
  const ours = tasks.filter(({ labels }) => labels[LABEL.instance] === instance);
  const deregister = uses.onDelete === "deregister";
  const active = ours.filter(({ enabled, runs }) => enabled || (deregister && runs.status === "RUNNING"));
  if (active.length === 0 && !deregister) return;
  if (!(await uses.clusters.wasDeleted(cluster))) return;

  const write = async (subject: string, done: string, call: () => Promise<void>) => {
    const error = await attempts.attempt(subject, [], call);
    if (error) log.warn({ cluster: key, error }, "Manager refused a change for a deleted ScyllaCluster");
    else log.info({ cluster: key, managerId: id }, `the ScyllaCluster was deleted: ${done}`);
    return !error;
  };
  let allStopped = true;
  for (const task of active) {
    const stopped = await write(`disable/${task.id}`, `paused ${describeTask(task)}`, () =>
      manager.disableTask(id, task),
    );
    allStopped &&= stopped;
  }
  // A run that outlives its cluster can never be stopped.
  if (deregister && allStopped)
    await write("deregistration", "removed its registration", () => manager.deleteCluster(id));
}
