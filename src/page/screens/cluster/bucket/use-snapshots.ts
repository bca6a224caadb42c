import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type ClusterView, keyOf } from "../../../../api/shapes.ts";
import { useChange } from "../../../hooks/use-change.ts";
import { useRequest } from "../../../hooks/use-request.ts";
import { useSession } from "../../../hooks/use-session.ts";
import { endingsOf, type Jobs } from "../jobs/use-jobs.ts";

/** Changes when a snapshot may have been added, purged, found broken, pinned or let go. */
const newsOf = ({ tasks, notices, protection }: ClusterView, jobs: Jobs | undefined) =>
  JSON.stringify([
    tasks.flatMap(({ type, id, lastSuccess, lastFailure }) =>
      type === "repair" ? [] : [id, lastSuccess, lastFailure],
    ),
    notices,
    protection.reasons.map(({ reason }) => reason),
    endingsOf(jobs),
  ]);

/** Requests to a bucket are billed, so the listing is never polled. */
export function useSnapshots(cluster: ClusterView, jobs: Jobs | undefined, table: string | undefined) {
  const { api } = useSession();
  const clusterKey = keyOf(cluster);
  const refresh = useRef(false);
  const { answer, load } = useRequest(
    useCallback(
      async () => ({ ...(await api.snapshots(clusterKey, { table, refresh: refresh.current })), table }),
      [api, clusterKey, table],
    ),
  );
  const [isLoading, setIsLoading] = useState(true);
  const read = useCallback(
    async (readsBuckets: boolean) => {
      refresh.current = readsBuckets;
      setIsLoading(true);
      if (await load()) setIsLoading(false);
    },
    [load],
  );
  useLayoutEffect(() => void read(false), [read]);
  useChange(newsOf(cluster, jobs), () => read(false));

  // What another filter found must not pass for this one's.
  const list = answer.data?.table === table ? answer.data : undefined;
  return { list, error: isLoading ? undefined : answer.error, isLoading, refresh: () => read(true) };
}
