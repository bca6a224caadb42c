import { KubernetesApi, type ObjectMeta } from "../../kubernetes/api.ts";
import { readCredentials } from "../../kubernetes/credentials.ts";
import { type Resource, resourcePath } from "../../kubernetes/watcher.ts";

/** The chart's admission policy lets only this field manager change the annotation. */
export const FIELD_MANAGER = "scylla-task-sync-handover";

export interface KubernetesObject {
  metadata: ObjectMeta & { finalizers?: string[]; ownerReferences?: { kind: string }[] };
}

export const pathOf = (resource: Resource, { metadata }: KubernetesObject): string =>
  resourcePath(resource, metadata.namespace, metadata.name);

/** With the user's own rights. */
export const connect = (kubeconfig: string | undefined): KubernetesApi =>
  new KubernetesApi(() => readCredentials(kubeconfig || process.env.KUBECONFIG || undefined));

/** Empty for a kind that is not served. */
export async function list<Item>(
  api: KubernetesApi,
  resource: Resource,
  namespace?: string,
  query: Record<string, string> = {},
): Promise<Item[]> {
  const path = `${resourcePath(resource, namespace)}?${new URLSearchParams(query)}`;
  return (await api.find<{ items: Item[] }>(path))?.items ?? [];
}

export class Writer {
  /** A dry run meets RBAC, webhooks and admission policies, and stores nothing. */
  constructor(
    private readonly api: KubernetesApi,
    private readonly options: { isDryRun?: boolean; fieldManager?: string; beforeWrite?(): Promise<void> } = {},
  ) {}

  async patch<Reply>(path: string, body: object): Promise<Reply> {
    await this.options.beforeWrite?.();
    const { fieldManager = FIELD_MANAGER, isDryRun } = this.options;
    const query = `fieldManager=${fieldManager}${isDryRun ? "&dryRun=All" : ""}`;
    return this.api.request({ method: "PATCH", path: `${path}?${query}`, body });
  }

  async delete(path: string): Promise<void> {
    await this.options.beforeWrite?.();
    await this.api.request({ method: "DELETE", path: this.options.isDryRun ? `${path}?dryRun=All` : path });
  }
}
