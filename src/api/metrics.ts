import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { CallResult } from "../manager/transport.ts";
import type { KeyQueue } from "../queue/key-queue.ts";
import type { Fleet } from "./fleet.ts";

const PREFIX = "scylla_task_sync_";

export interface ServiceState {
  resyncIntervalSeconds: number;
  concurrencyLimit: number;
  whenReady: Shared | undefined;
}

interface Shared {
  fleet: Fleet;
  queue: KeyQueue;
}

/** Counters are this replica's own. All that concerns clusters and tasks is read from Redis, and so is the same on each. */
export class Metrics {
  static readonly contentType = Registry.PROMETHEUS_CONTENT_TYPE;
  readonly #registry = new Registry();
  readonly #syncSeconds = new Histogram({
    name: `${PREFIX}sync_duration_seconds`,
    help: "How long syncs of one cluster took.",
    buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120],
    registers: [this.#registry],
  });
  readonly #managerRequests = new Counter({
    name: `${PREFIX}manager_requests_total`,
    help: "Calls to Scylla Manager, by outcome: ok, refused or outage.",
    labelNames: ["method", "outcome"],
    registers: [this.#registry],
  });

  noteSync = (seconds: number): void => this.#syncSeconds.observe(seconds);

  noteManagerCall({ method, outcome }: CallResult): void {
    this.#managerRequests.inc({ method, outcome });
  }

  async render(state: ServiceState): Promise<string> {
    const gauges = new Gauges();
    gauges.set("ready", "Whether this replica reaches Kubernetes and Redis.", state.whenReady ? 1 : 0);
    gauges.set("resync_interval_seconds", "The time between sweeps.", state.resyncIntervalSeconds);
    gauges.set("concurrency_limit", "How many syncs this replica may run at once just now.", state.concurrencyLimit);
    // Without Redis nothing is known of the fleet, and no series is better than a wrong one.
    const shared = state.whenReady ? await renderFleet(state.whenReady).catch(() => "") : "";
    return [await this.#registry.metrics(), await gauges.render(), shared].join("\n");
  }
}

async function renderFleet({ fleet, queue }: Shared): Promise<string> {
  const gauges = new Gauges();
  gauges.set("queue_depth", "Syncs that are due and have not begun, over all replicas.", await queue.depth());
  let [oldest, latest] = [Infinity, 0];
  for await (const { cluster, report } of fleet.list()) {
    const ofCluster = { cluster_namespace: cluster.namespace, cluster: cluster.name };
    gauges.set("cluster_error", "Whether the whole cluster fails to sync.", report.error ? 1 : 0, ofCluster);
    const isUnparked = report.notices.some(({ reason }) => reason === "Unparked");
    gauges.set(
      "cluster_snapshots_at_risk",
      "Whether Manager has dropped the retention of a stopped backup.",
      Number(isUnparked),
      ofCluster,
    );
    for (const { type, name, verdict, lastSuccess, nextRun } of report.tasks) {
      const ofTask = { ...ofCluster, type, task: name };
      gauges.set("task_verdict", "1, for the verdict that the task has.", 1, { ...ofTask, verdict });
      gauges.setTime("task_last_success_timestamp_seconds", "When the task last succeeded.", lastSuccess, ofTask);
      gauges.setTime("task_next_run_timestamp_seconds", "When the task runs next.", nextRun, ofTask);
    }
    if (report.syncedAt) [oldest, latest] = [Math.min(oldest, report.syncedAt), Math.max(latest, report.syncedAt)];
  }
  if (latest) {
    gauges.setTime("last_sync_timestamp_seconds", "When any sync last ended.", latest);
    gauges.setTime("oldest_report_timestamp_seconds", "When the least recently synced cluster was synced.", oldest);
  }
  return gauges.render();
}

/** Made afresh for each scrape, so that the series of a deleted task go with it. */
class Gauges {
  readonly #registry = new Registry();
  readonly #byName = new Map<string, Gauge>();

  set(name: string, help: string, value: number, labels: Record<string, string> = {}): void {
    const gauge =
      this.#byName.get(name) ??
      new Gauge({ name: PREFIX + name, help, labelNames: Object.keys(labels), registers: [this.#registry] });
    this.#byName.set(name, gauge);
    gauge.set(labels, value);
  }

  setTime(name: string, help: string, at: number | undefined, labels?: Record<string, string>): void {
    if (at !== undefined) this.set(name, help, at / 1000, labels);
  }

  render(): Promise<string> {
    return this.#registry.metrics();
  }
}
