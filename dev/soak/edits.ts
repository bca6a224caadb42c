import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { bodyOf, serverSideApply } from "../stack/api-client.ts";
import { clusterPath, createCluster, setToken } from "../stack/clusters.ts";
import {
  currentTasks,
  DEFAULT_RETENTION,
  FOREIGN_LABEL,
  isHeldAs,
  isIdle,
  isOnDemand,
  isRetired,
  NAMESPACE,
  recordOf,
  renderSpec,
  type SoakCluster,
  type SoakTask,
} from "./cluster.ts";
import { removeObject } from "./jobs.ts";
import type { Random } from "./random.ts";
import { persist, SLOWEST_CALL_MS, type World } from "./world.ts";

const MOST_TASKS = 6;
const API_TRIES = 4;
/** The higher ones span more than the 30 days that Manager gives to a backup that it does not count. */
const RETENTIONS = [2, 6, 12, 45];
const POLICIES = `/apis/scylla-task-sync.dev/v1alpha1/namespaces/${NAMESPACE}/scyllataskpolicies`;

/** What users do to one cluster, with kubectl, sctool and the API. Each method tells whether it found something to do. */
export class User {
  constructor(
    private readonly world: World,
    private readonly cluster: SoakCluster,
    private readonly random: Random,
  ) {}

  async setUp(isAdopted: boolean): Promise<void> {
    const { cluster } = this;
    cluster.specs.push([this.#newTask("backup"), this.#newTask("repair")]);
    await this.rotateToken();
    if (isAdopted) {
      cluster.adoptedId = randomUUID();
      const registration = { id: cluster.adoptedId, name: cluster.key, host: "old", without_repair: true };
      await this.#sctool("POST", "/clusters", registration);
    }
    await this.recreate();
  }

  async create(): Promise<boolean> {
    const tasks = currentTasks(this.cluster);
    return tasks.length < MOST_TASKS && this.#apply([...tasks, this.#newTask(this.random.pick(["backup", "repair"]))]);
  }

  async change(flaw?: SoakTask["flaw"]): Promise<boolean> {
    const task = this.#pickChangeable();
    return task !== undefined && this.#replace(task, { ...task, flaw, stamp: ++this.cluster.counter });
  }

  async rename({ reusesName = false } = {}): Promise<boolean> {
    const task = this.#pickSettled()?.task;
    const tasks = currentTasks(this.cluster);
    if (!task || (reusesName && (task.type !== "backup" || tasks.length >= MOST_TASKS))) return false;
    this.cluster.renaming.add(task.lineage);
    const renamed = { ...task, name: `renamed-${++this.cluster.counter}` };
    const heirs = reusesName ? [{ ...this.#newTask(task.type), name: task.name }] : [];
    return this.#apply([...tasks.map((other) => (other === task ? renamed : other)), ...heirs]);
  }

  async changeRetention(how: "drop" | "type" | "revert"): Promise<boolean> {
    const { cluster } = this;
    const task = this.#pickChangeable("backup");
    if (!task) return false;
    const earlier = cluster.specs
      .flat()
      .findLast(({ lineage, retention }) => lineage === task.lineage && retention !== task.retention);
    const retention = { drop: undefined, type: this.random.pick(RETENTIONS), revert: (earlier ?? task).retention }[how];
    if (retention === task.retention) return false;
    const changed = { ...task, retention, stamp: ++cluster.counter };
    if (retention) this.#consentTo(changed);
    return this.#replace(task, changed);
  }

  /** Lists a removed backup under its name again, half of the time with another retention. */
  async putBack(): Promise<boolean> {
    const { cluster, random } = this;
    const tasks = currentTasks(cluster);
    const isGone = ({ lineage }: SoakTask) => !tasks.some((task) => task.lineage === lineage);
    const old = cluster.specs.flat().findLast((task) => task.type === "backup" && isGone(task));
    if (!old || tasks.length >= MOST_TASKS) return false;
    const retention = random.pick([old.retention, random.pick(RETENTIONS)]);
    const task = { ...old, retention, flaw: undefined, stamp: ++cluster.counter };
    // Until it shows as retired, a name that goes and comes back cannot be told from an edit.
    const showsRetired = this.#backups().some((held) => held.name === old.name && isRetired(held));
    if (retention && retention !== old.retention && !showsRetired) this.#consentTo(task);
    cluster.putBack.push(task.lineage);
    return this.#apply([...tasks, task]);
  }

  async pause(): Promise<boolean> {
    const task = this.#pickChangeable("backup");
    if (!task) return false;
    this.cluster.hasBeenPaused = true;
    return this.#act("pause", task);
  }

  /** Resumes every backup that does not run, in a cluster where someone has paused one. */
  async resume(): Promise<boolean> {
    const { cluster } = this;
    if (!cluster.hasBeenPaused) return false;
    const idle = this.#backups().filter(isIdle);
    let hasResumed = false;
    for (const task of currentTasks(cluster)) {
      if (idle.some(({ name }) => name === task.name) && (await this.#act("resume", task))) hasResumed = true;
    }
    return hasResumed;
  }

  /** Confirms a backup whose retention was dropped, be it guarded yet or not. */
  async confirm(): Promise<boolean> {
    const task = currentTasks(this.cluster).find(({ type, retention }) => type === "backup" && !retention);
    if (!task) return false;
    this.#consentTo(task);
    return this.#act("confirm", task);
  }

  async deleteRetired(): Promise<boolean> {
    const { cluster } = this;
    const retired = this.#backups().find(isRetired);
    if (!retired) return false;
    cluster.givenUp.add(retired.id);
    return this.#insist("DELETE", retired.id);
  }

  /** Has a policy suspend the cluster or one backup, or ends that. */
  async toggleSuspension(): Promise<boolean> {
    const { cluster } = this;
    const name = this.random.pick([undefined, this.#pickChangeable("backup")?.name]);
    const suspend = !cluster.isSuspended;
    const policy = {
      apiVersion: "scylla-task-sync.dev/v1alpha1",
      kind: "ScyllaTaskPolicy",
      metadata: { name: cluster.name },
      spec: name && suspend ? { backups: [{ name, suspend }] } : { suspend },
    };
    await persist(() => serverSideApply(this.world.kube.request, `${POLICIES}/${cluster.name}`, policy));
    cluster.isSuspended = suspend;
    return true;
  }

  async setNodes(state: NonNullable<SoakCluster["nodes"]>): Promise<boolean> {
    this.cluster.nodes = state;
    this.world.manager.setNodes(state === "down" ? "unreachable" : "up", this.cluster.key);
    return true;
  }

  async wipeVolumes(): Promise<boolean> {
    const { cluster } = this;
    this.world.manager.replaceDatabase(cluster.key);
    cluster.newDatabases++;
    cluster.isReplacedUnseen = true;
    return true;
  }

  async remove(): Promise<boolean> {
    const task = this.#pickChangeable();
    return task !== undefined && this.#apply(currentTasks(this.cluster).filter((other) => other !== task));
  }

  async mendAll(): Promise<void> {
    const { cluster } = this;
    if (cluster.nodes) await this.setNodes("back up");
    if (!cluster.uid) return;
    if (cluster.isSuspended) await this.toggleSuspension();
    // Writes that were refused while the nodes were down would wait for minutes.
    if (cluster.nodes) await this.world.callApi("POST", `${cluster.key}/resync`);
    for (const task of currentTasks(this.cluster)) {
      if (task.flaw) await this.#replace(task, { ...task, flaw: undefined, stamp: ++this.cluster.counter });
    }
  }

  async rotateToken(): Promise<boolean> {
    const { name, tokens } = this.cluster;
    const token = `token-${name}-${tokens.length}`;
    tokens.push(token);
    await persist(() => setToken(this.world.kube, NAMESPACE, name, token));
    return true;
  }

  async delete(): Promise<boolean> {
    const { cluster } = this;
    if (cluster.adoptedId) return false;
    await removeObject(this.world.kube, clusterPath(NAMESPACE, cluster.name));
    cluster.uid = undefined;
    return true;
  }

  async recreate(): Promise<boolean> {
    const { cluster } = this;
    const { kube } = this.world;
    const areHostsRecorded = recordOf(this.world.manager, cluster, "database")?.includes(" ");
    if (this.#backups().length && !areHostsRecorded) cluster.newDatabases++;
    const options = { namespace: NAMESPACE, name: cluster.name, token: false as const };
    const { metadata } = await persist(async () => {
      const found = await kube.request("GET", clusterPath(NAMESPACE, cluster.name));
      return found.status === 200
        ? found.body
        : createCluster(kube, { ...options, ...renderSpec(currentTasks(cluster)) });
    });
    cluster.uid = metadata.uid;
    return true;
  }

  async drift(): Promise<boolean> {
    const held = this.#pickSettled()?.held;
    if (!held) return false;
    return this.#sctoolUpdate(held, { properties: { ...(held.properties as object), keyspace: ["ks1"] } });
  }

  async addForeignOption(): Promise<boolean> {
    const held = this.#pickSettled()?.held;
    if (!held || !(await this.#sctoolUpdate(held, { labels: { ...held.labels, [FOREIGN_LABEL]: "dba" } })))
      return false;
    this.cluster.foreignOptions.set(held.id, performance.now());
    return true;
  }

  async addForeignTask(): Promise<boolean> {
    const { cluster } = this;
    // A cluster that is about to move to a new id would take the task with it.
    if (recordOf(this.world.manager, cluster, "provisional-id")) return false;
    const name = `sctool-${++cluster.counter}`;
    const began = performance.now();
    const task = { type: "repair", name, enabled: true, schedule: { cron: "0 0 1 * *" }, properties: {} };
    await this.#sctool("POST", `/cluster/${encodeURIComponent(cluster.key)}/tasks`, task);
    const made = this.world.manager.tasks(cluster.key).find((held) => held.name === name);
    if (made) cluster.foreignTasks.set(made.id, began);
    return made !== undefined;
  }

  #newTask(type: SoakTask["type"]): SoakTask {
    const lineage = ++this.cluster.counter;
    const retention = type === "backup" ? this.random.pick(RETENTIONS) : undefined;
    return { type, lineage, stamp: lineage, name: `task-${lineage}`, retention };
  }

  #backups() {
    return this.world.manager.tasks(this.cluster.key).filter((task) => task.type === "backup" && !isOnDemand(task));
  }

  #consentTo({ lineage, stamp, retention = DEFAULT_RETENTION }: SoakTask): void {
    this.cluster.consents.push({ lineage, stamp, count: retention });
  }

  #act(action: string, { name }: SoakTask): Promise<boolean> {
    return this.#insist("POST", `${name}/${action}`);
  }

  /** Faults are so dense that most first tries fail. */
  async #insist(method: string, backupPath: string): Promise<boolean> {
    for (let tries = 0; tries < API_TRIES; tries++) {
      if (await this.world.callApi(method, `${this.cluster.key}/tasks/backup/${backupPath}`)) return true;
      await sleep(400);
    }
    return false;
  }

  /** Those that Manager holds as specified. */
  #settled() {
    const { cluster } = this;
    const tasks = this.world.manager.tasks(cluster.key);
    return currentTasks(cluster).flatMap((task) => {
      const held = tasks.find((candidate) => isHeldAs(candidate, task, cluster));
      if (held) cluster.renaming.delete(task.lineage);
      return held ? [{ task, held }] : [];
    });
  }

  #pickSettled() {
    const settled = this.#settled();
    return settled.length ? this.random.pick(settled) : undefined;
  }

  #pickChangeable(type?: SoakTask["type"]): SoakTask | undefined {
    this.#settled();
    const tasks = currentTasks(this.cluster).filter(
      (task) => !this.cluster.renaming.has(task.lineage) && (!type || task.type === type),
    );
    return tasks.length ? this.random.pick(tasks) : undefined;
  }

  #replace(old: SoakTask, task: SoakTask): Promise<boolean> {
    return this.#apply(currentTasks(this.cluster).map((other) => (other === old ? task : other)));
  }

  async #apply(tasks: SoakTask[]): Promise<boolean> {
    this.cluster.specs.push(tasks);
    const path = clusterPath(NAMESPACE, this.cluster.name);
    await persist(async () => bodyOf(await this.world.kube.request("PATCH", path, { spec: renderSpec(tasks) })));
    return true;
  }

  #sctoolUpdate(held: { cluster_id: string; type: string; id: string }, changes: object): Promise<boolean> {
    return this.#sctool("PUT", `/cluster/${held.cluster_id}/task/${held.type}/${held.id}`, { ...held, ...changes });
  }

  /** Faults strike sctool too. Whatever the outcome, Manager is done with the call when this resolves. */
  async #sctool(method: string, path: string, body: object): Promise<boolean> {
    const request = { method, body: JSON.stringify(body), signal: AbortSignal.timeout(5000) };
    try {
      const reply = await fetch(this.world.manager.url + path, request);
      const text = await reply.text();
      return reply.ok && (method === "POST" || JSON.parse(text).id !== undefined);
    } catch {
      await sleep(SLOWEST_CALL_MS);
      return false;
    }
  }
}

export const EDITS: Record<string, { weight: number; make(user: User): Promise<boolean> }> = {
  create: { weight: 5, make: (user) => user.create() },
  change: { weight: 8, make: (user) => user.change() },
  "two changes": { weight: 4, make: async (user) => (await user.change()) && user.change() },
  rename: { weight: 4, make: (user) => user.rename() },
  remove: { weight: 5, make: (user) => user.remove() },
  "put back": { weight: 6, make: (user) => user.putBack() },
  "reuse name": { weight: 4, make: (user) => user.rename({ reusesName: true }) },
  "drop retention": { weight: 8, make: (user) => user.changeRetention("drop") },
  "type retention": { weight: 3, make: (user) => user.changeRetention("type") },
  "revert retention": { weight: 4, make: (user) => user.changeRetention("revert") },
  pause: { weight: 5, make: (user) => user.pause() },
  resume: { weight: 6, make: (user) => user.resume() },
  confirm: { weight: 2, make: (user) => user.confirm() },
  "drop and confirm": { weight: 2, make: async (user) => (await user.changeRetention("drop")) && user.confirm() },
  "delete retired": { weight: 3, make: (user) => user.deleteRetired() },
  "suspend or not": { weight: 3, make: (user) => user.toggleSuspension() },
  "nodes down": { weight: 2, make: (user) => user.setNodes("down") },
  "wipe volumes": { weight: 2, make: (user) => user.wipeVolumes() },
  "replace cluster and database": {
    weight: 2,
    make: async (user) => (await user.delete()) && (await user.wipeVolumes()) && user.recreate(),
  },
  "bad value": { weight: 1, make: (user) => user.change("service") },
  "value that Manager refuses": { weight: 1, make: (user) => user.change("manager") },
  "rotate token": { weight: 2, make: (user) => user.rotateToken() },
  "delete cluster": { weight: 1, make: (user) => user.delete() },
  "replace cluster": { weight: 2, make: async (user) => (await user.delete()) && user.recreate() },
  "sctool drift": { weight: 3, make: (user) => user.drift() },
  "sctool option": { weight: 2, make: (user) => user.addForeignOption() },
  "sctool task": { weight: 1, make: (user) => user.addForeignTask() },
};
