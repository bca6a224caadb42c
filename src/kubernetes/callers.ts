import type { Job, JobStatus } from "../resources/job.ts";
import type { Kind } from "../resources/kind.ts";
import { apiVersionOf } from "../resources/kind.ts";
import type { ObjectName } from "../resources/names.ts";
import type { ApiRequest, KubernetesApi } from "./api.ts";
import type { RawJob } from "./jobs.ts";
import { asJob } from "./jobs.ts";
import { resourceOf, resourcePath } from "./watcher.ts";

/** Writes our objects with a caller's own token, so that RBAC, admission and the audit log all see who asked. */
export class Callers {
  readonly #api: KubernetesApi;

  constructor(api: KubernetesApi) {
    this.#api = api.anonymous();
  }

  create<Spec, Status extends JobStatus>(
    token: string,
    kind: Kind,
    { namespace, name }: ObjectName,
    spec: Spec,
    isDryRun = false,
  ): Promise<Job<Spec, Status>> {
    const path = `${resourcePath(resourceOf(kind), namespace)}${isDryRun ? "?dryRun=All" : ""}`;
    const body = { apiVersion: apiVersionOf(kind), kind: kind.kind, metadata: { namespace, name }, spec };
    return this.#send(token, { method: "POST", path, body });
  }

  /** Fails with 409 if the object has changed since it was read. */
  patchSpec<Spec, Status extends JobStatus>(
    token: string,
    kind: Kind,
    job: Job<Spec, Status>,
    spec: Partial<Spec>,
  ): Promise<Job<Spec, Status>> {
    const path = resourcePath(resourceOf(kind), job.namespace, job.name);
    return this.#send(token, {
      method: "PATCH",
      path,
      body: { metadata: { resourceVersion: job.resourceVersion }, spec },
    });
  }

  async #send<Spec, Status extends JobStatus>(token: string, request: ApiRequest): Promise<Job<Spec, Status>> {
    return asJob(
      await this.#api.request<RawJob<Spec, Status>>({ ...request, headers: { authorization: `Bearer ${token}` } }),
    );
  }
}
