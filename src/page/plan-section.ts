import type { ChangeView, PlanView, TaskPlan } from "../api/shapes.ts";
import { describeTask } from "../api/shapes.ts";
import { type Content, h, type Shape } from "./dom.ts";
import type { Feed } from "./feed.ts";
import { formatClock } from "./time.ts";
import { callout, count, table } from "./widgets.ts";

const LISTED_STEPS = 50;

export function planSection({ data, error, loadedAt }: Feed<PlanView>): Shape {
  const title = data && !error ? `What a sync would do, as of ${formatClock(loadedAt)}` : "What a sync would do";
  const waiting = h("p.dim", {}, "Reading…");
  return h(
    "section.card.plan",
    { "aria-label": "Plan" },
    h("div.toolbar", {}, h("h2", {}, "Plan"), h("span.dim", {}, title)),
    h("div.body", {}, error ? callout("trouble", `The plan cannot be read: ${error}`) : data ? body(data) : waiting),
  );
}

function body({ error, notices, registration, tasks, orphanedBackups }: PlanView): Content {
  const steps = tasks.filter(({ action }) => action !== "none");
  const registers = registration.action !== "none";
  const warnings = [...orphanedBackups.map(({ message }) => message), ...notices];
  return [
    error && callout("trouble", error),
    warnings.slice(0, LISTED_STEPS).map((warning) => callout("notice", warning)),
    registers && step(registration.action, "the cluster's registration", changesTable(registration.changes)),
    steps.slice(0, LISTED_STEPS).map(taskStep),
    steps.length > LISTED_STEPS &&
      h("p.dim", {}, `And ${count(steps.length - LISTED_STEPS, "more task")}; scylla-task-sync plan lists them all.`),
    !error && !registers && steps.length === 0 && h("p", {}, "Nothing to do: Manager holds what the spec asks for."),
  ];
}

const step = (action: string, subject: string, ...content: Content[]) =>
  h("div.step", {}, h("h3", {}, h("span.action", { "data-action": action }, action), " ", subject), content);

const taskStep = (task: TaskPlan) =>
  step(
    task.action,
    describeTask(task),
    task.error && h("p.note.trouble", {}, task.error),
    task.notice && h("p.note.notice", {}, task.notice),
    task.runsAtOnce && h("p.note.notice", {}, "it runs as soon as it is written"),
    changesTable(task.changes),
  );

function changesTable(changes: ChangeView[]): Content {
  const value = (side: unknown) =>
    h("td", {}, side === undefined ? h("span.dim", {}, "–") : h("code", {}, JSON.stringify(side)));
  const rows = changes.map(({ field, from, to }) => h("tr", {}, h("td", {}, field), value(from), value(to)));
  return rows.length > 0 && table("table.changes", ["Field", "In Manager", "After the sync"], rows);
}
