import { crdNameOf } from "../resources/kind.ts";
import { MANAGER_TASK } from "../resources/manager-task.ts";
import type { ScyllaCluster } from "../resources/scylla-cluster.ts";
import type { Log } from "../shared/log.ts";
import { type KubernetesApi, KubernetesError, type ObjectMeta } from "./api.ts";
import { CRDS } from "./clusters.ts";
import { type Resource, Watcher } from "./watcher.ts";

export const LEASES: Resource = { root: "/apis/coordination.k8s.io/v1", plural: "leases" };
const LEASE_NAME = "scylla-manager-controller-lock";
const TASK_CRD = crdNameOf(MANAGER_TASK);
/** A restart of the controller lets its Lease go too, and the standby looks only every 10 seconds. */
const SUCCESSOR_WAIT_MS = 30_000;
const EXPIRY_CHECK_MS = 1000;

export interface RawLease {
  metadata: ObjectMeta;
  spec?: { holderIdentity?: string; renewTime?: string; leaseDurationSeconds?: number };
}

/** When it runs out, or was let go. */
export function freeFrom({ spec }: RawLease): number {
  if (!spec?.renewTime) return 0;
  return Date.parse(spec.renewTime) + (spec.holderIdentity ? (spec.leaseDurationSeconds ?? 60) * 1000 : 0);
}

interface Lease {
  namespace: string;
  expiresAt: number;
}

function trimLease(lease: RawLease): Lease | undefined {
  if (!lease.spec?.renewTime) return undefined;
  return { namespace: lease.metadata.namespace ?? "", expiresAt: freeFrom(lease) + SUCCESSOR_WAIT_MS };
}

/** Tells whether Scylla Operator's own sync is at work, since two writers would fight. */
export class OperatorPresence {
  onChange: () => void = () => {};
  readonly #leases: Watcher<RawLease, Lease>;
  readonly #taskCrd: Watcher<{ metadata: ObjectMeta }, true>;
  #lease: Lease | undefined;

  /** A Lease counts only in Manager's namespace, since anyone who may edit some other could make one there. */
  constructor(api: KubernetesApi, managerNamespace: string, log: Log) {
    const lease = { resource: LEASES, namespaces: [managerNamespace], fieldSelector: `metadata.name=${LEASE_NAME}` };
    this.#leases = new Watcher(api, { ...lease, optional: true, trim: trimLease }, log);
    this.#leases.onChange = () => this.#setLease([...this.#leases.items.values()]);

    const crd = { resource: CRDS, fieldSelector: `metadata.name=${TASK_CRD}`, metadataOnly: true };
    this.#taskCrd = new Watcher(api, { ...crd, trim: () => true as const }, log);
    this.#taskCrd.onChange = (_key, before, after) => before !== after && this.onChange();
  }

  get outage(): string | undefined {
    return this.#leases.outage ?? this.#taskCrd.outage;
  }

  async start(signal: AbortSignal): Promise<void> {
    const timer = setInterval(() => void this.#confirmExpiry(), EXPIRY_CHECK_MS).unref();
    signal.addEventListener("abort", () => clearInterval(timer));
    await Promise.all([this.#leases.start(signal), this.#taskCrd.start(signal)]);
  }

  /** Why nothing may be written for a cluster, if so. Throws where that is not known. */
  reasonToObserve({ releasedByOperator }: Pick<ScyllaCluster, "releasedByOperator">): string | undefined {
    if (!this.#leases.hasListed || !this.#taskCrd.hasListed) {
      throw new KubernetesError(`cannot tell whether Scylla Operator's own sync is active: ${this.outage}`);
    }
    if (this.#lease) {
      return (
        `observing only: Scylla Operator's scylla-manager-controller holds the Lease ${this.#lease.namespace}/${LEASE_NAME}; ` +
        "it may have let go in the last 30 seconds. `scylla-task-sync handover` hands over"
      );
    }
    if (this.#taskCrd.items.size === 0 || releasedByOperator) return undefined;
    return "observing only: Scylla Operator syncs this cluster itself. `scylla-task-sync handover` hands over";
  }

  /** A silent watch looks just like a Lease that ran out. */
  async #confirmExpiry(): Promise<void> {
    if (!this.#lease || this.#lease.expiresAt > Date.now()) return;
    const leases = await this.#leases.readLive().catch(() => undefined);
    if (leases) this.#setLease(leases);
  }

  #setLease([found]: Lease[]): void {
    const last = this.#lease;
    // One that was deleted is made anew by a controller that still runs.
    const latest = found ?? (last && { ...last, expiresAt: Math.min(last.expiresAt, Date.now() + SUCCESSOR_WAIT_MS) });
    const lease = latest && latest.expiresAt > Date.now() ? latest : undefined;
    const changed = Boolean(lease) !== Boolean(this.#lease);
    this.#lease = lease;
    if (changed) this.onChange();
  }
}
