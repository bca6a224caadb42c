import { useCallback, useEffect, useRef } from "preact/hooks";
import type { ClusterView, PlanView } from "../../../api/shapes.ts";
import { type Answer, useRequest } from "../../hooks/use-request.ts";
import { useSession } from "../../hooks/use-session.ts";

/** A plan costs calls to Manager, so it is read once for each sync, or at the next refresh if it failed. */
export function usePlan(clusterKey: string, cluster: ClusterView | undefined): Answer<PlanView> {
  const { api } = useSession();
  const { answer, load } = useRequest(useCallback(() => api.plan(clusterKey), [api, clusterKey]));
  const seen = useRef<ClusterView | undefined>(undefined);
  useEffect(() => {
    if (!cluster || cluster === seen.current) return;
    if (cluster.syncedAt !== seen.current?.syncedAt || answer.error) load();
    seen.current = cluster;
  }, [cluster, answer.error, load]);
  return answer;
}
