import type { Purge } from "../manager/simulator.ts";
import { recordOf, type SoakCluster } from "./cluster.ts";
import { Oracle } from "./oracle.ts";
import type { World } from "./world.ts";

/** So that a few seconds take a snapshot past Manager's 30 days. */
const DAYS_A_NIGHT = 4;

/** Lets time pass and backups run, whatever else goes on, but for the limits that docs/snapshots.md gives. */
export class Nights {
  readonly #oracle: Oracle;
  readonly #waiting = new Set<SoakCluster>();
  /** By cluster, the backups that were disabled when its latest night began. */
  readonly #disabled = new Map<SoakCluster, string[]>();
  #purges = 0;
  #putOff = 0;

  constructor(
    private readonly world: World,
    private readonly clusters: SoakCluster[],
  ) {
    this.#oracle = new Oracle(world.manager);
    world.manager.onPurge((purge) => this.#judge(purge));
  }

  get counts() {
    return { runs: this.#oracle.snapshotsTaken, purges: this.#purges, "nights put off": this.#putOff };
  }

  async pass(nights: number): Promise<void> {
    for (let night = 0; night < nights; night++) {
      this.#oracle.age(DAYS_A_NIGHT);
      await this.runBackups(this.clusters);
    }
  }

  /** With no time passing. */
  async runBackups(clusters: SoakCluster[]): Promise<void> {
    const due = clusters.filter((cluster) => !this.#waiting.has(cluster));
    for (const cluster of due) this.#waiting.add(cluster);
    await Promise.all(due.map((cluster) => this.world.inTurn(cluster.key, () => this.#run(cluster))));
  }

  async #run(cluster: SoakCluster): Promise<void> {
    const { manager } = this.world;
    const disabled = this.#unparked(cluster);
    // With the nodes down every run fails, and purges nothing.
    const awaitsSync = cluster.nodes !== "down" && (cluster.isReplacedUnseen || disabled.length > 0);
    const isDue = !awaitsSync || (await this.#giveChanceToSync(cluster));
    this.#waiting.delete(cluster);
    // The service stops backups for a lost one's snapshots by a date on its own clock, which does not jump.
    if (!isDue || recordOf(manager, cluster, "orphaned-snapshots")) {
      this.#putOff++;
      return;
    }
    if (awaitsSync) cluster.isReplacedUnseen = false;
    this.#disabled.set(cluster, disabled);
    const before = manager.tasks(cluster.key);
    await manager.runScheduled(cluster.key);
    this.#oracle.noteNewSnapshots(cluster, [...before, ...manager.tasks(cluster.key)]);
  }

  /** Stands for the sync just before a backup is due. It was no chance if a fault struck one of its calls. */
  async #giveChanceToSync({ key, uid }: SoakCluster): Promise<boolean> {
    const { manager } = this.world;
    const from = manager.requests.length;
    const synced = uid && (await this.world.callApi("POST", `${key}/resync?wait=true`));
    const calls = manager.requests.slice(from).filter(({ clusterName }) => clusterName === key);
    return Boolean(synced && !synced.error) && calls.every(({ fault = "delay" }) => fault === "delay");
  }

  /** The backups whose snapshots this Manager would purge at 30 days for being disabled. */
  #unparked({ key }: SoakCluster): string[] {
    const { manager, version } = this.world;
    if (version !== "3.10.1") return [];
    return manager
      .tasks(key)
      .flatMap(({ id, type, enabled, last_success }) => (type === "backup" && !enabled && last_success ? id : []));
  }

  #judge(purge: Purge): void {
    this.#purges++;
    const { clusterName, taskId } = purge.snapshot;
    const cluster = this.clusters.find(({ key }) => key === clusterName) as SoakCluster;
    // A backup that was disabled in this very night is about to be parked.
    if (this.#unparked(cluster).includes(taskId) && !this.#disabled.get(cluster)?.includes(taskId)) return;
    const objection = this.#oracle.objectionTo(purge, cluster);
    if (objection) this.world.violations.push(`${cluster.key}: ${objection}`);
  }
}
