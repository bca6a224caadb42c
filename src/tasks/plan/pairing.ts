import { entriesOf } from "../../resources/scylla-cluster.ts";
import type { TaskType } from "../../resources/task-types.ts";
import { listOf, ownsSnapshots } from "../../resources/task-types.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import type { TaskProblem } from "../desired/problems.ts";
import { taskProblem } from "../desired/problems.ts";
import { LABEL } from "../labels.ts";
import type { HeldTask } from "../model.ts";
import { appliedSpecOf } from "./applied-spec.ts";
import type { Database } from "./database.ts";
import { planLeaver } from "./leavers.ts";
import { planListed } from "./listed.ts";
import type { Candidate } from "./match.ts";
import { matchTasks } from "./match.ts";
import { isGovernable, retirementOf } from "./retirement.ts";
import type { Planning, Sighting, Step } from "./step.ts";
import { isPausedByHand } from "./switch.ts";

/** Plans one task, held back for a reason if one is given. */
export type StepPlanner = (hold?: string) => Step;

export function findOurs({ held, status, knownIds = [], owner }: Planning): Set<HeldTask> {
  const ids = new Set([...entriesOf(status).map(({ id }) => id), ...knownIds]);
  const isOurs = (task: HeldTask) =>
    task.labels[LABEL.instance] === owner.instance || ids.has(task.id) || retirementOf(task);
  return new Set(held.filter((task) => isGovernable(task) && isOurs(task)));
}

/** Decides which held task each task of the spec is, and which of ours have left it. */
export function pairTasks(type: TaskType, ours: Set<HeldTask>, database: Database, planning: Planning) {
  const desired = planning.desired.filter((task) => task.type === type);
  const held = planning.held.filter((task) => task.type === type && isGovernable(task));
  const entries = new Map(planning.status[listOf(type)].map((entry) => [entry.name, entry]));
  const sightings = planning.sightings?.filter((task) => task.type === type) ?? [];
  const listedIds = new Map([...sightings, ...entries.values()].flatMap(({ name, id }) => (id ? [[name, id]] : [])));
  const present = held.filter(({ id }) => !database.earlierIds.has(id));
  const { pairs, ambiguous } = matchTasks(desired, asCandidates(present, ours, listedIds, sightings));

  const sightingOf = new Map(sightings.map((task) => [task.id, task]));
  const heldIds = new Set(held.map(({ id }) => id));
  const unheld = new Map(sightings.filter(({ id = "" }) => !heldIds.has(id)).map((task) => [task.name, task]));
  const lostIds = new Map(planning.lost?.map(({ name, id }) => [name, id]));
  const pausedNames = pausedPredecessors(held, database, planning);
  const listed = desired.map((task): StepPlanner => {
    const match = pairs.get(task)?.task;
    const rivals = ambiguous.get(task);
    const listedId = listedIds.get(task.name) ?? lostIds.get(task.name);
    const context = {
      held: match,
      entry: entries.get(task.name) ?? (match && entries.get(match.name)),
      lostId: !match && ownsSnapshots(task) && listedId && !heldIds.has(listedId) ? listedId : undefined,
      sighting: match ? sightingOf.get(match.id) : unheld.get(task.name),
      inheritsPause: pausedNames.has(task.name),
      database,
    };
    const judged = rivals ? { ...task, problems: [unclearRename(task, rivals)] } : task;
    return (hold) => planListed(judged, context, planning, hold);
  });

  const names = new Set(desired.map(({ name }) => name));
  const matched = new Set([...pairs.values()].map(({ task }) => task));
  const awaitsSuccessor = desired.some((task) => pairs.get(task)?.name !== task.name || pairs.get(task)?.isRetired);
  const leavers = held
    .filter((task) => ours.has(task) && !matched.has(task))
    .map((task): StepPlanner => {
      const isInTheWay = names.has(task.name);
      return (hold) =>
        planLeaver(task, { isInTheWay, awaitsSuccessor: awaitsSuccessor && !isInTheWay, database }, planning, hold);
    });
  return { listed, leavers };
}

function asCandidates(held: HeldTask[], ours: Set<HeldTask>, listedIds: Map<string, string>, sightings: Sighting[]) {
  const listedAs = new Map([...listedIds].map(([name, id]) => [id, name]));
  const seenWith = new Map(sightings.map(({ id, digest }) => [id, digest]));
  // A race in Manager can leave two tasks of one name. The best claim sorts last, and so is the one kept.
  const claim = (task: HeldTask) => (ours.has(task) ? 2 : 0) + (task.runs.lastSuccess === undefined ? 0 : 1);
  return held
    .toSorted((a, b) => claim(a) - claim(b))
    .map((task) => {
      const isRetired = retirementOf(task) !== undefined;
      const isActive = ours.has(task) && !isRetired;
      const digests = isActive ? [appliedSpecOf(task).digest, seenWith.get(task.id) ?? []].flat() : [];
      const days = task.properties.retention_days;
      return {
        task,
        name: task.name,
        listedAs: isRetired ? undefined : listedAs.get(task.id),
        digests,
        isRetired,
        days,
      };
    });
}

/** The names whose latest backup of an earlier database an administrator had paused. */
function pausedPredecessors(held: HeldTask[], { earlierIds }: Database, planning: Planning): Set<string> {
  const earlier = held
    .filter(({ id }) => earlierIds.has(id))
    .map((task) => retirementOf(task) ?? { at: Infinity, name: task.name, wasPaused: isPausedByHand(task, planning) });
  const latest = new Map(earlier.sort((a, b) => a.at - b.at).map(({ name, wasPaused }) => [name, wasPaused]));
  return new Set([...latest].flatMap(([name, wasPaused]) => (wasPaused ? [name] : [])));
}

function unclearRename({ name }: DesiredTask, rivals: Candidate[]): TaskProblem {
  const names = rivals.map((rival) => JSON.stringify(rival.name)).join(" or of ");
  const remedy = "rename one at a time, or give it its retentionDays in the policy";
  return taskProblem(
    "name",
    name,
    `could be the new name of ${names}, which keep snapshots for different times; ${remedy}`,
  );
}
