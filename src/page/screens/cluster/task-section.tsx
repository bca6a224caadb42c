import { useEffect, useMemo } from "preact/hooks";
import { type ClusterView, type TaskAction, type TaskView, taskKey } from "../../../api/shapes.ts";
import { DAY_MS } from "../../../shared/time.ts";
import { Filters, ListingFooter, SearchBox } from "../../components/listing-controls.tsx";
import { worstFirst } from "../../components/verdicts.tsx";
import { type ListingRules, useListing } from "../../hooks/use-listing.ts";
import { type Route, refine } from "../../route.ts";
import { now } from "../../time.ts";
import { findCollisions } from "./lanes.ts";
import { scaleAround } from "./scale.ts";
import { TaskRow } from "./task-row.tsx";
import { Axis, Legend } from "./timeline.tsx";
import type { Histories } from "./use-histories.ts";

const RULES: ListingRules<TaskView> = {
  noun: "task",
  pageSize: 20,
  textOf: ({ type, name, id, error }) => [type, name, id, error].join(" "),
  has: (task, verdict) => task.verdict === verdict,
};

interface TaskSectionProps {
  cluster: ClusterView;
  route: Route;
  histories: Histories;
  isOld: boolean;
  mayAct: boolean;
  onSteer(task: TaskView, action: TaskAction): void;
}

export function TaskSection({ cluster, route, histories, isOld, mayAct, onSteer }: TaskSectionProps) {
  const { tasks } = cluster;
  const { reader, historyOf } = histories;
  // In the spec's order, rows stay put under the pointer; over several pages, trouble must be on the first.
  const ordered = useMemo(() => (tasks.length > RULES.pageSize ? worstFirst(tasks) : tasks), [tasks]);
  const listing = useListing(ordered, route, RULES);
  const collisions = useMemo(() => findCollisions(tasks, historyOf, now() + 7 * DAY_MS), [tasks, historyOf]);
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
            key={taskKey(task)}
            task={task}
            history={historyOf(task)}
            collisions={collisions.get(task)}
            scale={scale}
            clusterError={cluster.error}
            isOld={isOld}
            mayAct={mayAct}
            onSteer={(action) => onSteer(task, action)}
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
