import fc from "fast-check";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { Catalog } from "../../src/snapshots/catalog.ts";
import { joinBuckets } from "../../src/snapshots/describe.ts";
import { readTasks } from "../../src/snapshots/holdings.ts";
import { expiriesOf, purgeForecaster } from "../../src/snapshots/purges.ts";
import { DAY, HOUR, holds } from "./plan-support.ts";
import { KEY, Site } from "./site.ts";

beforeAll(() => void vi.useFakeTimers({ toFake: ["Date"] }));
afterAll(() => void vi.useRealTimers());

const upTo = (max, min = 0) => fc.integer({ min, max });
const version = fc.constantFrom("3.10.1", "3.12.0");
const retention = fc.record({ retention: upTo(4), retention_days: fc.constantFrom(0, 0, 2, 5) });

/** A cluster whose backups are made and changed as with sctool, so that no guard is in the way. */
async function openCluster(release, backups) {
  const site = new Site(release, []);
  await site.sync();
  const { id } = site.manager.cluster(KEY);
  const names = backups.map((_, at) => `backup-${at}`);
  for (const [at, { days = "*", bucket = "s3:vault", ...kept }] of backups.entries()) {
    const task = { name: names[at], type: "backup", enabled: true };
    const schedule = { cron: `0 ${at + 1} * * ${days}` };
    const properties = { ...kept, location: [bucket] };
    await site.manager.call("POST", `/api/v1/cluster/${id}/tasks`, { ...task, schedule, properties });
  }
  const client = site.uses.newManagerClient();
  return { site, id, names, client, tasks: () => readTasks(client, id) };
}

test("the forecast of a purge is when Manager purges", () => {
  const place = fc.record({ days: fc.constantFrom("*", "1,4", "0"), bucket: fc.constantFrom("s3:vault", "s3:b") });
  const backups = fc.array(fc.tuple(retention, place), { minLength: 1, maxLength: 3 });
  const change = fc.constantFrom("none", "stop?disable=true", "lower");
  return holds(version, backups, upTo(9, 1), change, async (release, parts, days, how) => {
    const { site, id, names, client, tasks } = await openCluster(
      release,
      parts.map((part) => Object.assign({}, ...part)),
    );
    await site.advance(days * DAY);
    if (how === "lower") await site.sctool(names[0], ({ properties }) => Object.assign(properties, { retention: 1 }));
    else if (how !== "none") await site.sctool(names[0], how);
    const read = async (bucket) => ({ bucket, snapshots: await client.recovery.list(id, { buckets: [bucket] }) });
    const snapshots = joinBuckets(await Promise.all(["s3:vault", "s3:b"].map(read)));
    const held = await tasks();
    const forecast = purgeForecaster(held, Date.now());
    const expiries = [...expiriesOf(snapshots, held, release)];
    const expected = expiries.map(([snapshot, expiry]) => [snapshot.tag, forecast(snapshot, expiry)?.at]);
    await site.advance(40 * DAY);
    const purgedAt = (tag) => site.manager.purges.find(({ snapshot }) => snapshot.tag === tag)?.at;
    for (const [tag, at] of expected) expect(purgedAt(tag), tag).toBe(at);
  });
});

const STEPS = {
  run: ({ site }, name) => site.sctool(name, "start"),
  async "stop a run"({ site }, name) {
    site.manager.setRunMode("hold");
    await site.sctool(name, "start");
    await site.sctool(name, "stop");
    site.manager.setRunMode("normal");
  },
  "set retention": ({ site }, name, kept) => site.sctool(name, ({ properties }) => Object.assign(properties, kept)),
  "drop a table": ({ site }) => site.manager.database(KEY).tables["ks2.t2"] && site.manager.dropTable(KEY, "ks2.t2"),
  disable: ({ site }, name) => site.sctool(name, "stop?disable=true"),
  delete: ({ site }, name) => site.sctool(name, "delete"),
};

test("the listing that is kept equals a fresh one, after any runs", () => {
  const run = fc.tuple(fc.constantFrom("run", "run", "run", "stop a run", "drop a table"), upTo(1));
  const change = fc.tuple(fc.constantFrom("set retention", "set retention", "disable", "delete"), upTo(1), retention);
  const runs = fc.array(run, { maxLength: 4 });
  // A retention that is changed and changed back between two listings shows only in the daily full one.
  const round = fc.tuple(runs, fc.array(change, { maxLength: 1 }), runs).map((steps) => steps.flat());
  const rounds = fc.array(round, { minLength: 2, maxLength: 5 });
  return holds(version, retention, retention, rounds, async (release, first, second, all) => {
    const cluster = await openCluster(release, [first, second]);
    const { site, id, names, client } = cluster;
    const stored = new Map();
    const write = async (key, value) => void stored.set(key, JSON.stringify(value));
    const kept = new Catalog({
      read: async (key) => (stored.has(key) ? JSON.parse(stored.get(key)) : undefined),
      write,
    });
    const fresh = new Catalog({ read: async () => undefined, write: async () => {} });
    const list = async (catalog) => {
      const freshness = { tasks: await cluster.tasks(), version: release, notBefore: 0 };
      const { snapshots } = await catalog.list(client, { viaId: id, bucket: "s3:vault", clusterId: id }, freshness);
      return snapshots.toSorted((a, b) => a.takenAt - b.takenAt);
    };
    for (const steps of all) {
      for (const [step, which, value] of steps) {
        if (site.task(names[which])) await STEPS[step](cluster, names[which], value);
        await site.advance(HOUR / 3);
      }
      expect(await list(kept)).toEqual(await list(fresh));
    }
  });
});
