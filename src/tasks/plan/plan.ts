import { ownsSnapshots, TASK_TYPES, taskKey } from "../../resources/task-types.ts";
import type { Piecewise } from "../../shared/breathing.ts";
import { inOneGo, mapPiecewise } from "../../shared/breathing.ts";
import { MINUTE_MS } from "../../shared/time.ts";
import { comingRunTimes } from "../coming-runs.ts";
import { taskProblem } from "../desired/problems.ts";
import { LABEL, writeList } from "../labels.ts";
import { readLayouts, writeLayouts } from "../layouts.ts";
import type { HeldTask, Task } from "../model.ts";
import { bucketsOf, hasRun } from "../model.ts";
import type { Database } from "./database.ts";
import { identifyDatabase } from "./database.ts";
import type { Facts } from "./facts.ts";
import { bucketsOfStep, isListedBackup, restrain } from "./hold-back.ts";
import type { Orphans, Survey } from "./orphans.ts";
import { readOrphans, surveyBuckets, writeOrphans } from "./orphans.ts";
import { findOurs, pairTasks } from "./pairing.ts";
import { isPinned } from "./pins.ts";
import { FALLBACK_DAYS, retentionOf } from "./retention.ts";
import type { Planning, Step } from "./step.ts";
import { isAskedTo, stopSubject } from "./step.ts";

/** The database is asked for its hosts when a backup is due within this time. */
export const DUE_SOON_MS = MINUTE_MS;

export interface TasksPlan {
  /** The spec's tasks come first, in its order. */
  steps: Step[];
  /** What the registration's labels should say, before any task is written. Undefined removes a label. */
  records: Record<string, string | undefined>;
  inheritedSecrets: Database["inheritedSecrets"];
  needsNewId: boolean;
  /** What Manager has lost has been looked for in every bucket. */
  isSurveyComplete: boolean;
}

/** Works out what would make Manager hold the spec, at the cost of no snapshot. */
export const planTasks = (planning: Planning): TasksPlan => inOneGo(planPiecewise(planning));

export function* planPiecewise(planning: Planning): Piecewise<TasksPlan> {
  const { held, records, facts, now } = planning;
  const ours = findOurs(planning);
  const database = identifyDatabase([...ours], planning);
  const byType = TASK_TYPES.map((type) => pairTasks(type, ours, database, planning));
  const planners = [...byType.flatMap(({ listed }) => listed), ...byType.flatMap(({ leavers }) => leavers)];
  const unrestrained = yield* mapPiecewise(planners, (plan) => plan());

  const survey = surveyBuckets(unrestrained, planning);
  const recorded = readOrphans(records);
  const found = survey.orphans.filter(
    (item) => !recorded.some(({ taskId, bucket }) => taskId === item.taskId && bucket === item.bucket),
  );
  const orphans = [...recorded, ...found].filter(isStillWanted(unrestrained, planning));
  const unparked = unrestrained.flatMap((step) => (isUnparkable(step, planning) && step.held) || []);
  const unpinned = unrestrained.flatMap((step) => (isUnpinnable(step, planning) && step.held) || []);
  const steps = unrestrained.map((step, at): Step => {
    const { guard, hold } =
      step.desired || step.awaits ? restrain(step, { orphans, unparked, unpinned }, planning) : {};
    const restrained = hold ? planners[at]?.(hold) : undefined;
    const guards = [step.guard, guard].filter(Boolean).join(". Also, ");
    return refuseUnlisted({ ...(restrained ?? step), guard: guards ? `guarded: ${guards}` : undefined }, survey);
  });

  const hasSnapshotsAtStake = held.some((task) => ownsSnapshots(task) && hasRun(task) && ours.has(task));
  const isDue = hasSnapshotsAtStake && steps.some((step) => runsSoon(step, now));
  if (isDue || (database.isUnrecorded && planning.stopAll !== "deleted")) facts.askForHosts();
  const stopped = steps.flatMap((step) => (step.isOurStop ? [step, step.held ?? step].map(taskKey) : []));
  const isIdSettled = held.some(ownsSnapshots) || [...facts.listings.values()].some(({ snapshots }) => snapshots);
  return {
    steps,
    records: {
      [LABEL.database]: database.label,
      [LABEL.layouts]: facts.database
        ? writeLayouts(readLayouts(records[LABEL.layouts]), facts.database.nodes, now)
        : records[LABEL.layouts],
      [LABEL.earlierBackups]: writeList([...database.earlierIds].sort()) || undefined,
      [LABEL.suspendedTasks]: writeList([...new Set(stopped)].sort()) || undefined,
      [LABEL.orphans]: writeOrphans(orphans),
      [LABEL.provisionalId]:
        isIdSettled && !steps.some(awaitsListing(facts)) ? undefined : records[LABEL.provisionalId],
    },
    inheritedSecrets: database.inheritedSecrets,
    needsNewId: survey.needsNewId,
    isSurveyComplete: survey.isComplete,
  };
}

/** A lost backup's snapshots are given up through the backup of its name or, if there is none, any in their bucket. */
function isStillWanted(steps: Step[], planning: Planning): (orphans: Orphans) => boolean {
  const confirmed = steps.filter((step) => isAskedTo(step, "confirm", planning));
  const allowing = [...confirmed, ...steps.filter(({ desired }) => desired?.rules.allowPurge)].map(({ name }) => name);
  const heldIds = new Set(planning.held.map(({ id }) => id));
  return ({ name, bucket, taskId }) => {
    const isGivenUp = isListedBackup(name, planning.desired)
      ? allowing.includes(name)
      : confirmed.flatMap(bucketsOfStep).includes(bucket);
    return !isGivenUp && !heldIds.has(taskId);
  };
}

/** Parking is tried before any other backup is written, so only one that has failed is a reason to hold others back. */
const isUnparkable = ({ isUnparked, held }: Step, { failures }: Planning): boolean =>
  isUnparked === true &&
  held !== undefined &&
  failures?.hasFailed(stopSubject(held)) === true &&
  retentionOf(held.properties).days > FALLBACK_DAYS;

const isUnpinnable = ({ held, write }: Step, { failures }: Planning): boolean =>
  held !== undefined &&
  write !== undefined &&
  hasRun(held) &&
  isPinned(write.task) &&
  !isPinned(held) &&
  [write.subject, stopSubject(held)].some((subject) => failures?.hasFailed(subject));

const awaitsListing = (facts: Facts) => (step: Step) =>
  !step.held && bucketsOfStep(step).some((bucket) => facts.listings.get(bucket)?.snapshots === undefined);

function refuseUnlisted(step: Step, { unlisted }: Survey): Step {
  const bucket = bucketsOf(step.write?.task.properties ?? {}).find((candidate) => unlisted.has(candidate));
  if (!bucket) return step;
  const reason = `cannot be listed, so a run might purge snapshots that it holds; Manager says: ${unlisted.get(bucket)}`;
  return { ...step, write: undefined, problems: [taskProblem("location", bucket, reason)] };
}

function runsSoon({ type, held, write, start, stop }: Step, now: number): boolean {
  if (!ownsSnapshots({ type }) || stop) return false;
  if (start || (write && (write.runNow || !held?.enabled))) return true;
  return (nextRunOf(write ? undefined : held, write?.task ?? held, now) ?? Infinity) - now <= DUE_SOON_MS;
}

/** Manager's own word knows of retries, but is not there for a task that was just written. */
const nextRunOf = (held: HeldTask | undefined, schedule: Task | undefined, now: number): number | undefined =>
  held?.runs.nextRun ?? comingRunTimes({ schedule }, now, 1)[0];
