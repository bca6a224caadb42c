import { setTimeout as sleep } from "node:timers/promises";
import type { Simulator } from "../manager/simulator.ts";
import { createIfAbsent } from "./api-client.ts";
import { setToken } from "./clusters.ts";
import type { Kube } from "./kubernetes.ts";

const SCRATCH_LABEL = "scylla-task-sync.dev/scratch";
const LOOK_EVERY_MS = 200;

interface Listed {
  metadata: {
    namespace: string;
    name: string;
    uid: string;
    labels: Record<string, string>;
    deletionTimestamp?: string;
  };
}

/**
 * Does for a drill's scratch clusters what Scylla Operator and a node would: an empty database, its token and a volume
 * claim. It also lets a deleted claim go, for which a real cluster has a controller.
 */
export function startScratchOperator(
  kube: Pick<Kube, "request">,
  manager: Pick<Simulator, "emptyDatabase">,
  namespace: string,
): { close(): Promise<void> } {
  const claims = `/api/v1/namespaces/${namespace}/persistentvolumeclaims`;
  const list = async (path: string): Promise<Listed[]> =>
    (await kube.request("GET", `${path}?labelSelector=${SCRATCH_LABEL}`)).body.items ?? [];
  const served = new Set<string>();

  async function look() {
    for (const { metadata } of await list(`/apis/scylla.scylladb.com/v1/namespaces/${namespace}/scyllaclusters`)) {
      const { name, uid, labels } = metadata;
      if (served.has(uid)) continue;
      manager.emptyDatabase(`${namespace}/${name}`);
      await createIfAbsent(kube.request, claims, {
        metadata: { name: `data-${name}-0`, labels: { ...labels, "scylla/cluster": name } },
        spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
      });
      await setToken(kube, namespace, name, `token-${name}`);
      served.add(uid);
    }
    for (const { metadata } of await list(claims)) {
      if (metadata.deletionTimestamp)
        await kube.request("PATCH", `${claims}/${metadata.name}`, { metadata: { finalizers: null } });
    }
  }

  let isOpen = true;
  const running = (async () => {
    // The API server may be away, or the namespace not made yet.
    for (; isOpen; await sleep(LOOK_EVERY_MS)) await look().catch(() => {});
  })();
  return {
    close() {
      isOpen = false;
      return running;
    },
  };
}
