import type { Load, LoggedRequest, Purge } from "../manager/simulator.ts";
import { hasEnded, type Job } from "./jobs.ts";
import { bodyOf, isServiceWrite, overlaps, taskIdOf } from "./log-rules.ts";
import type { Ask, HeldRestore, Target } from "./target.ts";
import { heldRestores, isHalfDone, isSuspended, propertiesOf, restoreNameOf } from "./target.ts";
import type { World } from "./world.ts";

/** The rules for restores, from what users asked and what Manager did. */
export class RestoreRules {
  /** By target, as Manager held them after the last write that it took. */
  readonly #held = new Map<string, HeldRestore[]>();
  /** By task id. */
  readonly #names = new Map<string, string>();

  constructor(
    private readonly world: World,
    private readonly targets: Target[],
  ) {
    world.manager.onPurge((purge) => this.#judgePurge(purge));
    world.manager.onRequest((request) => isServiceWrite(request) && this.#judgeWrite(request));
  }

  /** What must have ceased some time after the last fault. */
  async unsettled(jobs: Job[]): Promise<string[]> {
    const { manager } = this.world;
    const found = this.targets.map(async (target) => {
      const isInUse = jobs.some((job) => job.spec.cluster === target.name && !hasEnded(job));
      const held = heldRestores(manager, target.key);
      const open = held.filter(({ isFinished, tasks }) => !isFinished || tasks.some(({ enabled }) => enabled));
      return [
        ...(!isInUse && (await isSuspended(manager, target)) ? ["it is left suspended"] : []),
        ...open.map(({ name }) => `Manager holds the restore ${name} unfinished or enabled`),
      ].map((text) => `${target.key}: ${text}`);
    });
    return (await Promise.all(found)).flat();
  }

  check(jobs: Job[]): void {
    const { manager } = this.world;
    for (const target of this.targets) {
      const writes = manager.requests.filter(isServiceWrite).filter(({ clusterName }) => clusterName === target.key);
      const objections = target.asks.flatMap((ask) => {
        const loads = manager.loads(target.key).filter(({ taskId }) => this.#names.get(taskId) === ask.name);
        const { status } = jobs.find((job) => job.metadata.name === ask.name && hasEnded(job)) ?? {};
        const found = [...wrongLoads(ask, loads, status), ...wrongRefusal(ask, writes, status)];
        return found.map((text) => `${ask.name} ${text}`);
      });
      for (const objection of [...objections, ...overlaps(writes)]) this.#object(target, objection);
    }
  }

  #judgePurge({ snapshot: { tag }, rule }: Purge): void {
    for (const target of this.targets) {
      if (!this.#held.get(target.key)?.some((held) => held.tag === tag)) continue;
      const needy = heldRestores(this.world.manager, target.key).find((held) => held.tag === tag && isHalfDone(held));
      const when = `at ${Math.round(performance.now())} ms, while ${needy?.name} was restoring it`;
      if (needy) this.#object(target, `the snapshot ${tag} was purged by ${JSON.stringify(rule)} ${when}`);
    }
  }

  #judgeWrite(request: LoggedRequest): void {
    const target = this.targets.find(({ key }) => key === request.clusterName);
    if (!target) return;
    const before = this.#held.get(target.key) ?? [];
    const after = heldRestores(this.world.manager, target.key);
    this.#held.set(target.key, after);
    const made = after.flatMap(({ tasks }) => tasks).find(({ id }) => !this.#names.has(id));
    if (made) {
      this.#names.set(made.id, restoreNameOf(made));
      const isSameStep = (task: typeof made) =>
        task !== made && propertiesOf(task).restore_tables === propertiesOf(made).restore_tables;
      const isInTheWay = (held: HeldRestore) =>
        held.name === restoreNameOf(made) ? held.tasks.some(isSameStep) : isHalfDone(held);
      const other = after.find(isInTheWay);
      if (other) this.#object(target, `the task ${made.name} was made over those of ${other.name} (#${request.seq})`);
    }
    const deleted = request.method === "DELETE" && this.#names.get(taskIdOf(request) ?? "");
    const isOwed = before.some(({ name, hasBegun }) => name === deleted && hasBegun);
    if (isOwed && !target.asks.some(({ name, isAbandoned }) => name === deleted && isAbandoned))
      this.#object(target, `a task of ${deleted} was deleted after it had begun (#${request.seq})`);
  }

  #object({ key }: Target, text: string): void {
    this.world.violations.push(`${key}: ${text}`);
  }
}

function* wrongLoads({ spec, tables }: Ask, loads: Load[], status: Job["status"]) {
  const loaded = loads.map(({ table }) => table);
  for (const [index, { table, snapshotTag, intoData }] of loads.entries()) {
    if (loaded.indexOf(table) < index) yield `loaded ${table} twice`;
    if (spec.dryRun || !tables.includes(table) || snapshotTag !== (spec.snapshot ?? loads[0]?.snapshotTag))
      yield `loaded ${table} from ${snapshotTag} unasked`;
    if (intoData && !spec.merge) yield `loaded ${table} over data`;
  }
  if (status?.phase === "Succeeded" && !tables.every((table) => loaded.includes(table)))
    yield `succeeded, and loaded only ${JSON.stringify(loaded)}`;
}

function* wrongRefusal({ name, refusals }: Ask, writes: LoggedRequest[], status: Job["status"]) {
  if (!refusals) return;
  const { phase, reason = "", message = "" } = status ?? {};
  // An injected 500 cannot be told from a refusal.
  if (status && !(refusals.includes(reason) || message.includes("injected fault")))
    yield `is ${phase} with ${reason}, where it should fail with ${refusals[0]}: ${message}`;
  const write = writes.find((request) => restoreNameOf(bodyOf(request)) === name);
  if (write) yield `cannot be done, but wrote to Manager (#${write.seq})`;
}
