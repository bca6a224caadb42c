import {
  type ClusterView,
  describeTask,
  isTrouble,
  keyOf,
  TASK_TYPES,
  type TaskType,
  type TaskView,
  VERDICTS,
  type Verdict,
} from "../../../api/shapes.ts";
import { Badge, MEANING, VerdictIcon } from "../../components/verdicts.tsx";
import { RelativeTime, Table } from "../../components/widgets.tsx";
import { linkTo } from "../../route.ts";

const columnOf = (type: TaskType) => `Last ${type}`;
const COLUMNS = ["Verdict", "Cluster", "Tasks", ...TASK_TYPES.map(columnOf), "Next run"];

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
    <tr data-old={isOld}>
      <td>
        <Badge verdict={cluster.verdict} isOld={isOld} />
      </td>
      <th scope="row">
        <a href={linkTo({ cluster: keyOf(cluster) })}>
          <span class="dim">{`${namespace}/`}</span>
          {name}
        </a>
        <p class="reason">{reasonOf(cluster)}</p>
      </th>
      <td class="tally">
        {VERDICTS.map((verdict) => (
          <Tally key={verdict} tasks={tasks} verdict={verdict} />
        ))}
      </td>
      {TASK_TYPES.map((type) => (
        <td key={type} data-label={columnOf(type)}>
          <LastSuccess tasks={tasks} type={type} />
        </td>
      ))}
      <td data-label="Next run">{nextRun ? <RelativeTime time={nextRun} /> : <span class="dim">none</span>}</td>
    </tr>
  );
}

function reasonOf({ error, verdict, tasks, notices }: ClusterView): string | undefined {
  if (error) return error;
  const worst = tasks.find((task) => task.verdict === verdict && (task.error || isTrouble(verdict)));
  if (worst) return `${describeTask(worst)}: ${worst.error ?? MEANING[verdict]}`;
  return notices[0] ?? (tasks.length === 0 ? "no backups or repairs in its spec" : undefined);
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

function LastSuccess({ tasks, type }: { tasks: TaskView[]; type: TaskType }) {
  const ofType = tasks.filter((task) => task.type === type);
  const times = ofType.flatMap((task) => task.lastSuccess ?? []);
  const latest = times.sort().at(-1);
  return latest ? (
    <RelativeTime time={latest} />
  ) : (
    <span class="dim">{ofType.length ? "none yet" : `no ${type}s`}</span>
  );
}
