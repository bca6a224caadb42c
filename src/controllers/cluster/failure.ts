import { KubernetesError } from "../../kubernetes/api.ts";
import { SecretError } from "../../kubernetes/secrets.ts";
import { ManagerError } from "../../manager/errors.ts";
import type { ClusterError } from "../../tasks/status/report.ts";

/** Stops a cluster's sync until someone changes something; trying again sooner than the next sweep is of no use. */
export class Blocked extends Error {}

export const isOutage = (failure: ClusterError | undefined): boolean =>
  failure !== undefined && failure.reason !== "Blocked";

/** Throws again what is no fault of the cluster's: a lapsed claim, or a bug. */
export function asFailure(error: unknown): ClusterError {
  if (error instanceof Blocked || error instanceof SecretError) return { reason: "Blocked", message: error.message };
  if (error instanceof ManagerError) return { reason: "ManagerUnavailable", message: error.message };
  if (error instanceof KubernetesError) return { reason: "KubernetesUnavailable", message: error.message };
  throw error;
}
