import type { BackupSpec, BackupStatus } from "../resources/backup.ts";
import { SCYLLA_BACKUP } from "../resources/backup.ts";
import type { Drill, DrillSpec, DrillStatus } from "../resources/drill.ts";
import { RESTORE_DRILL, sourceOf } from "../resources/drill.ts";
import type { Job, JobStatus } from "../resources/job.ts";
import type { Kind } from "../resources/kind.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import type { Policy } from "../resources/policy.ts";
import type { RestoreSpec, RestoreStatus } from "../resources/restore.ts";
import { SCYLLA_RESTORE } from "../resources/restore.ts";
import { addToGroup } from "../shared/grouping.ts";
import { replacing } from "../shared/json.ts";
import type { Log } from "../shared/log.ts";
import type { KubernetesApi, ObjectMeta } from "./api.ts";
import type { Selection } from "./clusters.ts";
import { isDueToDeletedNamespace } from "./namespaces.ts";
import { type Resource, resourceOf, resourcePath, Watcher } from "./watcher.ts";

export interface RawJob<Spec, Status> {
  metadata: ObjectMeta;
  spec: Spec;
  status?: Status;
}

export function asJob<Spec, Status extends JobStatus>({
  metadata,
  spec,
  status,
}: RawJob<Spec, Status>): Job<Spec, Status> {
  const { namespace = "", name, uid, resourceVersion, generation = 0, creationTimestamp, labels } = metadata;
  const createdAt = Date.parse(creationTimestamp);
  return {
    namespace,
    name,
    uid,
    resourceVersion,
    generation,
    createdAt,
    labels,
    spec,
    status: status ?? ({} as Status),
  };
}

/** One that someone else's finalizer holds up has been deleted all the same. */
const unlessDeleted = <Spec, Status extends JobStatus>(raw: RawJob<Spec, Status> | undefined) =>
  raw && !raw.metadata.deletionTimestamp ? asJob(raw) : undefined;

/** The objects of one of our kinds, whose CRD may be installed at any time, or never. */
export class Jobs<Spec, Status extends JobStatus> {
  readonly watcher: Watcher<RawJob<Spec, Status>, Job<Spec, Status>>;
  readonly #resource: Resource;
  #bySource = { revision: 0, groups: new Map<string, Job<Spec, Status>[]>() };

  constructor(
    private readonly api: KubernetesApi,
    readonly kind: Kind,
    selection: Partial<Selection>,
    log: Log,
    /** The ScyllaCluster whose snapshots an object has restored or is to, as `namespace/name`. */
    private readonly sourceKeyOf: (job: Job<Spec, Status>) => string | undefined = () => undefined,
  ) {
    this.#resource = resourceOf(kind);
    this.watcher = new Watcher(
      api,
      { resource: this.#resource, ...selection, optional: true, trim: unlessDeleted },
      log,
    );
  }

  restoringFrom(source: ObjectName): Job<Spec, Status>[] {
    const { items, revision } = this.watcher;
    if (this.#bySource.revision !== revision) {
      this.#bySource = { revision, groups: new Map() };
      for (const job of items.values()) addToGroup(this.#bySource.groups, this.sourceKeyOf(job) ?? "", job);
    }
    return this.#bySource.groups.get(keyOf(source)) ?? [];
  }

  async readLive({ namespace, name }: ObjectName): Promise<Job<Spec, Status> | undefined> {
    try {
      return unlessDeleted(await this.api.find<RawJob<Spec, Status>>(resourcePath(this.#resource, namespace, name)));
    } catch (error) {
      if (await isDueToDeletedNamespace(this.api, namespace, error)) return undefined;
      throw error;
    }
  }

  /** Fails with 409 if the object has changed since it was read. */
  async writeStatus(job: Job<Spec, Status>, status: Status): Promise<Job<Spec, Status>> {
    const written = await this.api.request<RawJob<Spec, Status>>({
      method: "PATCH",
      path: `${resourcePath(this.#resource, job.namespace, job.name)}/status`,
      body: { metadata: { resourceVersion: job.resourceVersion }, status: replacing(job.status, status) },
    });
    return asJob(written);
  }
}

export const watchJobs = (api: KubernetesApi, { namespaces, labelSelector }: Selection, log: Log) => ({
  backups: new Jobs<BackupSpec, BackupStatus>(api, SCYLLA_BACKUP, { namespaces }, log),
  restores: new Jobs<RestoreSpec, RestoreStatus>(
    api,
    SCYLLA_RESTORE,
    { namespaces },
    log,
    ({ status }) => status.sourceCluster,
  ),
  // The others go with the cluster that they name. A drill makes its own, which takes the drill's labels.
  drills: new Jobs<DrillSpec, DrillStatus>(api, RESTORE_DRILL, { namespaces, labelSelector }, log, (drill) =>
    keyOf(sourceOf(drill)),
  ),
});

export type ClusterJobs = ReturnType<typeof watchJobs>;

/** Those that have leave to restore from the cluster. Anyone can make a drill that names it. */
export const drillsFrom = ({ drills }: ClusterJobs, source: ObjectName, policy: Policy | undefined): Drill[] =>
  drills
    .restoringFrom(source)
    .filter(({ namespace }) => namespace === source.namespace || policy?.spec.allowRestoreTo?.includes(namespace));

export const jobsOf = <Item extends Job<{ cluster: string }, JobStatus>>(
  { watcher }: { watcher: { items: Map<string, Item> } },
  { namespace, name }: ObjectName,
): Item[] => [...watcher.items.values()].filter((job) => job.namespace === namespace && job.spec.cluster === name);
