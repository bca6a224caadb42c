import type { TaskView } from "../api/shapes.ts";
import { DAY_MS, WEEKDAYS } from "../shared/time.ts";
import { type Content, h, type Shape } from "./dom.ts";
import type { History } from "./histories.ts";
import {
  type Collisions,
  findCollisions,
  findGaps,
  findMarks,
  type Mark,
  type MarkKind,
  type Stretch,
} from "./lanes.ts";
import { formatHour, formatMoment, formatSpan, now } from "./time.ts";
import { count } from "./widgets.ts";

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

export const legend = (): Shape =>
  h(
    "ul.legend",
    {},
    Object.entries(MARK_NAMES).map(([kind, name]) => h("li", {}, h("span.mark", { "data-kind": kind }), name)),
    h("li", {}, h("span.gap"), "no success"),
  );

export class Timeline {
  readonly #view: Stretch & { now: number };
  readonly #ticks: Date[] = [];
  readonly #collisions: Collisions;

  constructor(
    tasks: TaskView[],
    private readonly historyOf: (task: TaskView) => History | undefined,
    private readonly daysEachWay: number,
  ) {
    const moment = now();
    this.#view = { now: moment, from: moment - daysEachWay * DAY_MS, to: moment + daysEachWay * DAY_MS };
    this.#collisions = findCollisions(tasks, historyOf, moment + 7 * DAY_MS);
    const tick = new Date(this.#view.from);
    for (
      tick.setHours(0, 0, 0, 0);
      +tick < this.#view.to;
      tick.setHours(tick.getHours() + (daysEachWay > 1 ? 24 : 6))
    ) {
      if (+tick >= this.#view.from) this.#ticks.push(new Date(tick));
    }
  }

  axis(): Shape {
    const labels = this.#ticks.map((tick) => {
      const day = [h("span.weekday", {}, `${WEEKDAYS[tick.getDay()]} `), String(tick.getDate())];
      return h(
        "span.tick",
        { style: this.#place(+tick) },
        this.daysEachWay === 1 && tick.getHours() ? formatHour(tick) : day,
      );
    });
    return h("div.axis", { "aria-hidden": true }, labels, h("span.now", {}, "now"));
  }

  firstCollision(task: TaskView): { at: number; other: TaskView; total: number } | undefined {
    const collisions = [...(this.#collisions.get(task) ?? [])].sort(([a], [b]) => a - b);
    return collisions[0] && { at: collisions[0][0], other: collisions[0][1], total: collisions.length };
  }

  lane(task: TaskView): Shape {
    const history = this.historyOf(task);
    const marks = findMarks(task, history, this.#collisions.get(task), this.#view);
    const gaps = findGaps(task, history, this.#view.now).filter(({ to }) => to > this.#view.from);
    return h(
      "div.lane",
      { role: "img", "aria-label": describeLane(marks, gaps), "aria-busy": !history },
      this.#ticks.map((tick) => h("span.tick", { style: this.#place(+tick) })),
      this.#unknown(task, history),
      gaps.slice(0, MAX_GAPS).map((gap) => this.#gap(gap)),
      marks.map((mark) =>
        h("span.mark", { "data-kind": mark.kind, style: this.#place(mark.from, mark.to), title: describeMark(mark) }),
      ),
      h("span.now"),
    );
  }

  #gap({ from, to }: Stretch): Shape {
    const title = from === -Infinity ? "no success on record" : `no success for ${formatSpan(to - from)}`;
    return h("span.gap", { style: this.#place(from, to), title });
  }

  /** An empty stretch must mean that nothing ran there, never that nothing was read. */
  #unknown({ nextRuns }: TaskView, history: History | undefined): Content {
    const { from, to, now } = this.#view;
    const oldest = history?.runs.at(-1)?.startedAt;
    const readFrom = history && !history.isCut ? from : oldest ? Date.parse(oldest) : now;
    const listedTo = nextRuns.length < FEWEST_LISTED ? to : Date.parse(nextRuns.at(-1) ?? "");
    const past = history ? (history.error ? "past runs unknown" : "earlier runs not shown") : "reading…";
    const cover = (start: number, end: number, title: string) =>
      start < end && h("span.unknown", { style: this.#place(start, end), title }, title);
    return [cover(from, readFrom, past), cover(listedTo, to, "later runs not shown")];
  }

  #share(at: number): number {
    const { from, to } = this.#view;
    return Math.min(1, Math.max(0, (at - from) / (to - from)));
  }

  #place(from: number, to = from): string {
    const percent = (share: number) => `${(share * 100).toFixed(2)}%`;
    const width = to > from ? `;width:${percent(this.#share(to) - this.#share(from))}` : "";
    return `left:${percent(this.#share(from))}${width}`;
  }
}

function describeMark({ kind, from, to, runs, detail }: Mark): string {
  if (runs > 1) return `${MARK_NAMES[kind]}: ${runs} runs, ${formatMoment(from)} to ${formatMoment(to)}`;
  if (kind === "coming") return `due ${formatMoment(from)}`;
  if (kind === "collision") return `due ${formatMoment(from)}, collides with ${JSON.stringify(detail)}`;
  return `${MARK_NAMES[kind]}: ${formatMoment(from)}, ${formatSpan(to - from)}${detail ? `, ${detail}` : ""}`;
}

function describeLane(marks: Mark[], gaps: Stretch[]): string {
  const parts = Object.entries(MARK_NAMES).flatMap(([kind, name]) => {
    const runs = marks.reduce((sum, mark) => sum + (mark.kind === kind ? mark.runs : 0), 0);
    return runs ? `${runs} ${kind === "collision" ? "colliding" : name}` : [];
  });
  return `Runs: ${parts.join(", ") || "none"}${gaps.length ? `; ${count(gaps.length, "gap")}` : ""}`;
}
