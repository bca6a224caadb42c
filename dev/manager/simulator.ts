import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { type AddressInfo, isIPv6 } from "node:net";
import { type Clock, systemClock } from "./clock.ts";
import type { Cluster, Credentials } from "./cluster.ts";
import { control } from "./controls.ts";
import { type Backend, exchange } from "./exchange.ts";
import { type Fault, Faults } from "./faults.ts";
import { isZero, timeAt } from "./go/time.ts";
import { type Conditions, Manager, type Registration } from "./manager.ts";
import { DEFAULT_TOPOLOGY, NODE_MODES, type NodeMode, PerCluster, type Topology } from "./nodes.ts";
import { type LoggedRequest, RequestLog, type Stats } from "./request-log.ts";
import { API_PREFIX } from "./routes.ts";
import { addRun } from "./scheduler.ts";
import type { TaskListItem } from "./task.ts";
import { release } from "./version.ts";

export type { Fault, LoggedRequest, NodeMode, Stats, TaskListItem, Topology };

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
  ERROR: "stub runner failure",
  STOPPED: "task was stopped",
};

/** Gives a caller its own copy, with absent fields absent. */
const snapshot = <T>(value: T): T => JSON.parse(JSON.stringify(value));

const stored = ({ cluster, credentials }: Registration): StoredCluster => snapshot({ ...cluster, ...credentials });

export class Simulator {
  port: number;
  private readonly host: string;
  private readonly conditions: Conditions;
  private readonly backend: Backend;
  private readonly server: http.Server;

  constructor({ port = 0, host = "127.0.0.1", version = "3.12.0", tls, clock = systemClock }: SimulatorOptions) {
    this.port = port;
    this.host = host;
    this.conditions = {
      clock,
      release: release(version),
      latency: { read: 0, write: 0 },
      nodeModes: new PerCluster<NodeMode>("up"),
      topologies: new PerCluster(DEFAULT_TOPOLOGY),
    };
    this.backend = {
      manager: new Manager(this.conditions),
      faults: new Faults(),
      log: new RequestLog(),
      control: (request) => control(this, request),
    };
    this.server = tls ? https.createServer({ ...tls, requestCert: tls.ca !== undefined }) : http.createServer();
    // Manager never closes an idle connection.
    this.server.keepAliveTimeout = 0;
    this.server.on("request", (request, response) => exchange(this.backend, request, response));
  }

  get url(): string {
    const scheme = this.server instanceof https.Server ? "https" : "http";
    return `${scheme}://${isIPv6(this.host) ? `[${this.host}]` : this.host}:${this.port}${API_PREFIX}`;
  }

  get requests(): LoggedRequest[] {
    return this.backend.log.requests;
  }

  /** Listens, on the same port as before. */
  async start(): Promise<void> {
    if (this.server.listening) return;
    await once(this.server.listen({ port: this.port, host: this.host, backlog: 4096 }), "listening");
    this.port = (this.server.address() as AddressInfo).port;
  }

  /** Refuses connections and drops the open ones. The data stays, and tasks still run. */
  async stop(): Promise<void> {
    if (!this.server.listening) return;
    const closed = once(this.server.close(), "close");
    this.server.closeAllConnections();
    await closed;
  }

  async close(): Promise<void> {
    await this.stop();
    this.backend.manager.stopAllTasks();
  }

  /** Loses every cluster and task, and the writes under way. Faults, latency, nodes and the log stay. */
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
    if (!NODE_MODES.includes(mode)) throw new Error(`node mode ${mode} is not one of ${NODE_MODES.join(", ")}`);
    this.conditions.nodeModes.set(mode, clusterName);
  }

  /** Replaces the datacenters and keyspaces that tasks are checked against. An omitted one becomes the default. */
  setTopology(topology: Partial<Topology>, clusterName?: string): void {
    const { datacenters = DEFAULT_TOPOLOGY.datacenters, keyspaces = DEFAULT_TOPOLOGY.keyspaces } = topology;
    this.conditions.topologies.set({ datacenters, keyspaces }, clusterName);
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
    return snapshot(this.backend.log.stats);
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
    return snapshot(items.filter(({ type }) => type !== "healthcheck")).sort(
      (a, b) => a.type.localeCompare(b.type) || a.name.localeCompare(b.name),
    );
  }

  /** Adds a run to a task's history. One that is `RUNNING` lasts until it is stopped. */
  recordRun(nameOrId: string, type: string, taskName: string, run: PastRun): void {
    const { task, scheduler } = this.locate(nameOrId, type, taskName);
    const startedAt = (run.startedAt ?? run.endedAt)?.getTime() ?? this.conditions.clock.now();
    if (run.status === "RUNNING") {
      scheduler.stop(task);
      scheduler.hold(task, startedAt);
      return;
    }
    const endedAt = run.endedAt?.getTime() ?? startedAt;
    addRun(task, { status: run.status, cause: run.cause ?? DEFAULT_CAUSES[run.status], startedAt, endedAt });
  }

  /** Moves a task's stored start date. It does not run, and its next activation stays. */
  backdate(nameOrId: string, type: string, taskName: string, createdAt: Date): void {
    const { task } = this.locate(nameOrId, type, taskName);
    const start = timeAt(createdAt.getTime());
    const { cron } = task.schedule;
    const copiedToCron = cron && !isZero(cron.start);
    task.schedule = { ...task.schedule, start, cron: copiedToCron ? { ...cron, start } : cron };
  }

  private locate(nameOrId: string, type: string, taskName: string) {
    const tasks = this.backend.manager.find(nameOrId)?.tasks;
    const task = tasks?.live().find((task) => task.type === type && task.name === taskName);
    if (!tasks || !task) throw new Error(`cluster ${nameOrId} has no ${type} named ${taskName}`);
    return { task, scheduler: tasks.scheduler };
  }
}

export async function startSimulator(options: SimulatorOptions = {}): Promise<Simulator> {
  const simulator = new Simulator(options);
  await simulator.start();
  return simulator;
}
