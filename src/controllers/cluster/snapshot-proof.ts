import type { ManagerClient } from "../../manager/client.ts";
import { ManagerError } from "../../manager/errors.ts";
import { counted } from "../../shared/text.ts";
import { DAY_MS, HOUR_MS, phase, SECOND_MS } from "../../shared/time.ts";
import { countNodes, expectedNodes, type Layout } from "../../tasks/layouts.ts";
import type { AnyTask, HeldTask, Labels, ListedSnapshot } from "../../tasks/model.ts";
import { isBackup, runsOnce } from "../../tasks/model.ts";
import { retirementOf } from "../../tasks/plan/retirement.ts";
import { halfRestoredFilter } from "../../tasks/restores.ts";
import type { Doubt, SnapshotListing } from "../../tasks/status/report.ts";
import { bucketsOfLatest } from "../../tasks/status/report.ts";
import type { RunFacts } from "../../tasks/status/run-reports.ts";
import { timeOfTag } from "../../values/tag.ts";

// Manager's DONE does not say that a snapshot is in the bucket, or that it has every node. A listing does.

const MOST_LISTINGS_PER_SYNC = 10;
const SHORTEST_RETRY_MS = 5 * SECOND_MS;

export const NOT_LISTED_YET: Doubt = { reason: "NotListed", message: "its snapshot has not been listed yet" };

/** Only these can protect a cluster. */
export const needsProof = (task: AnyTask): task is HeldTask =>
  isBackup(task) &&
  task.runs.lastSuccess !== undefined &&
  !runsOnce(task) &&
  !retirementOf(task) &&
  !task.properties.purge_only;

export interface Proving {
  manager: ManagerClient;
  clusterId: string;
  tasks: AnyTask[];
  /** The registration's. */
  labels: Labels;
  /** By task id. The proof is added to these. */
  runs: Map<string, RunFacts>;
  /** With `afresh`, the database is asked for its nodes first. */
  readLayouts(afresh: boolean): Promise<Layout[]>;
  isResync: boolean;
}

/** Lists each new snapshot once, each day the newest that is sound in each place, and on a resync every backup's latest. */
export async function proveSnapshots(proving: Proving): Promise<void> {
  const { tasks, runs } = proving;
  const backups = tasks.filter(needsProof).sort((a, b) => (b.runs.lastSuccess ?? 0) - (a.runs.lastSuccess ?? 0));
  const flawOf = flawFinder(proving);
  const soundPlaces = new Set<string>();
  let listings = 0;
  for (const task of backups) {
    const facts = runs.get(task.id) ?? {};
    const { listing } = facts;
    const place = String(bucketsOfLatest(task, facts));
    const isDue =
      !listing || proving.isResync || (listing.dueAt <= Date.now() && (!soundPlaces.has(place) || listing.doubt));
    if (isDue && facts.snapshotAt !== undefined && listings++ < MOST_LISTINGS_PER_SYNC)
      facts.listing = await list(task, facts, proving);
    facts.doubt = flawOf(facts.snapshotTag) ?? (facts.listing ? facts.listing.doubt : NOT_LISTED_YET);
    if (!facts.doubt) soundPlaces.add(place);
  }
}

function flawFinder({ tasks, labels, runs }: Proving): (tag: string | undefined) => Doubt | undefined {
  const broken = new Set([...runs.values()].flatMap(({ validation }) => validation?.found?.brokenTags ?? []));
  const wasHalfRestoredAt = halfRestoredFilter(tasks, labels);
  return (tag) => {
    if (tag && broken.has(tag))
      return { reason: "Broken", message: `a validation found files missing from its snapshot ${tag}` };
    if (!tag || !wasHalfRestoredAt(timeOfTag(tag))) return undefined;
    return { reason: "HalfRestored", message: `its snapshot ${tag} was taken while the cluster was half restored` };
  };
}

async function list(task: HeldTask, facts: RunFacts, proving: Proving): Promise<SnapshotListing> {
  const at = Date.now();
  const { foundIn } = facts.listing ?? {};
  const listing = { at, foundIn, ofSuccess: task.runs.lastSuccess ?? 0, dueAt: nextDaily(proving.clusterId, at) };
  const buckets = bucketsOfLatest(task, facts);
  try {
    const { snapshotTag: tag, snapshotAt = at } = facts;
    const filter = { buckets, clusterId: proving.clusterId, ...(tag ? { tag } : { since: snapshotAt - DAY_MS }) };
    const listed = await proving.manager.recovery.list(proving.clusterId, filter);
    const [snapshot] = listed.filter(({ taskId }) => taskId === task.id).sort((a, b) => b.takenAt - a.takenAt);
    facts.snapshotTag ??= snapshot?.tag;
    if (snapshot) return { ...listing, foundIn: buckets, doubt: await countItsNodes(snapshot, task, proving) };
    const message = `its snapshot ${tag ? `${tag} ` : ""}is not in ${buckets.join(" or ")}, or there is no such bucket`;
    return { ...listing, doubt: { reason: "Missing", message } };
  } catch (error) {
    if (!(error instanceof ManagerError)) throw error;
    const failingSince = facts.listing?.failingSince ?? at;
    const dueAt = at + Math.min(Math.max(SHORTEST_RETRY_MS, at - failingSince), HOUR_MS);
    const doubt: Doubt = { reason: "NotListed", message: `its snapshot cannot be listed: ${error.message}` };
    return { ...listing, dueAt, failingSince, doubt };
  }
}

async function countItsNodes(
  snapshot: ListedSnapshot,
  { properties: { dc } }: HeldTask,
  { readLayouts }: Proving,
): Promise<Doubt | undefined> {
  const { nodes, tag } = snapshot;
  if (nodes >= (expectedNodes(snapshot, dc, await readLayouts(false)) ?? Infinity)) return undefined;
  const layouts = await readLayouts(true);
  const expected = expectedNodes(snapshot, dc, layouts);
  if (expected)
    return { reason: "Incomplete", message: `its snapshot ${tag} has ${nodes} of ${counted(expected, "node")}` };
  const latest = layouts.at(-1);
  if (latest && nodes >= countNodes(latest, dc)) return undefined;
  return {
    reason: "NotListed",
    message: `its snapshot ${tag} has ${counted(nodes, "node")}, and it is not known that the cluster had no more`,
  };
}

/** Each cluster has its own time of day, since ids are as good as random. */
const nextDaily = (clusterId: string, now: number): number =>
  now + DAY_MS - phase(now - Number.parseInt(clusterId.slice(0, 8), 16), DAY_MS);
