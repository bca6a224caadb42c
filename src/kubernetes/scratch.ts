import type { Drill } from "../resources/drill.ts";
import { RESTORE_DRILL, SCRATCH_LABEL, SCRATCH_NAME } from "../resources/drill.ts";
import type { Kind } from "../resources/kind.ts";
import { apiVersionOf } from "../resources/kind.ts";
import type { ObjectName } from "../resources/names.ts";
import { TASK_POLICY } from "../resources/policy.ts";
import { SCYLLA_RESTORE } from "../resources/restore.ts";
import { SCYLLA_CLUSTER } from "../resources/scylla-cluster.ts";
import { hasStatus, type KubernetesApi, METADATA_ONLY, METADATA_ONLY_LIST, type ObjectMeta } from "./api.ts";
import { type Resource, resourceOf, resourcePath } from "./watcher.ts";

const VOLUME_CLAIMS: Resource = { root: "/api/v1", plural: "persistentvolumeclaims" };
/** In the order in which they are removed. Each is named as the cluster is. */
const MADE = [SCYLLA_RESTORE, SCYLLA_CLUSTER, TASK_POLICY].map(resourceOf);
/** The Operator puts it on each volume claim, with the cluster's name. */
const CLUSTER_LABEL = "scylla/cluster";

export const isScratch = ({ name, labels }: Pick<ObjectMeta, "name" | "labels">): boolean =>
  labels?.[SCRATCH_LABEL] === name && SCRATCH_NAME.test(name);

/** The only objects that the service ever creates or deletes, apart from Events: those of a drill's scratch cluster. */
export class Scratch {
  constructor(
    private readonly api: KubernetesApi,
    private readonly labelSelector: string,
  ) {}

  /** Returns its uid. It may be repeated after a lost reply. */
  async create(
    kind: Kind,
    drill: Drill,
    name: string,
    object: { spec: unknown; annotations?: object },
  ): Promise<string> {
    const { namespace, uid } = drill;
    const selected = Object.entries(drill.labels ?? {}).filter(([label]) => this.labelSelector.includes(label));
    const metadata = {
      name,
      labels: { ...Object.fromEntries(selected), [SCRATCH_LABEL]: name },
      annotations: object.annotations,
      ownerReferences: [{ apiVersion: apiVersionOf(RESTORE_DRILL), kind: RESTORE_DRILL.kind, name: drill.name, uid }],
    };
    const body = { apiVersion: apiVersionOf(kind), kind: kind.kind, metadata, spec: object.spec };
    // A misspelt field of the template must not be dropped without a word.
    const path = `${resourcePath(resourceOf(kind), namespace)}?fieldValidation=Strict`;
    try {
      return (await this.api.request<{ metadata: ObjectMeta }>({ method: "POST", path, body, accept: METADATA_ONLY }))
        .metadata.uid;
    } catch (error) {
      const found = hasStatus(error, 409) ? await this.#find(resourceOf(kind), { namespace, name }) : undefined;
      if (found && isScratch(found)) return found.uid;
      throw error;
    }
  }

  async removeRestore(scratch: ObjectName): Promise<void> {
    await this.#removeIfOwn(resourceOf(SCYLLA_RESTORE), scratch);
  }

  /** True once nothing is left. With `uid`, a ScyllaCluster that has another is someone else's, and so are its volumes. */
  async remove(scratch: ObjectName, uid?: string): Promise<boolean> {
    const cluster = await this.#find(resourceOf(SCYLLA_CLUSTER), scratch);
    const isAnothers = cluster && !(uid ? cluster.uid === uid : isScratch(cluster));
    for (const resource of MADE) {
      if (resource.plural !== SCYLLA_CLUSTER.plural) await this.#removeIfOwn(resource, scratch);
      else if (cluster && !isAnothers) await this.#delete(resource, cluster);
    }
    // While the cluster is there, the Operator would make its volume claims again.
    if (cluster) return isAnothers === true;
    const claims = await this.#list(VOLUME_CLAIMS, scratch.namespace, `${CLUSTER_LABEL}=${scratch.name}`);
    for (const claim of claims) await this.#delete(VOLUME_CLAIMS, claim);
    return claims.length === 0;
  }

  /** The scratch clusters of which something is left, though no drill has them any more. */
  async findAbandoned(namespace: string): Promise<string[]> {
    const [claims = [], ...made] = await Promise.all(
      [VOLUME_CLAIMS, ...MADE].map((resource) => this.#list(resource, namespace, SCRATCH_LABEL)),
    );
    const ofClaims = claims.map(({ labels }) => ({ name: labels?.[CLUSTER_LABEL] ?? "", labels }));
    const names = new Set([...ofClaims, ...made.flat()].filter(isScratch).map(({ name }) => name));
    if (names.size === 0) return [];
    // After the objects, since a drill notes the name before it makes any.
    const drills = await this.api.request<{ items: Pick<Drill, "status">[] }>({
      path: resourcePath(resourceOf(RESTORE_DRILL), namespace),
    });
    return [...names].filter((name) => !drills.items.some(({ status }) => status?.scratch?.name === name));
  }

  async #removeIfOwn(resource: Resource, name: ObjectName): Promise<void> {
    const found = await this.#find(resource, name);
    if (found && isScratch(found)) await this.#delete(resource, found);
  }

  async #find(resource: Resource, { namespace, name }: ObjectName): Promise<ObjectMeta | undefined> {
    return (await this.api.find<{ metadata: ObjectMeta }>(resourcePath(resource, namespace, name), METADATA_ONLY))
      ?.metadata;
  }

  async #list(resource: Resource, namespace: string, labelSelector: string): Promise<ObjectMeta[]> {
    const path = `${resourcePath(resource, namespace)}?${new URLSearchParams({ labelSelector })}`;
    const { items } = await this.api.request<{ items: { metadata: ObjectMeta }[] | null }>({
      path,
      accept: METADATA_ONLY_LIST,
    });
    return (items ?? []).map(({ metadata }) => metadata);
  }

  async #delete(resource: Resource, { namespace, name, uid, deletionTimestamp }: ObjectMeta): Promise<void> {
    if (deletionTimestamp) return;
    const body = { preconditions: { uid }, propagationPolicy: "Background" };
    await this.api.request({ method: "DELETE", path: resourcePath(resource, namespace, name), body }).catch((error) => {
      if (!hasStatus(error, 404) && !hasStatus(error, 409)) throw error;
    });
  }
}
