import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Fleet } from "../api/fleet.ts";
import { Metrics } from "../api/metrics.ts";
import { renderUnwatched } from "../api/namespace-metrics.ts";
import type { Service } from "../api/service.ts";
import { ClusterController } from "../controllers/cluster/cluster-controller.ts";
import { NextChecks } from "../controllers/cluster/next-check.ts";
import { Observer } from "../controllers/cluster/observe.ts";
import { Reporter } from "../controllers/cluster/reporter.ts";
import { Sweeper } from "../controllers/cluster/sweeper.ts";
import { Triggers } from "../controllers/cluster/triggers.ts";
import { ControllerWorker } from "../controllers/worker.ts";
import { Access } from "../kubernetes/access.ts";
import { type KubernetesApi, METADATA_ONLY, type ObjectMeta } from "../kubernetes/api.ts";
import type { CallResult } from "../manager/transport.ts";
import { Throttle } from "../queue/throttle.ts";
import { type Log, messageOf } from "../shared/log.ts";
import { connect } from "./connections.ts";
import { createJobRunners } from "./job-runners.ts";
import { SettingError, type Settings } from "./settings.ts";

const LOOSE_ENDS_MS = 3000;

/** Wires the layers together, and starts and stops them in order. */
export class RunningService implements Service {
  readonly access: Access;
  started: Service["started"];
  #parts: ReturnType<typeof connect> | undefined;
  readonly #metrics = new Metrics();
  readonly #throttle: Throttle;
  readonly #stopping = new AbortController();
  #worker: ControllerWorker | undefined;
  #jobRunners: ReturnType<typeof createJobRunners> = [];
  #isWorking = false;

  constructor(
    private readonly settings: Settings,
    private readonly api: KubernetesApi,
    private readonly log: Log,
  ) {
    // Each watch of each namespace listens to it.
    setMaxListeners(0, this.#stopping.signal);
    this.access = new Access(api);
    this.#throttle = new Throttle(settings.concurrency);
  }

  /** Waits for Kubernetes and Redis for as long as it takes. Resolves once the first sweep is queued. */
  async start(): Promise<void> {
    const { settings, log } = this;
    const { signal } = this.#stopping;
    const instance = settings.instance ?? (await this.#readInstance());
    const parts = connect(instance, settings, this.api, {
      throttle: this.#throttle,
      log,
      onCall: this.#noteManagerCall,
    });
    this.#parts = parts;
    const { clusters, secrets, policies, operator, claims, queue, slots } = parts;
    const uses = {
      ...parts,
      observer: new Observer(parts),
      reporter: new Reporter(parts),
      nextChecks: new NextChecks(settings.resyncIntervalMs),
    };
    const sweeper = new Sweeper(uses, settings.resyncIntervalMs);
    const triggers = new Triggers(parts, sweeper);
    const controller = new ClusterController(claims, queue, uses);
    const worker = new ControllerWorker(controller, {
      queue,
      slots,
      log,
      breaker: parts.breaker,
      onReconciled: this.#metrics.noteSync,
    });
    this.#worker = worker;
    const { resyncIntervalMs, manager } = settings;
    const fleet = new Fleet(parts, sweeper, { patienceMs: manager.writeTimeoutMs + 10_000, resyncIntervalMs });
    this.started = { uses, fleet, controller };

    this.#syncWhenForbidden(parts);
    const listed = Promise.all([clusters.watcher.start(signal), secrets.watcher.start(signal)]);
    queue.health.onRecovery = () => claims.onRecovery();
    const redisFits = queue.health
      .start(signal, () => claims.outage !== undefined)
      .catch((error) => Promise.reject(new SettingError(`REDIS_URL: ${messageOf(error)}`)));
    await Promise.all([redisFits, claims.start(), operator.start(signal), policies.watcher.start(signal)]);
    if (signal.aborted) return;
    queue.startWorker("urgent", settings.redis, () => settings.concurrency, worker.handle);
    queue.startWorker("background", settings.redis, () => slots.backgroundLimit, worker.handle);
    triggers.beginQueueing();
    await listed;
    // After the clusters, since a cluster that is not listed yet would pass for one that is gone.
    await this.#startJobs(parts);
    triggers.endFirstListing();
    if (signal.aborted) return;
    this.#isWorking = true;
    log.info({ instance, clusters: clusters.watcher.items.size }, "watching");
    await sweeper.sweep().catch(() => {});
    void sweeper.keepSweeping(signal);
  }

  whyNotReady(): string | undefined {
    if (this.#stopping.signal.aborted) return "the service is shutting down";
    const { clusters, secrets, operator, claims, queue } = this.#parts ?? {};
    const redis = claims?.outage ?? queue?.health.outage;
    const kubernetes = !clusters || (clusters.watcher.totalOutage ?? secrets?.watcher.totalOutage ?? operator?.outage);
    const unreachable = [...(kubernetes ? ["Kubernetes"] : []), ...(redis ? ["Redis"] : [])];
    if (unreachable.length) return `the service cannot use ${unreachable.join(" and ")}; its log has the cause`;
    return this.#isWorking ? undefined : "the service is starting";
  }

  async renderMetrics(): Promise<string> {
    const [fleet, parts] = [this.started?.fleet, this.#parts];
    const metrics = await this.#metrics.render({
      resyncIntervalSeconds: this.settings.resyncIntervalMs / 1000,
      concurrencyLimit: this.#throttle.limit,
      whenReady: fleet && parts && !this.whyNotReady() ? { fleet, queue: parts.queue, jobs: parts.jobs } : undefined,
    });
    const { clusters, secrets } = this.#parts ?? {};
    const unwatched = this.settings.selection.namespaces.filter(
      (name) => clusters?.watcher.outageIn(name) ?? secrets?.watcher.outageIn(name),
    );
    return `${metrics}\n${await renderUnwatched(unwatched)}`;
  }

  /** Lets running syncs finish. It may wait for ever on a server that hangs, so the caller sets a bound. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    const parts = this.#parts;
    if (!parts) return;
    const drained = parts.queue.drain().catch(() => {});
    await Promise.all([this.#worker?.finish(), ...this.#jobRunners.map((runner) => runner.stop())]);
    // Without Redis the jobs cannot be handed back; another replica finds them stalled.
    const loose = Promise.all([parts.claims.outage ? undefined : drained, parts.events.flush()]);
    await Promise.race([loose, sleep(LOOSE_ENDS_MS)]);
  }

  async #startJobs(parts: ReturnType<typeof connect>): Promise<void> {
    const { signal } = this.#stopping;
    const { claims } = parts;
    if (signal.aborted) return;
    this.#jobRunners = createJobRunners(parts, this.settings);
    const sweepClusters = claims.onRecovery;
    claims.onRecovery = () => {
      sweepClusters();
      for (const runner of this.#jobRunners) runner.sweep();
    };
    await Promise.all(this.#jobRunners.map((runner) => runner.start(signal)));
  }

  /** These syncs read past the cache, so the reports show at once that a namespace is lost. */
  #syncWhenForbidden({ clusters, queue }: ReturnType<typeof connect>): void {
    clusters.watcher.onForbidden = (lost) => {
      for (const [key, { namespace }] of clusters.watcher.items) {
        // Without Redis, the sweep that follows its recovery will do.
        if (namespace === lost) queue.addUrgent(key).catch(() => {});
      }
    };
  }

  async #readInstance(): Promise<string> {
    for (let reported: string | undefined; ; await sleep(1000)) {
      try {
        const request = { path: "/api/v1/namespaces/kube-system", accept: METADATA_ONLY };
        return (await this.api.request<{ metadata: ObjectMeta }>(request)).metadata.uid;
      } catch (error) {
        if (messageOf(error) === reported) continue;
        reported = messageOf(error);
        this.log.warn({ error: reported }, "cannot read the uid of kube-system, the default INSTANCE_ID; trying again");
      }
    }
  }

  #noteManagerCall = (result: CallResult): void => {
    const { method, outcome, milliseconds } = result;
    this.#metrics.noteManagerCall(result);
    if (outcome === "outage") this.#throttle.noteFailure(performance.now());
    else if (milliseconds !== undefined) this.#throttle.noteSuccess(method, milliseconds, performance.now());
  };
}
