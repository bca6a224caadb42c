import { useCallback, useLayoutEffect } from "preact/hooks";
import { type ClusterView, isTrouble, keyOf } from "../../../api/shapes.ts";
import { Filters, ListingFooter, SearchBox } from "../../components/listing-controls.tsx";
import { Screen } from "../../components/screen.tsx";
import { worstFirst } from "../../components/verdicts.tsx";
import { count } from "../../count.ts";
import { useFleetPlace } from "../../hooks/use-fleet-place.ts";
import { type ListingRules, useListing } from "../../hooks/use-listing.ts";
import { usePolling } from "../../hooks/use-polling.ts";
import { useSession } from "../../hooks/use-session.ts";
import { linkTo, type Route } from "../../route.ts";
import { FleetTable } from "./fleet-table.tsx";

const RULES: ListingRules<ClusterView> = {
  noun: "cluster",
  pageSize: 50,
  textOf: (cluster) =>
    [keyOf(cluster), cluster.error, ...cluster.tasks.flatMap(({ name, error }) => [name, error])].join(" "),
  // A worse task must not hide a paused one, and one good task does not make a cluster ok.
  has: (cluster, verdict) =>
    cluster.verdict === verdict || (verdict !== "ok" && cluster.tasks.some((task) => task.verdict === verdict)),
};

export function FleetScreen({ route }: { route: Route }) {
  const { api } = useSession();
  const place = useFleetPlace();
  const ask = useCallback(() => api.fleet().then(worstFirst), [api]);
  const feed = usePolling(ask, place.answer);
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

  const { data: clusters, isStale } = feed;
  return (
    <Screen
      title="Clusters"
      feed={feed}
      initialScrollY={place.scrollY}
      aside={clusters && <Summary clusters={clusters} isOld={isStale} />}
    >
      {clusters && <Fleet clusters={clusters} route={route} isOld={isStale} />}
    </Screen>
  );
}

function Summary({ clusters, isOld }: { clusters: ClusterView[]; isOld: boolean }) {
  const tasks = clusters.reduce((sum, cluster) => sum + cluster.tasks.length, 0);
  const troubled = clusters.filter(({ verdict }) => isTrouble(verdict)).length;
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
  return (
    <>
      <div class="tiles" data-old={isOld}>
        <Filters listing={listing} />
      </div>
      <section class="card">
        <div class="toolbar">
          <SearchBox listing={listing} />
        </div>
        {listing.shown.length > 0 && <FleetTable clusters={listing.shown} isOld={isOld} />}
        <ListingFooter listing={listing} />
      </section>
    </>
  );
}
