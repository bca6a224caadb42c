import type { StatusEntry } from "../../resources/scylla-cluster.ts";
import type { TaskType } from "../../resources/task-types.ts";
import { addToGroup } from "../../shared/grouping.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import { FIELDS_OF, type Field, normalise, readField } from "../fields.ts";
import { LABEL, type Owner, readList } from "../labels.ts";
import type { HeldTask } from "../model.ts";
import { changesBetween } from "./diff.ts";
import { mergeTask } from "./merge.ts";
import { resolveStart } from "./start.ts";

export interface RenameEvidence {
  owner: Owner;
  now: number;
  /** Status entries by name. */
  entries: Map<string, StatusEntry>;
}

interface Renames {
  renamed: Map<DesiredTask, HeldTask>;
  ambiguous: Map<DesiredTask, HeldTask[]>;
}

/** Pairs new tasks with ones that left the spec and differ only by name, since a backup's snapshots hang on its id. */
export function findRenames(arriving: DesiredTask[], leaving: HeldTask[], evidence: RenameEvidence): Renames {
  const result: Renames = { renamed: new Map(), ambiguous: new Map() };
  if (arriving.length === 0 || leaving.length === 0) return result;
  // The full comparison is too costly to make for every pair of a large cluster.
  const lookalikes = new Map<string, HeldTask[]>();
  for (const old of leaving) {
    const [replacedCount] = readList(old.labels[LABEL.replacedRetention]);
    const key = likeness(old.type, (field) =>
      field.name === "retention" && replacedCount ? Number(replacedCount) : readField(old, field),
    );
    addToGroup(lookalikes, key, old);
  }

  const pair = (task: DesiredTask, fits: (task: DesiredTask, old: HeldTask) => boolean) => {
    const olds = lookalikes.get(likeness(task.type, ({ name }) => task.values[name])) ?? [];
    const isCandidate = (old: HeldTask) => fits(task, old) && differsOnlyByName(task, old, evidence);
    const found = olds.find(isCandidate);
    if (!found) return;
    const rival = olds.find(
      (old) => old.properties.retention_days !== found.properties.retention_days && isCandidate(old),
    );
    if (rival) result.ambiguous.set(task, [found, rival]);
    else result.renamed.set(task, olds.splice(olds.indexOf(found), 1)[0] as HeldTask);
  };
  // Tasks that only a policy tells apart go first, or one's snapshots could come under the other's retention.
  for (const task of arriving) pair(task, hasItsPolicy);
  for (const task of arriving) if (!result.renamed.has(task)) pair(task, () => true);
  return result;
}

const likeness = (type: TaskType, read: (field: Field) => unknown): string =>
  JSON.stringify(FIELDS_OF[type].map((field) => (field.optional ? null : normalise(field, read(field)) || null)));

const hasItsPolicy = ({ rules }: DesiredTask, { properties }: HeldTask): boolean =>
  (rules.retentionDays || undefined) === properties.retention_days;

function differsOnlyByName(desired: DesiredTask, held: HeldTask, { owner, now, entries }: RenameEvidence): boolean {
  if (resolveStart(desired, held, held, now).at !== held.start) return false;
  // A policy names its tasks, so it lags or leads a rename; a difference in what it sets rules nothing out.
  const [, days] = readList(held.labels[LABEL.replacedRetention]);
  const underOldPolicy = { ...desired, rules: { suspend: false, retentionDays: Number(days) || undefined } };
  const { task } = mergeTask(underOldPolicy, { owner, now, held, entry: entries.get(held.name) });
  return changesBetween(held, task, now).every(
    ({ field }) => field === "name" || field === "window" || field.startsWith("labels."),
  );
}
