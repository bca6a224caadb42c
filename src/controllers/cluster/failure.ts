import { KubernetesError } from "../../kubernetes/api.ts";
import { SecretError } from "../../kubernetes/secrets.ts";
import { ManagerError } from "../../manager/errors.ts";

/** Stops a cluster's sync until someone changes something; trying again sooner than the next sweep is of no use. */
export class Blocked extends Error {}

/** A failure of a whole cluster, for its status. */
export interface Failure {
  message: string;
  isOutage: boolean;
}

/** Throws again what is no fault of the cluster's: a lapsed claim, or a bug. */
export function asFailure(error: unknown): Failure {
  if (error instanceof Blocked || error instanceof SecretError) return { message: error.message, isOutage: false };
  if (error instanceof ManagerError || error instanceof KubernetesError)
    return { message: error.message, isOutage: true };
  throw error;
}
