import fc from "fast-check";
import { expect, test } from "vitest";
import { LABEL } from "../../src/tasks/labels.ts";
import { changesManager } from "../../src/tasks/plan/step.ts";
import {
  backup,
  HOUR,
  heldTask,
  histories,
  holds,
  NOW,
  policies,
  sctoolTasks,
  specs,
  World,
  waits,
  worldAfter,
} from "./plan-support.ts";

const lists = fc.constantFrom("backups", "repairs");
const edit = (spec, list, change) => ({ ...spec, [list]: spec[list].map((task, at) => (at ? task : change(task))) });
const summary = (steps) => steps.map(({ name, write, disable, remove }) => [name, write?.changes, disable, remove]);

test("once a plan is applied there is nothing to write, then or later, with or without status", async () => {
  await holds(sctoolTasks(), histories, specs, policies, waits, async (held, history, spec, policy, wait) => {
    const world = await worldAfter(history, held);
    expect((await world.sync(spec, policy)).flatMap(({ problems }) => problems)).toEqual([]);
    expect(summary(world.writes(spec, policy))).toEqual([]);
    world.now += wait;
    expect(summary(world.writes(spec, policy))).toEqual([]);
    world.status = { backups: [], repairs: [] };
    expect(summary(world.writes(spec, policy))).toEqual([]);
  });
});

test("Manager ends with exactly the spec's tasks, and one that stays keeps its id", async () => {
  await holds(histories, specs, policies, async (history, spec, policy) => {
    const world = await worldAfter(history);
    const ids = () => new Map(world.held.map(({ type, name, id }) => [`${type}s/${name}`, id]));
    const before = ids();
    await world.sync(spec, policy);
    const keys = Object.entries(spec).flatMap(([list, tasks]) => tasks.map(({ name }) => `${list}/${name}`));
    expect(world.held).toHaveLength(keys.length);
    expect(ids()).toEqual(new Map(keys.map((key) => [key, before.get(key) ?? expect.any(String)])));
  });
});

test("foreign tasks are in no step, even ones that equal ours but for the name", async () => {
  await holds(sctoolTasks("foreign-"), histories, specs, policies, async (foreign, history, spec, policy) => {
    const world = await worldAfter(history, [...foreign, heldTask({ id: "sctool-nameless", name: "" })]);
    const elsewhere = new World();
    elsewhere.owner = { instance: "elsewhere", uid: "uid-2" };
    elsewhere.sync(spec);
    world.held.push(...elsewhere.held.map((task) => ({ ...task, id: `sctool-${task.id}`, name: `${task.name}2` })));
    expect(world.plan(spec, policy).filter(({ held }) => held?.id.startsWith("sctool"))).toEqual([]);
  });
});

test("a rename keeps the id and the start, whether the policy follows it or not", async () => {
  await holds(
    sctoolTasks(),
    specs,
    policies,
    lists,
    waits,
    fc.boolean(),
    async (held, spec, policy, list, wait, follows) => {
      fc.pre(spec[list].length > 0);
      const world = await worldAfter([{ spec, policy, wait }], held);
      const oldName = spec[list][0].name;
      const { id, start } = world.held.find(({ type, name }) => `${type}s` === list && name === oldName);
      const rename = (task) => (task.name === oldName ? { ...task, name: "renamed" } : task);
      const steps = await world.sync(
        edit(spec, list, rename),
        follows ? { ...policy, [list]: policy[list]?.map(rename) } : policy,
      );
      expect(steps.filter(({ remove }) => remove)).toEqual([]);
      expect(world.task("renamed")).toMatchObject({ id, start });
    },
  );
});

test("one bad task changes no other step, and is not written", async () => {
  const faults = fc.constantFrom({ cron: "never" }, { numRetries: -1 }, { dc: "dc1" }, { startDate: "soon" });
  await holds(sctoolTasks(), histories, specs, lists, faults, async (held, history, spec, list, fault) => {
    fc.pre(spec[list].length > 0);
    const world = await worldAfter(
      history.map((event) => ({ ...event, policy: {} })),
      held,
    );
    const isIt = ({ type, name }) => `${type}s` === list && name === spec[list][0].name;
    const good = world.plan(spec);
    const bad = world.plan(edit(spec, list, (task) => ({ ...task, ...fault })));
    // Where the good task is a rename, the bad one leaves its old name unclaimed; the examples cover that.
    fc.pre((good.find(isIt).held?.name ?? spec[list][0].name) === spec[list][0].name);
    expect(bad.filter((step) => !isIt(step))).toEqual(good.filter((step) => !isIt(step)));
    expect(bad.find(isIt).problems).not.toEqual([]);
    expect(changesManager(bad.find(isIt))).toBe(false);
  });
});

test("what an administrator set survives every update, and every policy that comes and goes", async () => {
  await holds(specs, histories, fc.boolean(), async (first, history, enabled) => {
    const world = new World();
    await world.sync(first);
    const window = ["Sat-1:00", "Sun-2:00"];
    for (const task of world.held) {
      Object.assign(task, { enabled, window });
      task.labels.team = "db";
      task.properties.transfers = 4;
    }
    const ids = world.held.map(({ id }) => id);
    const keep = (list, spec) => first[list].map((task, at) => ({ ...(spec[list][at] ?? task), name: task.name }));
    for (const { spec, policy, wait } of [...history, { spec: first, policy: {}, wait: 0 }]) {
      await world.sync({ backups: keep("backups", spec), repairs: keep("repairs", spec) }, policy);
      world.now += wait;
    }
    expect(world.held).toMatchObject(
      ids.map((id) => ({ id, enabled, window, labels: { team: "db" }, properties: { transfers: 4 } })),
    );
  });
});

test("drift in any field of the spec is put back", async () => {
  const drifts = fc.constantFrom(
    (task) => Object.assign(task, { cron: "1 1 1 1 *" }),
    (task) => Object.assign(task, { intervalSeconds: 77 }),
    (task) => Object.assign(task, { timezone: "Asia/Tokyo" }),
    (task) => Object.assign(task, { numRetries: 9 }),
    (task) => Object.assign(task, { name: `sctool-${task.name}` }),
    (task) => Object.assign(task.properties, { keyspace: ["drift"] }),
    (task) => delete task.labels[LABEL.ownerUid],
  );
  const essentials = ({ labels, timezone, ...task }) => ({
    ...task,
    uid: labels[LABEL.ownerUid],
    zone: timezone || "UTC",
  });
  await holds(specs, policies, drifts, waits, async (spec, policy, drift, wait) => {
    const world = await worldAfter([{ spec, policy, wait }]);
    const before = structuredClone(world.held);
    world.held.forEach(drift);
    await world.sync(spec, policy);
    expect(world.held.map(essentials)).toEqual(before.map(essentials));
  });
});

test("each start that a plan promises reaches Manager, once", async () => {
  await holds(sctoolTasks(), histories, specs, policies, async (held, history, spec, policy) => {
    const world = await worldAfter(history, held);
    world.starts = [];
    const promised = (await world.sync(spec, policy)).filter(({ write }) => write?.runNow).map(({ held }) => held.id);
    await world.sync(spec, policy);
    expect(world.starts).toEqual(expect.arrayContaining(promised));
    expect(new Set(world.starts).size).toBe(world.starts.length);
  });
});

const schedules = fc.constantFrom({}, { cron: "@daily" }, { interval: "1h" }, { interval: "7d" });

test("now+2h is worked out once, whatever else is edited", async () => {
  await holds(fc.array(fc.tuple(schedules, fc.nat(9), waits), { minLength: 2 }), async (edits) => {
    const world = new World();
    for (const [schedule, retention, wait] of edits) {
      const [step] = await world.sync({ backups: [backup("a", { ...schedule, retention, startDate: "now+2h" })] });
      expect([world.task("a").start, step.write?.runNow ?? false]).toEqual([NOW + 2 * HOUR, false]);
      world.now += wait;
    }
  });
});

test("a past start is rolled by whole intervals to the next run, and never again", async () => {
  await holds(fc.integer({ min: 1, max: 400 }), fc.nat(2e9), fc.array(waits), async (hours, secondsAgo, laterWaits) => {
    const [period, at] = [hours * HOUR, NOW - secondsAgo * 1000];
    const fields = { interval: `${hours}h`, startDate: new Date(at).toISOString() };
    const world = new World();
    await world.sync({ backups: [backup("a", fields)] });
    const { start } = world.task("a");
    expect([(start - at) % period, start > NOW, start - period <= NOW]).toEqual([0, true, true]);
    for (const [retention, wait] of laterWaits.entries()) {
      world.now += wait;
      await world.sync({ backups: [backup("a", { ...fields, retention })] });
      expect(world.task("a").start).toBe(start);
    }
  });
});

/** Manager purges what is past either limit. 0 is no limit, and with neither given it keeps three. */
function limitsOf({ properties: { retention, retention_days: days } }) {
  if (retention === undefined && days === undefined) return { count: 3, days: Infinity };
  return { count: retention || Infinity, days: days || Infinity };
}

test("when retentionDays or its policy goes, nothing more is purged, through any other edit", async () => {
  const counts = fc.constantFrom(0, 1, 3, 50);
  const earlier = fc.array(fc.tuple(counts, fc.constantFrom(undefined, 0, 7)), { maxLength: 3 });
  const later = fc.array(fc.tuple(fc.constantFrom("a", "renamed"), fc.boolean(), fc.boolean()), { minLength: 1 });
  await holds(earlier, counts, fc.integer({ min: 1, max: 400 }), later, async (before, retention, days, after) => {
    const world = new World();
    for (const [count, retentionDays] of [...before, [retention, days]]) {
      await world.sync({ backups: [backup("a", { retention: count })] }, { backups: [{ name: "a", retentionDays }] });
    }
    expect(limitsOf(world.held[0])).toEqual({ count: Infinity, days });
    for (const [name, hasPolicy, isEdited] of after) {
      const policy = hasPolicy ? { backups: [{ name, maxAge: "1d" }] } : {};
      if (isEdited) await world.sync({ backups: [backup(world.held[0].name, { retention, numRetries: 1 })] }, policy);
      await world.sync({ backups: [backup(world.held[0].name, { retention })] }, policy);
      await world.sync({ backups: [backup(name, { retention })] }, policy);
      expect(world.held).toMatchObject([{ id: "id-1" }]);
      expect(limitsOf(world.held[0]).count).toBe(Infinity);
      expect(limitsOf(world.held[0]).days).toBeGreaterThanOrEqual(days);
    }
  });
});
