import type { RestoreSpec } from "../../resources/restore.ts";
import { someOf } from "../../shared/text.ts";
import type { KnownSnapshot } from "../../snapshots/describe.ts";
import { Impossible } from "../../snapshots/setbacks.ts";
import { selectTables } from "../../snapshots/tables.ts";
import { runsOnce } from "../../tasks/model.ts";
import { suits } from "./choice.ts";
import { tablesLeftEmpty } from "./schema-checks.ts";
import type { Chosen, SnapshotFinder } from "./source.ts";

// A cluster may back up a few tables hourly and all of them nightly. Its newest snapshot is then only a part of it.

type Reader = Pick<SnapshotFinder, "read" | "readSchema">;

/** The first of the candidates, which are newest first, that leaves out nothing that another backup has. */
export async function findLatest(
  candidates: KnownSnapshot[],
  spec: RestoreSpec,
  reader: Reader,
): Promise<Chosen | undefined> {
  const gaps = new Map<string, string>();
  let whole: Chosen | undefined;
  for (const candidate of candidates) {
    if (gaps.has(candidate.taskId) || (whole && !isStillTaken(candidate))) continue;
    const chosen = await reader.read(candidate);
    const { snapshot } = chosen;
    if (!suits(snapshot, spec)) continue;
    const gap = await describeGap(snapshot, candidates, spec, reader);
    if (gap) gaps.set(snapshot.taskId, gap);
    else whole ??= { ...chosen, passedOver: gaps.values().next().value };
    if (!gap && (gaps.size === 0 || isStillTaken(snapshot))) return whole;
  }
  const [gap] = gaps.values();
  const remedy = `name a tag, or set keyspace${spec.from?.location ? "" : " or from.backup"}`;
  if (gap) throw new Impossible("PartialSnapshot", `it is not clear which snapshot is meant: ${gap}; ${remedy}`);
  return undefined;
}

/** Only such a backup bounds how much older a whole snapshot is than the part that it stands in for. */
const isStillTaken = ({ task }: KnownSnapshot): boolean => task?.enabled === true && !runsOnce(task);

async function describeGap(
  snapshot: KnownSnapshot,
  candidates: KnownSnapshot[],
  spec: RestoreSpec,
  reader: Reader,
): Promise<string | undefined> {
  const held = new Set(snapshot.tables);
  const extraIn = ({ tables }: KnownSnapshot) =>
    selectTables(tables, spec.keyspace).selected.filter((table) => !held.has(table));
  const newestOfEach = new Map(candidates.toReversed().map((candidate) => [candidate.taskId, candidate]));
  const others = [...newestOfEach.values()].filter(
    (other) => other.taskId !== snapshot.taskId && other.database === snapshot.database && extraIn(other).length,
  );
  if (others.length === 0) return undefined;
  // A table that had been dropped by then, or was made later, is not left out.
  const schema = await reader.readSchema(snapshot);
  const leftEmpty = schema && new Set(tablesLeftEmpty(schema, snapshot.tables));
  const leftOutOf = (other: KnownSnapshot) => extraIn(other).filter((table) => leftEmpty?.has(table) ?? true);
  for (const other of others.filter((other) => leftOutOf(other).length).sort((a, b) => b.takenAt - a.takenAt)) {
    const leftOut = leftOutOf((await reader.read(other)).snapshot);
    if (leftOut.length) return `the newest, ${snapshot.tag}, leaves out ${someOf(leftOut)}, which ${other.tag} holds`;
  }
  return undefined;
}
