import { useCallback } from "preact/hooks";
import type { PlanView } from "../../../api/shapes.ts";
import { MINUTE_MS } from "../../../shared/time.ts";
import { useChange } from "../../hooks/use-change.ts";
import { type Feed, usePolling } from "../../hooks/use-polling.ts";
import { useSession } from "../../hooks/use-session.ts";

const PACE = { shortestMs: MINUTE_MS, longestMs: 10 * MINUTE_MS };

/** A plan can list buckets, so it is read after a sync and otherwise seldom. Drift shows in nothing else. */
export function usePlan(clusterKey: string, syncedAt: string | null): Feed<PlanView> {
  const { api } = useSession();
  const ask = useCallback(() => api.plan(clusterKey), [api, clusterKey]);
  const feed = usePolling(ask, { pace: PACE });
  useChange(syncedAt, feed.hurry);
  return feed;
}
