import fc from "fast-check";
import { desiredTasks } from "../../src/tasks/desired/desired-tasks.ts";
import { blocksRemoval, changesManager, planTasks } from "../../src/tasks/plan/plan.ts";
import { renderEntry } from "../../src/tasks/status/cluster-status.ts";

export const NOW = Date.parse("2027-01-15T10:20:30Z");
export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

export const backup = (name, fields = {}) => ({ name, location: ["s3:b"], retention: 3, numRetries: 3, ...fields });

export const heldTask = (fields = {}) => ({
  id: "held",
  type: "backup",
  name: "nightly",
  labels: {},
  enabled: true,
  cron: "",
  intervalSeconds: 0,
  timezone: "",
  start: undefined,
  numRetries: 0,
  retryWaitSeconds: 0,
  window: [],
  properties: {},
  ...fields,
  runs: { status: "NEW", clusterSuspended: false, ...fields.runs },
});

/** One cluster, with a Manager that takes every write. */
export class World {
  now = NOW;
  owner = { instance: "here", uid: "uid-1" };
  status = { managerId: "m", backups: [], repairs: [] };
  suspended = new Set();
  created = 0;

  constructor(public held = []) {}

  task = (name) => this.held.find((task) => task.name === name);

  plan(spec, policy = {}) {
    const desired = desiredTasks({ backups: [], repairs: [], ...spec }, policy);
    const { held, status, owner, now, suspended } = this;
    return planTasks({
      desired,
      held: structuredClone(held),
      status,
      owner,
      now,
      suspended,
      suspendAll: policy.suspend,
    });
  }

  writes = (spec, policy = {}) => this.plan(spec, policy).filter(changesManager);

  sync(spec, policy = {}) {
    const steps = this.plan(spec, policy);
    const status = { managerId: "m", backups: [], repairs: [] };
    const blocked = new Set();
    this.suspended = new Set();
    for (const step of steps) {
      const held = this.apply(step, blocked.has(step.type));
      if (blocksRemoval({ desired: step.desired, held })) blocked.add(step.type);
      if (step.suspended && held) this.suspended.add(`${held.type}/${held.name}`);
      if (!step.desired) continue;
      status[`${step.type}s`].push(held ? renderEntry(step.desired, held, step.entry, this.now) : { name: step.name });
    }
    this.status = status;
    return steps;
  }

  apply({ held: planned, disable, write, remove }, isBlocked) {
    let held = this.held.find(({ id }) => id === planned?.id);
    if (disable) held.enabled = false;
    if (write && held) Object.assign(held, write.task);
    else if (write) {
      // Manager stamps a new task that has no start with the present time.
      held = heldTask({ ...write.task, id: `id-${++this.created}`, start: write.task.start ?? this.now });
      this.held.push(held);
    }
    if (remove && !isBlocked) this.held = this.held.filter((task) => task !== held);
    return held;
  }
}

const some = (fields) => fc.record(fields, { requiredKeys: [] });
const oneOf = fc.constantFrom;
const merged = (...parts) => fc.tuple(...parts).map((all) => Object.assign({}, ...all));
const named = (item, prefix = "") =>
  fc.uniqueArray(merged(fc.record({ name: oneOf(..."abcd").map((name) => prefix + name) }), item), {
    selector: ({ name }) => name,
    maxLength: 3,
  });

const FUTURE = ["", "now", "now+2h", "now+3d", "2040-01-20T03:00:00+01:00"];
const ANY_START = oneOf(...FUTURE, "now-1h", "2020-03-01T03:00:00Z", "2027-01-16T00:00:00.250Z");
const common = merged(
  fc.oneof(
    some({ startDate: oneOf(...FUTURE), interval: oneOf("0", "") }),
    merged(fc.record({ cron: oneOf("0 3 * * *", "@weekly", "@every 6h") }), some({ startDate: ANY_START })),
    merged(fc.record({ interval: oneOf("1d", "90m", "7d") }), some({ startDate: ANY_START })),
  ),
  fc.record({ numRetries: oneOf(0, 3) }),
  some({
    timezone: oneOf("", "UTC", "Europe/Warsaw"),
    retryWait: oneOf("0s", "10m"),
    dc: oneOf([], ["dc1"]),
    keyspace: oneOf(["*", "\\!ks"], ["a,{b,c}"]),
  }),
);
const backups = merged(
  common,
  fc.record({ location: oneOf(["s3:a"], ["dc1:gcs:b,s3:c"]), retention: oneOf(0, 3, 7) }),
  some({ rateLimit: oneOf([], ["100"]), snapshotParallel: oneOf(["dc1:2"]), uploadParallel: oneOf(["2"]) }),
);
const repairs = merged(
  common,
  fc.record({ intensity: oneOf("1", "0.5"), parallel: oneOf(0, 2), smallTableThreshold: oneOf("1GiB", "1.5MiB") }),
  some({ failFast: fc.boolean(), ignoreDownHosts: fc.boolean(), host: oneOf("", "10.0.0.1") }),
);
const rules = some({ suspend: fc.boolean(), window: oneOf([], ["22:00", "06:00"]), maxAge: oneOf("26h") });

export const specs = fc.record({ backups: named(backups), repairs: named(repairs) });

export const policies = some({
  suspend: fc.boolean(),
  backups: named(merged(rules, some({ retentionDays: oneOf(0, 7, 30) }))),
  repairs: named(rules),
});

export const waits = oneOf(0, 1000, 3 * HOUR, 40 * DAY);

export const histories = fc.array(fc.record({ spec: specs, policy: policies, wait: waits }), { maxLength: 4 });

/** Tasks made with sctool. Without a prefix, the spec may come to name them. */
export const sctoolTasks = (prefix = "") =>
  named(
    fc.record({
      type: oneOf("backup", "repair"),
      enabled: fc.boolean(),
      cron: oneOf("", "0 3 * * *"),
      start: oneOf(undefined, NOW - DAY, NOW + 9 * DAY),
      retryWaitSeconds: oneOf(0, 60),
      window: oneOf([], ["1:00", "2:00"]),
      labels: oneOf({}, { team: "db" }),
      properties: oneOf({}, { location: ["s3:a"], retention: 3, transfers: 4 }),
    }),
    prefix,
  ).map((tasks) => tasks.map((task) => heldTask({ ...task, id: `sctool-${task.name}` })));

export function worldAfter(history, held = []) {
  const world = new World(structuredClone(held));
  for (const { spec, policy, wait } of history) {
    world.sync(spec, policy);
    world.now += wait;
  }
  return world;
}

export const holds = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 300 });
