import { setTimeout as sleep } from "node:timers/promises";
import { Fleet } from "../api/fleet.ts";
import { Metrics } from "../api/metrics.ts";
import type { Service } from "../api/service.ts";
import type { Context } from "../controllers/cluster/context.ts";
import { Directory } from "../controllers/cluster/directory.ts";
import { Sweeper } from "../controllers/cluster/sweeper.ts";
import { Tokens } from "../controllers/cluster/tokens.ts";
import { Triggers } from "../controllers/cluster/triggers.ts";
import { SyncWorker } from "../controllers/worker.ts";
import { Access } from "../kubernetes/access.ts";
import { type KubernetesApi, METADATA_ONLY, type ObjectMeta } from "../kubernetes/api.ts";
import { Clusters } from "../kubernetes/clusters.ts";
import { EventRecorder } from "../kubernetes/events.ts";
import { OperatorPresence } from "../kubernetes/operator.ts";
import { Policies } from "../kubernetes/policies.ts";
import { Secrets } from "../kubernetes/secrets.ts";
import { ManagerClient } from "../manager/client.ts";
import { type CallResult, ManagerTransport } from "../manager/transport.ts";
import { Claims } from "../queue/claims.ts";
import { KeyQueue } from "../queue/key-queue.ts";
import { connectFailingFast } from "../queue/redis.ts";
import { Slots } from "../queue/slots.ts";
import { Throttle } from "../queue/throttle.ts";
import { fingerprint } from "../shared/fingerprint.ts";
import { type Log, messageOf } from "../shared/log.ts";
import { DAY_MS } from "../shared/time.ts";
import type { Settings } from "./settings.ts";

const LOOSE_ENDS_MS = 3000;

/** Wires the layers together, and starts and stops them in order. */
export class Controller implements Service {
  readonly access: Access;
  started: Service["started"];
  readonly #metrics = new Metrics();
  readonly #throttle: Throttle;
  readonly #stopping = new AbortController();
  #worker: SyncWorker | undefined;
  #isWorking = false;

  constructor(
    private readonly settings: Settings,
    private readonly api: KubernetesApi,
    private readonly log: Log,
  ) {
    this.access = new Access(api);
    this.#throttle = new Throttle(settings.concurrency);
  }

  /** Waits for Kubernetes and Redis for as long as it takes. Resolves once the first sweep is queued. */
  async start(): Promise<void> {
    const { settings, log } = this;
    const { signal } = this.#stopping;
    const context = this.#wire(settings.instance ?? (await this.#readInstance()));
    const { clusters, secrets, policies, operator, claims, queue, slots, instance } = context;
    const sweeper = new Sweeper(context, settings.resyncIntervalMs);
    const triggers = new Triggers(context, sweeper);
    const worker = new SyncWorker(context, this.#metrics.noteSync);
    this.#worker = worker;
    const { resyncIntervalMs, manager } = settings;
    const fleet = new Fleet(context, sweeper, { patienceMs: manager.writeTimeoutMs + 10_000, resyncIntervalMs });
    this.started = { context, fleet };

    const listed = Promise.all([clusters.watcher.start(signal), secrets.watcher.start(signal)]);
    await Promise.all([claims.start(), operator.start(signal), policies.watcher.start(signal)]);
    if (signal.aborted) return;
    queue.startWorker("urgent", settings.redis, () => settings.concurrency, worker.handle);
    queue.startWorker("background", settings.redis, () => slots.backgroundLimit, worker.handle);
    triggers.beginQueueing();
    await listed;
    triggers.endFirstListing();
    if (signal.aborted) return;
    this.#isWorking = true;
    log.info({ instance, clusters: clusters.watcher.items.size }, "watching");
    await sweeper.sweep().catch(() => {});
    void sweeper.keepSweeping(signal);
  }

  outages(): string[] {
    if (this.#stopping.signal.aborted) return ["the process to end"];
    if (!this.started) return ["Kubernetes"];
    const { clusters, secrets, operator, claims } = this.started.context;
    const kubernetes = clusters.watcher.outage ?? secrets.watcher.outage ?? operator.outage;
    const outages = [...(kubernetes ? ["Kubernetes"] : []), ...(claims.outage ? ["Redis"] : [])];
    return outages.length || this.#isWorking ? outages : ["the start"];
  }

  renderMetrics(): Promise<string> {
    const { started } = this;
    const isReady = this.outages().length === 0;
    return this.#metrics.render({
      resyncIntervalSeconds: this.settings.resyncIntervalMs / 1000,
      concurrencyLimit: this.#throttle.limit,
      whenReady: started && isReady ? { fleet: started.fleet, queue: started.context.queue } : undefined,
    });
  }

  /** Lets running syncs finish. It may wait for ever on a server that hangs, so the caller sets a bound. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    const context = this.started?.context;
    if (!context) return;
    const drained = context.queue.drain().catch(() => {});
    await this.#worker?.finish();
    // Without Redis the jobs cannot be handed back; another replica finds them stalled.
    const loose = Promise.all([context.claims.outage ? undefined : drained, context.events.flush()]);
    await Promise.race([loose, sleep(LOOSE_ENDS_MS)]);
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

  #wire(instance: string): Context {
    const { settings, api, log } = this;
    const { selection, onDelete } = settings;
    const prefix = `scylla-task-sync:${instance}`;
    // Installations of one instance share queues only if they watch the same clusters.
    const statePrefix = `${prefix}:${fingerprint(selection)}`;
    const redis = connectFailingFast(settings.redis, prefix);
    const slots = new Slots(this.#throttle);
    const secrets = new Secrets(api, selection.namespaces, log);
    const transport = new ManagerTransport(settings.manager);
    const newManagerClient: Context["newManagerClient"] = ({ beforeCall, afterCall } = {}) =>
      new ManagerClient(transport, {
        beforeCall,
        afterCall: (result) => {
          afterCall?.(result);
          this.#noteManagerCall(result);
        },
      });
    return {
      instance,
      onDelete,
      clusters: new Clusters(api, selection, log),
      policies: new Policies(api, selection.namespaces, log),
      secrets,
      tokens: new Tokens(secrets),
      operator: new OperatorPresence(api, log),
      events: new EventRecorder(api, () => slots.lull(), log),
      directory: new Directory(newManagerClient),
      queue: new KeyQueue(redis, statePrefix, log),
      claims: new Claims(
        redis,
        { prefix, statePrefix, stateLastsMs: Math.max(DAY_MS, 3 * settings.resyncIntervalMs) },
        log,
      ),
      slots,
      log,
      newManagerClient,
    };
  }

  #noteManagerCall = (result: CallResult): void => {
    const { method, outcome, milliseconds } = result;
    this.#metrics.noteManagerCall(result);
    if (outcome === "outage") this.#throttle.noteFailure(performance.now());
    else if (milliseconds !== undefined) this.#throttle.noteSuccess(method, milliseconds, performance.now());
  };
}
