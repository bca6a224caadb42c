import type { ManagerClient } from "../../manager/client.ts";
import { DAY_MS, HOUR_MS } from "../../shared/time.ts";
import type { Holdings } from "../../snapshots/holdings.ts";
import { Impossible } from "../../snapshots/setbacks.ts";
import type { HeldTask, Task } from "../../tasks/model.ts";
import { bucketsOf, isBackup, runsOnce } from "../../tasks/model.ts";
import { readOrphans } from "../../tasks/plan/orphans.ts";
import { FALLBACK_DAYS } from "../../tasks/plan/retention.ts";
import { isAtLeast } from "../../values/version.ts";

/** Any run purges its bucket for the whole cluster id, so one that is asked for must take nothing that is being kept. */
export async function refuseHarmfulPurge(
  manager: ManagerClient,
  holdings: Holdings,
  properties: Task["properties"],
  version: string,
): Promise<void> {
  const { id, registration, tasks } = holdings;
  const backups = new Map(tasks.filter(isBackup).map((task) => [task.id, task]));
  const lost = new Set(readOrphans(registration.labels).map(({ taskId }) => taskId));
  const isCounted = (task: HeldTask) => task.enabled || task.isParked || isAtLeast(version, 3, 11, 0);
  const isAtRisk = async (taskId: string) => {
    const task = backups.get(taskId);
    // Whoever deleted a task gave up its snapshots.
    return task ? !isCounted(task) : lost.has(taskId) || !(await manager.knowsBackup(id, taskId));
  };
  const scheduled = [...backups.values()].flatMap((task) =>
    task.enabled && !runsOnce(task) ? bucketsOf(task.properties) : [],
  );
  const isRoutine = lost.size === 0 && [...backups.values()].every(isCounted);

  for (const bucket of bucketsOf(properties).filter((candidate) => !isRoutine || !scheduled.includes(candidate))) {
    const until = Date.now() + HOUR_MS - FALLBACK_DAYS * DAY_MS;
    const old = await manager.recovery.list(id, { buckets: [bucket], clusterId: id, until, mayTakeLong: true });
    for (const taskId of new Set(old.map((snapshot) => snapshot.taskId))) {
      if (!(await isAtRisk(taskId))) continue;
      const stake = `the snapshots of the backup ${backups.get(taskId)?.name ?? taskId} that are over ${FALLBACK_DAYS} days old`;
      throw new Impossible(
        "WouldPurge",
        `a run in ${bucket} would purge ${stake}, since Manager has no retention for them; give another location`,
      );
    }
  }
}
