import type { ClusterJobs } from "../../kubernetes/jobs.ts";
import { jobsOf } from "../../kubernetes/jobs.ts";
import type { Policy } from "../../resources/policy.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { TASK_LISTS } from "../../resources/task-types.ts";
import { LABEL } from "../../tasks/labels.ts";
import type { HeldCluster } from "./lookup.ts";

export const UNMANAGED =
  "left alone: its annotation keeps it out of Manager, and it has no task or ScyllaTaskPolicy; add one to have it synced";

/** The annotation also marks Manager's own database, which must not be registered. `inManager` is absent in an outage. */
export function isUnmanaged(
  { cluster, policy, inManager }: { cluster: ScyllaCluster; policy?: Policy; inManager?: HeldCluster },
  { instance, jobs }: { instance: string; jobs: ClusterJobs },
): boolean {
  const isAskedFor = policy !== undefined || TASK_LISTS.some((list) => cluster.spec[list].length > 0);
  const isKnown = inManager?.registration?.labels[LABEL.instance] === instance || Boolean(inManager?.tasks.length);
  const isNamed = () => jobsOf(jobs.backups, cluster).length + jobsOf(jobs.restores, cluster).length > 0;
  return cluster.releasedByOperator && !isAskedFor && !isKnown && !cluster.status.managerId && !isNamed();
}
