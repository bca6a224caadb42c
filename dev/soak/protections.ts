import type { LoggedRequest } from "../manager/simulator.ts";
import { DEFAULT_RETENTION, isRetired, PARKED_LABEL, PINNED_LABEL, retentionOf, type SoakCluster } from "./cluster.ts";
import { bodyOf, requestsFor, taskIdOf, wasTaken } from "./log-rules.ts";

/** How many backups the service guarded, retired, parked and pinned, by the writes that Manager took. */
export function countProtections(clusters: SoakCluster[], log: LoggedRequest[]) {
  const updates = clusters.flatMap((cluster) =>
    requestsFor(cluster, log)
      .filter((request) => request.method === "PUT" && wasTaken(request) && bodyOf(request).type === "backup")
      .map((request) => {
        const body = bodyOf(request);
        const asked = cluster.specs.flat().find(({ stamp }) => stamp === body.schedule?.num_retries);
        return { ...body, id: taskIdOf(request), asked: asked?.retention ?? DEFAULT_RETENTION };
      }),
  );
  const backupsThat = (fits: (update: (typeof updates)[number]) => boolean) =>
    new Set(updates.filter(fits).map(({ id }) => id)).size;
  return {
    guards: backupsThat((update) => (retentionOf(update) ?? 0) > update.asked),
    retirements: backupsThat(isRetired),
    pins: backupsThat(({ labels = {} }) => PINNED_LABEL in labels),
    parkings: backupsThat(({ enabled, labels = {} }) => enabled === true && PARKED_LABEL in labels),
  };
}
