import { crdNameOf } from "../resources/kind.ts";
import type { ObjectName } from "../resources/names.ts";
import type { WholeCluster } from "../resources/pod-metadata.ts";
import type { ClusterSpec, ClusterStatus, ScyllaCluster } from "../resources/scylla-cluster.ts";
import { isReleased, SCYLLA_CLUSTER } from "../resources/scylla-cluster.ts";
import { perList } from "../resources/task-types.ts";
import type { Log } from "../shared/log.ts";
import { type KubernetesApi, METADATA_ONLY, type ObjectMeta } from "./api.ts";
import { isDueToDeletedNamespace } from "./namespaces.ts";
import { isScratch } from "./scratch.ts";
import { type LabelMatcher, parseSelector } from "./selector.ts";
import { type Resource, resourceOf, resourcePath, Watcher } from "./watcher.ts";

export const CLUSTERS = resourceOf(SCYLLA_CLUSTER);
export const CRDS: Resource = { root: "/apis/apiextensions.k8s.io/v1", plural: "customresourcedefinitions" };

export interface Selection {
  /** Empty for all of them. */
  namespaces: string[];
  labelSelector: string;
}

interface RawCluster {
  metadata: ObjectMeta;
  spec?: Partial<ClusterSpec>;
  status?: Partial<ClusterStatus>;
}

function trim({ metadata, spec, status }: RawCluster): ScyllaCluster {
  return {
    namespace: metadata.namespace ?? "",
    name: metadata.name,
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    createdAt: Date.parse(metadata.creationTimestamp),
    releasedByOperator: isReleased(metadata.annotations),
    isScratch: isScratch(metadata) || undefined,
    spec: perList((list) => spec?.[list] ?? []),
    status: { managerId: status?.managerId || undefined, ...perList((list) => status?.[list] ?? []) },
  };
}

/** Whether a CRD is installed, and is not on its way out. */
export async function isCrdServed(api: KubernetesApi, name: string): Promise<boolean> {
  const crd = await api.find<{ metadata: ObjectMeta }>(resourcePath(CRDS, undefined, name), METADATA_ONLY);
  return crd !== undefined && crd.metadata.deletionTimestamp === undefined;
}

/** The selected ScyllaClusters. */
export class Clusters {
  readonly watcher: Watcher<RawCluster, ScyllaCluster>;
  readonly #matches: LabelMatcher;

  constructor(
    private readonly api: KubernetesApi,
    private readonly selection: Selection,
    log: Log,
  ) {
    this.watcher = new Watcher(api, { resource: CLUSTERS, ...selection, trim }, log);
    this.#matches = parseSelector(selection.labelSelector);
  }

  /** Not one that could never be listed, where a cluster's absence from the cache says nothing. */
  watchesNamespace(namespace: string): boolean {
    return this.#selectsNamespace(namespace) && !this.watcher.hasFailedToList(namespace);
  }

  #selectsNamespace(namespace: string): boolean {
    return this.selection.namespaces.length === 0 || this.selection.namespaces.includes(namespace);
  }

  /** Undefined for one that is gone, and for one outside the selection. */
  async readLive({ namespace, name }: ObjectName): Promise<ScyllaCluster | undefined> {
    if (!this.#selectsNamespace(namespace)) return undefined;
    const raw = await this.#find({ namespace, name });
    return raw && this.#matches(raw.metadata.labels) ? trim(raw) : undefined;
  }

  readWhole(name: ObjectName): Promise<WholeCluster | undefined> {
    return this.#find(name);
  }

  /** Leaving the selection is not a deletion, and neither is going down with the CRD. */
  async wasDeleted({ namespace, name }: ObjectName): Promise<boolean> {
    if (!this.#selectsNamespace(namespace)) return false;
    if (await this.#find({ namespace, name }, METADATA_ONLY)) return false;
    // In this order: the CRD is marked for deletion before its objects go, so an unmarked one did not take this one.
    return isCrdServed(this.api, crdNameOf(SCYLLA_CLUSTER));
  }

  /** Fails with 409 if the object has changed since it was read. */
  async patchStatus({ namespace, name, resourceVersion }: ScyllaCluster, status: ClusterStatus): Promise<void> {
    const lists = perList((list) => (status[list].length ? status[list] : null));
    await this.api.request({
      method: "PATCH",
      path: `${resourcePath(CLUSTERS, namespace, name)}/status`,
      accept: METADATA_ONLY,
      body: {
        metadata: { resourceVersion },
        status: { managerId: status.managerId ?? null, ...lists },
      },
    });
  }

  async #find({ namespace, name }: ObjectName, accept?: string): Promise<RawCluster | undefined> {
    try {
      return await this.api.find<RawCluster>(resourcePath(CLUSTERS, namespace, name), accept);
    } catch (error) {
      if (await isDueToDeletedNamespace(this.api, namespace, error)) return undefined;
      throw error;
    }
  }
}
