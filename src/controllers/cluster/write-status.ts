import { hasStatus } from "../../kubernetes/api.ts";
import type { Clusters } from "../../kubernetes/clusters.ts";
import type { Policies } from "../../kubernetes/policies.ts";
import type { Policy } from "../../resources/policy.ts";
import type { ClusterStatus, ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { fingerprint } from "../../shared/fingerprint.ts";
import { sameJson } from "../../shared/json.ts";
import { presentFields } from "../../tasks/status/cluster-status.ts";
import { renderPolicyStatus } from "../../tasks/status/policy-status.ts";
import type { Report } from "../../tasks/status/report.ts";
import { nextWait } from "./backoff.ts";
import type { ClusterState } from "./state.ts";

const CONFLICT_ATTEMPTS = 5;
const ERASURES_FORGOTTEN_MS = 15 * 60_000;

export const ERASURE_NOTICE =
  "something, most likely Scylla Operator 1.18 or later, keeps erasing managerId, backups and repairs from status, " +
  "so they are written back less and less often; the chart's admission policy protects them, and a ScyllaTaskPolicy's " +
  "status is not affected";

/** Writes status if it differs. Returns when to come back, where a write is held back so as not to fight the Operator. */
export async function writeClusterStatus(
  clusters: Clusters,
  cluster: ScyllaCluster,
  status: ClusterStatus,
  state: ClusterState,
): Promise<number | undefined> {
  const now = Date.now();
  if (state.erasure && now > state.erasure.until + ERASURES_FORGOTTEN_MS) state.erasure = undefined;
  if (!sameJson(cluster.status, status)) {
    const present = presentFields(cluster.status);
    if (state.statusFields?.some((field) => !present.includes(field))) {
      const spec = fingerprint(cluster.spec);
      if (state.erasure?.fingerprint === spec && now < state.erasure.until) return state.erasure.until;
      state.erasure = nextWait(state.erasure, spec, "", now);
    }
    const wasWritten = await patchLatest(cluster, {
      patch: (latest) => clusters.patchStatus(latest, status),
      read: () => clusters.readLive(cluster),
      // Another spec has its own sync coming, and this status does not describe it.
      stillApplies: (latest) => sameJson(latest.spec, cluster.spec),
    });
    if (!wasWritten) return undefined;
  }
  state.statusFields = presentFields(status);
  return undefined;
}

export async function writePolicyStatus(policies: Policies, policy: Policy, report: Report | undefined): Promise<void> {
  await patchLatest(policy, {
    async patch(latest) {
      // It describes the generation that was synced, whatever the latest one is.
      const status = renderPolicyStatus({ ...policy, status: latest.status }, report, Date.now());
      if (!sameJson(latest.status, status)) await policies.patchStatus(latest, status);
    },
    read: () => policies.readLive(policy),
    stillApplies: (latest) => (latest.status.observedGeneration ?? 0) <= policy.generation,
  });
}

interface Patching<Item> {
  patch(latest: Item): Promise<void>;
  read(): Promise<Item | undefined>;
  stillApplies(latest: Item): boolean;
}

/** The status subresource ignores a uid, so a patch goes by version, and a conflict is settled by reading again. */
async function patchLatest<Item extends { uid: string }>(
  object: Item,
  { patch, read, stillApplies }: Patching<Item>,
): Promise<boolean> {
  for (let attempt = 1, latest = object; ; attempt++) {
    try {
      await patch(latest);
      return true;
    } catch (error) {
      if (hasStatus(error, 404)) return false;
      if (!hasStatus(error, 409) || attempt === CONFLICT_ATTEMPTS) throw error;
    }
    const current = await read();
    if (current?.uid !== object.uid || !stillApplies(current)) return false;
    latest = current;
  }
}
