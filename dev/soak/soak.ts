import { setTimeout as sleep } from "node:timers/promises";
import { NAMESPACE, type SoakCluster } from "./cluster.ts";
import { type Counts, count } from "./counts.ts";
import { EDITS, User } from "./edits.ts";
import { checkEndState, readFleet } from "./end-state.ts";
import { FAULTS } from "./faults.ts";
import { checkLog, isServiceWrite } from "./log-rules.ts";
import { Nights } from "./nights.ts";
import { countProtections } from "./protections.ts";
import { Random } from "./random.ts";
import { Recovery } from "./recovery.ts";
import { SWEEP_SECONDS, type World } from "./world.ts";

const CLUSTERS = 50;
const EDITS_PER_FAULT = 8;
const MEAN_EDIT_GAP_MS = 70;
/** Enough to fill most retentions before the first fault, and to bring out what the last one left behind. */
const CALM_NIGHTS = 13;
/** A write that a fault refused four times running waits 27 seconds, and a fifth time 81. */
const SETTLING_MS = 100_000;

const newCluster = (index: number): SoakCluster => ({
  name: `db${index}`,
  key: `${NAMESPACE}/db${index}`,
  specs: [],
  tokens: [],
  counter: 0,
  renaming: new Set(),
  foreignTasks: new Map(),
  foreignOptions: new Map(),
  consents: [],
  keepDays: new Map(),
  givenUp: new Set(),
  putBack: [],
  newDatabases: 0,
});

/** One seed's run. What it finds goes to the world's violations. */
export class Soak {
  readonly faults: Counts = {};
  readonly edits: Counts = {};
  readonly recovery: Recovery;
  readonly #clusters = Array.from({ length: CLUSTERS }, (_, index) => newCluster(index));
  readonly #random: Random;
  readonly #nights: Nights;

  constructor(
    private readonly world: World,
    seed: string,
  ) {
    this.#random = new Random(seed);
    this.#nights = new Nights(world, this.#clusters);
    this.recovery = new Recovery(world, this.#clusters, new Random(`${seed}/recovery`));
  }

  /** How far the rule for snapshots was put to the test. */
  get snapshots(): Counts {
    return { ...this.#nights.counts, ...countProtections(this.#clusters, this.world.manager.requests) };
  }

  /** Returns the seconds from the end of the last fault until all was in sync. */
  async run(faultCount: number): Promise<number> {
    const { world } = this;
    for (const [index, cluster] of this.#clusters.entries()) await this.#user(cluster).setUp(index % 5 === 0);
    await this.recovery.setUp();
    if (!(await this.#settle())) return Number.NaN;

    await this.#nights.pass(CALM_NIGHTS);
    await this.#stir(faultCount);
    const calmAt = performance.now();
    await Promise.all(this.#clusters.map((cluster) => this.#user(cluster).mendAll()));
    const isInSync = await this.#settle();
    const settledSeconds = (performance.now() - calmAt) / 1000;
    await this.recovery.check();
    if (isInSync) await this.#checkRest();
    await this.#nights.pass(CALM_NIGHTS);
    if (this.#nights.counts.purges === 0) world.violations.push("no snapshot was purged, so no purge was judged");
    world.violations.push(...this.#clusters.flatMap((cluster) => checkLog(cluster, world.manager, world.wipes)));
    return settledSeconds;
  }

  /** A night changes every tag, which no restore could follow. So restores come last, while time stands still. */
  async #stir(faultCount: number): Promise<void> {
    const { recovery } = this;
    const underWay = await this.#strike(faultCount, (step) => {
      if (step === 0) return this.#nights.pass(1);
      return step === EDITS_PER_FAULT / 2 ? recovery.backUp() : undefined;
    });
    await recovery.beginRestores();
    const later = await this.#strike(Math.ceil(faultCount / 2), (step) => {
      const chore = step === 1 ? recovery.backUp() : step % 2 || this.#nights.runBackups(recovery.sources);
      return Promise.all([chore, recovery.act()]);
    });
    await Promise.all([...underWay, ...later]);
  }

  /** Returns what is still under way. `beside` is called with each edit, and its place among those of its fault. */
  async #strike(faultCount: number, beside: (step: number) => unknown): Promise<unknown[]> {
    const keys = [...this.#clusters.map(({ key }) => key), ...this.recovery.keys];
    const underWay: unknown[] = [];
    for (let step = 0; step < faultCount * EDITS_PER_FAULT; step++) {
      if (step % EDITS_PER_FAULT === 0) {
        const [kind, { strike }] = this.#random.weighted(FAULTS);
        count(this.faults, kind);
        underWay.push(strike(this.world, this.#random.fork(), keys));
      }
      underWay.push(beside(step % EDITS_PER_FAULT), this.#edit());
      await sleep(this.#random.below(2 * MEAN_EDIT_GAP_MS));
    }
    return underWay;
  }

  #edit(): Promise<void> {
    // Half of all edits go to a few clusters, where they meet each other's syncs.
    const cluster = this.#random.pick(this.#clusters.slice(0, this.#random.pick([5, CLUSTERS])));
    const [kind, { make }] = this.#random.weighted(EDITS);
    const user = this.#user(cluster);
    const endsOutage = this.#random.below(2) === 0;
    return this.world.inTurn(cluster.key, async () => {
      if (endsOutage && cluster.nodes === "down") await user.setNodes("back up");
      if (cluster.uid === undefined) await user.recreate().then(() => count(this.edits, "re-create cluster"));
      else if (await make(user)) count(this.edits, kind);
    });
  }

  async #settle(): Promise<boolean> {
    for (const deadline = Date.now() + SETTLING_MS; ; await sleep(500)) {
      // A paused backup can come back at any sync, as when it is put back or its database is replaced.
      await Promise.all(
        this.#clusters.filter(({ uid }) => uid).map((cluster) => new User(this.world, cluster, this.#random).resume()),
      );
      const differences = [...(await this.recovery.settle()), ...(await checkEndState(this.world, this.#clusters))];
      if (differences.length === 0) return true;
      // The run has failed already, and a broken service may never get there.
      if (this.world.violations.length > 0) return false;
      if (Date.now() < deadline) continue;
      this.world.violations.push(...differences.map((text) => `not in sync: ${text}`));
      return false;
    }
  }

  async #checkRest(): Promise<void> {
    const { world } = this;
    const trace = async () => {
      const versions = (await readFleet(world)).map(({ metadata }) => metadata.resourceVersion);
      return `${world.manager.requests.filter(isServiceWrite).length} ${versions}`;
    };
    const before = await trace();
    await sleep((SWEEP_SECONDS + 2) * 1000);
    if ((await trace()) !== before) world.violations.push("Manager or a ScyllaCluster was written to at rest");
  }

  #user(cluster: SoakCluster): User {
    return new User(this.world, cluster, this.#random.fork());
  }
}
