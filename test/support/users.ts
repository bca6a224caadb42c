import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { bodyOf } from "../../dev/stack/api-client.ts";
import { waitFor } from "../../dev/stack/process.ts";

const RBAC = "rbac.authorization.k8s.io";
const GROUP = "scylla.scylladb.com";

/**
 * The token of a new service account with one right: `verb` on ScyllaClusters, in `namespace` or everywhere, on `name`
 * or all of them; or `get` on the non-resource `path`. With neither `verb` nor `path` it has none.
 */
export async function tokenWith(kube, { verb, namespace, name, path } = {}) {
  const account = `user-${randomUUID().slice(0, 8)}`;
  const token = await kube.serviceAccountToken("default", account);
  if (!verb && !path) return token;

  const create = async (collection, object) => bodyOf(await kube.request("POST", `/apis/${collection}`, object));
  const metadata = { name: account };
  const rule = path
    ? { verbs: ["get"], nonResourceURLs: [path] }
    : { verbs: [verb], apiGroups: [GROUP], resources: ["scyllaclusters"], resourceNames: name && [name] };
  await create(`${RBAC}/v1/clusterroles`, { metadata, rules: [rule] });
  await create(`${RBAC}/v1/${namespace ? `namespaces/${namespace}/rolebindings` : "clusterrolebindings"}`, {
    metadata,
    roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: account },
    subjects: [{ kind: "ServiceAccount", namespace: "default", name: account }],
  });
  const right = path
    ? { nonResourceAttributes: { verb: "get", path } }
    : { resourceAttributes: { group: GROUP, resource: "scyllaclusters", verb, namespace, name } };
  const spec = { user: `system:serviceaccount:default:${account}`, ...right };
  await waitFor("the binding to hold", async () => {
    return (await create("authorization.k8s.io/v1/subjectaccessreviews", { spec })).status.allowed;
  });
  return token;
}

/** Settings that serve HTTPS with the API server's own certificate, which is for 127.0.0.1 and which `kube.caFile` trusts. */
export const borrowedTls = (kube) => ({ TLS_CERT_FILE: kube.caFile, TLS_KEY_FILE: join(kube.dir, "apiserver.key") });
