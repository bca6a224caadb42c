import { ownsSnapshots } from "../../resources/task-types.ts";
import { addToGroup } from "../../shared/grouping.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";

/** A task that the spec may mean: one that Manager holds or, while Manager is down, one that was reported. */
export interface Candidate {
  name: string;
  /** The name under which status, or the last report, has its id. */
  listedAs?: string;
  /** Of the specs that it was last seen with. Only a task of ours that is not retired has any. */
  digests: string[];
  isRetired?: boolean;
  /** The age for which it keeps snapshots. */
  days?: unknown;
}

export interface Matching<Item> {
  pairs: Map<DesiredTask, Item>;
  /** It could be the new name of either of two backups that keep their snapshots for different times. */
  ambiguous: Map<DesiredTask, Item[]>;
}

/**
 * Pairs the spec's tasks of one type with candidates, of which the last of one name wins. A backup's snapshots hang on
 * its id, so the id follows a task whose spec is unchanged under a new name, even if its old name is used again.
 */
export function matchTasks<Item extends Candidate>(desired: DesiredTask[], candidates: Item[]): Matching<Item> {
  const matching: Matching<Item> = { pairs: new Map(), ambiguous: new Map() };
  const free = new Set(candidates);
  const byName = new Map(candidates.map((item) => [item.name, item]));
  const byListing = new Map(candidates.flatMap((item) => (item.listedAs ? [[item.listedAs, item]] : [])));
  // sctool's tasks are nameless by default, and none of them is the spec's.
  const named = desired.filter(({ name }) => name !== "");
  const names = new Set(named.map(({ name }) => name));
  const pairBy = (find: (task: DesiredTask) => Item | undefined) => {
    for (const task of named) {
      const found = matching.pairs.has(task) || matching.ambiguous.has(task) ? undefined : find(task);
      if (found && free.delete(found)) matching.pairs.set(task, found);
    }
  };

  pairBy(({ name, digest }) =>
    [byListing.get(name), byName.get(name)].find(
      (item) => item && (item.isRetired ? item.name === name : item.digests.includes(digest ?? "")),
    ),
  );

  const byDigest = new Map<string, Item[]>();
  // Those that have left the spec come first.
  const unpaired = [...free].sort((a, b) => Number(names.has(a.name)) - Number(names.has(b.name)));
  for (const item of unpaired) for (const digest of new Set(item.digests)) addToGroup(byDigest, digest, item);
  const mixed = new Set([...byDigest.values()].filter((items) => items.some(({ days }) => days !== items[0]?.days)));
  const lookalike = (task: DesiredTask, suits: (item: Item) => boolean = () => true) =>
    byDigest
      .get(task.digest ?? "")
      ?.find(
        (item) =>
          suits(item) && free.has(item) && (ownsSnapshots(task) || !(names.has(item.name) || byName.has(task.name))),
      );
  // Tasks that only a policy tells apart go first, or one's snapshots could come under the other's retention.
  pairBy((task) =>
    task.rules.retentionDays ? lookalike(task, ({ days }) => days === task.rules.retentionDays) : undefined,
  );
  pairBy((task) => {
    const found = lookalike(task);
    const rival =
      mixed.has(byDigest.get(task.digest ?? "") ?? []) && lookalike(task, ({ days }) => days !== found?.days);
    if (!found || !rival) return found;
    if (!byName.has(task.name)) matching.ambiguous.set(task, [found, rival]);
    return undefined;
  });

  // Status may lag a rename that Manager has already, and then has no id for the new name.
  const isListingCurrent = (item: Item) =>
    item.name === item.listedAs || !names.has(item.name) || byListing.has(item.name);
  pairBy(({ name }) => [byListing.get(name)].find((item) => item && isListingCurrent(item)));
  pairBy(({ name }) => byName.get(name));

  // Twins in the spec are both refused, and both show the one task.
  const byDesiredName = new Map([...matching.pairs].map(([{ name }, item]) => [name, item]));
  for (const task of named) {
    const item = byDesiredName.get(task.name);
    if (item) matching.pairs.set(task, item);
  }
  return matching;
}
