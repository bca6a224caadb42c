import { setTimeout as sleep } from "node:timers/promises";
import type { ManagerClient } from "../../manager/client.ts";
import { ManagerOutage } from "../../manager/errors.ts";
import { describeTask } from "../../resources/task-types.ts";
import { messageOf } from "../../shared/log.ts";
import { formatTime } from "../../shared/time.ts";
import type { HeldTask, Run } from "../../tasks/model.ts";
import { isRunning, runsOnce } from "../../tasks/model.ts";
import { intoWindow } from "../../values/schedule.ts";
import { Conflict } from "./request-errors.ts";

/** Manager answers before the run has begun. */
const LOOKS_MS = [0, 20, 80, 200, 700, 2000];

/** Starts a fresh run and returns its id. Manager answers 200 to a start that it drops or puts off, so those are refused. */
export async function startRun(
  manager: ManagerClient,
  clusterId: string,
  task: HeldTask,
  all: HeldTask[],
): Promise<string> {
  const obstacle = obstacleTo(task, all, Date.now());
  if (obstacle) throw new Conflict(`cannot run ${describeTask(task)}: ${obstacle}`);
  const [last] = await manager.listRuns(clusterId, task, 1);
  const lostReply = await manager.startTask(clusterId, task, { continues: false }).catch((error) => {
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

function obstacleTo(task: HeldTask, all: HeldTask[], now: number): string | undefined {
  const { nextRun, status, clusterSuspended } = task.runs;
  if (clusterSuspended) return "the cluster is suspended in Manager";
  if (isRunning(task)) return "it is running already";
  if (status === "WAITING" && nextRun)
    return `a run of it is waiting for its window, and goes on at ${formatTime(nextRun)}`;
  const other = all.find((candidate) => candidate.type === task.type && isRunning(candidate));
  if (other) return `${describeTask(other)} is running, and Manager runs one ${task.type} at a time`;
  // Only a task that has a run coming is started whatever its window says.
  const opensAt = task.enabled && (nextRun || !runsOnce(task)) ? now : intoWindow(now, task.window, task.timezone);
  return opensAt > now ? `Manager would make it wait for its window, which opens at ${formatTime(opensAt)}` : undefined;
}
