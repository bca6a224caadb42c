import { Fleet } from "../../src/api/fleet.ts";
import { Metrics } from "../../src/api/metrics.ts";
import { renderUnwatched } from "../../src/api/namespace-metrics.ts";
import { readStored, writeState } from "../../src/controllers/cluster/state.ts";
import { KEY } from "../unit/site.ts";
import { SERVICE } from "./helm.ts";

const MINUTE = 60_000;
const SWEEP_MINUTES = 5;

export const RELEASE = { job: SERVICE, namespace: "ops" };
export const CLUSTER = { ...RELEASE, cluster_namespace: "prod", cluster: "db" };

const showLabels = (labels) => Object.entries(labels).map(([key, value]) => `${key}=${JSON.stringify(value)}`);

export const selector = (name, labels) => `${name}{${showLabels(labels)}}`;

/** A check for promtool that exactly these alerts fire at that minute. */
export const firingAt = (minute, alerts) => ({
  expr: 'ALERTS{alertstate="firing"}',
  eval_time: `${minute}m`,
  exp_samples: alerts.map((labels) => ({ labels: selector("ALERTS", { ...labels, alertstate: "firing" }), value: 1 })),
});

/** Scrapes a site's real metrics each minute, and makes a promtool test of them. It starts with no memory. */
export class Watch {
  isRedisDown = false;
  isServiceDown = false;
  isSyncing = true;
  /** As for replicas that have started since the namespace was forbidden. */
  isForbidden = false;
  /** Sites of other clusters on the same clock, by the name to show them under. */
  neighbours = {};
  /** What the controllers of backups, restores and drills would add. The site has none of them. */
  inReport = {};
  backups = [];
  restores = [];
  drills = [];
  /** A restart gives the series other labels. */
  pods = ["a", "b"];
  #minute = 0;
  #samples = new Map();
  #checks = [];
  #startedAt;

  constructor(site) {
    this.site = site;
  }

  /** After so many minutes, exactly these alerts fire. */
  async after(minutes, ...alerts) {
    await this.#pass(minutes);
    this.#checks.push(firingAt(this.#minute - 1, alerts));
  }

  /** In each of so many minutes, exactly these alerts fire. */
  async throughout(minutes, ...alerts) {
    await this.#pass(minutes);
    for (let ago = minutes; ago > 0; ago--) this.#checks.push(firingAt(this.#minute - ago, alerts));
  }

  get test() {
    const input_series = [...this.#samples].map(([series, values]) => ({
      series,
      values: Array.from({ length: this.#minute }, (_, minute) => values[minute] ?? "stale").join(" "),
    }));
    return { interval: "1m", input_series, promql_expr_test: this.#checks };
  }

  async #pass(minutes) {
    this.#startedAt ??= this.site.clock.now();
    const sites = [this.site, ...Object.values(this.neighbours)];
    for (const end = this.#minute + minutes; this.#minute < end; this.#minute++) {
      // The scrape comes first, so that it sees an emptied Redis before the next sync fills it.
      if (!this.isServiceDown) this.#keep(await this.#scrape());
      const canSync = this.isSyncing && !this.isRedisDown && !this.isServiceDown;
      if (canSync && this.#minute % SWEEP_MINUTES === 0) await Promise.all(sites.map((site) => site.sync()));
      await Promise.all(sites.map((site) => site.advance(MINUTE)));
    }
  }

  async #scrape() {
    const sites = new Map([
      [KEY, this.site],
      ...Object.entries(this.neighbours).map(([name, site]) => [`prod/${name}`, site]),
    ]);
    const watcherOf = (kind) => ({
      outageIn() {},
      items: new Map(
        [...sites].flatMap(([key, site]) =>
          site[kind] && !this.isForbidden ? [[key, { ...site[kind], name: key.split("/")[1] }]] : [],
        ),
      ),
    });
    const uses = {
      clusters: { watcher: watcherOf("cluster") },
      policies: { watcher: watcherOf("policy") },
      breaker: {},
      claims: { readReports: async (keys) => keys.map((key) => this.#withAdditions(sites.get(key).stored.report)) },
    };
    const fleet = new Fleet(uses, undefined, { resyncIntervalMs: SWEEP_MINUTES * MINUTE });
    const watching = (objects) => ({ watcher: { items: new Map(objects.entries()) } });
    const jobs = { backups: watching(this.backups), restores: watching(this.restores), drills: watching(this.drills) };
    const whenReady = this.isRedisDown ? undefined : { fleet, jobs, queue: { depth: async () => 0 } };
    const state = { resyncIntervalSeconds: SWEEP_MINUTES * 60, concurrencyLimit: 1, whenReady };
    return [await new Metrics().render(state), await renderUnwatched(this.isForbidden ? ["prod"] : [])].join("\n");
  }

  #withAdditions(stored) {
    return stored && writeState({}, { ...readStored(stored), ...this.inReport }).report;
  }

  #keep(text) {
    for (const [, name, labels, value] of text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)) {
      if (name.includes("sync_duration")) continue;
      // promtool's clock starts at 0.
      const shift = name.endsWith("_timestamp_seconds") ? this.#startedAt / 1000 : 0;
      for (const pod of this.pods) {
        const series = `${name}{${[...showLabels({ ...RELEASE, pod }), labels ?? ""]}}`;
        const values = this.#samples.get(series) ?? [];
        values[this.#minute] = Number(value) - shift;
        this.#samples.set(series, values);
      }
    }
  }
}
