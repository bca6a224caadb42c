import { changesBetween } from "./changes.ts";
import { LABEL, type Owner, readList } from "./labels.ts";
import type { HeldTask, StatusEntry } from "./model.ts";
import type { WantedTask } from "./spec.ts";
import { targetOf } from "./target.ts";

export interface Matching {
  heldFor: Map<WantedTask, HeldTask>;
  /** Ours, and no longer in the spec. */
  leaving: HeldTask[];
  /** It could be the new name of either of two backups that keep their snapshots for different times. */
  ambiguous: Map<WantedTask, HeldTask[]>;
}

interface Evidence {
  owner: Owner;
  now: number;
  /** Status entries by name. */
  entries: Map<string, StatusEntry>;
  knownIds: Set<string>;
}

/** Pairs the spec's tasks of one type with Manager's tasks of that type. */
export function matchTasks(wanted: WantedTask[], held: HeldTask[], evidence: Evidence): Matching {
  const { owner, entries, knownIds } = evidence;
  const isOurs = ({ id, labels }: HeldTask) => labels[LABEL.instance] === owner.instance || knownIds.has(id);
  const wantedNames = new Set(wanted.map(({ name }) => name));
  const byId = new Map(held.map((task) => [task.id, task]));
  // A race in Manager can leave two tasks of one name. The best claim sorts last, and so is the one kept.
  const claim = (task: HeldTask) => (isOurs(task) ? 2 : 0) + (task.runs.lastSuccess === undefined ? 0 : 1);
  const byName = new Map(held.toSorted((a, b) => claim(a) - claim(b)).map((task) => [task.name, task]));

  const heldFor = new Map<WantedTask, HeldTask>();
  const takenBy = new Map<HeldTask, string>();
  for (const task of wanted) {
    // sctool's tasks are nameless by default, and none of them is the spec's.
    if (task.name === "") continue;
    const recorded = byId.get(entries.get(task.name)?.id ?? "");
    const stillIt = recorded && (recorded.name === task.name || !wantedNames.has(recorded.name));
    const found = stillIt && (takenBy.get(recorded) ?? task.name) === task.name ? recorded : byName.get(task.name);
    if (!found) continue;
    heldFor.set(task, found);
    takenBy.set(found, task.name);
  }

  const leaving = held.filter((task) => !takenBy.has(task) && isOurs(task));
  const ambiguous: Matching["ambiguous"] = new Map();
  // Tasks that only a policy tells apart go first, or one's snapshots could come under the other's retention.
  for (const fits of [hasItsPolicy, () => true]) {
    for (const task of wanted) {
      if (leaving.length === 0 || heldFor.has(task) || task.problems.length) continue;
      const isCandidate = (old: HeldTask) => fits(task, old) && differsOnlyByName(task, old, evidence);
      const found = leaving.find(isCandidate);
      if (!found) continue;
      const days = found.properties.retention_days;
      const rival = leaving.find((old) => old.properties.retention_days !== days && isCandidate(old));
      if (rival) ambiguous.set(task, [found, rival]);
      else heldFor.set(task, leaving.splice(leaving.indexOf(found), 1)[0] as HeldTask);
    }
  }
  return { heldFor, leaving, ambiguous };
}

const hasItsPolicy = ({ rules }: WantedTask, { properties }: HeldTask): boolean =>
  (rules.retentionDays || undefined) === properties.retention_days;

function differsOnlyByName(wanted: WantedTask, held: HeldTask, { owner, now, entries }: Evidence): boolean {
  // A policy names its tasks, so it lags or leads a rename; a difference in what it sets rules nothing out.
  const [, days] = readList(held.labels[LABEL.replacedRetention]);
  const underOldPolicy = { ...wanted, rules: { suspend: false, retentionDays: Number(days) || undefined } };
  const { task } = targetOf(underOldPolicy, { owner, now, held, entry: entries.get(held.name) });
  // While an age is in force, the spec's count shows only in this label.
  if (task.labels[LABEL.replacedRetention] !== held.labels[LABEL.replacedRetention]) return false;
  return changesBetween(held, task, now).every(
    ({ field }) => field === "name" || field === "window" || field.startsWith("labels."),
  );
}
