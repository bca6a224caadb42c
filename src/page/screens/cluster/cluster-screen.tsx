import { useCallback, useLayoutEffect } from "preact/hooks";
import type { ClusterView } from "../../../api/shapes.ts";
import { ConfirmDialog } from "../../components/confirm-dialog.tsx";
import { Screen } from "../../components/screen.tsx";
import { Badge } from "../../components/verdicts.tsx";
import { Button } from "../../components/widgets.tsx";
import { useFleetPlace } from "../../hooks/use-fleet-place.ts";
import { usePolling } from "../../hooks/use-polling.ts";
import { useSession } from "../../hooks/use-session.ts";
import type { Route } from "../../route.ts";
import { isRetired } from "../../tasks.ts";
import { Overview } from "./overview.tsx";
import { PlanSection } from "./plan-section.tsx";
import { RetiredSection } from "./retired-section.tsx";
import { TaskSection } from "./task-section.tsx";
import { useCatchUp } from "./use-catch-up.ts";
import { useClusterActs } from "./use-cluster-acts.ts";
import { useHeldRow } from "./use-held-row.ts";
import { useHistories } from "./use-histories.ts";

export function ClusterScreen({ clusterKey, route }: { clusterKey: string; route: Route }) {
  const { api } = useSession();
  const fleetPlace = useFleetPlace();
  const feed = usePolling(useCallback(() => api.cluster(clusterKey), [api, clusterKey]));
  const { data: cluster, isStale, isForbidden } = feed;
  const histories = useHistories(clusterKey);
  useCatchUp(feed, histories);
  const heldRow = useHeldRow(route);
  const { isActing, question, dropQuestion, steer, resync } = useClusterActs(clusterKey, () => {
    histories.reader.expire();
    return feed.reload();
  });
  useLayoutEffect(() => {
    if (!isForbidden) return;
    fleetPlace.answer = undefined;
    dropQuestion();
  });

  const busy = isActing ? "Another action is under way." : undefined;
  const barred = cluster && whyBarred(cluster);
  return (
    <Screen
      title={clusterKey}
      feed={feed}
      readAt={cluster?.readAt}
      back={
        <a class="back" href={fleetPlace.link}>
          ← All clusters
        </a>
      }
      aside={
        cluster && (
          <>
            <Badge verdict={cluster.verdict} isOld={isStale} />
            <Button label="Resync" whyOff={cluster.mayAct ? busy : barred} onPress={resync} />
          </>
        )
      }
    >
      {cluster && (
        <>
          <Overview cluster={cluster} isOld={isStale} whyOff={barred} />
          <TaskSection
            cluster={cluster}
            route={route}
            histories={histories}
            heldRow={heldRow}
            isOld={isStale}
            whyOff={barred ?? busy}
            onSteer={steer}
          />
          <RetiredSection
            tasks={cluster.tasks.filter(isRetired)}
            whyOff={barred ?? busy}
            onDelete={(task) => steer(task, "delete")}
          />
          <PlanSection clusterKey={clusterKey} syncedAt={cluster.syncedAt} />
          {question && <ConfirmDialog question={question} onClose={dropQuestion} />}
        </>
      )}
    </Screen>
  );
}

function whyBarred({ mayAct, observeOnly }: ClusterView): string | undefined {
  if (!mayAct) return "The buttons are off: your token may not patch this ScyllaCluster.";
  return observeOnly ? "The tasks' buttons are off while the Operator's own sync is active." : undefined;
}
