import type { ClusterController } from "../controllers/cluster/cluster-controller.ts";
import type { JobUses } from "../controllers/job-controller.ts";
import type { Access } from "../kubernetes/access.ts";
import type { Callers } from "../kubernetes/callers.ts";
import type { Catalog } from "../snapshots/catalog.ts";
import type { Fleet } from "./fleet.ts";
import type { PreviewUses } from "./preview.ts";

export type ApiUses = PreviewUses & JobUses & { catalog: Catalog; callers: Callers };

/** The running service, as the HTTP layer sees it. */
export interface Service {
  access: Access;
  /** Why this replica should get no traffic. Manager is left out: its outage is something to report. */
  whyNotReady(): string | undefined;
  /** Undefined until the instance id is known. */
  started?: { uses: ApiUses; fleet: Fleet; controller: ClusterController };
  renderMetrics(): Promise<string>;
}
