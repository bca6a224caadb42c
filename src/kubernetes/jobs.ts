import type { BackupSpec, BackupStatus } from "../resources/backup.ts";
import type { Job, JobStatus } from "../resources/job.ts";
import type { Kind } from "../resources/kind.ts";
import type { ObjectName } from "../resources/names.ts";
import type { RestoreSpec, RestoreStatus } from "../resources/restore.ts";
import { replacing } from "../shared/json.ts";
import type { Log } from "../shared/log.ts";
import type { KubernetesApi, ObjectMeta } from "./api.ts";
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
  const { namespace = "", name, uid, resourceVersion, generation = 0, creationTimestamp } = metadata;
  const createdAt = Date.parse(creationTimestamp);
  return { namespace, name, uid, resourceVersion, generation, createdAt, spec, status: status ?? ({} as Status) };
}

/** One that someone else's finalizer holds up has been deleted all the same. */
const unlessDeleted = <Spec, Status extends JobStatus>(raw: RawJob<Spec, Status> | undefined) =>
  raw && !raw.metadata.deletionTimestamp ? asJob(raw) : undefined;

/** The objects of one of our kinds, whose CRD may be installed at any time, or never. */
export class Jobs<Spec, Status extends JobStatus> {
  readonly watcher: Watcher<RawJob<Spec, Status>, Job<Spec, Status>>;
  readonly #resource: Resource;

  constructor(
    private readonly api: KubernetesApi,
    readonly kind: Kind,
    namespaces: string[],
    log: Log,
  ) {
    this.#resource = resourceOf(kind);
    this.watcher = new Watcher(api, { resource: this.#resource, namespaces, optional: true, trim: unlessDeleted }, log);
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

/** The kinds that act on one ScyllaCluster, which their spec names. */
export interface ClusterJobs {
  backups: Jobs<BackupSpec, BackupStatus>;
  restores: Jobs<RestoreSpec, RestoreStatus>;
}

export const jobsOf = <Item extends Job<{ cluster: string }, JobStatus>>(
  { watcher }: { watcher: { items: Map<string, Item> } },
  { namespace, name }: ObjectName,
): Item[] => [...watcher.items.values()].filter((job) => job.namespace === namespace && job.spec.cluster === name);
