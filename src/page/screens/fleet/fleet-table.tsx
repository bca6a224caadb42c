import {
  type ClusterView,
  keyOf,
  type ProofView,
  TASK_TYPES,
  type TaskType,
  type TaskView,
  VERDICTS,
  type Verdict,
} from "../../../api/shapes.ts";
import { SECOND_MS } from "../../../shared/time.ts";
import { ClusterBadge, VerdictIcon } from "../../components/verdicts.tsx";
import { RelativeTime, Table } from "../../components/widgets.tsx";
import { COVER_MEANING, coverOf, isWaived, lookOf } from "../../cover.ts";
import { DRILL_LOOKS, describeDrill } from "../../drills.ts";
import { linkTo } from "../../route.ts";
import { isRetired, lastGoodRun } from "../../tasks.ts";
import { formatSpan } from "../../time.ts";
import { troublesOf } from "./troubles.ts";

const columnOf = (type: TaskType) => `Last ${type}`;
const COLUMNS = ["Verdict", "Cluster", "Protection", ...TASK_TYPES.map(columnOf), "Proof", "Next run", "Tasks"];

const isUnread = ({ protection }: ClusterView) => protection.reasons.some(({ reason }) => reason === "NotKnown");

export const FleetTable = ({ clusters, isOld }: { clusters: ClusterView[]; isOld: boolean }) => (
  <Table class="fleet" columns={COLUMNS}>
    {clusters.map((cluster) => (
      <ClusterRow key={keyOf(cluster)} cluster={cluster} isOld={isOld} />
    ))}
  </Table>
);

function ClusterRow({ cluster, isOld }: { cluster: ClusterView; isOld: boolean }) {
  const { namespace, name, tasks } = cluster;
  const [nextRun] = tasks.flatMap(({ nextRuns }) => nextRuns).sort();
  return (
    <>
      <tr data-old={isOld}>
        <td>
          <ClusterBadge cluster={cluster} isOld={isOld} />
        </td>
        <th scope="row">
          <a href={linkTo({ cluster: keyOf(cluster) })}>
            <span class="dim">{`${namespace}/`}</span>
            {name}
          </a>
        </th>
        <CoverCell cluster={cluster} isOld={isOld} />
        {TASK_TYPES.map((type) => (
          <td key={type} data-label={columnOf(type)}>
            <LastSuccess cluster={cluster} type={type} />
          </td>
        ))}
        <td data-label="Proof">
          <BestProof proof={cluster.proof} isKnown={!isUnread(cluster)} />
        </td>
        <td data-label="Next run">
          {nextRun ? (
            <RelativeTime time={nextRun} />
          ) : (
            <span class="dim">{isUnread(cluster) ? "unknown" : "none"}</span>
          )}
        </td>
        <td class="tally">
          {VERDICTS.map((verdict) => (
            <Tally key={verdict} tasks={tasks} verdict={verdict} />
          ))}
        </td>
      </tr>
      <Troubles cluster={cluster} />
    </>
  );
}

function CoverCell({ cluster, isOld }: { cluster: ClusterView; isOld: boolean }) {
  if (cluster.scratch)
    return (
      <td class="dim" data-label="Protection">
        not needed
      </td>
    );
  const cover = coverOf(cluster);
  return (
    <td
      class="cover"
      data-label="Protection"
      data-verdict={isWaived(cluster) ? "pending" : lookOf(cover)}
      title={COVER_MEANING[cover]}
    >
      {isOld ? `was ${cover}` : cover}
    </td>
  );
}

/** The strongest level that was ever had. */
function BestProof({ proof, isKnown }: { proof: ProofView; isKnown: boolean }) {
  const { restoredAt, restoreSeconds, validatedAt, listedAt, drill } = proof;
  const levels = Object.entries({ restored: restoredAt, validated: validatedAt, listed: listedAt });
  const [level, time] = levels.find(([, at]) => at) ?? [];
  return (
    <>
      {time ? (
        <>
          {`${level} `}
          <RelativeTime time={time} />
          {restoreSeconds !== null && `, in ${formatSpan(restoreSeconds * SECOND_MS)}`}
        </>
      ) : (
        <span class="dim">{isKnown ? "none" : "unknown"}</span>
      )}
      {drill && (
        <span class="drill" data-verdict={DRILL_LOOKS[drill.state].verdict} title={describeDrill(drill)}>
          {`drill ${DRILL_LOOKS[drill.state].label}`}
        </span>
      )}
    </>
  );
}

/** A row of their own gives long messages the table's width. */
function Troubles({ cluster }: { cluster: ClusterView }) {
  const troubles = troublesOf(cluster);
  const lastRead = cluster.error && cluster.readAt;
  if (troubles.length === 0 && !lastRead) return null;
  return (
    <tr class="troubles">
      <td />
      <td colSpan={COLUMNS.length - 1}>
        {troubles.map((trouble) => (
          <p key={trouble} class="reason">
            {trouble}
          </p>
        ))}
        {lastRead && (
          <p>
            Last read <RelativeTime time={lastRead} />
          </p>
        )}
      </td>
    </tr>
  );
}

function Tally({ tasks, verdict }: { tasks: TaskView[]; verdict: Verdict }) {
  const amount = tasks.filter((task) => task.verdict === verdict).length;
  if (amount === 0) return null;
  const label = `${amount} ${verdict}`;
  return (
    <span data-verdict={verdict} role="img" title={label} aria-label={label}>
      <VerdictIcon verdict={verdict} />
      {amount}
    </span>
  );
}

function LastSuccess({ cluster, type }: { cluster: ClusterView; type: TaskType }) {
  const ofType = cluster.tasks.filter((task) => task.type === type && !isRetired(task));
  const latest = lastGoodRun(ofType);
  if (latest) return <RelativeTime time={latest} />;
  if (isUnread(cluster) || ofType.some((task) => !task.historyKnown)) return <span class="dim">unknown</span>;
  return <span class="dim">{ofType.length ? "none yet" : `no ${type}s`}</span>;
}
