import { useCallback, useLayoutEffect, useState } from "preact/hooks";
import { type ClusterView, isTrouble, keyOf } from "../../../api/shapes.ts";
import { Filter, Filters, ListingFooter, SearchBox } from "../../components/listing-controls.tsx";
import { Screen } from "../../components/screen.tsx";
import { worstFirst } from "../../components/verdicts.tsx";
import { Button } from "../../components/widgets.tsx";
import { count } from "../../count.ts";
import { COVER_MEANING, COVERS, coverOf, lookOf } from "../../cover.ts";
import { useFleetPlace } from "../../hooks/use-fleet-place.ts";
import { type ListingRules, useListing } from "../../hooks/use-listing.ts";
import { usePolling } from "../../hooks/use-polling.ts";
import { useSession } from "../../hooks/use-session.ts";
import { linkTo, type Route } from "../../route.ts";
import { FleetTable } from "./fleet-table.tsx";
import { OutageBanner } from "./outage-banner.tsx";
import { ReportDialog } from "./report-dialog.tsx";
import { troublesOf } from "./troubles.ts";

/** A drill's scratch cluster needs no protection, and no attention. */
const countedCover = (cluster: ClusterView) => (cluster.scratch ? undefined : coverOf(cluster));

const scratchLast = (clusters: ClusterView[]) => clusters.toSorted((a, b) => Number(a.scratch) - Number(b.scratch));

const RULES: ListingRules<ClusterView> = {
  noun: "cluster",
  pageSize: 50,
  textOf: (cluster) =>
    [
      keyOf(cluster),
      cluster.error,
      countedCover(cluster) ?? "scratch",
      ...troublesOf(cluster),
      cluster.protection.state,
      ...cluster.protection.reasons.map(({ message }) => message),
      ...cluster.tasks.flatMap(({ name, error }) => [name, error]),
    ].join(" "),
  namesOf: (cluster) => [cluster.name, keyOf(cluster)],
  // Word by word, "no backup" would also find a backup that has "not succeeded".
  testFor: (phrase) =>
    COVERS.some((cover) => cover === phrase) ? (cluster) => countedCover(cluster) === phrase : undefined,
  passes: (cluster, { protection }) => !protection || countedCover(cluster) === protection,
  // A worse task must not hide a paused one, and one good task does not make a cluster ok.
  has: (cluster, verdict) =>
    !cluster.scratch &&
    (cluster.verdict === verdict || (verdict !== "ok" && cluster.tasks.some((task) => task.verdict === verdict))),
};

export function FleetScreen({ route }: { route: Route }) {
  const { api } = useSession();
  const place = useFleetPlace();
  const ask = useCallback(() => api.fleet().then(worstFirst).then(scratchLast), [api]);
  const feed = usePolling(ask, { initial: place.answer });
  useLayoutEffect(() => {
    place.link = linkTo(route);
    place.answer = feed;
  });
  useLayoutEffect(
    () => () => {
      place.scrollY = scrollY;
    },
    [place],
  );

  const [isReporting, setIsReporting] = useState(false);
  const { data: clusters, isStale } = feed;
  return (
    <Screen
      title="Clusters"
      feed={feed}
      readAt={clusters && oldestRead(clusters)}
      initialScrollY={place.scrollY}
      aside={
        clusters && (
          <>
            <Summary clusters={clusters} isOld={isStale} />
            <Button label="Report" onPress={() => setIsReporting(true)} />
          </>
        )
      }
    >
      {clusters && <Fleet clusters={clusters} route={route} isOld={isStale} />}
      {clusters && isReporting && (
        <ReportDialog
          namespaces={[...new Set(clusters.map(({ namespace }) => namespace))].sort()}
          onClose={() => setIsReporting(false)}
        />
      )}
    </Screen>
  );
}

/** One cluster that is blocked for good must not age the whole fleet; its row has its own age. */
function oldestRead(clusters: ClusterView[]): string | undefined {
  const timesOf = (some: ClusterView[]) => some.flatMap(({ readAt }) => readAt ?? []).sort();
  return timesOf(clusters.filter(({ errorReason }) => errorReason !== "Blocked"))[0] ?? timesOf(clusters)[0];
}

function Summary({ clusters, isOld }: { clusters: ClusterView[]; isOld: boolean }) {
  const tasks = clusters.reduce((sum, cluster) => sum + cluster.tasks.length, 0);
  const troubled = clusters.filter(({ verdict, scratch }) => isTrouble(verdict) && !scratch).length;
  const attention = `${troubled.toLocaleString("en")} ${troubled === 1 ? "needs" : "need"} attention`;
  return (
    <p class="summary">
      {`${count(clusters.length, "cluster")} with ${count(tasks, "task")}`}
      {troubled > 0 && !isOld && (
        <>
          {" · "}
          <strong>{attention}</strong>
        </>
      )}
    </p>
  );
}

function Fleet({ clusters, route, isOld }: { clusters: ClusterView[]; route: Route; isOld: boolean }) {
  const listing = useListing(clusters, route, RULES);
  if (clusters.length === 0) {
    return <p class="card empty">There is no ScyllaCluster that the service watches and this token may list.</p>;
  }
  const covers = listing.found.map(countedCover);
  return (
    <>
      <OutageBanner clusters={clusters} />
      <div class="tiles" data-old={isOld}>
        <fieldset class="filters" aria-label="Filter clusters by protection">
          {COVERS.map((cover) => (
            <Filter
              key={cover}
              field="protection"
              label={cover}
              look={lookOf(cover)}
              meaning={COVER_MEANING[cover]}
              amount={covers.filter((each) => each === cover).length}
              isOn={route.protection === cover}
            />
          ))}
        </fieldset>
      </div>
      <section class="card">
        <div class="toolbar" data-old={isOld}>
          <SearchBox listing={listing} />
          <Filters listing={listing} />
        </div>
        {listing.shown.length > 0 && <FleetTable clusters={listing.shown} isOld={isOld} />}
        <ListingFooter listing={listing} />
      </section>
    </>
  );
}
