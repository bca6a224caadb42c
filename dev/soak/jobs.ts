import { bodyOf, serverSideApply } from "../stack/api-client.ts";
import type { Kube } from "../stack/kubernetes.ts";
import { NAMESPACE } from "./cluster.ts";
import { persist } from "./world.ts";

const API_VERSION = "scylla-task-sync.dev/v1alpha1";

export interface Job {
  metadata: { name: string; generation: number };
  spec: { cluster: string };
  status?: { phase?: string; reason?: string; message?: string; attempt?: number; observedGeneration?: number };
}

export const hasEnded = ({ metadata, status }: Job): boolean =>
  status?.observedGeneration === metadata.generation && ["Succeeded", "Failed", "Checked"].includes(status.phase ?? "");

/** kubectl, for ScyllaBackups or ScyllaRestores. */
export function jobsOf(kube: Kube, kind: "ScyllaBackup" | "ScyllaRestore") {
  const path = `/apis/${API_VERSION}/namespaces/${NAMESPACE}/${kind.toLowerCase()}s`;
  return {
    apply: (name: string, spec: object) =>
      persist(() =>
        serverSideApply(kube.request, `${path}/${name}`, { apiVersion: API_VERSION, kind, metadata: { name }, spec }),
      ),
    remove: (name: string) => removeObject(kube, `${path}/${name}`),
    list: (): Promise<Job[]> => persist(async () => bodyOf(await kube.request("GET", path)).items),
  };
}

export const removeObject = (kube: Kube, path: string): Promise<void> =>
  persist(async () => {
    const reply = await kube.request("DELETE", path);
    if (reply.status !== 404) bodyOf(reply);
  });
