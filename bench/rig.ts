import { setTimeout as sleep } from "node:timers/promises";
import { Redis as RedisClient } from "ioredis";
import { bodyOf, ensureNamespace } from "../dev/stack/api-client.ts";
import { type ClusterOptions, clusterPath, createCluster } from "../dev/stack/clusters.ts";
import { type Kube, startKubernetes } from "../dev/stack/kubernetes.ts";
import { CHART_CRDS, manifestsIn } from "../dev/stack/manifests.ts";
import { type Redis, startRedis } from "../dev/stack/redis.ts";
import type { Kind } from "../src/resources/kind.ts";
import type { ObjectName } from "../src/resources/names.ts";
import { TASK_POLICY } from "../src/resources/policy.ts";
import { type Controller, type Replica, startReplica } from "./controllers.ts";
import { type FleetCluster, makeFleet } from "./fleet.ts";
import { type SimulatedManager, startManager } from "./manager.ts";
import { inParallel, MIB, TimedOut, withDeadline } from "./measure.ts";
import { ALL_CLUSTERS, StatusWatch } from "./status-watch.ts";
import { verifyManager } from "./verify.ts";

export interface Trial {
  controller: Controller;
  /** The size of the main fleet. */
  clusters: number;
  seed: number;
  timeoutMs: number;
  /** For node, when it runs the service or its commands. */
  nodeFlags: string[];
  /** The Operator's own ScyllaCluster CRD, for every controller in a scenario that the Operator takes part in. */
  operatorCrd?: string;
}

/** The service holds back on a Redis that has only just started. */
const REDIS_AGE_MS = 3000;
const OWN_API = "/apis/scylla-task-sync.dev/v1alpha1";
const QUIET_MS = 1000;
const SHUTDOWN_MS = 60_000;
const SHOWN_LOG_CHARACTERS = 2000;

/** A fresh stack, a fleet and one controller's processes. */
export class Rig {
  readonly watch = new StatusWatch(ALL_CLUSTERS);
  readonly policies = new StatusWatch(`${OWN_API}/scyllataskpolicies`);
  readonly restores = new StatusWatch(`${OWN_API}/scyllarestores`);
  private readonly replicas = new Set<Replica>();
  private abort: (error: Error) => void = () => {};
  private readonly aborted = new Promise<never>((_, reject) => {
    this.abort = reject;
  });

  constructor(
    readonly trial: Trial,
    readonly fleet: FleetCluster[],
    readonly kube: Kube,
    readonly manager: SimulatedManager,
    private readonly redis: Redis,
  ) {
    this.aborted.catch(() => {});
  }

  get replica(): Replica {
    const [first] = this.replicas;
    if (!first) throw new Error("the controller is not running");
    return first;
  }

  /** Gives up at the time limit, or as soon as the controller dies, with the end of its log. */
  wait<T>(what: string, work: Promise<T>): Promise<T> {
    return withDeadline(what, this.trial.timeoutMs, Promise.race([work, this.aborted])).catch((error) => {
      const logs = [...this.replicas].map(({ process }) => process.output().slice(-SHOWN_LOG_CHARACTERS));
      const Failure = error instanceof TimedOut ? TimedOut : Error;
      throw new Failure([error.message, ...logs].join("\n").trimEnd());
    });
  }

  async poll(what: string, everyMs: number, isDone: () => boolean | Promise<boolean>): Promise<void> {
    let isWanted = true;
    const polling = async () => {
      while (isWanted && !(await isDone())) await sleep(everyMs);
    };
    await this.wait(what, polling()).finally(() => {
      isWanted = false;
    });
  }

  startWatch(): Promise<void> {
    return this.watch.start(this.kube, this.abort);
  }

  async createFleet(): Promise<void> {
    await inParallel(this.fleet, (cluster) => createCluster(this.kube, cluster));
  }

  async installChartCrds(): Promise<void> {
    for (const file of await manifestsIn(CHART_CRDS)) await this.kube.applyCrd(file);
  }

  /** Gives each cluster an empty policy, whose status is where Kubernetes shows verdicts. */
  async createPolicies(): Promise<void> {
    await this.installChartCrds();
    await this.policies.start(this.kube, this.abort);
    await inParallel(this.fleet, (cluster) => this.createObject(TASK_POLICY, cluster, {}));
    await this.wait(
      "policies to have a status",
      this.policies.when(this.fleet, ({ managerId }) => !!managerId),
    );
  }

  async createObject({ kind, plural }: Kind, { namespace, name }: ObjectName, spec: object): Promise<void> {
    const object = { apiVersion: OWN_API.slice("/apis/".length), kind, metadata: { name }, spec };
    bodyOf(await this.kube.request("POST", `${OWN_API}/namespaces/${namespace}/${plural}`, object));
  }

  /** With the chart's CRDs. Resolves once the fleet is in sync. */
  async startWithCrds(settings: Record<string, string> = {}): Promise<void> {
    await this.installChartCrds();
    await this.restores.start(this.kube, this.abort);
    await this.startCold(settings);
    await this.inSync();
  }

  async start(settings: Record<string, string> = {}): Promise<Replica> {
    const { kube, manager, redis } = this;
    const stack = {
      KUBECONFIG: kube.kubeconfig,
      KUBE_URL: kube.url,
      KUBE_CA_FILE: kube.caFile,
      KUBE_TOKEN: kube.adminToken,
      MANAGER_URL: manager.url.href,
      MANAGER_PROXY: manager.url.origin,
      REDIS_URL: redis.url,
    };
    const replica = await startReplica(this.trial.controller, stack, settings);
    this.replicas.add(replica);
    void replica.process.exited.then((code) => {
      if (!this.replicas.has(replica)) return;
      this.abort(new Error(`the controller ended with code ${code}`));
    });
    return replica;
  }

  /** Creates the fleet, then starts the controller on it. */
  async startCold(settings: Record<string, string> = {}): Promise<Replica> {
    await this.createFleet();
    await this.startWatch();
    return this.start(settings);
  }

  /** A clean shutdown, which lets a controller release its lease, and node write a profile. */
  async stop(): Promise<void> {
    const stopping = [...this.replicas].map(({ process }) =>
      withDeadline("a clean shutdown", SHUTDOWN_MS, process.stop("SIGTERM")).finally(() => process.stop()),
    );
    this.replicas.clear();
    await Promise.all(stopping);
  }

  /** Returns the time at which the last of the clusters showed its spec in status. */
  async inSync(clusters = this.fleet): Promise<number> {
    try {
      return await this.wait("status to show the spec", this.watch.whenInSync(clusters));
    } catch (error) {
      const late = clusters.filter((cluster) => !this.watch.isInSync(cluster));
      const status = JSON.stringify(this.watch.statuses.get(late[0]?.key ?? "") ?? {});
      (error as Error).message += `\n${late.length} of ${clusters.length} not in sync; ${late[0]?.key} has ${status}`;
      throw error;
    }
  }

  /** Waits until the calls to Manager stop, and returns their totals since the last reset. */
  async settle() {
    let stats = { requests: -1, bytesIn: 0, bytesOut: 0 };
    await this.poll("the calls to Manager to stop", QUIET_MS, async () => {
      const before = stats.requests;
      stats = await this.manager.stats();
      return stats.requests === before;
    });
    return { calls: stats.requests, kibibytes: (stats.bytesIn + stats.bytesOut) / 1024 };
  }

  verify(): Promise<void> {
    return verifyManager(this.manager, this.fleet, this.watch.statuses);
  }

  async edit(cluster: FleetCluster): Promise<void> {
    const patch = [{ op: "replace", path: "/spec/backups/0/retention", value: ++cluster.backups[0].retention }];
    const contentType = "application/json-patch+json";
    bodyOf(await this.kube.request("PATCH", clusterPath(cluster.namespace, cluster.name), patch, { contentType }));
  }

  async writeTasks({ namespace, name, backups, repairs }: ClusterOptions): Promise<void> {
    bodyOf(await this.kube.request("PATCH", clusterPath(namespace, name), { spec: { backups, repairs } }));
  }

  /** Milliseconds from sending an edit to seeing it in status. */
  async timeEdit(cluster: FleetCluster): Promise<number> {
    const sentAt = performance.now();
    const [, shownAt] = await Promise.all([this.edit(cluster), this.inSync([cluster])]);
    return shownAt - sentAt;
  }

  async redisUsage(): Promise<{ cpuSeconds: number; usedMiB: number }> {
    const client = new RedisClient(this.redis.url);
    const info = await client.info().finally(() => client.disconnect());
    const field = (name: string) => Number(new RegExp(`^${name}:(.+)`, "m").exec(info)?.[1]);
    return { cpuSeconds: field("used_cpu_user") + field("used_cpu_sys"), usedMiB: field("used_memory") / MIB };
  }
}

/** Runs `use` on a fresh stack, in which the fleet's namespaces exist and its clusters do not yet. */
export async function withRig<T>(trial: Trial, size: number, use: (rig: Rig) => Promise<T>, crd?: string): Promise<T> {
  const opened: { close(): Promise<void> }[] = [];
  const open = <Part extends (typeof opened)[number]>(part: Part) => {
    opened.unshift(part);
    return part;
  };
  try {
    const redis = open(await startRedis());
    const redisHasAged = sleep(REDIS_AGE_MS);
    const [kube, manager] = await Promise.all([startKubernetes({ crd }).then(open), startManager().then(open)]);
    const rig = new Rig(trial, makeFleet(size, trial.seed), kube, manager, redis);
    open(rig.watch);
    open(rig.policies);
    open(rig.restores);
    open({ close: () => rig.stop().catch((error) => console.error(`${trial.controller.name}: ${error.message}`)) });
    const namespaces = new Set(rig.fleet.map(({ namespace }) => namespace));
    await inParallel([...namespaces], (namespace) => ensureNamespace(kube.request, namespace));
    await redisHasAged;
    return await use(rig);
  } finally {
    for (const part of opened) await part.close();
  }
}
