import { describeTask, ownsSnapshots } from "../../resources/task-types.ts";
import { counted } from "../../shared/text.ts";
import { DAY_MS, formatTime, HOUR_MS } from "../../shared/time.ts";
import { comingRunTimes } from "../coming-runs.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import type { HeldTask, Task } from "../model.ts";
import { bucketsOf } from "../model.ts";
import type { Orphans } from "./orphans.ts";
import { FALLBACK_DAYS } from "./retention.ts";
import type { Planning, Step } from "./step.ts";
import { isAskedTo } from "./step.ts";

// Any backup's run purges for every task in its buckets. One whose run would take snapshots that Manager has no
// retention for is stopped until it has one, or until someone gives them up.

/** A run may start late. */
const MARGIN_MS = HOUR_MS;

export interface Restraint {
  /** It runs, and will be held back once the snapshots are old enough. */
  guard?: string;
  hold?: string;
}

export interface AtRisk {
  orphans: Orphans[];
  /** Disabled backups that Manager, before 3.11, has refused to park. */
  unparked: HeldTask[];
  /** Backups that a restore needs, and whose retention Manager has refused to lift. */
  unpinned: HeldTask[];
}

export function restrain(step: Step, atRisk: AtRisk, planning: Planning): Restraint {
  const task = step.write?.task ?? step.held;
  if (!task || !ownsSnapshots(task)) return {};
  const needed = atRisk.unpinned.find(({ properties }) =>
    bucketsOf(properties).some((bucket) => bucketsOfStep(step).includes(bucket)),
  );
  const restraint = restrainByAge(step, task, atRisk, planning);
  if (!needed || restraint.hold) return restraint;
  const cause = `an unfinished restore needs the snapshots of ${describeTask(needed)}, and Manager has not let its retention be lifted`;
  return { ...restraint, hold: `held back: ${cause}; it goes on once Manager does` };
}

function restrainByAge(step: Step, task: Task, { orphans, unparked }: AtRisk, planning: Planning): Restraint {
  if (orphans.length === 0 && unparked.length === 0) return {};
  const { facts, now } = planning;
  const buckets = bucketsOfStep(step);
  const runsNow = step.write?.runNow || step.start || isAskedTo(step, "run", planning) || !step.held;
  const runAt = comingRunTimes({ schedule: task }, now, 1)[0] ?? (runsNow ? now : -Infinity);
  const purgesUpTo = runAt + MARGIN_MS - FALLBACK_DAYS * DAY_MS;

  const [lost] = orphans.filter(({ bucket }) => buckets.includes(bucket)).sort((a, b) => a.oldest - b.oldest);
  if (lost) return restrainForOrphans(lost, lost.oldest < purgesUpTo, planning);
  if (step.stop && !isAskedTo(step, "run", planning)) return {};

  const isAtRisk = (other: HeldTask, bucket: string) =>
    facts.listing(bucket).snapshots?.some(({ taskId, takenAt }) => taskId === other.id && takenAt < purgesUpTo) ??
    bucketsOf(other.properties).includes(bucket);
  const victim = unparked.find((other) => buckets.some((bucket) => isAtRisk(other, bucket)));
  if (!victim) return {};
  const stake = `its run would purge the snapshots of ${describeTask(victim)} that are over ${FALLBACK_DAYS} days old`;
  return {
    hold: `held back: ${stake}, because Manager has not let that backup be parked; it goes on once Manager does`,
  };
}

/** Both where it runs now and where it is about to. */
export const bucketsOfStep = ({ held, write }: Step): string[] =>
  [held, write?.task].flatMap((task) => bucketsOf(task?.properties ?? {}));

function restrainForOrphans(
  { taskId, name, bucket, oldest, count }: Orphans,
  isDue: boolean,
  { desired }: Planning,
): Restraint {
  const lost = name ? `${describeTask({ type: "backup", name })} (${taskId})` : `the backup ${taskId}`;
  const loss = `Manager has lost ${lost}, and would purge its ${counted(count, "snapshot")} in ${bucket} at ${FALLBACK_DAYS} days of age`;
  const effect = isDue ? "does not run" : `stops by ${formatTime(oldest + FALLBACK_DAYS * DAY_MS)}`;
  const confirmer = isListedBackup(name, desired) ? JSON.stringify(name) : "it";
  const guard = `${loss}, so this backup ${effect}; move it to another bucket or, to let them go, use \`task confirm\` on ${confirmer}`;
  return isDue ? { guard, hold: guard } : { guard };
}

export const isListedBackup = (name: string, desired: DesiredTask[]): boolean =>
  name !== "" && desired.some((task) => ownsSnapshots(task) && task.name === name);
