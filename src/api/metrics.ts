import { Counter, Histogram, Registry } from "prom-client";
import type { CallResult } from "../manager/transport.ts";
import { renderFleet, type Shared } from "./fleet-metrics.ts";
import { Gauges, PREFIX } from "./gauges.ts";

export interface ServiceState {
  resyncIntervalSeconds: number;
  concurrencyLimit: number;
  whenReady: Shared | undefined;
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
