import { setTimeout as sleep } from "node:timers/promises";
import { NotFound } from "../controllers/cluster/request-errors.ts";
import { REQUEST, readStored } from "../controllers/cluster/state.ts";
import type { Sweeper } from "../controllers/cluster/sweeper.ts";
import type { SyncRequests } from "../controllers/cluster/sync-requests.ts";
import type { Clusters } from "../kubernetes/clusters.ts";
import type { Policies } from "../kubernetes/policies.ts";
import type { Breaker } from "../manager/breaker.ts";
import type { Claims } from "../queue/claims.ts";
import type { KeyQueue } from "../queue/key-queue.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import type { Policy } from "../resources/policy.ts";
import type { ScyllaCluster } from "../resources/scylla-cluster.ts";
import { SECOND_MS } from "../shared/time.ts";
import type { Run } from "../tasks/model.ts";
import type { Report, TaskReport } from "../tasks/status/report.ts";
import { missingReport, outOfDate, unlessStale } from "./cluster-view.ts";

interface FleetUses {
  clusters: Clusters;
  policies: Policies;
  claims: Claims;
  queue: KeyQueue;
  syncs: SyncRequests;
  breaker: Pick<Breaker, "fleetOutage">;
}

/** The work is still queued or under way. */
export class StillWaiting extends Error {}

export interface Reported {
  cluster: ScyllaCluster;
  report: Report;
}

const REPORTS_AT_ONCE = 250;
const LONGEST_POLL_MS = 100;

/** What the latest syncs found, as any replica can tell it without a call to Manager, and requests for more syncs. */
export class Fleet {
  constructor(
    private readonly uses: FleetUses,
    private readonly sweeper: Sweeper,
    private readonly options: { patienceMs: number; resyncIntervalMs: number },
  ) {}

  get isListed(): boolean {
    return this.uses.clusters.watcher.hasListed;
  }

  /** Those that could never be listed, whose clusters are therefore missing. */
  unlistedNamespaces(): string[] {
    return this.uses.clusters.watcher.unlisted;
  }

  namespaces(): string[] {
    return [...new Set(Array.from(this.uses.clusters.watcher.items.values(), ({ namespace }) => namespace))];
  }

  /** In order of key. Reports are read as far as the caller goes. */
  async *list(includes: (cluster: ScyllaCluster, key: string) => boolean = () => true): AsyncGenerator<Reported> {
    const { items } = this.uses.clusters.watcher;
    const entries = [...items].filter(([key, cluster]) => includes(cluster, key)).sort(([a], [b]) => (a < b ? -1 : 1));
    for (let from = 0; from < entries.length; from += REPORTS_AT_ONCE) {
      yield* await this.#withReports(entries.slice(from, from + REPORTS_AT_ONCE).map(([, cluster]) => cluster));
    }
  }

  async find(name: ObjectName): Promise<ScyllaCluster> {
    const { clusters } = this.uses;
    // The watch may be a moment behind someone who has just applied it.
    return clusters.watcher.items.get(keyOf(name)) ?? this.findLive(name);
  }

  async findLive(name: ObjectName): Promise<ScyllaCluster> {
    const cluster = await this.uses.clusters.readLive(name);
    if (!cluster) throw new NotFound(`this service watches no ScyllaCluster ${keyOf(name)}`);
    return cluster;
  }

  async reportOf(cluster: ScyllaCluster): Promise<Report> {
    return (await this.#withReports([cluster]))[0]?.report ?? this.#missingReport(cluster);
  }

  /** Queues a sync that also tries again the writes that Manager refused. */
  async resync(cluster: ObjectName): Promise<void> {
    await this.uses.syncs.resync(keyOf(cluster));
  }

  /** Resolves after a sync that began after this call. */
  async syncAndWait(cluster: ScyllaCluster): Promise<Report> {
    const key = keyOf(cluster);
    const askedAt = Date.now();
    const request = await this.uses.syncs.resync(key);
    for (
      let pause = 2;
      Date.now() - askedAt < this.options.patienceMs;
      pause = Math.min(pause * 1.5, LONGEST_POLL_MS)
    ) {
      await sleep(pause);
      if (await this.uses.claims.isRequestOpen(key, request)) continue;
      const report = await this.reportOf(cluster);
      if (report.syncedAt) return report;
      // Either the cluster has gone, or Redis lost the request along with the report.
      return this.syncAndWait(await this.findLive(cluster));
    }
    throw new StillWaiting(`the sync of ${key} has not ended after ${this.options.patienceMs / 1000} s; it goes on`);
  }

  /** For the namespaces given, or for all. Returns how many clusters that is. */
  async resyncAll(namespaces: ReadonlySet<string> | undefined): Promise<number> {
    const { clusters, claims, queue } = this.uses;
    const selected = [...clusters.watcher.items].filter(([, { namespace }]) => namespaces?.has(namespace) ?? true);
    const keys = selected.map(([key]) => key);
    for (let from = 0; from < keys.length; from += REPORTS_AT_ONCE) {
      await Promise.all(keys.slice(from, from + REPORTS_AT_ONCE).map((key) => claims.addRequest(key, REQUEST.resync)));
    }
    await (namespaces ? queue.addBackground(keys, "sweep") : this.sweeper.sweep());
    return keys.length;
  }

  /** The policies in the selection's namespaces. */
  policies(): Iterable<Policy> {
    return this.uses.policies.watcher.items.values();
  }

  /** Queues a sync if a run that Manager has just shown is news to the report. */
  async catchUp(cluster: ObjectName, task: TaskReport, latest: Run | undefined): Promise<void> {
    const endedAt = Math.max(task.lastSuccess ?? 0, task.lastError ?? 0);
    const hasEnded = latest?.status === "DONE" || latest?.status === "ERROR";
    const isNews =
      latest && (latest.status !== task.status || (hasEnded && (latest.endedAt ?? 0) > endedAt + SECOND_MS));
    if (isNews && task.status) await this.uses.queue.addRetry(keyOf(cluster), 0);
  }

  #missingReport(cluster: ScyllaCluster): Report {
    return missingReport(cluster, this.uses.policies.watcher.items.get(keyOf(cluster)));
  }

  async #withReports(clusters: ScyllaCluster[]): Promise<Reported[]> {
    const stored = await this.uses.claims.readReports(clusters.map(keyOf));
    return clusters.map((cluster, index) => {
      const report = readStored<Report>(stored[index]);
      if (report?.uid !== cluster.uid) return { cluster, report: this.#missingReport(cluster) };
      const outage = !report.error && this.uses.clusters.watcher.outageIn(cluster.namespace);
      if (outage) return { cluster, report: outOfDate(report, `its namespace cannot be watched: ${outage}`) };
      // A large fleet's syncs take seconds to say so.
      const silence = !report.error && report.managerId && this.uses.breaker.fleetOutage;
      if (silence) return { cluster, report: outOfDate(report, silence, "ManagerUnavailable") };
      return { cluster, report: unlessStale(report, this.options.resyncIntervalMs, Date.now()) };
    });
  }
}
