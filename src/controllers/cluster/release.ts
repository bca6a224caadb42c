import type { Clusters } from "../../kubernetes/clusters.ts";
import type { OperatorPresence } from "../../kubernetes/operator.ts";
import type { NewManagerClient } from "../../manager/client.ts";
import type { Claims } from "../../queue/claims.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import { taskKey } from "../../resources/task-types.ts";
import { desiredTasks } from "../../tasks/desired/desired-tasks.ts";
import { LABEL, withLabels } from "../../tasks/labels.ts";
import { copyOf } from "../../tasks/model.ts";
import { foreignOwnerError } from "../../tasks/plan/registration.ts";
import type { Observer } from "./observe.ts";
import { Conflict, NotFound } from "./request-errors.ts";

const PATIENCE_MS = 15_000;

interface ReleaseUses {
  instance: string;
  clusters: Clusters;
  operator: OperatorPresence;
  observer: Observer;
  claims: Claims;
  newManagerClient: NewManagerClient;
}

/**
 * Takes the owner-uid label off the spec's tasks, since Operator 1.18 adopts a task only without it. The registration
 * keeps its own, or the Operator would delete it. The claim waits out a sync that began while the cluster was ours.
 * Returns how many tasks had the label.
 */
export async function releaseTasks(uses: ReleaseUses, name: ObjectName): Promise<number> {
  const claim = await uses.claims.claim(keyOf(name), PATIENCE_MS);
  try {
    const cluster = await uses.clusters.readLive(name);
    if (!cluster) throw new NotFound(`this service watches no ScyllaCluster ${keyOf(name)}`);
    if (!uses.operator.reasonToObserve(cluster))
      throw new Conflict("the service still syncs this cluster; run `scylla-task-sync handover --back`");

    const manager = uses.newManagerClient({ beforeCall: async (isWrite) => (isWrite ? claim.confirm() : undefined) });
    const lookup = uses.observer.lookUp(name, manager);
    const { registration } = await lookup.find({ uid: cluster.uid, recordedId: cluster.status.managerId });
    if (!registration) return 0;
    const foreign = foreignOwnerError(registration, uses.instance);
    if (foreign) throw new Conflict(foreign);

    const listed = new Set(desiredTasks(cluster.spec).map(taskKey));
    const held = await lookup.storedTasks(registration.id);
    const labelled = held.filter((task) => listed.has(taskKey(task)) && LABEL.ownerUid in task.labels);
    for (const task of labelled) {
      const labels = withLabels(task.labels, { [LABEL.ownerUid]: undefined });
      await manager.updateTask(registration.id, task, { ...copyOf(task), labels });
    }
    return labelled.length;
  } finally {
    await claim.release(undefined);
  }
}
