import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { bodyOf } from "../stack/api-client.ts";
import { clusterPath, createCluster, setToken } from "../stack/clusters.ts";
import {
  currentTasks,
  FOREIGN_LABEL,
  isHeldAs,
  NAMESPACE,
  renderSpec,
  type SoakCluster,
  type SoakTask,
} from "./cluster.ts";
import type { Random } from "./random.ts";
import { persist, SLOWEST_CALL_MS, type World } from "./world.ts";

const MOST_TASKS = 6;

/** What users do to one cluster, with kubectl and with sctool. Each method tells whether it found something to do. */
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

  async rename(): Promise<boolean> {
    const task = this.#pickSettled()?.task;
    if (!task) return false;
    this.cluster.renaming.add(task.lineage);
    return this.#replace(task, { ...task, name: `renamed-${++this.cluster.counter}` });
  }

  async remove(): Promise<boolean> {
    const task = this.#pickChangeable();
    return task !== undefined && this.#apply(currentTasks(this.cluster).filter((other) => other !== task));
  }

  async mendAll(): Promise<void> {
    if (!this.cluster.uid) return;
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
    await persist(async () => {
      const reply = await this.world.kube.request("DELETE", clusterPath(NAMESPACE, cluster.name));
      if (reply.status !== 404) bodyOf(reply);
    });
    cluster.uid = undefined;
    return true;
  }

  async recreate(): Promise<boolean> {
    const { cluster } = this;
    const { kube } = this.world;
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
    return { type, lineage, stamp: lineage, name: `task-${lineage}` };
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

  #pickChangeable(): SoakTask | undefined {
    this.#settled();
    const tasks = currentTasks(this.cluster).filter(({ lineage }) => !this.cluster.renaming.has(lineage));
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
  remove: { weight: 3, make: (user) => user.remove() },
  "bad value": { weight: 1, make: (user) => user.change("service") },
  "value that Manager refuses": { weight: 1, make: (user) => user.change("manager") },
  "rotate token": { weight: 2, make: (user) => user.rotateToken() },
  "delete cluster": { weight: 1, make: (user) => user.delete() },
  "replace cluster": { weight: 1, make: async (user) => (await user.delete()) && user.recreate() },
  "sctool drift": { weight: 3, make: (user) => user.drift() },
  "sctool option": { weight: 2, make: (user) => user.addForeignOption() },
  "sctool task": { weight: 1, make: (user) => user.addForeignTask() },
};
