import { setTimeout as sleep } from "node:timers/promises";
import type { ManagerClient } from "../manager/client.ts";
import { ManagerOutage } from "../manager/errors.ts";
import { describeTask } from "../resources/task-types.ts";
import { messageOf } from "../shared/log.ts";
import type { AnyTask, Run } from "../tasks/model.ts";

/** Manager answers before the run has begun. */
const LOOKS_MS = [0, 20, 80, 200, 700, 2000];

/** Returns the run's id once Manager shows it. A caller that holds the cluster's claim meanwhile starts no task twice. */
export async function startTask(
  manager: ManagerClient,
  clusterId: string,
  task: Pick<AnyTask, "type" | "id" | "name">,
  how: { continues: boolean },
): Promise<string> {
  const [last] = await manager.listRuns(clusterId, task, 1);
  const lostReply = await manager.startTask(clusterId, task, how).catch((error) => {
    if (error instanceof ManagerOutage) return error;
    throw error;
  });

  for (const pause of LOOKS_MS) {
    await sleep(pause);
    const runs = await manager.listRuns(clusterId, task, LOOKS_MS.length).catch((error) => {
      throw new ManagerOutage(
        `${describeTask(task)} may have been started; see its runs once Manager answers. ${messageOf(error)}`,
      );
    });
    // The oldest of the new ones, since a quick retry may have followed it.
    const isNew = (run: Run, at: number) => run.id !== last?.id && !runs.slice(0, at).some(({ id }) => id === last?.id);
    const run = runs.findLast(isNew);
    if (run) return run.id;
  }
  const cause = lostReply ? lostReply.message : "Manager took the request";
  throw new ManagerOutage(`${cause}, and no run of ${describeTask(task)} has begun; try again`);
}
