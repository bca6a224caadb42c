import { useCallback } from "preact/hooks";
import type { ClusterView } from "../../../api/shapes.ts";
import { ConfirmDialog } from "../../components/confirm-dialog.tsx";
import { Screen } from "../../components/screen.tsx";
import { Badge } from "../../components/verdicts.tsx";
import { Button, Callout, Fact, RelativeTime } from "../../components/widgets.tsx";
import { useFleetPlace } from "../../hooks/use-fleet-place.ts";
import { usePolling } from "../../hooks/use-polling.ts";
import { useSession } from "../../hooks/use-session.ts";
import type { Route } from "../../route.ts";
import { PlanSection } from "./plan-section.tsx";
import { TaskSection } from "./task-section.tsx";
import { useClusterActs } from "./use-cluster-acts.ts";
import { useHistories } from "./use-histories.ts";
import { usePlan } from "./use-plan.ts";

const LISTED_NOTICES = 20;

export function ClusterScreen({ clusterKey, route }: { clusterKey: string; route: Route }) {
  const { api } = useSession();
  const fleetPlace = useFleetPlace();
  const feed = usePolling(useCallback(() => api.cluster(clusterKey), [api, clusterKey]));
  const { data: cluster, isStale } = feed;
  const plan = usePlan(clusterKey, cluster);
  const histories = useHistories(clusterKey);
  const { isActing, question, steer, resync } = useClusterActs(clusterKey, () => {
    histories.reader.expire();
    return feed.reload();
  });

  return (
    <Screen
      title={clusterKey}
      feed={feed}
      back={
        <a class="back" href={fleetPlace.link}>
          ← All clusters
        </a>
      }
      aside={
        cluster && (
          <>
            <Badge verdict={cluster.verdict} isOld={isStale} />
            <Button label="Resync" isOff={isActing} onPress={resync} />
          </>
        )
      }
    >
      {cluster && (
        <>
          <Overview cluster={cluster} />
          <TaskSection
            cluster={cluster}
            route={route}
            histories={histories}
            isOld={isStale}
            mayAct={!cluster.observeOnly && !isActing}
            onSteer={steer}
          />
          <PlanSection plan={plan} />
        </>
      )}
      {question && <ConfirmDialog question={question} />}
    </Screen>
  );
}

function Overview({ cluster: { syncedAt, managerId, error, notices } }: { cluster: ClusterView }) {
  const more = notices.length - LISTED_NOTICES;
  return (
    <>
      <dl class="facts">
        <Fact term="Last sync">{syncedAt ? <RelativeTime time={syncedAt} /> : "none yet"}</Fact>
        <Fact term="Id in Manager">{managerId ? <code>{managerId}</code> : "not registered"}</Fact>
      </dl>
      {error && (
        <Callout kind="trouble">
          <strong>Not in sync: </strong>
          {error}
        </Callout>
      )}
      {notices.slice(0, LISTED_NOTICES).map((notice) => (
        <Callout key={notice} kind="notice">
          {notice}
        </Callout>
      ))}
      {more > 0 && <Callout kind="notice">and {more} more</Callout>}
    </>
  );
}
