import { hasStatus, type KubernetesApi, METADATA_ONLY } from "./api.ts";

/** A namespace takes its RoleBindings with it, so what it held is forbidden rather than not found. */
export async function isDueToDeletedNamespace(api: KubernetesApi, namespace: string, error: unknown): Promise<boolean> {
  if (!namespace || !hasStatus(error, 403)) return false;
  return api.request({ path: `/api/v1/namespaces/${encodeURIComponent(namespace)}`, accept: METADATA_ONLY }).then(
    () => false,
    (reason) => hasStatus(reason, 404),
  );
}
