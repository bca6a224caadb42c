import { randomUUID } from "node:crypto";
import { rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { bodyOf } from "../stack/api-client.ts";
import type { Kube } from "../stack/kubernetes.ts";

const ACCOUNTS = "/api/v1/namespaces/default/serviceaccounts";

/** A service account whose token is in a file, as in a pod. */
export async function createAccount(kube: Kube) {
  const name = `sync-${randomUUID().slice(0, 8)}`;
  const tokenFile = join(kube.dir, name);
  const binding = {
    metadata: { name },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "ServiceAccount", namespace: "default", name }],
  };
  bodyOf(await kube.request("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", binding));

  /** Makes the account anew, which voids its old tokens once the API server's cache of ten seconds has run out. */
  async function rotate(): Promise<string> {
    await kube.request("DELETE", `${ACCOUNTS}/${name}`);
    const token = await kube.serviceAccountToken("default", name);
    await writeFile(`${tokenFile}.new`, token);
    await rename(`${tokenFile}.new`, tokenFile);
    return token;
  }

  return { tokenFile, firstToken: await rotate(), rotate };
}
