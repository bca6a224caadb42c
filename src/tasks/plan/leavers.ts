import { ownsSnapshots } from "../../resources/task-types.ts";
import type { HeldTask } from "../model.ts";
import { copyOf } from "../model.ts";
import type { Database } from "./database.ts";
import { awaitsVerification } from "./database.ts";
import { retire, retirementOf } from "./retirement.ts";
import type { Planning, Step, Stop } from "./step.ts";
import { isAskedTo } from "./step.ts";
import type { Target } from "./switch.ts";
import { isPausedByHand, planSwitch } from "./switch.ts";

export interface Leaving {
  /** A task of the spec has its name. */
  isInTheWay: boolean;
  /** Some task of its type is not in Manager yet. A bad edit must not end a cluster's backups. */
  awaitsSuccessor: boolean;
  database: Database;
}

/** For a task of ours that the spec does not list. */
export function planLeaver(held: HeldTask, leaving: Leaving, planning: Planning, hold?: string): Step {
  const { type, name } = held;
  const step = { type, name, held, problems: [], isOurStop: false, disable: false, remove: false };
  const isPaused = isPausedByHand(held, planning);
  const turn = (target: Omit<Target, "isPaused">) => ({
    ...step,
    ...planSwitch(held, { ...target, isPaused }, planning),
  });
  const retirement = retirementOf(held);
  const { facts, now, stopAll } = planning;
  if (stopAll === "deleted")
    return turn({ task: copyOf(held), stop: retirement ? "retired" : stopAll, isUrgent: true });
  if (isAskedTo(held, "delete", planning)) return { ...step, remove: true };

  const isOfEarlierDatabase = leaving.database.earlierIds.has(held.id);
  const staysAsRetired = retirement !== undefined || isOfEarlierDatabase;
  const isKept = staysAsRetired || facts.hasSnapshots(held);
  const isUnverified = awaitsVerification(held, leaving.database);
  if (leaving.awaitsSuccessor && !staysAsRetired) {
    const waiting = turn({ task: copyOf(held), ...whileWaiting(stopAll, hold !== undefined || isUnverified) });
    return { ...waiting, awaits: isKept ? "retirement" : "removal" };
  }
  // A run could end between the listing and the removal, so a backup is stopped, and then listed again.
  if (!isKept) return { ...step, remove: true, disable: isEnabledBackup(held) };

  const marked = { at: now, name, wasPaused: isPaused, ...retirement, isOfEarlierDatabase };
  const task = retire(held, marked, leaving.isInTheWay);
  return turn({ task, stop: "retired", isUrgent: isOfEarlierDatabase || isUnverified });
}

const isEnabledBackup = (task: HeldTask) => ownsSnapshots(task) && task.enabled;

const whileWaiting = (stopAll: Stop | undefined, isHeld: boolean): Pick<Target, "stop" | "isUrgent"> => ({
  stop: stopAll ?? (isHeld ? "held" : undefined),
  isUrgent: isHeld,
});
