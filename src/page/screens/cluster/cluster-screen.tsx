import { useCallback, useLayoutEffect, useState } from "preact/hooks";
import type { ClusterView } from "../../../api/shapes.ts";
import { ConfirmDialog } from "../../components/confirm-dialog.tsx";
import { Screen } from "../../components/screen.tsx";
import { ClusterBadge } from "../../components/verdicts.tsx";
import { Button } from "../../components/widgets.tsx";
import { useActs } from "../../hooks/use-acts.ts";
import { useChange } from "../../hooks/use-change.ts";
import { useFleetPlace } from "../../hooks/use-fleet-place.ts";
import { type Feed, usePolling } from "../../hooks/use-polling.ts";
import { useSession } from "../../hooks/use-session.ts";
import { linkTo, type Route } from "../../route.ts";
import { isRetired } from "../../tasks.ts";
import { SnapshotSection } from "./bucket/snapshot-section.tsx";
import { BackupDialog } from "./jobs/backup-dialog.tsx";
import { HalfRestored } from "./jobs/half-restored.tsx";
import { JobSection } from "./jobs/job-section.tsx";
import { endingsOf, type Jobs, useJobs, whyNotCreate } from "./jobs/use-jobs.ts";
import { useRestoreActs } from "./jobs/use-restore-acts.ts";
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
  const jobs = useJobs(clusterKey);
  useChange(endingsOf(jobs.data), feed.hurry);
  const histories = useHistories(clusterKey);
  useCatchUp(feed, histories);
  const heldRow = useHeldRow(route);
  const acts = useActs(async () => {
    histories.reader.expire();
    await Promise.all([feed.reload(), jobs.reload()]);
  });
  const { steer, resync } = useClusterActs(clusterKey, acts);
  const [isBackingUp, setIsBackingUp] = useState(false);
  const dropQuestion = () => acts.setQuestion(undefined);
  useLayoutEffect(() => {
    if (!isForbidden) return;
    fleetPlace.answer = undefined;
    dropQuestion();
  });

  /** A job shows at the top of its cluster's screen. */
  function showJobs(key = clusterKey) {
    if (key !== clusterKey) return location.assign(linkTo({ cluster: key }));
    scrollTo(0, 0);
    jobs.reload().then(jobs.hurry);
  }

  const whyNot = whyButtonsAreOff(cluster, jobs, acts.isActing);
  const restoreActs = {
    ...useRestoreActs(clusterKey, acts),
    whyNotContinue: whyNot.continue,
    whyNotAbandon: whyNot.abandon,
  };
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
            <ClusterBadge cluster={cluster} isOld={isStale} />
            <div class="main-acts">
              <Button label="Back up now" whyOff={whyNot.backUp} onPress={() => setIsBackingUp(true)} />
              <Button label="Resync" whyOff={whyNot.resync} onPress={resync} />
            </div>
          </>
        )
      }
    >
      {cluster && (
        <>
          <HalfRestored cluster={cluster} jobs={jobs.data} acts={restoreActs} />
          <Overview cluster={cluster} isOld={isStale} whyOff={whyBarred(cluster)} />
          <JobSection cluster={cluster} feed={jobs} acts={restoreActs} />
          <Tabs route={route} />
          {route.view === "snapshots" ? (
            // Jobs that came later would look like news, and the buckets would be listed twice.
            (jobs.data || jobs.error) && (
              <SnapshotSection
                cluster={cluster}
                jobs={jobs.data}
                route={route}
                whyNotRestore={whyNot.restore}
                onRestoring={showJobs}
              />
            )
          ) : (
            <>
              <TaskSection
                cluster={cluster}
                route={route}
                histories={histories}
                heldRow={heldRow}
                isOld={isStale}
                whyOff={whyNot.steer}
                onSteer={steer}
              />
              <RetiredSection
                tasks={cluster.tasks.filter(isRetired)}
                whyOff={whyNot.steer}
                onDelete={(task) => steer(task, "delete")}
              />
              <PlanSection clusterKey={clusterKey} syncedAt={cluster.syncedAt} />
            </>
          )}
          {isBackingUp && <BackupDialog cluster={cluster} onStarted={showJobs} onClose={() => setIsBackingUp(false)} />}
          {acts.question && <ConfirmDialog question={acts.question} onClose={dropQuestion} />}
        </>
      )}
    </Screen>
  );
}

const Tabs = ({ route: { cluster, view } }: { route: Route }) => (
  <nav class="tabs" aria-label="Views of the cluster">
    <a href={linkTo({ cluster })} aria-current={!view && "page"}>
      Tasks
    </a>
    <a href={linkTo({ cluster, view: "snapshots" })} aria-current={view === "snapshots" && "page"}>
      Snapshots to restore
    </a>
  </nav>
);

const MAY_NOT_PATCH = "Your token may not patch this ScyllaCluster, so the buttons that need that are off.";

function whyBarred({ mayAct, observeOnly }: ClusterView): string | undefined {
  if (!mayAct) return MAY_NOT_PATCH;
  return observeOnly ? "The tasks' buttons are off while the Operator's own sync is active." : undefined;
}

function whyButtonsAreOff(cluster: ClusterView | undefined, jobs: Feed<Jobs>, isActing: boolean) {
  const busy = isActing ? "Another action is under way." : undefined;
  const patch = cluster?.mayAct ? undefined : MAY_NOT_PATCH;
  const restore = whyNotCreate(jobs, "restores");
  return {
    resync: patch ?? busy,
    steer: (cluster && whyBarred(cluster)) ?? busy,
    backUp: cluster?.scratch ? "A drill's cluster is not backed up." : whyNotCreate(jobs, "backups"),
    restore,
    continue: restore ?? busy,
    abandon: patch ?? restore ?? busy,
  };
}
