import type { ManagerClient } from "../manager/client.ts";
import { ManagerRefusal } from "../manager/errors.ts";
import type { HeldTask, Task } from "../tasks/model.ts";
import { isUnderWay } from "../tasks/model.ts";
import { asSent } from "../tasks/plan/wire-form.ts";

/** For a change of how long its snapshot is kept. Manager checks each write against tables that may be gone by now. */
export async function rewriteOnDemand(
  manager: ManagerClient,
  clusterId: string,
  held: HeldTask,
  task: Task,
): Promise<void> {
  try {
    await manager.updateTask(clusterId, held, asSent(task));
  } catch (error) {
    if (!(error instanceof ManagerRefusal) || isUnderWay(held) || !task.properties.keyspace) throw error;
    await manager.updateTask(
      clusterId,
      held,
      asSent({ ...task, properties: { ...task.properties, keyspace: undefined } }),
    );
  }
}
