import type { DesiredTask } from "../desired/desired-tasks.ts";
import { LABEL } from "../labels.ts";
import type { HeldTask } from "../model.ts";
import { findRenames, type RenameEvidence } from "./renames.ts";

export interface Matching {
  heldFor: Map<DesiredTask, HeldTask>;
  /** Ours, and no longer in the spec. */
  leaving: HeldTask[];
  /** It could be the new name of either of two backups that keep their snapshots for different times. */
  ambiguous: Map<DesiredTask, HeldTask[]>;
}

interface MatchEvidence extends RenameEvidence {
  knownIds: Set<string>;
}

/** Pairs the spec's tasks of one type with Manager's tasks of that type. */
export function matchTasks(desired: DesiredTask[], held: HeldTask[], evidence: MatchEvidence): Matching {
  const { owner, entries, knownIds } = evidence;
  const isOurs = ({ id, labels }: HeldTask) => labels[LABEL.instance] === owner.instance || knownIds.has(id);
  const desiredNames = new Set(desired.map(({ name }) => name));
  const byId = new Map(held.map((task) => [task.id, task]));
  // A race in Manager can leave two tasks of one name. The best claim sorts last, and so is the one kept.
  const claim = (task: HeldTask) => (isOurs(task) ? 2 : 0) + (task.runs.lastSuccess === undefined ? 0 : 1);
  const byName = new Map(held.toSorted((a, b) => claim(a) - claim(b)).map((task) => [task.name, task]));

  const heldFor = new Map<DesiredTask, HeldTask>();
  const takenBy = new Map<HeldTask, string>();
  for (const task of desired) {
    // sctool's tasks are nameless by default, and none of them is the spec's.
    if (task.name === "") continue;
    const recorded = byId.get(entries.get(task.name)?.id ?? "");
    const stillIt = recorded && (recorded.name === task.name || !desiredNames.has(recorded.name));
    const found = stillIt && (takenBy.get(recorded) ?? task.name) === task.name ? recorded : byName.get(task.name);
    if (!found) continue;
    heldFor.set(task, found);
    takenBy.set(found, task.name);
  }

  const leaving = held.filter((task) => !takenBy.has(task) && isOurs(task));
  const arriving = desired.filter((task) => !heldFor.has(task) && task.problems.length === 0);
  const { renamed, ambiguous } = findRenames(arriving, leaving, evidence);
  for (const [task, old] of renamed) heldFor.set(task, old);
  const staying = new Set(renamed.values());
  return { heldFor, leaving: leaving.filter((task) => !staying.has(task)), ambiguous };
}
