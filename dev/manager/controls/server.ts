import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { type AddressInfo, isIPv6 } from "node:net";
import { Buckets } from "../buckets.ts";
import { type CallResult, serveCall, serveHttp } from "../callers.ts";
import { type Clock, systemClock } from "../clock.ts";
import { Databases } from "../databases.ts";
import type { Backend } from "../exchange.ts";
import { type Fault, Faults } from "../faults.ts";
import { type Conditions, Manager } from "../manager.ts";
import { DEFAULT_TOPOLOGY, type NodeMode, PerCluster } from "../nodes.ts";
import { type LoggedRequest, RequestLog, type Stats } from "../request-log.ts";
import type { RestoreStage } from "../restore/work.ts";
import { API_PREFIX, type ApiRequest, type Reply } from "../routes/reply.ts";
import type { RunMode } from "../runner.ts";
import { Tags } from "../tags.ts";
import { release } from "../version.ts";

export interface SimulatorOptions {
  port?: number;
  host?: string;
  version?: string;
  /** PEM. With `ca`, clients must show a certificate that it signed. */
  tls?: { cert: string | Buffer; key: string | Buffer; ca?: string | Buffer };
  /** Drives schedules, runs and latency. */
  clock?: Clock;
}

/** Gives a caller its own copy, with absent fields absent. */
export const copy = <T>(value: T): T => JSON.parse(JSON.stringify(value));

export function checkOneOf(what: string, value: string, known: readonly string[]): void {
  if (!known.includes(value)) throw new Error(`${what} ${value} is not one of ${known.join(", ")}`);
}

/** The Manager process: its port, its life, and the requests that reach it. */
export abstract class Server {
  port: number;
  private readonly host: string;
  protected readonly conditions: Conditions;
  protected readonly backend: Backend;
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
      restoreHolds: new PerCluster<RestoreStage | undefined>(undefined),
      restoreFailures: new PerCluster<RestoreStage | undefined>(undefined),
      restoreDurations: new PerCluster(0),
      loads: [],
      schemaLoads: [],
      databases: new Databases(),
      buckets: new Buckets(),
      tags: new Tags(),
    };
    this.backend = {
      manager: new Manager(this.conditions),
      faults: new Faults(),
      log: new RequestLog(),
      control: (request) => this.control(request),
    };
  }

  get url(): string {
    const scheme = this.tls ? "https" : "http";
    return `${scheme}://${isIPv6(this.host) ? `[${this.host}]` : this.host}:${this.port}${API_PREFIX}`;
  }

  get requests(): LoggedRequest[] {
    return this.backend.log.requests;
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
    this.backend.manager.abortAllRuns();
  }

  /** Loses every cluster and task, and the writes under way. Faults, latency, nodes, buckets and the logs stay. */
  wipe(): void {
    this.backend.manager.abortAllRuns();
    this.backend.manager = new Manager(this.conditions);
  }

  /** Kills Manager and starts it again at once. Its runs are `ABORTED`, and those of enabled tasks go on in a new run. */
  restart(): void {
    this.backend.manager.restart();
  }

  setVersion(version: string): void {
    this.conditions.release = release(version);
  }

  /** `write` is for creates and updates, which call the nodes; `read` is for all else. An omitted one becomes 0. */
  setLatency({ read = 0, write = 0 }: { read?: number; write?: number }): void {
    this.conditions.latency = { read, write };
  }

  /** Returns a function that removes the fault. */
  inject(fault: Fault): () => void {
    return this.backend.faults.add(fault);
  }

  clearFaults(): void {
    this.backend.faults.clear();
  }

  /** Empties the log and zeroes the stats and the count of bucket requests. */
  clearRequests(): void {
    this.backend.log.clear();
    this.conditions.buckets.requests = { list: 0, head: 0, get: 0 };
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

  protected abstract control(request: ApiRequest): Promise<Reply>;

  private createServer(): http.Server {
    const { tls } = this;
    const server = tls ? https.createServer({ ...tls, requestCert: tls.ca !== undefined }) : http.createServer();
    // Manager never closes an idle connection.
    server.keepAliveTimeout = 0;
    return server.on("request", (request, response) => serveHttp(this.backend, request, response));
  }
}
