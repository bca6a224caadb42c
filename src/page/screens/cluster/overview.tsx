import type { ClusterView } from "../../../api/shapes.ts";
import { VerdictIcon } from "../../components/verdicts.tsx";
import { Callout, Fact, Moment, RelativeTime } from "../../components/widgets.tsx";
import { coverOf, isWaived, lookOf } from "../../cover.ts";
import { backupsOf, lastGoodRun } from "../../tasks.ts";
import { Proof } from "./proof.tsx";

const LISTED_NOTICES = 20;

interface OverviewProps {
  cluster: ClusterView;
  isOld: boolean;
  whyOff: string | undefined;
}

export function Overview({ cluster, isOld, whyOff }: OverviewProps) {
  const { syncedAt, inSync, managerId, earlierManagerIds, error } = cluster;
  // That one has a callout of its own, which speaks of the page's buttons.
  const notices = cluster.notices.filter((notice) => !notice.startsWith("half restored:"));
  const more = notices.length - LISTED_NOTICES;
  return (
    <div class="overview">
      {cluster.scratch ? (
        <Callout kind="notice">
          A drill has made this cluster to try a restore in, and will remove it. It needs no backup.
        </Callout>
      ) : (
        <>
          <Protection cluster={cluster} isOld={isOld} />
          <Proof proof={cluster.proof} isOld={isOld} />
        </>
      )}
      <dl class="facts">
        <Fact term="Last sync">
          {syncedAt ? <RelativeTime time={syncedAt} /> : "unknown"}
          {inSync ? ", in sync" : ", not in sync"}
        </Fact>
        <Fact term="Id in Manager">
          {managerId ? <code>{managerId}</code> : cluster.readAt ? "not registered" : "unknown"}
        </Fact>
      </dl>
      {error && (
        <Callout kind="trouble">
          <strong>Not in sync: </strong>
          {error}
        </Callout>
      )}
      {earlierManagerIds.length > 0 && (
        <Callout kind="notice">
          <strong>Earlier ids in Manager: </strong>
          <code>{earlierManagerIds.join(", ")}</code>. Older snapshots are filed under them, and Manager never purges
          those.
        </Callout>
      )}
      {notices.slice(0, LISTED_NOTICES).map((notice) => (
        <Callout key={notice} kind="notice">
          {notice}
        </Callout>
      ))}
      {more > 0 && <Callout kind="notice">and {more} more</Callout>}
      {whyOff && <p class="dim why-off">{whyOff}</p>}
    </div>
  );
}

const HEADLINES = { protected: "Protected", unprotected: "Unprotected", unknown: "Protection unknown" };

function Protection({ cluster, isOld }: Omit<OverviewProps, "whyOff">) {
  const { state, reasons } = cluster.protection;
  const look = lookOf(coverOf(cluster));
  const snapshotAt = lastGoodRun(backupsOf(cluster.tasks));
  return (
    <section
      class="callout protection"
      aria-label="Protection"
      data-verdict={isOld || isWaived(cluster) ? "old" : look}
    >
      <h2>
        <VerdictIcon verdict={look} />
        {isOld ? `Was ${state}` : HEADLINES[state]}
      </h2>
      {[...new Set(reasons.map(({ message }) => message))].map((message) => (
        <p key={message}>{message}</p>
      ))}
      {snapshotAt && (
        <p>
          Last snapshot <Moment time={snapshotAt} />
        </p>
      )}
    </section>
  );
}
