import { crdNameOf } from "../resources/kind.ts";
import type { ObjectName } from "../resources/names.ts";
import type { Policy, PolicySpec, PolicyStatus } from "../resources/policy.ts";
import { TASK_POLICY } from "../resources/policy.ts";
import { replacing } from "../shared/json.ts";
import type { Log } from "../shared/log.ts";
import { hasStatus, type KubernetesApi, METADATA_ONLY, type ObjectMeta } from "./api.ts";
import { isCrdServed } from "./clusters.ts";
import { isDueToDeletedNamespace } from "./namespaces.ts";
import { resourceOf, resourcePath, Watcher } from "./watcher.ts";

const POLICIES = resourceOf(TASK_POLICY);

interface RawPolicy {
  metadata: ObjectMeta;
  spec?: PolicySpec;
  status?: PolicyStatus;
}

function trim({ metadata, spec = {}, status = {} }: RawPolicy): Policy {
  const { namespace = "", name, uid, resourceVersion, generation = 0 } = metadata;
  return { namespace, name, uid, resourceVersion, generation, spec, status };
}

/** The ScyllaTaskPolicies, whose CRD may be installed at any time, or never. */
export class Policies {
  readonly watcher: Watcher<RawPolicy, Policy>;

  constructor(
    private readonly api: KubernetesApi,
    namespaces: string[],
    log: Log,
  ) {
    this.watcher = new Watcher(api, { resource: POLICIES, namespaces, optional: true, trim }, log);
  }

  /** Throws where it cannot tell: an unreadable policy is not an absent one. */
  async readLive({ namespace, name }: ObjectName): Promise<Policy | undefined> {
    try {
      const raw = await this.api.find<RawPolicy>(resourcePath(POLICIES, namespace, name));
      return raw && trim(raw);
    } catch (error) {
      if (await isDueToDeletedNamespace(this.api, namespace, error)) return undefined;
      // Authorization comes before routing, so a kind that is not installed can be forbidden too.
      if (hasStatus(error, 403) && !(await isCrdServed(this.api, crdNameOf(TASK_POLICY)))) return undefined;
      throw error;
    }
  }

  /** Fails with 409 if the object has changed since it was read. */
  async patchStatus({ namespace, name, resourceVersion, status: before }: Policy, status: PolicyStatus): Promise<void> {
    await this.api.request({
      method: "PATCH",
      path: `${resourcePath(POLICIES, namespace, name)}/status`,
      accept: METADATA_ONLY,
      body: { metadata: { resourceVersion }, status: replacing(before, status) },
    });
  }
}
