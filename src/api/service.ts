import type { Context } from "../controllers/cluster/context.ts";
import type { Access } from "../kubernetes/access.ts";
import type { Fleet } from "./fleet.ts";

/** The running service, as the HTTP layer sees it. */
export interface Service {
  access: Access;
  /** Why this replica should get no traffic. Manager is left out: its outage is something to report. */
  outages(): string[];
  /** Undefined until the instance id is known. */
  started?: { context: Context; fleet: Fleet };
  renderMetrics(): Promise<string>;
}
