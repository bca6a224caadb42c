import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { checkBackup } from "./backup/target.ts";
import { checkValidation } from "./backup/validation.ts";
import type { Buckets } from "./buckets.ts";
import { type Clock, sleep } from "./clock.ts";
import { type Cluster, type ClusterRequest, type Credentials, validateCluster } from "./cluster.ts";
import { ClusterTasks } from "./cluster-tasks.ts";
import { firstContents, tablesByKeyspace } from "./contents.ts";
import type { Databases } from "./databases.ts";
import { failure, HandlerCrash, invalid, quote, within } from "./errors.ts";
import { isObject } from "./go/json.ts";
import { asUuid, NIL_UUID } from "./go/scalars.ts";
import {
  allNodes,
  connectionRefused,
  NO_KNOWN_HOST,
  type NodeMode,
  type Nodes,
  type PerCluster,
  type Topology,
} from "./nodes.ts";
import { checkRepair } from "./repair-target.ts";
import { decodeRestore } from "./restore/properties.ts";
import { restoreDryRun } from "./restore/wire.ts";
import type { Load, RestoreStage, SchemaLoad } from "./restore/work.ts";
import { beginJob, type RunMode } from "./runner.ts";
import { plainCron } from "./schedule.ts";
import type { BeginJob } from "./scheduler.ts";
import type { Tags } from "./tags.ts";
import { ageHistory, storedLabels, type Task } from "./task.ts";
import type { Release } from "./version.ts";

/** What surrounds Manager's data, and survives its loss. */
export interface Conditions {
  clock: Clock;
  release: Release;
  latency: { read: number; write: number };
  nodeModes: PerCluster<NodeMode>;
  topologies: PerCluster<Topology>;
  runModes: PerCluster<RunMode>;
  restoreHolds: PerCluster<RestoreStage | undefined>;
  restoreFailures: PerCluster<RestoreStage | undefined>;
  restoreDurations: PerCluster<number>;
  loads: Load[];
  schemaLoads: SchemaLoad[];
  databases: Databases;
  buckets: Buckets;
  tags: Tags;
}

export interface Registration {
  cluster: Cluster;
  credentials: Credentials;
  tasks: ClusterTasks;
  /** Whether a client for its nodes is cached, which changes the error when they are away. */
  connected: boolean;
}

/** Manager's data, and the writes that it checks against the nodes. */
export class Manager {
  private readonly registrations = new Map<string, Registration>();
  private readonly idsByName = new Map<string, Set<string>>();
  private readonly tasksByClusterId = new Map<string, ClusterTasks>();
  private readonly beginJob: BeginJob = (task, run, afresh) => beginJob(this, task, run, afresh);
  private readonly restores: Task[] = [];
  private refusedConnections = 0;

  constructor(readonly conditions: Conditions) {}

  all(): Registration[] {
    return [...this.registrations.values()].sort((a, b) => (a.cluster.id < b.cluster.id ? -1 : 1));
  }

  /** More than one only after a race. */
  matching(nameOrId: string): Registration[] {
    const id = asUuid(nameOrId);
    return [...(id ? [id] : (this.idsByName.get(nameOrId) ?? []))].flatMap((id) => this.registrations.get(id) ?? []);
  }

  find(nameOrId: string): Registration | undefined {
    const [registration, twin] = this.matching(nameOrId);
    if (twin) throw failure(`multiple clusters share the same name ${quote(nameOrId)}`);
    return registration;
  }

  /** Creates, or overwrites if the id exists. Returns the id. */
  async putCluster(request: ClusterRequest): Promise<string> {
    const id = request.cluster.id === NIL_UUID ? randomUUID() : request.cluster.id;
    const cluster = { ...request.cluster, id, labels: storedLabels(request.cluster.labels) };
    const old = this.registrations.get(id)?.cluster;
    validateCluster(request);
    within("check for cluster name conflict", () => {
      const holder = cluster.name === "" ? undefined : this.find(cluster.name);
      if (holder && holder.cluster.id !== id) throw invalid(`name ${quote(cluster.name)} is already taken`);
    });
    await this.slowly(() => this.checkConnectivity(cluster, old));

    const tasks =
      this.tasksByClusterId.get(id) ??
      new ClusterTasks(
        id,
        this.conditions.clock,
        this.beginJob,
        () => this.conditions.release.cronZoneLost && !this.conditions.release.cronZoneMended,
      );
    const credentials = { ...this.registrations.get(id)?.credentials, ...request.credentials };
    this.forget(id);
    this.tasksByClusterId.set(id, tasks);
    this.registrations.set(id, { cluster, credentials, tasks, connected: false });
    this.idsByName.set(cluster.name, (this.idsByName.get(cluster.name) ?? new Set<string>()).add(id));
    if (old) return id;
    within(`add automatically scheduled health check for cluster ${id}`, () => tasks.addHealthChecks());
    if (!request.withoutRepair) {
      tasks.addAutomatic("repair", "all-weekly", { cron: plainCron("0 23 * * SAT"), retries: 3 }, {});
    }
    return id;
  }

  deleteCluster({ cluster, tasks }: Registration): void {
    this.forget(cluster.id);
    for (const task of tasks.live()) tasks.delete(task);
  }

  async createTask(registration: Registration, request: Task, hasLeft: () => boolean): Promise<Task> {
    if (request.type === "backup" && !isObject(request.properties)) throw new HandlerCrash();
    await this.checkTask(registration, request, "create task", hasLeft);
    const task = within("create task", () => registration.tasks.create(request));
    if (task.type === "restore") this.restores.push(task);
    return task;
  }

  async updateTask(registration: Registration, task: Task, request: Task, hasLeft: () => boolean): Promise<void> {
    const context = `update task ${quote(task.id)}`;
    await this.checkTask(registration, request, context, hasLeft);
    within(context, () => registration.tasks.update(task, request));
  }

  abortAllRuns(): void {
    for (const tasks of this.tasksByClusterId.values()) tasks.scheduler.abortAll();
  }

  /** Only what is in Manager's database survives. */
  restart(): void {
    this.abortAllRuns();
    for (const registration of this.registrations.values()) registration.connected = false;
    for (const tasks of this.tasksByClusterId.values()) tasks.load();
  }

  /** A deleted task counts while it runs. */
  isBeingRestored(tag: string, bucket: string): boolean {
    return this.restores
      .filter(({ deleted, status }) => (deleted ? status === "RUNNING" : status !== "DONE"))
      .map(({ properties }) => decodeRestore(properties, this.conditions.release))
      .some((named) => named.tag === tag && named.locations.some((location) => location.bucket === bucket));
  }

  releaseHeldRuns(): void {
    for (const tasks of this.tasksByClusterId.values()) tasks.scheduler.releaseHeld();
  }

  /** Health checks are left out, as their counts follow the clock. */
  ageHistories(ms: number): void {
    const tasks = [...this.tasksByClusterId.values()].flatMap((tasks) => tasks.everStored());
    for (const task of tasks) if (task.type !== "healthcheck") ageHistory(task, ms);
  }

  /** The cluster behind a registration, whether or not it answers. */
  nodesOf({ cluster, credentials: { password } }: Registration): Nodes {
    const { topologies, nodeModes, databases } = this.conditions;
    const topology = topologies.get(cluster.name);
    const database = databases.at(cluster.host);
    const contents = database.contents ?? firstContents(topology);
    const mode = nodeModes.get(cluster.name);
    return {
      datacenters: topology.datacenters,
      keyspaces: tablesByKeyspace(contents),
      mode,
      database,
      contents,
      lacksPassword: password === undefined && (database.password !== undefined || mode === "cqlauth"),
      refusesPassword: password !== undefined && database.password !== undefined && password !== database.password,
    };
  }

  connect(registration: Registration): Nodes {
    const nodes = this.nodesOf(registration);
    if (nodes.mode === "unreachable") {
      if (!registration.connected) throw failure(`get client: discover and set cluster hosts: ${NO_KNOWN_HOST}`);
      throw failure(`read datacenters: ${this.refusal(nodes)}`);
    }
    registration.connected = true;
    return nodes;
  }

  /** Manager names whichever node it tried last, so the text differs between attempts. */
  refusal(nodes: Nodes): string {
    const tried = allNodes(nodes);
    return connectionRefused(tried[this.refusedConnections++ % tried.length]?.address);
  }

  private forget(id: string): void {
    const name = this.registrations.get(id)?.cluster.name;
    if (name !== undefined) this.idsByName.get(name)?.delete(id);
    this.registrations.delete(id);
  }

  /** Waits out the write latency after `check`, pass or fail. Even with none, requests that arrive together race. */
  private async slowly(check: () => void): Promise<void> {
    const { clock, latency } = this.conditions;
    try {
      check();
    } finally {
      await (latency.write > 0 ? sleep(clock, latency.write) : setImmediate());
    }
  }

  /** Manager checks a task under its request's context, so it stores nothing for a caller who leaves meanwhile. */
  private async checkTask(
    registration: Registration,
    task: Task,
    context: string,
    hasLeft: () => boolean,
  ): Promise<void> {
    const { release, latency } = this.conditions;
    await this.slowly(() => {
      this.checkProperties(registration, task);
      within(context, () => registration.tasks.check(task, release));
    });
    if (latency.write > 0 && hasLeft()) throw failure(`create ${task.type} target: context canceled`);
  }

  private checkProperties(registration: Registration, { type, id, properties }: Task): void {
    const { release, buckets } = this.conditions;
    const connect = () => this.connect(registration);
    if (type === "backup") within("create backup target", () => checkBackup(properties, connect, release, buckets));
    if (type === "repair") within("create repair target", () => checkRepair(properties, connect, release));
    if (type === "restore") {
      within("create restore target, units and views", () => restoreDryRun(this, registration, properties));
    }
    if (type === "validate_backup") {
      within("create backup validation target", () => checkValidation(this, registration, properties, id === NIL_UUID));
    }
  }

  private checkConnectivity(cluster: Cluster, old: Cluster | undefined): void {
    const { release, nodeModes } = this.conditions;
    const unchanged = old?.host === cluster.host && old.port === cluster.port && old.auth_token === cluster.auth_token;
    if (unchanged && release.connectivityOnlyOnChange) return;
    // Nodes discovered earlier stand in for a bad host.
    const hasContact = old !== undefined || (cluster.host !== "" && !cluster.host.includes("unreachable"));
    if (hasContact && !cluster.auth_token.includes("wrong") && nodeModes.get(cluster.name) !== "unreachable") return;
    throw failure(
      `discover cluster hosts: ${NO_KNOWN_HOST} - make sure the IP is correct and access to port 10001 is unblocked`,
    );
  }
}
