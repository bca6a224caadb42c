import type { RestoreSpec } from "../../resources/restore.ts";
import { counted } from "../../shared/text.ts";
import type { KnownSnapshot } from "../../snapshots/describe.ts";
import { lacksNodes } from "../../snapshots/describe.ts";
import { Impossible } from "../../snapshots/setbacks.ts";
import { hasSchema, idleExclusion, selectTables, userTables } from "../../snapshots/tables.ts";
import type { TaskReport } from "../../tasks/status/report.ts";
import { timeOfTag } from "../../values/tag.ts";

export const makesSchema = ({ into }: RestoreSpec): boolean => into !== "ExistingTables";

/** Why it does not hold what the spec asks for. */
function lackOf({ tables }: KnownSnapshot, spec: RestoreSpec): string | undefined {
  const { selected, unmatched } = selectTables(tables, spec.keyspace);
  if (userTables(tables).length === 0) return "holds no user table";
  if (unmatched || selected.length === 0)
    return `holds no table that matches ${JSON.stringify(unmatched ?? spec.keyspace)}`;
  return makesSchema(spec) && !hasSchema(tables) ? "was taken without its schema" : undefined;
}

export const suits = (snapshot: KnownSnapshot, spec: RestoreSpec): boolean => !lackOf(snapshot, spec);

const isOfTarget = ({ clusterId, isOfPresentDatabase }: KnownSnapshot, spec: RestoreSpec, targetId: string) =>
  makesSchema(spec) && clusterId === targetId && isOfPresentDatabase;

/** Why it can be restored only by its tag, if at all. */
function barOf(snapshot: KnownSnapshot, spec: RestoreSpec, targetId: string): string | undefined {
  if (spec.from?.backup && snapshot.backup !== spec.from.backup)
    return `is not of the backup ${JSON.stringify(spec.from.backup)}`;
  if (spec.before && snapshot.takenAt >= Date.parse(spec.before)) return `was not taken before ${spec.before}`;
  if (isOfTarget(snapshot, spec, targetId)) return "is of the target's present database";
  return flawOf(snapshot) ?? lackOf(snapshot, spec);
}

function flawOf(snapshot: KnownSnapshot): string | undefined {
  if (snapshot.isBroken) return "has files missing";
  if (lacksNodes(snapshot)) return "lacks a node";
  return snapshot.isHalfRestored ? "was taken while the cluster was half restored" : undefined;
}

/**
 * Whoever asks for the latest would otherwise take it that they had got the newest. `lastOfEach` are the source's backups,
 * as they were before `known` was listed.
 */
export function describeUnfitNewer(
  known: KnownSnapshot[],
  lastOfEach: TaskReport[],
  chosen: KnownSnapshot,
  spec: RestoreSpec,
  targetId: string,
): string | undefined {
  const holdsOnlyOthers = (backup: string | undefined) => {
    const tables = [...new Set(known.flatMap((snapshot) => (snapshot.backup === backup ? snapshot.tables : [])))];
    return userTables(tables).length > 0 && selectTables(tables, spec.keyspace).selected.length === 0;
  };
  const isMeant = (backup: string | undefined, takenAt: number) =>
    takenAt > chosen.takenAt &&
    takenAt < (spec.before ? Date.parse(spec.before) : Infinity) &&
    backup === (spec.from?.backup ?? backup) &&
    !holdsOnlyOthers(backup);
  const flaws = known
    .filter((snapshot) => isMeant(snapshot.backup, snapshot.takenAt) && !isOfTarget(snapshot, spec, targetId))
    .flatMap((snapshot) => {
      const flaw = flawOf(snapshot) ?? (userTables(snapshot.tables).length ? undefined : "holds no user table");
      return flaw ? `${snapshot.tag} ${flaw}` : [];
    });
  const lost = lastOfEach.flatMap(({ name, snapshotTag: tag }) =>
    tag && isMeant(name, timeOfTag(tag)) && !known.some((snapshot) => snapshot.tag === tag)
      ? `${tag} is not in the bucket`
      : [],
  );
  return [...lost, ...flaws][0];
}

/** Newest first. A listing may show more tables than one snapshot holds, so each has still to be read. */
export function latestCandidates(known: KnownSnapshot[], spec: RestoreSpec, targetId: string): KnownSnapshot[] {
  const withData = known.filter(
    (snapshot) => userTables(snapshot.tables).length && !isOfTarget(snapshot, spec, targetId),
  );
  const other = withData.find(({ database }) => database !== withData[0]?.database);
  if (other && spec.before === undefined) {
    const choice = `the newest of one is ${withData[0]?.tag}, and of another ${other.tag}`;
    throw new Impossible(
      "SeveralDatabases",
      `the source has snapshots of more than one database, so the latest may be of the wrong one: ${choice}; name a tag, or set before`,
    );
  }
  return known.filter((snapshot) => !barOf(snapshot, spec, targetId));
}

export function noLatest(known: KnownSnapshot[], spec: RestoreSpec, buckets: string[], targetId: string): Impossible {
  const [newest] = known;
  const place = `${buckets.join(" or ")}${spec.before ? ` from before ${spec.before}` : ""}`;
  if (!newest)
    return new Impossible("NoSnapshot", `the source has no snapshot in ${place}, or there is no such bucket`);
  const bar = barOf(newest, spec, targetId) ?? "does not hold what is asked for";
  return new Impossible(
    "NoSnapshot",
    `of ${counted(known.length, "snapshot")} in ${place}, none can be the latest; the newest, ${newest.tag}, ${bar}`,
  );
}

/** For any snapshot, however it was chosen. Returns the tables to load. */
export function requireFit(snapshot: KnownSnapshot, spec: RestoreSpec): string[] {
  const { tag } = snapshot;
  const lack = lackOf(snapshot, spec);
  if (lack) throw new Impossible("NotInSnapshot", `the snapshot ${tag} ${lack}`);
  if (snapshot.isBroken)
    throw new Impossible(
      "Broken",
      `a validation found files missing from ${tag}, so its restore would stop half-way; choose another snapshot`,
    );
  const idle = idleExclusion(snapshot.tables, spec.keyspace);
  if (idle)
    throw new Impossible(
      "NotInSnapshot",
      `${JSON.stringify(idle)} excludes no table of the snapshot ${tag}; correct it, or remove it`,
    );
  requireWhole(snapshot, spec);
  return selectTables(snapshot.tables, spec.keyspace).selected;
}

/** Manager loads whichever nodes' manifests it finds when a run begins, and calls that done. */
export function requireWhole(snapshot: KnownSnapshot, spec: RestoreSpec, checkedSize = 0): void {
  const { tag, nodes, expectedNodes, size } = snapshot;
  if (size < checkedSize)
    throw new Impossible(
      "Incomplete",
      `the snapshot ${tag} has lost a node since it was checked, and has ${nodes} now; put its manifest back in the bucket`,
    );
  if (lacksNodes(snapshot) && !spec.allowIncomplete)
    throw new Impossible(
      "Incomplete",
      `the snapshot ${tag} has ${nodes} of ${expectedNodes} nodes; choose another, or set allowIncomplete`,
    );
}
