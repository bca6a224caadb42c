import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { type AddressInfo, isIPv6 } from "node:net";
import { BUCKET_STATES, type BucketState, Buckets, type Purge, plainSnapshot, type Snapshot } from "./buckets.ts";
import { type CallResult, serveCall, serveHttp } from "./callers.ts";
import { type Clock, systemClock } from "./clock.ts";
import type { Cluster, Credentials } from "./cluster.ts";
import { control } from "./controls.ts";
import { Databases } from "./databases.ts";
import type { Backend } from "./exchange.ts";
import { type Fault, Faults } from "./faults.ts";
import { isZero, timeAt } from "./go/time.ts";
import { type Conditions, Manager, type Registration } from "./manager.ts";
import { allNodes, DEFAULT_TOPOLOGY, NODE_MODES, type NodeMode, PerCluster, type Topology } from "./nodes.ts";
import { type LoggedRequest, RequestLog, type Stats } from "./request-log.ts";
import { API_PREFIX } from "./routes.ts";
import { PROVOKED_FAILURE, RUN_MODES, type RunMode, recordWork } from "./runner.ts";
import { addRun } from "./scheduler.ts";
import { Tags } from "./tags.ts";
import type { TaskListItem } from "./task.ts";
import { release } from "./version.ts";

export type {
  BucketState,
  CallResult,
  Fault,
  LoggedRequest,
  NodeMode,
  Purge,
  RunMode,
  Snapshot,
  Stats,
  TaskListItem,
  Topology,
};

export type StoredCluster = Cluster & Credentials;

export interface SimulatorOptions {
  port?: number;
  host?: string;
  version?: string;
  /** PEM. With `ca`, clients must show a certificate that it signed. */
  tls?: { cert: string | Buffer; key: string | Buffer; ca?: string | Buffer };
  /** Drives schedules, runs and latency. */
  clock?: Clock;
}

export interface PastRun {
  status: "DONE" | "ERROR" | "RUNNING" | "STOPPED";
  startedAt?: Date;
  endedAt?: Date;
  cause?: string;
}

const DEFAULT_CAUSES: Partial<Record<PastRun["status"], string>> = {
  ERROR: PROVOKED_FAILURE,
  STOPPED: "task was stopped",
};

/** Gives a caller its own copy, with absent fields absent. */
const copy = <T>(value: T): T => JSON.parse(JSON.stringify(value));

const stored = ({ cluster, credentials }: Registration): StoredCluster => copy({ ...cluster, ...credentials });

function checkOneOf(what: string, value: string, known: readonly string[]): void {
  if (!known.includes(value)) throw new Error(`${what} ${value} is not one of ${known.join(", ")}`);
}

export class Simulator {
  port: number;
  private readonly host: string;
  private readonly conditions: Conditions;
  private readonly backend: Backend;
  private readonly tls: SimulatorOptions["tls"];
  /** Made at the first start, as a simulator that only takes calls needs none. */
  private server: http.Server | undefined;

  constructor({ port = 0, host = "127.0.0.1", version = "3.12.0", tls, clock = systemClock }: SimulatorOptions = {}) {
    this.port = port;
    this.host = host;
    this.tls = tls;
    this.conditions = {
      clock,
      release: release(version),
      latency: { read: 0, write: 0 },
      nodeModes: new PerCluster<NodeMode>("up"),
      topologies: new PerCluster(DEFAULT_TOPOLOGY),
      runModes: new PerCluster<RunMode>("normal"),
      databases: new Databases(),
      buckets: new Buckets(),
      tags: new Tags(),
    };
    this.backend = {
      manager: new Manager(this.conditions),
      faults: new Faults(),
      log: new RequestLog(),
      control: (request) => control(this, request),
    };
  }

  get url(): string {
    const scheme = this.tls ? "https" : "http";
    return `${scheme}://${isIPv6(this.host) ? `[${this.host}]` : this.host}:${this.port}${API_PREFIX}`;
  }

  get requests(): LoggedRequest[] {
    return this.backend.log.requests;
  }

  /** The newest 10,000, oldest first. */
  get purges(): Purge[] {
    return this.conditions.buckets.purges;
  }

  /**
   * A request without a socket, whether or not the simulator listens. `path` is as on the wire, and a `body` that is a
   * string is sent as it is. Rejects where a fault would drop the connection.
   */
  call(method: string, path: string, body?: unknown): Promise<CallResult> {
    return serveCall(this.backend, method, path, body);
  }

  /** Listens, on the same port as before. */
  async start(): Promise<void> {
    this.server ??= this.createServer();
    if (this.server.listening) return;
    await once(this.server.listen({ port: this.port, host: this.host, backlog: 4096 }), "listening");
    this.port = (this.server.address() as AddressInfo).port;
  }

  /** Refuses connections and drops the open ones. The data stays, and tasks still run. */
  async stop(): Promise<void> {
    if (!this.server?.listening) return;
    const closed = once(this.server.close(), "close");
    this.server.closeAllConnections();
    await closed;
  }

  async close(): Promise<void> {
    await this.stop();
    this.backend.manager.stopAllTasks();
  }

  /** Loses every cluster and task, and the writes under way. Faults, latency, nodes, buckets and the logs stay. */
  wipe(): void {
    this.backend.manager.stopAllTasks();
    this.backend.manager = new Manager(this.conditions);
  }

  setVersion(version: string): void {
    this.conditions.release = release(version);
  }

  /** `write` is for creates and updates, which call the nodes; `read` is for all else. An omitted one becomes 0. */
  setLatency({ read = 0, write = 0 }: { read?: number; write?: number }): void {
    this.conditions.latency = { read, write };
  }

  setNodes(mode: NodeMode, clusterName?: string): void {
    checkOneOf("node mode", mode, NODE_MODES);
    this.conditions.nodeModes.set(mode, clusterName);
  }

  /** Replaces the datacenters and keyspaces that tasks are checked against. An omitted one becomes the default. */
  setTopology(topology: Partial<Topology>, clusterName?: string): void {
    const { datacenters = DEFAULT_TOPOLOGY.datacenters, keyspaces = DEFAULT_TOPOLOGY.keyspaces } = topology;
    this.conditions.topologies.set({ datacenters, keyspaces }, clusterName);
  }

  /** With `hold` no run ends by itself until the mode changes. With `fail` each ends in an error. */
  setRunMode(mode: RunMode, clusterName?: string): void {
    checkOneOf("run mode", mode, RUN_MODES);
    this.conditions.runModes.set(mode, clusterName);
    this.backend.manager.releaseHeldRuns();
  }

  /** `name` has no provider. The state overrides what the name suggests, and the bucket keeps its snapshots. */
  setBucket(name: string, state: BucketState): void {
    checkOneOf("bucket state", state, BUCKET_STATES);
    this.conditions.buckets.setState(name, state);
  }

  /** Puts a new database, with new host ids, behind the cluster's host. */
  replaceDatabase(nameOrId: string): void {
    this.conditions.databases.replace(this.addressOf(nameOrId).host);
  }

  /** Gives one node a new host id, and the next node the next time. */
  replaceNode(nameOrId: string): void {
    const { name, host } = this.addressOf(nameOrId);
    const addresses = allNodes(this.conditions.topologies.get(name)).map(({ address }) => address);
    this.conditions.databases.replaceNode(host, addresses);
  }

  /** Sets the CQL password that the cluster's database demands. With none, it takes any. */
  setPassword(nameOrId: string, password?: string): void {
    this.conditions.databases.setPassword(this.addressOf(nameOrId).host, password);
  }

  /** What the buckets hold, oldest first: all of it, or what was taken under one cluster name or id. */
  snapshots(nameOrId?: string): Snapshot[] {
    return this.conditions.buckets
      .all()
      .filter(({ clusterName, clusterId }) => nameOrId === undefined || [clusterName, clusterId].includes(nameOrId))
      .map(plainSnapshot)
      .sort((a, b) => a.takenAt - b.takenAt);
  }

  /** Returns a function that removes the listener. */
  onPurge(listener: (purge: Purge) => void): () => void {
    this.conditions.buckets.listeners.add(listener);
    return () => void this.conditions.buckets.listeners.delete(listener);
  }

  /** Moves the snapshots, their tags and the history of all tasks into the past. Nothing runs or is purged. */
  ageSnapshots(ms: number): void {
    if (!Number.isSafeInteger(ms) || ms < 0) throw new Error(`${ms} is not a whole number of milliseconds, 0 or more`);
    this.conditions.buckets.age(ms);
    this.conditions.tags.age(ms);
    this.backend.manager.ageHistories(ms);
  }

  /** Runs every recurring backup that has a coming activation, one after another, as a night would. */
  async runScheduled(nameOrId?: string): Promise<void> {
    const { manager } = this.backend;
    const registrations = nameOrId === undefined ? manager.all() : manager.matching(nameOrId);
    for (const { tasks } of registrations) await tasks.runScheduledBackups();
  }

  /** Returns a function that removes the fault. */
  inject(fault: Fault): () => void {
    return this.backend.faults.add(fault);
  }

  clearFaults(): void {
    this.backend.faults.clear();
  }

  /** Empties the log and zeroes the stats. */
  clearRequests(): void {
    this.backend.log.clear();
  }

  setLogging(on: boolean): void {
    this.backend.log.keeping = on;
  }

  stats(): Stats {
    return copy(this.backend.log.stats);
  }

  /** Returns a function that removes the listener. */
  onRequest(listener: (request: LoggedRequest) => void): () => void {
    this.backend.log.listeners.add(listener);
    return () => void this.backend.log.listeners.delete(listener);
  }

  clusters(): StoredCluster[] {
    return this.backend.manager.all().map(stored);
  }

  cluster(nameOrId: string): StoredCluster | undefined {
    const registration = this.backend.manager.find(nameOrId);
    return registration && stored(registration);
  }

  /** Sorted by type and name, without health checks. Empty if there is no such cluster. */
  tasks(nameOrId: string): TaskListItem[] {
    const items = this.backend.manager.find(nameOrId)?.tasks.list({ all: true }, this.conditions.release) ?? [];
    return copy(items.filter(({ type }) => type !== "healthcheck")).sort(
      (a, b) => a.type.localeCompare(b.type) || a.name.localeCompare(b.name),
    );
  }

  /** Adds a run to the history. One that is `RUNNING` lasts until stopped, and a `DONE` backup leaves a snapshot. */
  recordRun(nameOrId: string, type: string, taskName: string, past: PastRun): void {
    const { task, registration } = this.locate(nameOrId, type, taskName);
    const { scheduler } = registration.tasks;
    const { status, cause = DEFAULT_CAUSES[status] } = past;
    const startedAt = (past.startedAt ?? past.endedAt)?.getTime() ?? this.conditions.clock.now();
    const endedAt = past.endedAt?.getTime() ?? startedAt;
    if (status === "RUNNING") scheduler.stop(task);
    const run =
      status === "RUNNING" ? scheduler.hold(task, startedAt) : addRun(task, { status, cause, startedAt, endedAt });
    recordWork(this.backend.manager, registration, task, run);
  }

  /** Moves a task's stored start date. It does not run, and its next activation stays. */
  backdate(nameOrId: string, type: string, taskName: string, createdAt: Date): void {
    const { task } = this.locate(nameOrId, type, taskName);
    const start = timeAt(createdAt.getTime());
    const { cron } = task.schedule;
    const copiedToCron = cron && !isZero(cron.start);
    task.schedule = { ...task.schedule, start, cron: copiedToCron ? { ...cron, start } : cron };
  }

  private createServer(): http.Server {
    const { tls } = this;
    const server = tls ? https.createServer({ ...tls, requestCert: tls.ca !== undefined }) : http.createServer();
    // Manager never closes an idle connection.
    server.keepAliveTimeout = 0;
    return server.on("request", (request, response) => serveHttp(this.backend, request, response));
  }

  /** A cluster that is not registered is taken to be at the service that Scylla Operator makes for it. */
  private addressOf(nameOrId: string): { name: string; host: string } {
    const cluster = this.backend.manager.find(nameOrId)?.cluster;
    if (cluster) return cluster;
    const [, namespace, name] = /^([^/]+)\/([^/]+)$/.exec(nameOrId) ?? [];
    if (!name) throw new Error(`cluster ${nameOrId} is not registered, and its name is not of the form namespace/name`);
    return { name: nameOrId, host: `${name}-client.${namespace}.svc` };
  }

  private locate(nameOrId: string, type: string, taskName: string) {
    const registration = this.backend.manager.find(nameOrId);
    const task = registration?.tasks.live().find((task) => task.type === type && task.name === taskName);
    if (!registration || !task) throw new Error(`cluster ${nameOrId} has no ${type} named ${taskName}`);
    return { task, registration };
  }
}

export async function startSimulator(options: SimulatorOptions = {}): Promise<Simulator> {
  const simulator = new Simulator(options);
  await simulator.start();
  return simulator;
}
