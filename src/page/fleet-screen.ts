import type { ClusterView } from "../api/shapes.ts";
import { describeTask, keyOf, type TaskType, VERDICTS } from "../api/shapes.ts";
import type { Api } from "./api.ts";
import { type Content, h, type Shape } from "./dom.ts";
import { Feed } from "./feed.ts";
import { type ListingRules, list } from "./listing.ts";
import { linkTo, type Route } from "./route.ts";
import type { Screen } from "./screen.ts";
import { relativeTime } from "./time.ts";
import { badge, icon, isTrouble, MEANING, rankOf } from "./verdicts.ts";
import { count, table } from "./widgets.ts";

const RULES: ListingRules<ClusterView> = {
  noun: "cluster",
  pageSize: 50,
  textOf: (cluster) =>
    [keyOf(cluster), cluster.error, ...cluster.tasks.flatMap(({ name, error }) => [name, error])].join(" "),
  // A worse task must not hide a paused one, and one good task does not make a cluster ok.
  has: (cluster, verdict) =>
    cluster.verdict === verdict || (verdict !== "ok" && cluster.tasks.some((task) => task.verdict === verdict)),
};

export function fleetScreen(api: Api, redraw: () => void): Screen {
  const feed = new Feed(async () => (await api.fleet()).sort((a, b) => rankOf(a) - rankOf(b)), redraw);
  return {
    title: "Clusters",
    feed,
    render: (route) => [
      h("div.heading", {}, h("h1", { tabindex: -1 }, "Clusters"), feed.data && summary(feed.data, feed.isStale)),
      feed.data && renderFleet(feed.data, route, feed.isStale),
    ],
  };
}

function summary(clusters: ClusterView[], isStale: boolean): Shape {
  const tasks = clusters.reduce((sum, cluster) => sum + cluster.tasks.length, 0);
  const troubled = clusters.filter(isTrouble).length;
  const attention = `${troubled.toLocaleString("en")} ${troubled === 1 ? "needs" : "need"} attention`;
  return h(
    "p.summary",
    {},
    `${count(clusters.length, "cluster")} with ${count(tasks, "task")}`,
    troubled > 0 && !isStale && [" · ", h("strong", {}, attention)],
  );
}

function renderFleet(clusters: ClusterView[], route: Route, isStale: boolean): Content {
  if (clusters.length === 0) {
    return h("p.card.empty", {}, "There is no ScyllaCluster that the service watches and this token may list.");
  }
  const { shown, filters, search, footer } = list(clusters, route, RULES);
  const columns = ["Verdict", "Cluster", "Tasks", "Last backup", "Last repair", "Next run"];
  const rows = shown.map((cluster) => row(cluster, isStale));
  return [
    h("div.tiles", { "data-old": isStale }, filters),
    h("section.card", {}, h("div.toolbar", {}, search), rows.length > 0 && table("table.fleet", columns, rows), footer),
  ];
}

function row(cluster: ClusterView, isOld: boolean): Shape {
  const key = keyOf(cluster);
  const link = h("a", { href: linkTo({ cluster: key }) }, h("span.dim", {}, `${cluster.namespace}/`), cluster.name);
  const [nextRun] = cluster.tasks.flatMap(({ nextRuns }) => nextRuns).sort();
  return h(
    "tr",
    { key, "data-old": isOld },
    h("td", {}, badge(cluster.verdict, isOld)),
    h("th", { scope: "row" }, link, h("p.reason", {}, reason(cluster))),
    h("td.tally", {}, tally(cluster)),
    h("td", { "data-label": "Last backup" }, lastSuccess(cluster, "backup")),
    h("td", { "data-label": "Last repair" }, lastSuccess(cluster, "repair")),
    h("td", { "data-label": "Next run" }, nextRun ? relativeTime(nextRun) : h("span.dim", {}, "none")),
  );
}

function reason(cluster: ClusterView): Content {
  const { error, verdict, tasks, notices } = cluster;
  if (error) return error;
  const worst = tasks.find((task) => task.verdict === verdict && (task.error || isTrouble(task)));
  if (worst) return `${describeTask(worst)}: ${worst.error ?? MEANING[verdict]}`;
  return notices[0] ?? (tasks.length === 0 && "no backups or repairs in its spec");
}

function tally({ tasks }: ClusterView): Content {
  return VERDICTS.map((verdict) => {
    const amount = tasks.filter((task) => task.verdict === verdict).length;
    const label = `${amount} ${verdict}`;
    const props = { "data-verdict": verdict, role: "img", title: label, "aria-label": label };
    return amount > 0 && h("span", props, icon(verdict), String(amount));
  });
}

function lastSuccess({ tasks }: ClusterView, type: TaskType): Content {
  const ofType = tasks.filter((task) => task.type === type);
  const times = ofType.flatMap((task) => task.lastSuccess ?? []);
  const latest = times.sort().at(-1);
  return latest ? relativeTime(latest) : h("span.dim", {}, ofType.length ? "none yet" : `no ${type}s`);
}
