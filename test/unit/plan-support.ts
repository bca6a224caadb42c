import fc from "fast-check";
import { Application } from "../../src/controllers/cluster/apply.ts";
import { Attempts } from "../../src/controllers/cluster/attempts.ts";
import { ClusterPlanner } from "../../src/controllers/cluster/cluster-plan.ts";
import { renderSync } from "../../src/controllers/cluster/render-sync.ts";
import { runsOnce } from "../../src/tasks/model.ts";
import { Facts } from "../../src/tasks/plan/facts.ts";
import { changesManager } from "../../src/tasks/plan/step.ts";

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

/** One cluster, synced by the service's own plan, apply and report, with a Manager that takes every write and runs nothing. */
export class World {
  now = NOW;
  owner = { instance: "here", uid: "uid-1" };
  status = { managerId: "m", backups: [], repairs: [] };
  registration = undefined;
  created = 0;
  /** The id of each task that was told to start. */
  starts = [];

  constructor(public held = []) {}

  task = (name) => this.held.find((task) => task.name === name);

  plan = (spec, policy = {}) => this.#planner(spec, policy).plan().steps;

  writes = (spec, policy = {}) => this.plan(spec, policy).filter(changesManager);

  /** Returns the first plan. */
  async sync(spec, policy = {}) {
    const { steps } = this.#planner(spec, policy).plan();
    const planner = this.#planner(spec, policy);
    const application = new Application(planner, { manager: this.#manager }, new Attempts());
    await application.registration.register([]);
    await application.converge();
    this.status = renderSync(planner.observation.cluster, { state: {}, application }, this.now).status;
    return steps;
  }

  #planner(spec, policy) {
    const facts = Object.assign(new Facts(), { version: "3.12.0" });
    return new ClusterPlanner(this.#observe(spec, policy), {
      instance: this.owner.instance,
      now: () => this.now,
      facts,
    });
  }

  #observe(spec, policy) {
    const { owner, status, registration, held } = this;
    return structuredClone({
      cluster: {
        namespace: "prod",
        name: "db",
        uid: owner.uid,
        createdAt: NOW,
        spec: { backups: [], repairs: [], ...spec },
        status,
      },
      policy: { spec: policy, status: {} },
      inManager: { id: "m", registration, tasks: held, sideTasks: [], pins: [] },
      token: { token: "t", version: "1" },
      logins: {},
    });
  }

  #byId = ({ id }) => this.held.find((task) => task.id === id);

  /** A one-shot task's run is taken for stopped, so that it is neither missed nor leaves a snapshot. */
  #store(held, task) {
    Object.assign(held, structuredClone(task));
    if (task.enabled && runsOnce(task)) held.runs = { ...held.runs, status: "STOPPED" };
  }

  #manager = {
    createCluster: async (registration) => Object.assign(this, { registration }),
    updateCluster: async (registration) => Object.assign(this, { registration }),
    listTasks: async () => structuredClone(this.held),
    createTask: async (_, task) => {
      // Manager stamps a new task that has no start with the present time.
      this.held.push(heldTask({ id: `id-${++this.created}` }));
      this.#store(this.held.at(-1), { ...task, start: task.start ?? this.now });
      return this.held.at(-1).id;
    },
    updateTask: async (_, held, task) => this.#store(this.#byId(held), task),
    disableTask: async (_, held) => Object.assign(this.#byId(held), { enabled: false }),
    readDatabase: async () => ({ hostIds: ["host"] }),
    listSnapshots: async () => ({ snapshots: [] }),
    deleteTask: async (_, held) => this.held.splice(this.held.indexOf(this.#byId(held)), 1),
    startTask: async (_, task) => {
      this.starts.push(task.id);
      this.#byId(task).runs = { status: "STOPPED" };
    },
  };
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

export async function worldAfter(history, held = []) {
  const world = new World(structuredClone(held));
  for (const { spec, policy, wait } of history) {
    await world.sync(spec, policy);
    world.now += wait;
  }
  return world;
}

export function holds(...args) {
  const check = args.pop();
  const property = fc.asyncProperty(...args, async (...values) => void (await check(...values)));
  return fc.assert(property, { seed: 1, numRuns: Number(process.env.RUNS ?? 60) });
}
