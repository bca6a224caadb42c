import { HttpError } from "./http-error.ts";
import type { Service } from "./service.ts";

/** Half a fleet must not pass for the whole. The cause is kept back, as it may name a namespace. */
export function requireStarted({ started }: Service): NonNullable<Service["started"]> {
  if (started?.fleet.isListed) return started;
  throw new HttpError(503, "the service has not listed the ScyllaClusters yet", { "Retry-After": "1" });
}
