import fc from "fast-check";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { Conflict, NotFound } from "../../src/controllers/cluster/request-errors.ts";
import { ManagerError } from "../../src/manager/errors.ts";
import { DAY } from "./plan-support.ts";
import { KEY, nightly, Site } from "./site.ts";

beforeAll(() => vi.useFakeTimers({ toFake: ["Date"] }));
afterAll(() => vi.useRealTimers());

/** What users do, and what they have thereby given up. It knows nothing of how the service decides. */
class Users {
  /** By task id, the retentions that someone typed for it or confirmed. */
  allowed = new Map();
  violations = [];
  #earlierSpecs = [];
  #lineages = 0;

  constructor(version, retention) {
    this.backups = [this.fresh("a", retention)];
    this.site = new Site(version, this.backups);
    this.site.manager.onPurge((purge) => this.#judge(purge));
  }

  /** The minute of the cron tells tasks apart, and lasts through a rename. All run within the minute after 03:00. */
  fresh = (name, retention) => nightly({ name, retention, cron: `${++this.#lineages % 60} 0 3 * * *` });

  allow(id, retention) {
    if (id) this.allowed.set(id, [...(this.allowed.get(id) ?? []), retention]);
  }

  async apply(backups) {
    if (new Set(backups.map(({ name }) => name)).size < backups.length) return;
    this.#earlierSpecs.push(this.backups);
    for (const { name, retention } of backups) {
      const before = this.backups.find((backup) => backup.name === name);
      const isMoved = backups.some((other) => other.name !== name && other.cron === before?.cron);
      // While Manager is down, a name that goes and comes back cannot be told from an edit.
      const isEdit = before ? !isMoved && before.retention !== retention : this.site.isManagerDown;
      const id = this.site.task(name)?.id;
      if (isEdit && retention !== 3)
        for (const task of [id, this.site.cluster?.status && this.site.entry(name)?.id])
          this.allow(task, { count: retention });
    }
    this.backups = backups;
    if (this.site.cluster) this.site.edit(...backups);
  }

  change = (name, change) =>
    this.apply(this.backups.flatMap((backup) => (backup.name === name ? change(backup) : backup)));

  revert = () => this.apply(this.#earlierSpecs.at(-1) ?? this.backups);

  async act(action, name) {
    if (!this.site.cluster || this.site.isManagerDown) return;
    const before = this.site.task(name)?.id;
    try {
      await this.site.act(action, name);
    } catch (error) {
      if (error instanceof Conflict || error instanceof NotFound || error instanceof ManagerError) return;
      throw error;
    }
    if (action === "delete") this.allow(before, { days: 0.001 });
    if (action !== "confirm") return;
    const { id, properties } = this.site.task(name);
    this.allow(id, { count: properties.retention, days: properties.retention_days });
    const held = new Set(this.site.manager.tasks(KEY).map((task) => task.id));
    for (const { taskId } of this.site.manager.snapshots()) if (!held.has(taskId)) this.allow(taskId, { days: 30 });
  }

  #judge({ snapshot, at, rule }) {
    const { taskId, bucket, database, takenAt } = snapshot;
    const isLater = (other) => other.bucket === bucket && other.database === database && other.takenAt > takenAt;
    const later = this.site.snapshotsOf(taskId).filter(isLater).length;
    // A task that is gone makes no more snapshots, so its count stands for as many nights.
    const isGone = !this.site.manager.tasks(KEY).some(({ id }) => id === taskId);
    const age = (at - takenAt) / DAY;
    const isPast = ({ count, days }) =>
      (count > 0 && (later >= count || (isGone && age > count))) || (days > 0 && age > days);
    if (![snapshot.retention, ...(this.allowed.get(taskId) ?? [])].some(isPast))
      this.violations.push({ snapshot, rule, later, age });
  }
}

const name = fc.constantFrom("a", "a", "a", "b", "b", "c");
const count = fc.constantFrom(0, 2, 3, 3, 6, 45);
const step = (title, weight, parameters, run) => ({
  weight,
  arbitrary: fc
    .tuple(...parameters)
    .map((values) => ({ run: (users) => run(users, ...values), toString: () => `${title}(${values})` })),
});
const sctool = (change) => (users, task) => users.site.task(task) && users.site.sctool(task, change);

function recreate(isNewDatabase) {
  return async ({ site, backups }, isSeen) => {
    site.cluster = undefined;
    if (isSeen) await site.sync();
    if (isNewDatabase) site.manager.replaceDatabase(KEY);
    site.create(backups);
  };
}

const steps = fc.oneof(
  step("nights", 10, [fc.constantFrom(1, 1, 4, 33)], ({ site }, days) => {
    site.isManagerDown = false;
    return site.pass(days);
  }),
  step("add", 5, [name, count], (users, task, retention) =>
    users.apply([...users.backups, users.fresh(task, retention)]),
  ),
  step("remove", 2, [name], (users, task) => users.change(task, () => [])),
  step("rename", 2, [name, name], (users, from, to) => users.change(from, (backup) => ({ ...backup, name: to }))),
  step("renameAndChange", 1, [name, name, count], (users, from, to, retention) =>
    users.change(from, () => users.fresh(to, retention)),
  ),
  step("reuseName", 2, [name, name, count], (users, from, to, retention) =>
    users.change(from, (backup) => [{ ...backup, name: to }, users.fresh(from, retention)]),
  ),
  step("swap", 1, [], (users) =>
    users.apply(users.backups.map((backup) => ({ ...backup, name: { a: "b", b: "a", c: "c" }[backup.name] }))),
  ),
  step("retention", 3, [name, count], (users, task, retention) =>
    users.change(task, (backup) => ({ ...backup, retention })),
  ),
  step("dropRetention", 3, [name], (users, task) => users.change(task, (backup) => ({ ...backup, retention: 3 }))),
  step("bucket", 1, [name, fc.constantFrom("s3:vault", "s3:other")], (users, task, bucket) =>
    users.change(task, (backup) => ({ ...backup, location: [bucket] })),
  ),
  step("typo", 1, [name, fc.constantFrom({ timezone: "warsaw" }, { keyspace: ["nope"] })], (users, task, typo) =>
    users.change(task, (backup) => ({ ...backup, ...typo })),
  ),
  step("revert", 3, [], (users) => users.revert()),
  step("suspend", 2, [fc.option(name)], ({ site }, task) =>
    site.setPolicy(task ? { backups: [{ name: task, suspend: true }] } : { suspend: true }),
  ),
  step("dropPolicy", 1, [], ({ site }) => site.setPolicy(undefined)),
  step(
    "act",
    5,
    [fc.constantFrom("pause", "pause", "resume", "run", "confirm", "delete"), name],
    (users, action, task) => users.act(action, task),
  ),
  step("sctoolDisable", 1, [name], sctool("stop?disable=true")),
  step("sctoolDelete", 1, [name], async (users, task) => {
    // Whoever deletes a task that the spec does not list gives up its snapshots.
    if (!users.site.cluster.status.backups.some(({ id }) => id && id === users.site.task(task)?.id)) return;
    if (users.site.isManagerDown) return;
    await sctool("delete")(users, task);
  }),
  step(
    "sctoolKeepMore",
    1,
    [name],
    sctool(({ properties }) => Object.assign(properties, { retention: 0 })),
  ),
  step("growVolumes", 1, [fc.boolean()], recreate(false)),
  step("reapplyEmpty", 2, [fc.boolean()], recreate(true)),
  step("wipeVolumes", 3, [], ({ site }) => site.manager.replaceDatabase(KEY)),
  step("replaceNode", 1, [], ({ site }) => site.manager.replaceNode(KEY)),
  step("wipeManager", 1, [], ({ site }) => site.manager.wipe()),
  step("loseRedisAndStatus", 1, [], ({ site }) => Object.assign(site, { stored: {} }).loseStatus()),
  step("nodes", 2, [fc.constantFrom("unreachable", "cqldown", "up", "up")], ({ site }, mode) =>
    site.manager.setNodes(mode),
  ),
  step("otherBucket", 1, [fc.constantFrom("denied", "missing", "ok")], ({ site }, state) =>
    site.manager.setBucket("other", state),
  ),
  step("managerDown", 1, [], ({ site }) => Object.assign(site, { isManagerDown: true })),
);

async function expectBackupsToGoOn(users) {
  const { site } = users;
  site.isManagerDown = false;
  await site.pass(3);
  site.manager.setNodes("up");
  site.manager.setBucket("other", "ok");
  site.setPolicy(undefined);
  await users.apply(users.backups.map(({ timezone, keyspace, ...backup }) => backup));
  await site.resync();
  for (const backup of users.backups) await users.act("resume", backup.name);
  await site.pass(2);

  for (const { id, error } of site.cluster.status.backups) {
    if (/^guarded: .*Manager has lost/.test(error)) continue;
    expect(error ?? "guarded:").toMatch(/^guarded:/);
    expect(site.snapshotsOf(id).at(-1)?.takenAt).toBeGreaterThan(site.clock.now() - DAY - 1);
  }
  site.manager.clearRequests();
  await site.resync();
  expect(site.writes()).toEqual([]);
}

test.for(["3.5.1", "3.10.1", "3.12.0"])(
  "on Manager %s, a snapshot goes only by a retention that someone chose for it, and backups go on",
  { timeout: 3_600_000 },
  async (version) => {
    let purges = 0;
    const property = fc.asyncProperty(
      count,
      fc.array(steps, { maxLength: 16, size: "max" }),
      async (retention, script) => {
        const users = new Users(version, retention);
        await users.site.pass(7);
        for (const { run } of script) {
          await run(users);
          await users.site.sync();
        }
        await expectBackupsToGoOn(users);
        expect(users.violations.slice(0, 1)).toEqual([]);
        purges += users.site.manager.purges.length;
      },
    );
    await fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 20) });
    expect(purges).toBeGreaterThan(100);
  },
);
