import type { ManagerClient } from "../../manager/client.ts";
import { formatTime } from "../../shared/time.ts";
import type { Holdings } from "../../snapshots/holdings.ts";
import { expiriesOf, purgeForecaster } from "../../snapshots/purges.ts";
import { Impossible, Waiting } from "../../snapshots/setbacks.ts";
import { LABEL } from "../../tasks/labels.ts";
import type { AnyTask, HeldTask } from "../../tasks/model.ts";
import { bucketsOf, hasRun, isBackup, isGoingOn } from "../../tasks/model.ts";
import { isOnDemand, keepDaysOf } from "../../tasks/on-demand.ts";
import { type Pin, pinnersOf } from "../../tasks/plan/pins.ts";
import { retirementOf } from "../../tasks/plan/retirement.ts";
import type { JobUses } from "../job-controller.ts";
import type { Chosen } from "./source.ts";

/** Whether the sync of its cluster lifts its retention for a restore. */
function isPinnable({ clusters, operator, instance }: JobUses, { registration }: Holdings, task: HeldTask): boolean {
  const cluster = clusters.watcher.items.get(registration.name);
  if (!cluster || (registration.labels[LABEL.instance] ?? instance) !== instance) return false;
  if (isOnDemand(task)) return keepDaysOf(task) > 0;
  return (
    !operator.reasonToObserve(cluster) && (task.labels[LABEL.instance] === instance || retirementOf(task) !== undefined)
  );
}

/** Whether a run can come that purges in one of the buckets. */
const mayPurgeIn = (tasks: AnyTask[], buckets: string[]): boolean =>
  tasks.some(
    (task) =>
      isBackup(task) &&
      task.enabled &&
      !isOnDemand(task) &&
      bucketsOf(task.properties).some((bucket) => buckets.includes(bucket)),
  );

/** For the checks: what keeps the snapshot until the restore has ended. */
export async function describeKeeping(
  uses: JobUses,
  manager: ManagerClient,
  targetId: string,
  chosen: Chosen,
): Promise<string> {
  const { snapshot, holdings, sourceKey } = chosen;
  const { task, clusterId, buckets } = snapshot;
  if (holdings && sourceKey && task && isPinnable(uses, holdings, task))
    return `${sourceKey} keeps every snapshot until the restore has succeeded`;
  if (!holdings || !mayPurgeIn(holdings.tasks, buckets)) return "no backup runs that could purge the snapshot";

  // Its place among its task's snapshots goes by those that are newer.
  const newer = await manager.recovery.list(targetId, {
    buckets,
    clusterId,
    since: snapshot.takenAt + 1000,
    mayTakeLong: true,
  });
  const expiry = expiriesOf([...newer, snapshot], holdings.tasks, await uses.directory.version()).get(snapshot);
  const purge = expiry && purgeForecaster(holdings.tasks, Date.now())(snapshot, expiry);
  if (!purge) return "no backup runs that would purge the snapshot";
  const fate = `purges the snapshot at about ${formatTime(purge.at)}`;
  if (!purge.isNextRun)
    return `the source's backups are not this service's to change, and a run ${fate}; the restore must end before then`;
  if ((await manager.readDatabase(holdings.id)).nodes.length === 0)
    return `the source is down; once it is back, its next run ${fate}`;
  const remedy = "raise that backup's retention or pause it, or choose a newer snapshot";
  throw new Impossible(
    "WouldBePurged",
    `the source's backups are not this service's to change, and the next run ${fate}; ${remedy}`,
  );
}

/** Waits until a cluster's backups can no longer purge: each is pinned, or none can run in its bucket. */
export async function requirePinned(
  uses: JobUses,
  manager: ManagerClient,
  holdings: Holdings,
  { targetId, restore }: Pin,
): Promise<void> {
  const { tasks, registration, report } = holdings;
  // Until a sync has seen this restore, a pin may be that of the one before, which a sync under way is taking off.
  const isSeen = report?.pins?.some((pin) => pin.targetId === targetId && pin.restore === restore);
  const hasPin = (task: HeldTask) => isSeen && pinnersOf(task).includes(targetId);
  const unpinned = tasks
    .filter(isBackup)
    .filter((task) => hasRun(task) && isPinnable(uses, holdings, task) && !hasPin(task));
  if (unpinned.length === 0) return;
  if (!isSeen) await uses.syncs.pin(registration.name, targetId);
  if (
    !mayPurgeIn(
      tasks,
      unpinned.flatMap(({ properties }) => bucketsOf(properties)),
    )
  )
    return;
  // A sync that has tried and failed has stopped them. One that cannot even try leaves only the database to ask.
  if (report?.error && (await manager.readDatabase(holdings.id)).nodes.length === 0) return;
  const cause = report?.error ? `: ${report.error.message}` : "";
  throw new Waiting("Pinning", `waiting for the backups of ${registration.name} to keep every snapshot${cause}`);
}

/** A run purges by the retentions that held when it began. */
export function requireNoRun({ tasks, registration }: Holdings, buckets: string[]): void {
  const running = tasks.find(
    (task) =>
      isBackup(task) && isGoingOn(task) && bucketsOf(task.properties).some((bucket) => buckets.includes(bucket)),
  );
  if (running)
    throw new Waiting(
      "SourceBusy",
      `waiting for a backup of ${registration.name} to end, since its run may purge the snapshot`,
    );
}
