import type { ManagerClient } from "../../manager/client.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import { describeTask } from "../../resources/task-types.ts";
import { LABEL } from "../../tasks/labels.ts";
import type { Attempts } from "./attempts.ts";
import type { Context } from "./context.ts";
import { Lookup } from "./lookup.ts";

/** Sees to what Manager holds for a name that no selected ScyllaCluster has, if that is because it was deleted. */
export async function retire(
  context: Context,
  cluster: ObjectName,
  { manager, attempts, lastSeenId }: { manager: ManagerClient; attempts: Attempts; lastSeenId: string | undefined },
): Promise<void> {
  const { instance, log } = context;
  const key = keyOf(cluster);
  // Under an Operator from 1.18, a registration with our label was released to us; one that it took back has lost it.
  if (context.operator.reasonToObserve({ releasedByOperator: true })) return;

  const { id, registration, tasks } = await new Lookup(context, manager, key).find({ lastSeenId });
  if (registration?.labels[LABEL.instance] !== instance) return;
  const ours = tasks.filter(({ labels }) => labels[LABEL.instance] === instance);
  const deregister = context.onDelete === "deregister";
  const active = ours.filter(({ enabled, runs }) => enabled || (deregister && runs.status === "RUNNING"));
  if (active.length === 0 && !deregister) return;
  if (!(await context.clusters.wasDeleted(cluster))) return;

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
