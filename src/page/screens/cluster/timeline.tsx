import type { TaskView } from "../../../api/shapes.ts";
import { WEEKDAYS } from "../../../shared/time.ts";
import { count } from "../../count.ts";
import { formatHour, formatMoment, formatSpan } from "../../time.ts";
import type { History } from "./history-reader.ts";
import { findGaps, findMarks, type Mark, type MarkKind, type Stretch } from "./lanes.ts";
import { placeOn, type Scale } from "./scale.ts";

export const MARK_NAMES: Record<MarkKind, string> = {
  success: "succeeded",
  failure: "failed",
  stopped: "stopped",
  running: "running",
  coming: "coming",
  collision: "collides",
};

const MAX_GAPS = 50;
/** The API lists at least this many coming runs of a task that has them, so a shorter list is whole. */
const FEWEST_LISTED = 20;

export const Legend = () => (
  <ul class="legend">
    {Object.entries(MARK_NAMES).map(([kind, name]) => (
      <li key={kind}>
        <span class="mark" data-kind={kind} />
        {name}
      </li>
    ))}
    <li>
      <span class="gap" />
      no success
    </li>
  </ul>
);

export const Axis = ({ scale }: { scale: Scale }) => (
  <div class="axis" aria-hidden="true">
    {scale.ticks.map((tick) => (
      <span key={+tick} class="tick" style={placeOn(scale, +tick)}>
        {scale.daysEachWay === 1 && tick.getHours() ? (
          formatHour(tick)
        ) : (
          <>
            <span class="weekday">{`${WEEKDAYS[tick.getDay()]} `}</span>
            {tick.getDate()}
          </>
        )}
      </span>
    ))}
    <span class="now">now</span>
  </div>
);

export interface LaneProps {
  task: TaskView;
  history: History | undefined;
  /** The starts of the task's coming runs that meet another's, and that task. */
  collisions: Map<number, TaskView> | undefined;
  scale: Scale;
}

export function Lane({ task, history, collisions, scale }: LaneProps) {
  const marks = findMarks(task, history, collisions, scale);
  const gaps = findGaps(task, history, scale.now).filter(({ to }) => to > scale.from);
  return (
    <div class="lane" role="img" aria-label={describeLane(marks, gaps)} aria-busy={!history}>
      {scale.ticks.map((tick) => (
        <span key={+tick} class="tick" style={placeOn(scale, +tick)} />
      ))}
      <Unknown task={task} history={history} scale={scale} />
      {gaps.slice(0, MAX_GAPS).map((gap) => (
        <span key={gap.from} class="gap" style={placeOn(scale, gap.from, gap.to)} title={describeGap(gap)} />
      ))}
      {marks.map((mark) => (
        <span
          key={`${mark.kind} ${mark.from}`}
          class="mark"
          data-kind={mark.kind}
          style={placeOn(scale, mark.from, mark.to)}
          title={describeMark(mark)}
        />
      ))}
      <span class="now" />
    </div>
  );
}

/** An empty stretch must mean that nothing ran there, never that nothing was read. */
function Unknown({ task: { nextRuns }, history, scale }: Omit<LaneProps, "collisions">) {
  const oldest = history?.runs.at(-1)?.startedAt;
  const readFrom = history && !history.isCut ? scale.from : oldest ? Date.parse(oldest) : scale.now;
  const listedTo = nextRuns.length < FEWEST_LISTED ? scale.to : Date.parse(nextRuns.at(-1) ?? "");
  const past = history ? (history.error ? "past runs unknown" : "earlier runs not shown") : "reading…";
  return (
    <>
      <Cover scale={scale} from={scale.from} to={readFrom} label={past} />
      <Cover scale={scale} from={listedTo} to={scale.to} label="later runs not shown" />
    </>
  );
}

const Cover = ({ scale, from, to, label }: Stretch & { scale: Scale; label: string }) =>
  from < to ? (
    <span class="unknown" style={placeOn(scale, from, to)} title={label}>
      {label}
    </span>
  ) : null;

const describeGap = ({ from, to }: Stretch): string =>
  from === -Infinity ? "no success on record" : `no success for ${formatSpan(to - from)}`;

function describeMark({ kind, from, to, runs, detail }: Mark): string {
  if (runs > 1) return `${MARK_NAMES[kind]}: ${runs} runs, ${formatMoment(from)} to ${formatMoment(to)}`;
  if (kind === "coming") return `due ${formatMoment(from)}`;
  if (kind === "collision") return `due ${formatMoment(from)}, collides with ${detail}`;
  return `${MARK_NAMES[kind]}: ${formatMoment(from)}, ${formatSpan(to - from)}${detail ? `, ${detail}` : ""}`;
}

function describeLane(marks: Mark[], gaps: Stretch[]): string {
  const parts = Object.entries(MARK_NAMES).flatMap(([kind, name]) => {
    const runs = marks.reduce((sum, mark) => sum + (mark.kind === kind ? mark.runs : 0), 0);
    return runs ? `${runs} ${kind === "collision" ? "colliding" : name}` : [];
  });
  return `Runs: ${parts.join(", ") || "none"}${gaps.length ? `; ${count(gaps.length, "gap")}` : ""}`;
}
