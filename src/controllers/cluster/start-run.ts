import type { ManagerClient } from "../../manager/client.ts";
import { describeTask } from "../../resources/task-types.ts";
import { formatTime } from "../../shared/time.ts";
import type { HeldTask } from "../../tasks/model.ts";
import { isRunning, runsOnce } from "../../tasks/model.ts";
import { intoWindow } from "../../values/schedule.ts";
import { startTask } from "../start-task.ts";
import { Conflict } from "./request-errors.ts";

/** Starts a fresh run and returns its id. Manager answers 200 to a start that it drops or puts off, so those are refused. */
export async function startRun(
  manager: ManagerClient,
  clusterId: string,
  task: HeldTask,
  all: HeldTask[],
): Promise<string> {
  const obstacle = obstacleTo(task, all, Date.now());
  if (obstacle) throw new Conflict(`cannot run ${describeTask(task)}: ${obstacle}`);
  return startTask(manager, clusterId, task, { continues: false });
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
