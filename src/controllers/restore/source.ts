import type { ManagerClient } from "../../manager/client.ts";
import { ManagerRefusal } from "../../manager/errors.ts";
import type { SnapshotFilter } from "../../manager/recovery-calls.ts";
import type { SchemaStatement } from "../../manager/snapshot-wire.ts";
import { keyOf, parseKey } from "../../resources/names.ts";
import type { RestoreSpec } from "../../resources/restore.ts";
import { tagOf } from "../../resources/restore.ts";
import { DAY_MS } from "../../shared/time.ts";
import type { KnownSnapshot, StoredSnapshot } from "../../snapshots/describe.ts";
import { backupNameOf, describer, earlierIdsOf, joinBuckets } from "../../snapshots/describe.ts";
import type { Holdings, Target } from "../../snapshots/holdings.ts";
import { bucketsOfSource, findSource, holdingsById, mayRestoreFrom } from "../../snapshots/holdings.ts";
import { Impossible } from "../../snapshots/setbacks.ts";
import { hasSchema } from "../../snapshots/tables.ts";
import { readBrokenTags } from "../../snapshots/validations.ts";
import { bucketsOf, isBackup } from "../../tasks/model.ts";
import { bucketsOfLatest } from "../../tasks/status/report.ts";
import { isAtLeast } from "../../values/version.ts";
import type { JobUses } from "../job-controller.ts";
import { describeUnfitNewer, latestCandidates, noLatest } from "./choice.ts";
import { findLatest } from "./latest.ts";
import { requireNoRun } from "./pinning.ts";

/** A snapshot, with the tables that it holds itself. */
export interface Chosen {
  snapshot: KnownSnapshot;
  /** Of the id under which it is filed, if Manager still has that. */
  holdings?: Holdings;
  /** Its ScyllaCluster, if the restore has leave to name that. */
  sourceKey?: string;
  /** What a newer one, of a part of the cluster, leaves out. */
  passedOver?: string;
  /** What is wrong with a newer one that should have done. */
  unfitNewer?: string;
}

export type SnapshotName = Pick<KnownSnapshot, "tag" | "buckets"> & { clusterId?: string };

/** Most requests are for a recent snapshot, and a listing costs a read of each manifest that it covers. */
const RECENT_MS = 8 * DAY_MS;
const MOST_CANDIDATES_READ = 100;

/** Finds snapshots through the target's own nodes, so that it sees only what they may read. */
export class SnapshotFinder {
  constructor(
    private readonly uses: JobUses,
    private readonly manager: ManagerClient,
    private readonly target: Target,
  ) {}

  /** With `awaitsRuns`, the latest is not chosen while a run of the source's may yet purge it. */
  async choose(spec: RestoreSpec, { awaitsRuns = false } = {}): Promise<Chosen> {
    const { buckets, clusterIds, holdings } = await this.#locateSource(spec);
    const tag = tagOf(spec);
    if (tag) return this.#chooseByTag(spec, tag, buckets, clusterIds);
    if (awaitsRuns && holdings && holdings.id !== this.target.id) requireNoRun(holdings, buckets);
    const backups = holdings?.report?.tasks.filter(({ isRecurring, isRetired }) => isRecurring && !isRetired) ?? [];
    const until = spec.before === undefined ? undefined : Date.parse(spec.before);
    let known: KnownSnapshot[] = [];
    // Where a backup takes only a part, the whole may be of any age.
    const areAllWhole = holdings?.tasks
      .filter(isBackup)
      .every(({ properties }) => !properties.keyspace && !properties.dc);
    for (const since of until && areAllWhole ? [Math.min(until, Date.now()) - RECENT_MS, undefined] : [undefined]) {
      known = await this.#describe(await this.#list(buckets, clusterIds, { since, until }), clusterIds);
      const candidates = latestCandidates(known, spec, this.target.id).slice(0, MOST_CANDIDATES_READ);
      const chosen = await findLatest(candidates, spec, this);
      if (chosen)
        return { ...chosen, unfitNewer: describeUnfitNewer(known, backups, chosen.snapshot, spec, this.target.id) };
    }
    throw noLatest(known, spec, buckets, this.target.id);
  }

  /** A restore names only a tag, and Manager would load every snapshot in the bucket that has it. */
  async read({ tag, buckets, clusterId }: SnapshotName): Promise<Chosen> {
    const listed = await this.#list(buckets, undefined, { tag });
    const own = listed.find((snapshot) => snapshot.clusterId === (clusterId ?? snapshot.clusterId));
    if (!own)
      throw new Impossible(
        "NoSnapshot",
        `there is no snapshot ${tag} in ${buckets.join(" or ")}; it may have been purged, be in an earlier location, or the bucket may not exist`,
      );
    const other = listed.find(
      (snapshot) => snapshot !== own && snapshot.buckets.some((bucket) => own.buckets.includes(bucket)),
    );
    if (other) {
      const both = `the clusters ${own.clusterId} and ${other.clusterId}`;
      throw new Impossible(
        "SharedTag",
        `${both} both have a snapshot ${tag} in that bucket, and Manager would load both; choose another, or copy this one to a bucket of its own`,
      );
    }
    const holdings = await this.#holdingsOf(own.clusterId);
    const brokenTags = holdings ? await readBrokenTags(this.manager, holdings) : new Set<string>();
    const name = holdings && parseKey(holdings.registration.name);
    const hasLeave = name && (await mayRestoreFrom(this.uses, name, this.target.cluster.namespace));
    return { snapshot: describer(holdings, brokenTags)(own), holdings, sourceKey: hasLeave ? keyOf(name) : undefined };
  }

  /** Undefined where the snapshot has no schema, or Manager cannot show it, as before 3.7. */
  async readSchema(snapshot: KnownSnapshot): Promise<SchemaStatement[] | undefined> {
    if (!hasSchema(snapshot.tables) || isAtLeast(await this.uses.directory.version(), 3, 7, 0) === false)
      return undefined;
    return this.manager.recovery.readSchema(this.target.id, snapshot.buckets[0] ?? "", snapshot);
  }

  async #chooseByTag(
    { from }: RestoreSpec,
    tag: string,
    buckets: string[],
    clusterIds: string[] | undefined,
  ): Promise<Chosen> {
    const chosen = await this.read({ tag, buckets, clusterId: clusterIds?.length === 1 ? clusterIds[0] : undefined });
    const { clusterId, backup } = chosen.snapshot;
    if (clusterIds && !clusterIds.includes(clusterId))
      throw new Impossible("NoSnapshot", `the snapshot ${tag} is another cluster's`);
    if (from?.backup && backup !== from.backup)
      throw new Impossible("NoSnapshot", `the snapshot ${tag} is not of the backup ${JSON.stringify(from.backup)}`);
    return chosen;
  }

  /** The first of `clusterIds` is the source's present one. They are absent where a whole bucket is meant. */
  async #locateSource({
    from = {},
  }: RestoreSpec): Promise<{ buckets: string[]; clusterIds?: string[]; holdings?: Holdings }> {
    if (from.location) return { buckets: bucketsOf(from), clusterIds: from.clusterId ? [from.clusterId] : undefined };
    const { cluster } = this.target;
    const name = { namespace: from.namespace ?? cluster.namespace, name: from.cluster ?? cluster.name };
    const holdings = await findSource(this.uses, this.manager, this.target, name);
    const ofBackup = holdings.tasks
      .filter((task) => from.backup && isBackup(task) && backupNameOf(task) === from.backup)
      .flatMap((task) => [
        ...bucketsOf(task.properties),
        ...bucketsOfLatest(
          task,
          holdings.report?.tasks.find(({ id }) => id === task.id),
        ),
      ]);
    const buckets = ofBackup.length ? [...new Set(ofBackup)].sort() : bucketsOfSource(this.uses, holdings);
    if (buckets.length === 0)
      throw new Impossible(
        "NoSnapshot",
        `${keyOf(name)} has no backup, so its bucket is not known; set from.cluster or from.location`,
      );
    return { buckets, clusterIds: [holdings.id, ...earlierIdsOf(holdings)], holdings };
  }

  async #describe(snapshots: StoredSnapshot[], clusterIds: string[] | undefined): Promise<KnownSnapshot[]> {
    const ids = [...new Set(snapshots.map(({ clusterId }) => clusterId))];
    if (!clusterIds && ids.length > 1) {
      const message = `the bucket holds snapshots of ${ids.length} clusters; set from.clusterId to one of ${ids.slice(0, 10).join(", ")}`;
      throw new Impossible("SeveralClusters", message);
    }
    const [id] = clusterIds ?? ids;
    const holdings = id ? await this.#holdingsOf(id) : undefined;
    return snapshots.map(describer(holdings, holdings ? await readBrokenTags(this.manager, holdings) : new Set()));
  }

  #holdingsOf(id: string): Promise<Holdings | undefined> | Holdings {
    return id === this.target.id ? this.target : holdingsById(this.uses, this.manager, id);
  }

  async #list(
    buckets: string[],
    clusterIds: string[] | undefined,
    filter: Pick<SnapshotFilter, "tag" | "since" | "until">,
  ): Promise<StoredSnapshot[]> {
    const shelves = buckets.flatMap((bucket) =>
      (clusterIds ?? [undefined]).map((clusterId) => ({ bucket, clusterId })),
    );
    const listings = [];
    for (const { bucket, clusterId } of shelves) {
      const query = { buckets: [bucket], clusterId, mayTakeLong: true, ...filter };
      const snapshots = await this.manager.recovery.list(this.target.id, query).catch((error) => {
        if (!(error instanceof ManagerRefusal)) throw error;
        const remedy = buckets.length > 1 ? "; to go by another bucket alone, set from.backup or from.location" : "";
        throw new Impossible(
          "NotListed",
          `the nodes of ${keyOf(this.target.cluster)} cannot list ${bucket}: ${error.message}${remedy}`,
        );
      });
      listings.push({ bucket, snapshots });
    }
    return joinBuckets(listings);
  }
}
