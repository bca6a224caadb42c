import type { RunView, TaskAction, TaskView } from "../api/shapes.ts";
import { describeTask, taskKey } from "../api/shapes.ts";
import { type Content, h, type Shape } from "./dom.ts";
import type { History } from "./histories.ts";
import { kindOf, stretchOf } from "./lanes.ts";
import { formatMoment, formatSpan, now, relativeTime } from "./time.ts";
import { MARK_NAMES, type Timeline } from "./timeline.ts";
import { badge, isTrouble, MEANING } from "./verdicts.ts";
import { button, count, table } from "./widgets.ts";

export interface RowContext {
  timeline: Timeline;
  history: History | undefined;
  isOld: boolean;
  mayAct: boolean;
  /** The cluster's error is shown once, above its tasks. */
  clusterError: string | null;
  act(action: TaskAction): void;
}

const LISTED_RUNS = 10;

export function taskRow(task: TaskView, context: RowContext): Shape {
  const { timeline, history, isOld } = context;
  return h(
    "li.task",
    { key: taskKey(task), "data-old": isOld },
    h(
      "div.about",
      {},
      h("h3", {}, task.name || "(no name)"),
      h("p", {}, badge(task.verdict, isOld), h("span.dim", {}, task.type)),
    ),
    h(
      "div.story",
      {},
      timeline.lane(task),
      notes(task, context),
      h("details", {}, h("summary", {}, facts(task)), details(task, history)),
    ),
    h("div.acts", {}, buttons(task, context)),
  );
}

function facts({ lastSuccess, nextRuns: [nextRun], maxAge }: TaskView): Content {
  return [
    lastSuccess ? ["Last success ", relativeTime(lastSuccess)] : "No success yet",
    maxAge && ` (objective: ${maxAge})`,
    nextRun ? [" · next ", relativeTime(nextRun), `, ${formatMoment(Date.parse(nextRun))}`] : " · no run is scheduled",
  ];
}

function notes(task: TaskView, { timeline, history, clusterError }: RowContext): Content {
  const note = (kind: string, text: string) => h(`p.note.${kind}`, {}, text);
  const collision = timeline.firstCollision(task);
  const [latest] = history?.runs ?? [];
  const hang = latest?.startedAt && kindOf(latest) === "running" && now() - Date.parse(latest.startedAt);
  return [
    task.verdict === "overdue" &&
      note("trouble", `overdue: ${hang ? `a run has been going for ${formatSpan(hang)}` : MEANING.overdue}`),
    task.error && task.error !== clusterError && note(isTrouble(task) ? "trouble" : "plain", task.error),
    task.notice && note("notice", task.notice),
    collision &&
      note(
        "notice",
        `collides with ${describeTask(collision.other)} on ${formatMoment(collision.at)}` +
          `${collision.total > 1 ? `; ${count(collision.total, "collision")} ahead` : ""}`,
      ),
    history?.error && !clusterError && note("notice", `past runs cannot be read: ${history.error}`),
  ];
}

function details({ id }: TaskView, history: History | undefined): Content {
  const rows = history?.runs.slice(0, LISTED_RUNS).map(runRow) ?? [];
  return [
    rows.length > 0 && table("table.runs", ["Started", "Took", "Outcome"], rows),
    h("p.dim", {}, id ? ["Task id ", h("code", {}, id)] : "Manager does not hold this task."),
  ];
}

function runRow(run: RunView): Shape {
  const { from, to } = stretchOf(run, now());
  const cells = Number.isNaN(from) ? ["", ""] : [formatMoment(from), formatSpan(to - from)];
  cells.push([MARK_NAMES[kindOf(run)], run.cause].filter(Boolean).join(": "));
  return h(
    "tr",
    { key: run.id },
    cells.map((cell) => h("td", {}, cell)),
  );
}

function buttons(task: TaskView, { mayAct, act }: RowContext): Content {
  const isOff = !mayAct || !task.id;
  const subject = describeTask(task);
  return [
    button("Run", () => act("run"), isOff || task.verdict === "running", subject),
    button(
      task.disabled ? "Resume" : "Pause",
      () => act(task.disabled ? "resume" : "pause"),
      isOff || task.suspended,
      subject,
    ),
  ];
}
