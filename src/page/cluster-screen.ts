import type { ClusterView, PlanView, TaskAction, TaskView } from "../api/shapes.ts";
import { describeTask } from "../api/shapes.ts";
import { messageOf } from "../shared/log.ts";
import type { Api } from "./api.ts";
import { type Content, h, type Shape } from "./dom.ts";
import { Feed } from "./feed.ts";
import { Histories } from "./histories.ts";
import { type ListingRules, list } from "./listing.ts";
import { planSection } from "./plan-section.ts";
import { type Route, refine } from "./route.ts";
import type { Screen } from "./screen.ts";
import { taskRow } from "./task-row.ts";
import { relativeTime } from "./time.ts";
import { legend, Timeline } from "./timeline.ts";
import { badge, rankOf } from "./verdicts.ts";
import { announce, button, callout, confirmAct, fact } from "./widgets.ts";

const RULES: ListingRules<TaskView> = {
  noun: "task",
  pageSize: 20,
  textOf: ({ type, name, id, error }) => [type, name, id, error].join(" "),
  has: (task, verdict) => task.verdict === verdict,
};

const ACTS: Record<TaskAction, { verb: string; done: string; consequence?: string }> = {
  run: {
    verb: "Run",
    done: "Started",
    consequence: "It starts now, outside its schedule, and puts load on the nodes.",
  },
  pause: { verb: "Pause", done: "Paused", consequence: "A run under way stops, and none starts until it is resumed." },
  resume: { verb: "Resume", done: "Resumed" },
};

const LISTED_NOTICES = 20;

export class ClusterScreen implements Screen {
  readonly feed: Feed<ClusterView>;
  readonly #plan: Feed<PlanView>;
  readonly #histories: Histories;
  #plannedAfter?: string | null;
  #isActing = false;

  constructor(
    private readonly api: Api,
    readonly title: string,
    private readonly fleetLink: string,
    private readonly redraw: () => void,
  ) {
    this.feed = new Feed(
      () => api.cluster(title),
      () => this.#loaded(),
    );
    this.#plan = new Feed(() => api.plan(title), redraw);
    this.#histories = new Histories(api, title, redraw);
  }

  close(): void {
    this.#histories.want([]);
  }

  /** A plan costs calls to Manager, so it is read once for each sync, not on each refresh. */
  #loaded(): void {
    const { data, error } = this.feed;
    if (data && !error && (data.syncedAt !== this.#plannedAfter || this.#plan.error)) {
      this.#plannedAfter = data.syncedAt;
      this.#plan.load();
    }
    this.redraw();
  }

  render(route: Route): Content {
    const cluster = this.feed.data;
    const isOld = this.feed.isStale;
    return [
      h("a.back", { href: this.fleetLink }, "← All clusters"),
      h(
        "div.heading",
        {},
        h("h1", { tabindex: -1 }, this.title),
        cluster && [badge(cluster.verdict, isOld), button("Resync", () => this.#resync(), this.#isActing)],
      ),
      cluster && [overview(cluster), this.#tasks(cluster, route, isOld), planSection(this.#plan)],
    ];
  }

  #tasks({ tasks, error, observeOnly }: ClusterView, route: Route, isOld: boolean): Shape {
    if (tasks.length === 0) return h("p.card.empty", {}, "This ScyllaCluster has no backups or repairs in its spec.");
    // In the spec's order, rows stay put under the pointer; over several pages, trouble must be on the first.
    const ordered = tasks.length > RULES.pageSize ? tasks.toSorted((a, b) => rankOf(a) - rankOf(b)) : tasks;
    const { shown, filters, search, footer } = list(ordered, route, RULES);
    this.#histories.want(this.feed.isStale ? [] : shown);
    const timeline = new Timeline(tasks, (task) => this.#histories.of(task), route.span === "day" ? 1 : 7);
    const shared = { timeline, isOld, clusterError: error, mayAct: !observeOnly && !this.#isActing };
    const rows = shown.map((task) =>
      taskRow(task, { ...shared, history: this.#histories.of(task), act: (action) => this.#steer(task, action) }),
    );
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    return h(
      "section.card",
      { "aria-label": "Tasks" },
      h("div.toolbar", { "data-old": isOld }, h("h2", {}, "Tasks"), filters, search),
      h("div.scale", {}, h("span.dim", {}, `Times in ${zone}`), timeline.axis(), spanChoice(route)),
      h("ul.tasks", {}, rows),
      footer,
      legend(),
    );
  }

  #steer(task: TaskView, action: TaskAction): void {
    const { verb, done, consequence } = ACTS[action];
    const subject = `${describeTask(task)} of ${this.title}`;
    const act = () =>
      this.#act(`${verb} ${subject}`, async () => {
        await this.api.steer(this.title, task, action);
        announce("done", `${done} ${subject}.`);
      });
    if (consequence) confirmAct(verb, subject, consequence, act);
    else act();
  }

  #resync(): Promise<void> {
    return this.#act(`Resync ${this.title}`, async () => {
      const { verdict } = await this.api.resync(this.title);
      if (verdict === "error") announce("trouble", `The resync of ${this.title} ended, but it is still not in sync.`);
      else announce("done", `${this.title} is in sync.`);
    });
  }

  async #act(label: string, act: () => Promise<void>): Promise<void> {
    this.#isActing = true;
    this.redraw();
    announce("busy", `${label}…`);
    await act().catch((error) => announce("trouble", `${label} failed: ${messageOf(error)}`));
    this.#histories.expire();
    await this.feed.load();
    this.#isActing = false;
    this.redraw();
  }
}

function overview(cluster: ClusterView): Content {
  const { syncedAt, managerId, error, notices } = cluster;
  const more = notices.length - LISTED_NOTICES;
  return [
    h(
      "dl.facts",
      {},
      fact("Last sync", syncedAt ? relativeTime(syncedAt) : "none yet"),
      fact("Id in Manager", managerId ? h("code", {}, managerId) : "not registered"),
    ),
    error && callout("trouble", h("strong", {}, "Not in sync: "), error),
    notices.slice(0, LISTED_NOTICES).map((notice) => callout("notice", notice)),
    more > 0 && callout("notice", `and ${more} more`),
  ];
}

function spanChoice(route: Route): Shape {
  const choice = (label: string, span: Route["span"]) =>
    h("button", { "aria-pressed": route.span === span, onclick: () => refine({ span }) }, label);
  return h(
    "div.spans",
    { role: "group", "aria-label": "Reach of the timeline" },
    choice("Day", "day"),
    choice("Week", undefined),
  );
}
