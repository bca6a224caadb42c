import { stringify } from "yaml";
import { type ApiRequest, type ApiResponse, bodyOf, ensureNamespace } from "./api-client.ts";
import type { Kube } from "./kubernetes.ts";

type Api = Pick<Kube, "request">;

export interface ClusterOptions {
  namespace: string;
  name: string;
  backups?: object[];
  repairs?: object[];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  /** The agents' token; false leaves the Secret out. Defaults to `token-<namespace>-<name>`. */
  token?: string | false;
}

export function clusterPath(namespace: string, name?: string): string {
  return `/apis/scylla.scylladb.com/v1/namespaces/${namespace}/scyllaclusters${name ? `/${name}` : ""}`;
}

/** Creates the token Secret, then the ScyllaCluster, and returns the latter as stored. */
export async function createCluster(kube: Api, options: ClusterOptions): Promise<ApiResponse["body"]> {
  const { namespace, name, backups, repairs, labels, annotations, token = `token-${namespace}-${name}` } = options;
  if (token !== false) await setToken(kube, namespace, name, token);
  const resources = { cpu: "1", memory: "1Gi" };
  const rack = {
    name: "a",
    members: 1,
    storage: { capacity: "1Gi" },
    resources: { requests: resources, limits: resources },
  };
  const cluster = {
    apiVersion: "scylla.scylladb.com/v1",
    kind: "ScyllaCluster",
    metadata: { namespace, name, labels, annotations },
    spec: {
      version: "2025.1.2",
      agentVersion: "3.5.0",
      developerMode: true,
      datacenter: { name: "dc1", racks: [rack] },
      backups,
      repairs,
    },
  };
  return bodyOf(await create(kube.request, namespace, clusterPath(namespace), cluster));
}

/** Creates or replaces a cluster's token Secret, in the form that the Operator gives it. */
export async function setToken(kube: Api, namespace: string, name: string, token: string): Promise<void> {
  const secrets = `/api/v1/namespaces/${namespace}/secrets`;
  const secret = {
    metadata: {
      name: `${name}-auth-token`,
      labels: {
        app: "scylla",
        "app.kubernetes.io/name": "scylla",
        "app.kubernetes.io/managed-by": "scylla-operator",
        "scylla/cluster": name,
      },
    },
    stringData: { "auth-token.yaml": stringify({ auth_token: token }) },
  };
  const response = await create(kube.request, namespace, secrets, secret);
  bodyOf(response.status === 409 ? await kube.request("PUT", `${secrets}/${secret.metadata.name}`, secret) : response);
}

/** Makes the namespace only when it turns out to be missing, which saves a request for most of a fleet. */
async function create(
  request: ApiRequest,
  namespace: string,
  collection: string,
  object: object,
): Promise<ApiResponse> {
  const response = await request("POST", collection, object);
  if (response.status !== 404) return response;
  await ensureNamespace(request, namespace);
  return request("POST", collection, object);
}
