import { useEffect, useMemo } from "preact/hooks";
import { type ClusterView, type TaskView, VERDICTS } from "../../../api/shapes.ts";
import { DAY_MS } from "../../../shared/time.ts";
import { Filters, ListingFooter, SearchBox } from "../../components/listing-controls.tsx";
import { type ListingRules, useListing } from "../../hooks/use-listing.ts";
import { type Route, refine } from "../../route.ts";
import { identityOf, isRetired } from "../../tasks.ts";
import { now } from "../../time.ts";
import { findCollisions } from "./lanes.ts";
import { scaleAround } from "./scale.ts";
import { TaskRow } from "./task-row.tsx";
import { Axis, Legend } from "./timeline.tsx";
import type { Act } from "./use-cluster-acts.ts";
import type { HeldRow } from "./use-held-row.ts";
import type { Histories } from "./use-histories.ts";

const RULES: ListingRules<TaskView> = {
  noun: "task",
  pageSize: 20,
  textOf: ({ type, name, id, source, error }) => [type, name, id, source, error].join(" "),
  namesOf: ({ name }) => [name],
  has: (task, verdict) => task.verdict === verdict,
};

/** A monthly run may meet a weekly one only once or twice a year. */
const COLLISIONS_AHEAD_MS = 366 * DAY_MS;

interface TaskSectionProps {
  cluster: ClusterView;
  route: Route;
  histories: Histories;
  isOld: boolean;
  heldRow: HeldRow;
  whyOff: string | undefined;
  onSteer(task: TaskView, action: Act): void;
}

export function TaskSection({ cluster, route, histories, heldRow, isOld, whyOff, onSteer }: TaskSectionProps) {
  const tasks = useMemo(() => cluster.tasks.filter((task) => !isRetired(task)), [cluster]);
  const { hold, standIn } = heldRow;
  const { reader, historyOf } = histories;
  // In the spec's order, rows stay put under the pointer; over several pages, trouble must be on the first.
  const ordered = useMemo(() => {
    const rankOf = (task: TaskView) => VERDICTS.indexOf(standIn(task).verdict);
    return tasks.length > RULES.pageSize ? tasks.toSorted((a, b) => rankOf(a) - rankOf(b)) : tasks;
  }, [tasks, standIn]);
  const listing = useListing(ordered, route, RULES, standIn);
  const collisions = useMemo(() => findCollisions(tasks, historyOf, now() + COLLISIONS_AHEAD_MS), [tasks, historyOf]);
  useEffect(() => reader.want(isOld ? [] : listing.shown));

  if (tasks.length === 0) return <p class="card empty">This ScyllaCluster has no backups or repairs in its spec.</p>;
  const scale = scaleAround(now(), route.span === "day" ? 1 : 7);
  return (
    <section class="card" aria-label="Tasks">
      <div class="toolbar" data-old={isOld}>
        <h2>Tasks</h2>
        <Filters listing={listing} />
        <SearchBox listing={listing} />
      </div>
      <div class="scale">
        <span class="dim">{`Times in ${Intl.DateTimeFormat().resolvedOptions().timeZone}`}</span>
        <Axis scale={scale} />
        <fieldset class="spans" aria-label="Reach of the timeline">
          <SpanChoice label="Day" span="day" route={route} />
          <SpanChoice label="Week" span={undefined} route={route} />
        </fieldset>
      </div>
      <ul class="tasks">
        {listing.shown.map((task) => (
          <TaskRow
            key={identityOf(task)}
            task={task}
            history={historyOf(task)}
            collisions={collisions.get(task)}
            scale={scale}
            clusterError={cluster.error}
            isOld={isOld}
            whyOff={whyOff}
            onSteer={(action, row) => {
              if (row) hold(task, row);
              onSteer(task, action);
            }}
          />
        ))}
      </ul>
      <ListingFooter listing={listing} />
      <Legend />
    </section>
  );
}

const SpanChoice = ({ label, span, route }: { label: string; span: Route["span"]; route: Route }) => (
  <button type="button" aria-pressed={route.span === span} onClick={() => refine({ span })}>
    {label}
  </button>
);
