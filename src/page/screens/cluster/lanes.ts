// What a timeline shows, worked out without the DOM or a clock.

import type { RunView, TaskView } from "../../../api/shapes.ts";
import { TASK_TYPES } from "../../../api/shapes.ts";
import { MINUTE_MS } from "../../../shared/time.ts";
import { mention } from "../../tasks.ts";
import type { History } from "./history-reader.ts";

export interface Stretch {
  from: number;
  to: number;
}

export type MarkKind = "success" | "failure" | "stopped" | "running" | "coming" | "collision";

export interface Mark extends Stretch {
  kind: MarkKind;
  /** More than one where runs are too close to draw apart. */
  runs: number;
  detail?: string;
}

/** For each task, the starts of its coming runs that meet another's, and that task. */
export type Collisions = Map<TaskView, Map<number, TaskView>>;

const KIND_OF_STATUS: Record<string, MarkKind> = {
  DONE: "success",
  ERROR: "failure",
  RUNNING: "running",
  STOPPING: "running",
  passed: "success",
  failed: "failure",
};

export const kindOf = ({ status, outcome }: RunView): MarkKind => KIND_OF_STATUS[outcome ?? status] ?? "stopped";

export function stretchOf(run: RunView, now: number): Stretch {
  const from = Date.parse(run.startedAt ?? run.endedAt ?? "");
  return { from, to: run.endedAt ? Date.parse(run.endedAt) : kindOf(run) === "running" ? now : from };
}

const successesIn = (history: History | undefined): Stretch[] =>
  (history?.runs ?? []).filter((run) => kindOf(run) === "success").map((run) => stretchOf(run, 0));

/** The median of the latest successes; with none known, only a shared start counts as a collision. */
function usualDuration(history: History | undefined): number {
  const durations = successesIn(history)
    .slice(0, 9)
    .map(({ from, to }) => to - from)
    .sort((a, b) => a - b);
  return Math.max(durations[durations.length >> 1] ?? 0, 1);
}

/** Manager runs one task of a type at a time, and fails another that starts meanwhile. */
export function findCollisions(
  tasks: TaskView[],
  historyOf: (task: TaskView) => History | undefined,
  until: number,
): Collisions {
  const collisions: Collisions = new Map(tasks.map((task) => [task, new Map()]));
  for (const type of TASK_TYPES) {
    const runs = tasks
      .filter((task) => task.type === type)
      .flatMap((task) => {
        const duration = usualDuration(historyOf(task));
        const starts = task.nextRuns.map(Date.parse).filter((from) => from <= until);
        return starts.map((from) => ({ task, from, to: from + duration }));
      })
      .sort((a, b) => a.from - b.from);
    let busy: (typeof runs)[number] | undefined;
    for (const run of runs) {
      if (busy && run.from < busy.to && run.task !== busy.task) {
        collisions.get(run.task)?.set(run.from, busy.task);
        collisions.get(busy.task)?.set(busy.from, run.task);
      }
      if (!busy || run.to > busy.to) busy = run;
    }
  }
  return collisions;
}

/** A wait this many times the schedule's longest has missed a run, and is more than retries explain. */
const GAP_FACTOR = 1.5;

/** The stretches in which the task should have succeeded and did not. */
export function findGaps(task: TaskView, history: History | undefined, now: number): Stretch[] {
  const coming = task.nextRuns.map(Date.parse);
  const waits = coming.slice(1).map((at, index) => at - (coming[index] ?? at));
  const tolerated = waits.length ? Math.max(...waits, MINUTE_MS) * GAP_FACTOR : Infinity;
  const successes = successesIn(history);
  const gaps = successes.flatMap((later, index) => {
    const earlier = successes[index + 1];
    return earlier && later.from - earlier.to > tolerated ? [{ from: earlier.to, to: later.from }] : [];
  });
  // An error may mean only that Manager cannot be asked, or that an edit was refused while the old task runs on.
  const isBehind =
    ["overdue", "failed", "paused"].includes(task.verdict) ||
    (task.verdict === "error" && !task.id && task.historyKnown);
  if (!isBehind) return gaps;
  const since = Math.max(task.lastSuccess ? Date.parse(task.lastSuccess) : -Infinity, successes[0]?.to ?? -Infinity);
  return [{ from: since, to: now }, ...gaps];
}

/** Bounds the marks of one kind in a lane. */
const MARKS_ACROSS = 200;

export function findMarks(
  task: TaskView,
  history: History | undefined,
  collisions: Map<number, TaskView> | undefined,
  view: Stretch & { now: number },
): Mark[] {
  const duration = usualDuration(history);
  const past = (history?.runs ?? []).toReversed().map((run): Mark => {
    return { ...stretchOf(run, view.now), kind: kindOf(run), runs: 1, detail: run.cause ?? undefined };
  });
  const coming = task.nextRuns.map(Date.parse).map((from): Mark => {
    const other = collisions?.get(from);
    return {
      from,
      to: from + duration,
      kind: other ? "collision" : "coming",
      runs: 1,
      detail: other && mention(other),
    };
  });

  const marks: Mark[] = [];
  const latest = new Map<MarkKind, Mark>();
  for (const mark of [...past, ...coming].filter(({ from, to }) => to >= view.from && from <= view.to)) {
    const before = latest.get(mark.kind);
    if (before && mark.from - before.to < (view.to - view.from) / MARKS_ACROSS) {
      Object.assign(before, { to: Math.max(before.to, mark.to), runs: before.runs + 1 });
    } else {
      marks.push(mark);
      latest.set(mark.kind, mark);
    }
  }
  return marks;
}
