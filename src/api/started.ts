import type { Request } from "express";
import type { Auth } from "./auth.ts";
import { HttpError } from "./http-error.ts";
import { clusterName } from "./parameters.ts";
import type { Service } from "./service.ts";

/** Half a fleet must not pass for the whole. The cause is kept back, as it may name a namespace. */
export function requireStarted({ started }: Service): NonNullable<Service["started"]> {
  if (started?.fleet.isListed) return started;
  throw new HttpError(503, "the service has not listed the ScyllaClusters yet", { "Retry-After": "1" });
}

export const CLUSTER = "/v1/clusters/:namespace/:name";

/** For a request whose path names a cluster. */
export const admitter = (service: Service, auth: Auth) => async (request: Request, intent: "read" | "act") => {
  const name = clusterName(request);
  const user = await auth.admit(request, intent, name);
  return { name, user, ...requireStarted(service) };
};
