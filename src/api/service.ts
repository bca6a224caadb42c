import type { Access } from "../kubernetes/access.ts";
import type { Fleet } from "./fleet.ts";
import type { PreviewUses } from "./preview.ts";
import type { TaskActionUses } from "./task-actions.ts";

/** The running service, as the HTTP layer sees it. */
export interface Service {
  access: Access;
  /** Why this replica should get no traffic. Manager is left out: its outage is something to report. */
  whyNotReady(): string | undefined;
  /** Undefined until the instance id is known. */
  started?: { uses: PreviewUses & TaskActionUses; fleet: Fleet };
  renderMetrics(): Promise<string>;
}
