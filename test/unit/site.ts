import { vi } from "vitest";
import { ManualClock } from "../../dev/manager/clock.ts";
import { Simulator } from "../../dev/manager/simulator.ts";
import { Directory } from "../../src/controllers/cluster/directory.ts";
import { NextChecks } from "../../src/controllers/cluster/next-check.ts";
import { Observer } from "../../src/controllers/cluster/observe.ts";
import { Reporter } from "../../src/controllers/cluster/reporter.ts";
import { Sync } from "../../src/controllers/cluster/sync.ts";
import { ManagerClient } from "../../src/manager/client.ts";
import { ManagerOutage } from "../../src/manager/errors.ts";
import { Session } from "../../src/manager/session.ts";
import { DAY, HOUR, NOW } from "./plan-support.ts";

export const KEY = "prod/db";
const NAME = { namespace: "prod", name: "db" };
const NO_JOBS = { watcher: { items: new Map() }, restoringFrom: () => [] };
const SWEEP_MS = 12 * HOUR;
/** A run that is held for days would be polled a hundred thousand times. */
const POLL_MS = HOUR;

/** With the defaults that the CRD fills in. */
export const nightly = (fields = {}) => ({
  name: "nightly",
  cron: "0 3 * * *",
  location: ["s3:vault"],
  retention: 3,
  numRetries: 0,
  ...fields,
});

/**
 * One cluster under whole syncs, with the simulator on a clock that a test moves, so that months take moments. The
 * objects, and what Redis keeps, are plain fields here. The test file must fake `Date`.
 */
export class Site {
  clock = new ManualClock(NOW);
  cluster = undefined;
  policy = undefined;
  stored = {};
  report = undefined;
  events = [];
  bequests = [];
  isManagerDown = false;
  #uids = 0;
  #dueAt = Infinity;

  constructor(version, backups = [nightly()], onDelete = "pause") {
    vi.setSystemTime(NOW);
    this.manager = new Simulator({ clock: this.clock, version });
    this.create(backups);
    const items = (read) => ({ get: read, [Symbol.iterator]: () => [].values() });
    const transport = {
      send: ({ method, path, body }) => {
        if (this.isManagerDown) throw new ManagerOutage("Manager is unreachable");
        return this.manager.call(method, `/api/v1${path}`, body).then(
          // A run that is started begins at once, as the clock would have it.
          (reply) => this.clock.advance(0) ?? reply,
          () => {
            this.clock.advance(0);
            throw new ManagerOutage("Manager is unreachable");
          },
        );
      },
    };
    const newManagerClient = (hooks) => new ManagerClient(new Session(transport, hooks));
    const parts = {
      instance: "here",
      onDelete,
      nextChecks: new NextChecks(SWEEP_MS),
      newManagerClient,
      jobs: { backups: NO_JOBS, restores: NO_JOBS, drills: NO_JOBS },
      drillNamespaces: [],
      directory: new Directory(newManagerClient),
      clusters: {
        watcher: { items: items(() => this.cluster) },
        readLive: async () => this.cluster,
        wasDeleted: async () => !this.cluster,
        patchStatus: async (_, status) => this.#patch("cluster", { status: JSON.parse(JSON.stringify(status)) }),
      },
      policies: {
        watcher: { items: items(() => this.policy), outageIn() {} },
        readLive: async () => this.policy,
        patchStatus: async (_, status) => this.#patch("policy", { status }),
      },
      secrets: { tokenVersion: () => "1", readToken: async () => ({ version: "1", token: "a-token" }) },
      operator: { reasonToObserve: () => undefined },
      events: { record: (_, event) => this.events.push(event) },
      log: { info() {}, warn() {} },
      claims: { readReports: async () => [this.stored.report] },
    };
    this.uses = { ...parts, observer: new Observer(parts), reporter: new Reporter(parts) };
  }

  #patch(object, fields) {
    this[object] = { ...this[object], ...fields };
  }

  create(backups) {
    this.cluster = { ...NAME, uid: `uid-${++this.#uids}`, createdAt: this.clock.now(), spec: { backups, repairs: [] } };
    this.loseStatus();
  }

  edit = (...backups) => this.#patch("cluster", { spec: { backups, repairs: [] } });

  loseStatus = () => this.#patch("cluster", { status: { managerId: undefined, backups: [], repairs: [] } });

  setPolicy(spec) {
    this.policy = spec && { ...NAME, uid: "policy", generation: 1, status: this.policy?.status ?? {}, spec };
  }

  entry = (name = "nightly") => this.cluster.status.backups.find((entry) => entry.name === name);

  task = (name = "nightly") => this.manager.tasks(KEY).find((task) => task.name === name);

  snapshotsOf = (id) => this.manager.snapshots().filter(({ taskId }) => taskId === id);

  writes = () => this.manager.requests.filter(({ method }) => method !== "GET");

  reasons = () => this.events.map(({ reason }) => reason);

  async #run(work, requests = []) {
    const claim = {
      stored: this.stored,
      requests,
      confirm() {},
      bequeath: async (request) => this.bequests.push(request),
    };
    const result = await work(new Sync(this.uses, NAME, claim, { urgent: true, outages: 0, countCall() {} }));
    Object.assign(this, { stored: result.stored, report: result.report });
    const isPoll = result.report?.tasks.some(({ status }) => status === "RUNNING");
    this.#dueAt = this.clock.now() + Math.max(result.requeueAfterMs, isPoll ? POLL_MS : 1000);
    if (result.error) throw result.error;
  }

  sync = () => this.#run((sync) => sync.run());

  /** As if the last sync had been killed before it saved its state. */
  syncAfterKill(stored) {
    this.stored = stored;
    return this.#run((sync) => sync.run(), [...this.bequests]);
  }

  resync = () => this.#run((sync) => sync.run(), ["resync"]);

  act = (action, name = "nightly") =>
    this.#run((sync) => sync.runFor(this.cluster, { action, type: "backup", name, username: "me" }));

  /** Syncs at each sweep, and when a sync asks to; but for retries of refused writes, which would be thousands. */
  async pass(days) {
    await this.sync();
    for (const end = this.clock.now() + days * DAY; this.clock.now() < end; await this.sync()) {
      const isRetry = this.stored.state.includes('"attempts"');
      const beforeThree = NOW + 999 * DAY + (16 * 60 + 39) * 60_000 + 15_000;
      const nextCheck = isRetry ? this.clock.now() + ((beforeThree - this.clock.now()) % DAY || DAY) : this.#dueAt;
      await this.advance(Math.min(end, nextCheck, this.clock.now() + SWEEP_MS) - this.clock.now());
    }
  }

  async advance(ms) {
    this.clock.advance(ms);
    vi.setSystemTime(this.clock.now());
    await new Promise(setImmediate);
  }

  /** Get, change, put. */
  async sctool(name, change) {
    const { cluster_id, id } = this.task(name);
    const path = `/api/v1/cluster/${cluster_id}/task/backup/${id}`;
    if (typeof change === "string")
      return this.manager.call(
        change === "delete" ? "DELETE" : "PUT",
        change === "delete" ? path : `${path}/${change}`,
      );
    const task = JSON.parse((await this.manager.call("GET", path)).text);
    change(task);
    return this.manager.call("PUT", path, task);
  }
}
