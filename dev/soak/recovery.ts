import { setTimeout as sleep } from "node:timers/promises";
import { NAMESPACE, type SoakCluster } from "./cluster.ts";
import { type Counts, count } from "./counts.ts";
import { hasEnded, jobsOf } from "./jobs.ts";
import type { Random } from "./random.ts";
import { RestoreRules } from "./restore-rules.ts";
import { RESTORE_ACTS, Restorer } from "./restores.ts";
import { type Ask, heldRestores, type Target } from "./target.ts";
import type { World } from "./world.ts";

const TARGETS = 10;
const HEAD_START_MS = 3000;
/** The first of the fleet, where most edits go. */
const SOURCES = 8;
/** Undefined is the default, and 0 is for good. */
const KEEP_DAYS = [undefined, 0, 10, 45, 70];
const DEFAULT_KEEP_DAYS = 30;

const newTarget = (name: string): Target => ({ name, key: `${NAMESPACE}/${name}`, asks: [] });

/** The soak's ScyllaBackups and ScyllaRestores. */
export class Recovery {
  readonly acts: Counts = {};
  readonly outcomes: Counts = {};
  readonly sources: SoakCluster[];
  readonly #targets = Array.from({ length: TARGETS }, (_, index) => newTarget(`copy${index}`));
  /** It holds data, and gets only requests that cannot be done. */
  readonly #live = newTarget("live");
  readonly #continued = new Set<Ask>();
  readonly #rules: RestoreRules;
  readonly #backups;
  readonly #restores;

  constructor(
    private readonly world: World,
    private readonly clusters: SoakCluster[],
    private readonly random: Random,
  ) {
    this.sources = clusters.slice(0, SOURCES);
    this.#rules = new RestoreRules(world, [...this.#targets, this.#live]);
    this.#backups = jobsOf(world.kube, "ScyllaBackup");
    this.#restores = jobsOf(world.kube, "ScyllaRestore");
  }

  get keys(): string[] {
    return this.#targets.map(({ key }) => key);
  }

  async setUp(): Promise<void> {
    for (const target of [...this.#targets, this.#live]) await this.#user(target).createTarget();
  }

  /** Half of the objects are deleted soon after, as by a pipeline. */
  backUp(): Promise<void> {
    const { random } = this;
    const cluster = random.pick(this.clusters.slice(0, random.pick([SOURCES, this.clusters.length])));
    const [keepDays, deletesLast] = [random.pick(KEEP_DAYS), random.below(2)];
    return this.world.inTurn(cluster.key, async () => {
      const last = [...cluster.keepDays.keys()].at(-1);
      if (last && deletesLast) await this.#backups.remove(last);
      const name = `now-${cluster.name}-${cluster.keepDays.size}`;
      cluster.keepDays.set(name, (keepDays ?? DEFAULT_KEEP_DAYS) || Infinity);
      await this.#backups.apply(name, { cluster: cluster.name, location: ["s3:vault"], keepDays });
      count(this.acts, "back up");
    });
  }

  /** One for each target. Faults are so dense that few would get under way without a head start. */
  async beginRestores(): Promise<void> {
    await Promise.all(this.#targets.map((target) => this.#do(target, "restore", (user) => user.beginSlowly())));
    const hasBegun = ({ key }: Target) => heldRestores(this.world.manager, key).some((held) => held.hasBegun);
    const until = Date.now() + HEAD_START_MS;
    while (Date.now() < until && this.#targets.filter(hasBegun).length < TARGETS / 2) await sleep(100);
  }

  act(): Promise<void> {
    if (this.random.below(10) === 0)
      return this.#do(this.#live, "ask the impossible", (user) => user.askTheImpossible());
    const [kind, { make }] = this.random.weighted(RESTORE_ACTS);
    return this.#do(this.random.pick(this.#targets), kind, make);
  }

  /** Sees to what has stopped half-way, and returns what has not come to rest. */
  async settle(): Promise<string[]> {
    const [backups, restores] = await Promise.all([this.#backups.list(), this.#restores.list()]);
    const unended = [...backups, ...restores].filter((job) => !hasEnded(job));
    const differences = await this.#rules.unsettled(restores);
    await Promise.all(this.#targets.map((target) => this.#user(target).mend(restores, this.#continued)));
    return [...differences, ...unended.map(({ metadata, status }) => `${metadata.name}: ${status?.message}`)];
  }

  async check(): Promise<void> {
    const [backups, restores] = await Promise.all([this.#backups.list(), this.#restores.list()]);
    this.#rules.check(restores);
    for (const [kind, jobs] of Object.entries({ backup: backups, restore: restores }))
      for (const { status } of jobs) count(this.outcomes, `${kind} ${status?.reason ?? status?.phase}`);
    const { manager } = this.world;
    const starts = manager.requests.filter((request) => /restore.*start/.test(request.path) && request.status === 200);
    Object.assign(this.outcomes, { "restore runs": starts.length, "tables loaded": manager.loads().length });
  }

  #do(target: Target, kind: string, make: (user: Restorer) => Promise<boolean>): Promise<void> {
    const user = this.#user(target);
    return this.world.inTurn(target.key, async () => (await make(user)) && count(this.acts, kind));
  }

  #user(target: Target): Restorer {
    return new Restorer(this.world, target, this.random.pick(this.sources), this.random.fork());
  }
}
