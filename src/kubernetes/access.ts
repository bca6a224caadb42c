import type { Kind } from "../resources/kind.ts";
import { SCYLLA_CLUSTER } from "../resources/scylla-cluster.ts";
import type { KubernetesApi } from "./api.ts";
import { CLUSTERS } from "./clusters.ts";

export interface User {
  username: string;
  uid?: string;
  groups?: string[];
  extra?: Record<string, string[]>;
}

/** A right over ScyllaClusters: in every namespace where none is given, and to all of them where no name is. */
export interface ClusterRight {
  verb: "get" | "list" | "patch";
  namespace?: string;
  name?: string;
}

/** Asks the API server who a caller is and what they may do, so that RBAC is the only list of rights. */
export class Access {
  constructor(private readonly api: KubernetesApi) {}

  async identify(token: string): Promise<User | undefined> {
    const { status } = await this.api.request<{ status: { authenticated?: boolean; user?: User } }>({
      method: "POST",
      path: "/apis/authentication.k8s.io/v1/tokenreviews",
      body: { spec: { token } },
    });
    return status.authenticated ? status.user : undefined;
  }

  allows(user: User, right: ClusterRight): Promise<boolean> {
    return this.#review(user, {
      resourceAttributes: { group: SCYLLA_CLUSTER.group, resource: CLUSTERS.plural, ...right },
    });
  }

  allowsKind(
    user: User,
    { group, plural }: Kind,
    right: { verb: "create" | "patch" | "delete"; namespace: string; name?: string },
  ): Promise<boolean> {
    return this.#review(user, { resourceAttributes: { group, resource: plural, ...right } });
  }

  allowsPath(user: User, path: string): Promise<boolean> {
    return this.#review(user, { nonResourceAttributes: { verb: "get", path } });
  }

  async #review({ username, uid, groups, extra }: User, attributes: object): Promise<boolean> {
    const { status } = await this.api.request<{ status: { allowed: boolean } }>({
      method: "POST",
      path: "/apis/authorization.k8s.io/v1/subjectaccessreviews",
      body: { spec: { user: username, uid, groups, extra, ...attributes } },
    });
    return status.allowed;
  }
}
