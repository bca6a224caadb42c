import type { StatusEntry } from "../../resources/scylla-cluster.ts";
import { taskKey } from "../../resources/task-types.ts";
import { formatTime } from "../../shared/time.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import { LABEL, writeList } from "../labels.ts";
import type { HeldTask, Task } from "../model.ts";
import { copyOf } from "../model.ts";
import { keepCronZone } from "./cron-zone.ts";
import type { Database } from "./database.ts";
import { awaitsVerification } from "./database.ts";
import { guardRetention } from "./guard.ts";
import { mergeTask } from "./merge.ts";
import { pinDeadline } from "./pinned-deadline.ts";
import { retirementOf } from "./retirement.ts";
import type { Planning, Sighting, Step } from "./step.ts";
import { isAskedTo } from "./step.ts";
import type { Target } from "./switch.ts";
import { isPausedByHand, planSwitch } from "./switch.ts";

export interface Listed {
  held: HeldTask | undefined;
  entry: StatusEntry | undefined;
  lostId: string | undefined;
  sighting: Sighting | undefined;
  /** The task that it replaces, of an earlier database, was paused by an administrator. */
  inheritsPause: boolean;
  database: Database;
}

const UNVERIFIED =
  "held back: Manager cannot name the database's hosts, so it may no longer be the one that the snapshots are of, and a " +
  "run would push them out; it goes on once Manager can";

/** For a task of the spec. */
export function planListed(desired: DesiredTask, listed: Listed, planning: Planning, heldBack?: string): Step {
  const { held, entry, lostId } = listed;
  const { hold, ...target } = chooseSwitch(desired, listed, planning, heldBack);
  const { type, name } = desired;
  const step = { type, name, desired, held, entry, lostId, hold, remove: false };
  // A problem in the spec must not keep a task that was running before from running again.
  const asItIs = () => {
    const stop = held && retirementOf(held) ? "retired" : target.stop;
    return planSwitch(held, { ...target, stop, task: held && copyOf(held) }, planning);
  };

  const merged = desired.problems.length ? undefined : mergeTask(desired, { ...planning, held, entry });
  if (!merged || merged.problem) {
    return { ...step, problems: merged?.problem ? [merged.problem] : desired.problems, ...asItIs() };
  }
  const { task, runNow } = merged;
  const notice = [merged.notice, keepCronZone(task, planning.facts)].filter(Boolean).join("; ") || undefined;
  recordPast(task, listed, planning);
  const isConfirmed = isAskedTo(desired, "confirm", planning);
  const lowering = guardRetention(task, desired, held, {
    facts: planning.facts,
    isConfirmed,
    sighting: listed.sighting,
  });
  const actions = planSwitch(held, { ...target, task, runNow }, planning);
  const planned = { ...step, problems: [], notice, lowering, guard: lowering?.guard, ...actions };

  // Nor must an edit that Manager refuses.
  const isResumeRefused = held?.enabled === false && planning.failures?.isRefused(taskKey(desired)) && !actions.stop;
  const fallback = isResumeRefused && asItIs().write;
  return fallback ? { ...planned, write: { ...fallback, subject: `resume/${held.id}` } } : planned;
}

function chooseSwitch(desired: DesiredTask, listed: Listed, planning: Planning, heldBack?: string) {
  const { held, database } = listed;
  const isUnverified = held && awaitsVerification(held, database);
  const hold = isUnverified ? UNVERIFIED : heldBack;
  const wasPaused = held ? isPausedByHand(held, planning) : listed.inheritsPause;
  const target: Omit<Target, "task"> = {
    isPaused: isAskedTo(desired, "pause", planning) || (wasPaused && !isAskedTo(desired, "resume", planning)),
    stop: desired.rules.suspend ? "suspended" : hold ? "held" : undefined,
    isUrgent: hold !== undefined,
  };
  return { ...target, hold };
}

function recordPast(task: Task, { held, sighting, lostId }: Listed, { now, createdAt }: Planning): void {
  if (lostId) task.labels[LABEL.lostId] = writeList([lostId, formatTime(now)]);
  pinDeadline(task, { held, sighting, lostSince: lostId ? createdAt : undefined }, now);
}
