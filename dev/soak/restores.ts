import { RESTORE_STAGES } from "../manager/restore/work.ts";
import { clusterPath, createCluster } from "../stack/clusters.ts";
import { NAMESPACE, type SoakCluster } from "./cluster.ts";
import { hasEnded, type Job, jobsOf, removeObject } from "./jobs.ts";
import type { Random } from "./random.ts";
import { type Ask, heldRestores, isHalfDone, isSuspended, type Target } from "./target.ts";
import { persist, type World } from "./world.ts";

const TABLES = ["ks1.t1", "ks1.t2", "ks2.t1", "ks2.t2"];
const BUCKET = { location: ["s3:vault"] };

/** What users do to restore into one cluster. Each method tells whether it found something to do. */
export class Restorer {
  readonly #restores;

  constructor(
    private readonly world: World,
    private readonly target: Target,
    private readonly source: SoakCluster,
    private readonly random: Random,
  ) {
    this.#restores = jobsOf(world.kube, "ScyllaRestore");
  }

  async createTarget(): Promise<boolean> {
    const { kube } = this.world;
    const { name } = this.target;
    await persist(async () => {
      const found = await kube.request("GET", clusterPath(NAMESPACE, name));
      if (found.status !== 200) await createCluster(kube, { namespace: NAMESPACE, name });
    });
    return true;
  }

  async replaceTarget(): Promise<boolean> {
    await removeObject(this.world.kube, clusterPath(NAMESPACE, this.target.name));
    return this.createTarget();
  }

  /** Into an empty cluster, where its run will wait or fail at a stage. */
  beginSlowly(): Promise<boolean> {
    const { world, target, random } = this;
    world.manager[random.pick(["holdRestore", "failRestore"] as const)](target.key, random.pick(RESTORE_STAGES));
    return this.restore({ isCareful: true });
  }

  /** Often of the oldest snapshot of a backup that runs, which its next run would purge. */
  async restore({ isCareful = false } = {}): Promise<boolean> {
    const { random, source, target } = this;
    const { manager } = this.world;
    const running = manager.tasks(source.key).filter(({ enabled }) => enabled);
    const all = manager.snapshots(source.key);
    const oldest = all.find(({ taskId }) => running.some(({ id }) => id === taskId)) ?? all.at(-1);
    const snapshot = (isCareful ? oldest : random.pick([oldest, all.at(-1), all.at(-1), undefined]))?.tag;
    const keyspace = random.pick([undefined, "ks1", "ks2.t1"]);
    const tables = TABLES.filter((table) => table.startsWith(keyspace ?? ""));
    const spec = {
      from: { cluster: source.name },
      snapshot,
      keyspace: keyspace && [keyspace],
      dryRun: !isCareful && !random.below(8),
    };
    const present = manager.database(target.key).tables;
    const isIntoTables = snapshot && keyspace && tables.every((table) => table in present) && random.below(2);
    const merge = random.below(3) === 0;
    // A user who forgets to make room must be refused.
    if (isCareful || random.below(5)) await this.#makeRoom(isIntoTables ? tables.filter(() => !merge) : undefined);
    return this.#ask({ spec: isIntoTables ? { ...spec, into: "ExistingTables", merge } : spec, tables });
  }

  /** For a target that holds data. The newest snapshot may be purged before it is looked for. */
  askTheImpossible(): Promise<boolean> {
    const snapshot = this.world.manager.snapshots(this.source.key).at(-1)?.tag ?? "sm_20200101000000UTC";
    const intoTables = { from: BUCKET, snapshot, into: "ExistingTables" };
    const [spec, ...refusals] = this.random.pick<[Ask["spec"], ...string[]]>([
      [{ from: BUCKET, snapshot }, "NotEmpty", "NoSnapshot"],
      [{ ...intoTables, keyspace: ["ks1"] }, "NotEmpty", "NoSnapshot"],
      [{ ...intoTables, keyspace: ["sk1"], merge: true }, "NotInSnapshot", "NoSnapshot"],
      [{ from: BUCKET, snapshot: "sm_20200101000000UTC" }, "NoSnapshot"],
      [{ from: { location: ["s3:denied"] } }, "NotListed"],
      [{ from: { cluster: "no-such" } }, "UnknownSource"],
      [{ from: { namespace: "other", cluster: "db" } }, "NotAllowed"],
      [{ before: "yesterday" }, "InvalidSpec"],
    ]);
    return this.#ask({ spec, tables: [], refusals });
  }

  /** Has runs wait or fail at a stage, or ends that. */
  async setFate(control: "holdRestore" | "failRestore"): Promise<boolean> {
    this.world.manager[control](this.target.key, this.random.below(2) ? this.random.pick(RESTORE_STAGES) : undefined);
    return true;
  }

  async restartManager(): Promise<boolean> {
    this.world.manager.restart();
    return true;
  }

  async delete(): Promise<boolean> {
    const ask = this.#current();
    if (!ask || ask.isDeleted) return false;
    await this.#restores.remove(ask.name);
    ask.isDeleted = true;
    return true;
  }

  /** As GitOps does, whether or not the restore has ended. */
  async reapply(): Promise<boolean> {
    const ask = this.#current();
    if (!ask || ask.isAbandoned || ask.wipes < this.world.wipes.length) return false;
    await this.delete();
    return this.#apply(ask);
  }

  async raiseAttempt(ask = this.#current()): Promise<boolean> {
    if (!ask || ask.isDeleted) return false;
    ask.spec.attempt = (ask.spec.attempt ?? 1) + 1;
    return this.#apply(ask);
  }

  async abandon(ask = this.#current()): Promise<boolean> {
    if (!ask) return false;
    ask.isAbandoned = true;
    return (await this.world.callApi("POST", `${this.target.key}/restores/${ask.name}/abandon`)) !== undefined;
  }

  /** Continues a restore that has stopped half-way, once, and then gives it up. Either would hide a suspension. */
  async mend(jobs: Job[], continued: Set<Ask>): Promise<void> {
    const { manager } = this.world;
    const { key } = this.target;
    manager.failRestore(key, undefined);
    manager.holdRestore(key, undefined);
    const ask = this.#halfDone();
    const job = jobs.find(({ metadata }) => metadata.name === ask?.name);
    if (!ask || (job && !hasEnded(job)) || (await isSuspended(manager, this.target))) return;
    if (!job || continued.has(ask)) await this.abandon(ask);
    else await this.raiseAttempt(ask);
    continued.add(ask);
  }

  #halfDone(): Ask | undefined {
    const held = heldRestores(this.world.manager, this.target.key).find(isHalfDone);
    return this.target.asks.find(({ name }) => name === held?.name);
  }

  #current(): Ask | undefined {
    return this.#halfDone() ?? this.target.asks.at(-1);
  }

  /** Truncates the tables, or drops every keyspace, unless another restore may be at work. */
  async #makeRoom(tables: string[] | undefined): Promise<void> {
    const { manager } = this.world;
    if (await this.#isBusy()) return;
    if (!tables) manager.emptyDatabase(this.target.key);
    for (const table of tables ?? []) manager.truncateTable(this.target.key, table);
  }

  async #isBusy(): Promise<boolean> {
    const { name, key } = this.target;
    const isAskedFor = (await this.#restores.list()).some((job) => job.spec.cluster === name && !hasEnded(job));
    return isAskedFor || heldRestores(this.world.manager, key).some(({ isFinished }) => !isFinished);
  }

  #ask(fields: Pick<Ask, "spec" | "tables" | "refusals">): Promise<boolean> {
    const { name, asks } = this.target;
    const ask = { ...fields, name: `${name}-${asks.length}`, wipes: this.world.wipes.length };
    asks.push(ask);
    return this.#apply(ask);
  }

  async #apply(ask: Ask): Promise<boolean> {
    await this.#restores.apply(ask.name, { cluster: this.target.name, ...ask.spec });
    ask.isDeleted = false;
    return true;
  }
}

export const RESTORE_ACTS: Record<string, { weight: number; make(user: Restorer): Promise<boolean> }> = {
  restore: { weight: 6, make: (user) => user.restore() },
  "hold runs or not": { weight: 4, make: (user) => user.setFate("holdRestore") },
  "fail runs or not": { weight: 4, make: (user) => user.setFate("failRestore") },
  "raise attempt": { weight: 5, make: (user) => user.raiseAttempt() },
  "delete restore": { weight: 2, make: (user) => user.delete() },
  "apply restore again": { weight: 3, make: (user) => user.reapply() },
  abandon: { weight: 1, make: (user) => user.abandon() },
  "replace target": { weight: 1, make: (user) => user.replaceTarget() },
  "restart Manager": { weight: 1, make: (user) => user.restartManager() },
};
