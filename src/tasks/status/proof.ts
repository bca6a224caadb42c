import type { Report, TaskReport } from "./report.ts";

/** When each level of proof was last had. */
export interface Proof {
  listedAt?: number;
  validatedAt?: number;
  restoredAt?: number;
  restoreSeconds?: number;
}

export const lastListed = (tasks: TaskReport[], known = 0): number | undefined =>
  Math.max(known, ...tasks.flatMap(({ listing, doubt }) => (listing && !doubt ? listing.at : []))) || undefined;

export function proofOf({ tasks, restored, listedAt, createdAt }: Report): Proof {
  const validations = tasks.filter(({ type }) => type === "validation");
  const ofPolicy = validations
    .filter(({ madeBy, disabled }) => madeBy === "policy" && !disabled)
    .map(({ lastSuccess = 0 }) => lastSuccess);
  // A policy has one for each place that backups go to, and the cluster is as proven as the least of them.
  const validatedAt = ofPolicy.length
    ? Math.min(...ofPolicy)
    : Math.max(0, ...validations.map(({ lastSuccess = 0 }) => lastSuccess));
  // An earlier ScyllaCluster of this name may have had another database.
  const isOwn = (at = 0) => at >= createdAt;
  return {
    listedAt,
    ...(isOwn(validatedAt) && { validatedAt }),
    ...(isOwn(restored?.at) && { restoredAt: restored?.at, restoreSeconds: restored?.seconds }),
  };
}
