import type { ManagerClient } from "../manager/client.ts";
import { ManagerRefusal } from "../manager/errors.ts";
import { breathing, mapPiecewise } from "../shared/breathing.ts";
import { formatTime } from "../shared/time.ts";
import type { ShelfListing } from "../snapshots/catalog.ts";
import type { KnownSnapshot } from "../snapshots/describe.ts";
import { describer, earlierIdsOf, joinBuckets, lacksNodes } from "../snapshots/describe.ts";
import type { Holdings } from "../snapshots/holdings.ts";
import { bucketsOfSource } from "../snapshots/holdings.ts";
import type { Purge } from "../snapshots/purges.ts";
import { expiriesOf, purgeForecaster } from "../snapshots/purges.ts";
import { hasSchema, keyspacesOf, userTables } from "../snapshots/tables.ts";
import { readBrokenTags } from "../snapshots/validations.ts";
import { bucketsOf, isBackup } from "../tasks/model.ts";
import { isPinned } from "../tasks/plan/pins.ts";
import { showTime } from "./cluster-view.ts";
import { HttpError } from "./http-error.ts";
import type { SnapshotList, SnapshotView } from "./recovery-shapes.ts";
import type { ApiUses } from "./service.ts";

export interface ListingQuery {
  /** The cluster whose nodes read the buckets. */
  viaId: string;
  source: Holdings;
  /** In place of the source's own buckets and ids. */
  place?: { buckets: string[]; clusterId?: string };
  refresh?: boolean;
}

export interface KnownList extends Omit<SnapshotList, "items"> {
  snapshots: (KnownSnapshot & { purge?: Purge; isEarlier: boolean })[];
}

export async function listSnapshots(uses: ApiUses, manager: ManagerClient, query: ListingQuery): Promise<KnownList> {
  const { source } = query;
  const now = Date.now();
  const [{ listings, warnings }, version, brokenTags] = await Promise.all([
    readShelves(uses, manager, query),
    uses.directory.version(),
    readBrokenTags(manager, source),
  ]);
  const known = await breathing(mapPiecewise(joinBuckets(listings), describer(source, brokenTags)));
  const expiries = expiriesOf(
    known.filter(({ clusterId }) => clusterId === source.id),
    source.tasks,
    version,
  );
  const forecast = purgeForecaster(source.tasks, now);
  const ownIds = [source.id, ...earlierIdsOf(source)];
  const withPurge = (snapshot: KnownSnapshot) => {
    const expiry = expiries.get(snapshot);
    const isEarlier = !snapshot.isOfPresentDatabase && ownIds.includes(snapshot.clusterId);
    return { ...snapshot, isEarlier, purge: expiry && forecast(snapshot, expiry) };
  };
  const listedAt = listings.length ? formatTime(Math.min(...listings.map((listing) => listing.listedAt))) : null;
  return { snapshots: await breathing(mapPiecewise(known, withPurge)), listedAt, warnings };
}

async function readShelves(uses: ApiUses, manager: ManagerClient, { viaId, source, place, refresh }: ListingQuery) {
  // What a sync has found missing went without a run, and so may others have.
  const losses =
    source.report?.tasks.map(({ listing }) => (listing?.doubt?.reason === "Missing" ? listing.at : 0)) ?? [];
  const freshness = {
    version: await uses.directory.version(),
    notBefore: refresh ? Date.now() : Math.max(0, ...losses),
  };
  const clusterIds = place ? [place.clusterId] : [source.id, ...earlierIdsOf(source)];
  const readShelf = async (bucket: string, clusterId: string | undefined) => {
    // No backup runs under an id that the cluster has given up.
    const tasks = clusterId === source.id ? source.tasks : place ? undefined : [];
    return { bucket, ...(await uses.catalog.list(manager, { viaId, bucket, clusterId }, { ...freshness, tasks })) };
  };

  const warnings: string[] = [];
  const listings: (ShelfListing & { bucket: string })[] = [];
  for (const bucket of place?.buckets ?? bucketsOfSource(uses, source)) {
    try {
      const shelves = await Promise.all(clusterIds.map((clusterId) => readShelf(bucket, clusterId)));
      listings.push(...shelves);
      if (shelves.every(({ snapshots }) => snapshots.length === 0)) warnings.push(describeEmpty(bucket, source));
    } catch (error) {
      if (!(error instanceof ManagerRefusal)) throw error;
      warnings.push(
        `${bucket} cannot be listed, as when it is denied or every node is down; Manager says: ${error.message}`,
      );
    }
  }
  if (listings.length) return { listings, warnings };
  if (warnings.length) throw new HttpError(502, warnings.join("; "));
  return { listings, warnings: ["the cluster has no backup, so no bucket was listed; give a location to look in one"] };
}

/** Manager lists a bucket that does not exist like an empty one. */
function describeEmpty(bucket: string, { tasks }: Holdings): string {
  const writer = tasks.find(
    (task) => isBackup(task) && task.runs.lastSuccess && bucketsOf(task.properties).includes(bucket),
  );
  const though = writer
    ? `, though the backup ${JSON.stringify(writer.name)} succeeded at ${showTime(writer.runs.lastSuccess)}`
    : "";
  return `${bucket} shows no snapshot${though}; a bucket that does not exist looks the same`;
}

export const snapshotView = (snapshot: KnownList["snapshots"][number]): SnapshotView => ({
  tag: snapshot.tag,
  takenAt: formatTime(snapshot.takenAt),
  location: snapshot.buckets,
  clusterId: snapshot.clusterId,
  size: snapshot.size,
  nodes: snapshot.nodes,
  keyspaces: keyspacesOf(userTables(snapshot.tables)),
  backup: snapshot.backup ?? null,
  complete: snapshot.expectedNodes === undefined ? null : !lacksNodes(snapshot),
  hasSchema: hasSchema(snapshot.tables),
  broken: snapshot.isBroken,
  halfRestored: snapshot.isHalfRestored,
  earlier: snapshot.isEarlier,
  purgeAt: showTime(snapshot.purge?.at),
  pinned: snapshot.task !== undefined && isPinned(snapshot.task),
});
