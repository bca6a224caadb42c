import { setTimeout as sleep } from "node:timers/promises";
import { describe, test } from "vitest";
import { RESTORE_STAGES } from "../../dev/manager/restore/work.ts";
import { isServiceWrite } from "../../dev/soak/log-rules.ts";
import { flushRedis } from "../../dev/soak/redis-faults.ts";
import { installNewOperator } from "../support/new-operator.ts";
import { ALL_TABLES, objectsOf } from "../support/recovery.ts";
import { NIGHTLY, openSite, useStack } from "../support/stack.ts";
import { openTrack } from "./lanes.ts";

const stack = useStack({ jobs: true });
const LONG = { timeout: 400_000 };

const ask = (lane, spec) => lane.track.restores.create(lane.name, { ...lane.spec, ...spec });
const edit = (lane, spec) => lane.track.restores.edit(lane.name, spec);
const remove = (lane) => lane.track.restores.remove(lane.name);

async function holdAt(lane, stage, spec) {
  lane.manager.holdRestore(lane.key, stage);
  await ask(lane, spec);
  await lane.reaches((status) => status.stage === stage);
}

async function failAt(lane, stage, spec) {
  lane.manager.failRestore(lane.key, stage);
  await ask(lane, spec);
  await lane.ends({ phase: "Failed", reason: "RunFailed" });
  lane.expect(await lane.suspension()).toEqual({});
  lane.manager.failRestore(lane.key);
}

/** As an operator would after an interruption, wherever that came. */
async function goOn(lane) {
  const { phase, attempt } = await lane.reaches();
  if (phase === "Failed") await edit(lane, { attempt: attempt + 1 });
  await lane.isRestored();
}

async function wholeRestore(lane) {
  lane.arm();
  await ask(lane);
  await lane.isRestored();
}

async function continuedRestore(lane) {
  lane.manager.failRestore(lane.key, "REPAIR");
  await holdAt(lane, "REPAIR");
  lane.arm();
  lane.manager.holdRestore(lane.key);
  await lane.ends({ phase: "Failed", reason: "RunFailed" });
  lane.expect(await lane.suspension()).toEqual({});
  lane.manager.failRestore(lane.key);
  await edit(lane, { attempt: 2 });
  await lane.isRestored();
}

async function deletedRestore(lane) {
  await holdAt(lane, "REPAIR");
  lane.arm();
  await remove(lane);
  await lane.isReleased();
  lane.isArmed = false;
  lane.expect(lane.restoreTasks().map(({ status }) => status)).toContain("STOPPED");
  lane.manager.holdRestore(lane.key);
  await ask(lane);
  await lane.ends({ phase: "Failed", reason: "Stopped" });
  await goOn(lane);
}

const onDemand = (lane) => lane.track.tasks(lane.source).filter(({ name }) => name.startsWith(lane.name));

async function backup(lane) {
  const { backups } = lane.track;
  lane.arm();
  await backups.create(lane.name, { cluster: lane.source, keepDays: 60 });
  const { snapshotTag } = await lane.ends({ phase: "Succeeded", nodes: 4 }, "backups");
  await backups.edit(lane.name, { keepDays: 90 });
  await lane.ends({ phase: "Succeeded" }, "backups");
  lane.expect(lane.tags()).toEqual([lane.tag, snapshotTag]);
  lane.expect(onDemand(lane)).toMatchObject([{ success_count: 1, properties: { retention_days: 90 } }]);
}

const STORIES = [wholeRestore, continuedRestore, deletedRestore, backup];

const freeze = (lane, isToKubernetes) => lane.freeze(isToKubernetes);

describe.concurrent("at each write, to Manager or to status", LONG, () => {
  test("the service is killed", async (context) => {
    const track = await openTrack(stack, context);
    await track.strikeEachWrite(STORIES, freeze, async (thaw) => {
      await track.services[0].stop("SIGKILL");
      thaw();
      await track.startReplica();
    });
  });

  test("the reply is lost, with two replicas on Manager 3.10", async (context) => {
    const track = await openTrack(stack, context, { replicas: 2, simulator: { version: "3.10.1" } });
    await track.strikeEachWrite(STORIES, () => false);
  });

  test("Redis is emptied and Manager 3.6 restarts", async (context) => {
    const track = await openTrack(stack, context, { simulator: { version: "3.6.0" } });
    await track.strikeEachWrite([wholeRestore, backup], freeze, async (thaw) => {
      await flushRedis(track.redis.url);
      track.manager.restart();
      thaw();
    });
  });

  test("the object is deleted, or its target", async (context) => {
    const track = await openTrack(stack, context);
    const interrupted = (interrupt, putBack, begin) => async (lane) => {
      const strike = lane.strike && (() => (lane.interruption = interrupt(lane)));
      // The pause lets the cluster's sync come first, unless the write holds the cluster's claim.
      lane.strike = () => strike().then(() => sleep(500, true));
      await begin(lane);
      await lane.until(async () => {
        if (!lane.interruption)
          lane.expect((await lane.track.lists.restores()).get(lane.name).status.percent).toBe(100);
      });
      lane.isArmed = false;
      if (!lane.interruption) return lane.isRestored();
      await lane.interruption;
      await sleep(1500);
      await lane.isReleased();
      await putBack(lane);
      await goOn(lane);
    };
    const first = (lane) => lane.arm() ?? ask(lane);
    const second = async (lane) => {
      await failAt(lane, "REPAIR");
      lane.arm();
      await edit(lane, { attempt: 2 });
    };
    const removeTarget = (lane) => track.remove(lane.target);
    await track.strikeEachWrite(
      [
        interrupted(remove, ask, first),
        interrupted(remove, ask, second),
        interrupted(removeTarget, (lane) => lane.createTarget(), first),
      ],
      () => true,
    );
  });
});

const suspend = (lane, value) => {
  const { id } = lane.manager.cluster(lane.key);
  return lane.manager.call("PUT", `/api/v1/cluster/${id}/suspended?allow_task_type=restore`, String(value));
};

/** Each has a lane of one track. */
const RESTARTS = {
  ...Object.fromEntries(
    RESTORE_STAGES.filter((stage) => !["INIT", "DATA"].includes(stage)).map((stage) => [
      `Manager restarts at ${stage}`,
      async (lane, restart) => {
        await holdAt(lane, stage);
        await restart();
        lane.manager.holdRestore(lane.key);
        await lane.isRestored();
      },
    ]),
  ),

  async "Manager restarts at DATA"(lane, restart) {
    await failAt(lane, "DISABLE_TGC");
    lane.manager.holdRestore(lane.key, "DATA");
    await edit(lane, { attempt: 2 });
    await lane.reaches(({ stage }) => stage === "DATA");
    await restart();
    lane.manager.holdRestore(lane.key);
    await lane.isRestored();
  },

  async "Manager restarts at INIT"(lane, restart) {
    lane.manager.holdRestore(lane.key, "INIT");
    await ask(lane);
    await lane.until(() => lane.expect(lane.restoreTasks()).toMatchObject([{ status: "RUNNING" }]));
    await restart();
    lane.manager.holdRestore(lane.key);
    await lane.isRestored();
  },

  async "Manager restarts with half of the schema made"(lane, restart) {
    const { manager, key } = lane;
    manager.holdRestore(key, "DATA");
    await ask(lane);
    await lane.until(() => lane.expect(manager.database(key).keyspaces).not.toEqual([]));
    await restart();
    manager.holdRestore(key);
    await lane.ends({ phase: "Failed", reason: "RunFailed" });
    await edit(lane, { attempt: 2 });
    await lane.ends({ phase: "Failed", reason: "NotEmpty" });
    await lane.isReleased();
    manager.emptyDatabase(key);
    await goOn(lane);
  },

  async "Manager restarts during a ScyllaBackup"(lane, restart) {
    const source = lane.track.key(lane.source);
    lane.manager.setRunMode("hold", source);
    await lane.track.backups.create(lane.name, { cluster: lane.source });
    await lane.until(() => lane.expect(onDemand(lane)).toMatchObject([{ status: "RUNNING" }]));
    await restart();
    lane.manager.setRunMode("normal", source);
    const { snapshotTag } = await lane.ends({ phase: "Succeeded" }, "backups");
    lane.expect(lane.tags()).toEqual([lane.tag, snapshotTag]);
  },
};

describe.concurrent("a restore", LONG, () => {
  test("goes on after a restart of Manager at each stage", async (context) => {
    const track = await openTrack(stack, context);
    const waiting = [];
    const restart = () =>
      new Promise((resolve) => {
        if (waiting.push(resolve) < Object.keys(RESTARTS).length) return;
        track.manager.restart();
        for (const goOn of waiting) goOn();
      });
    await Promise.all(Object.values(RESTARTS).map(async (story) => story(await track.openLane(), restart)));
  });

  test("is one of several into one cluster, with two replicas, and only one loads", async (context) => {
    const { expect } = context;
    const track = await openTrack(stack, context, { replicas: 2 });
    const lane = await track.openLane();
    const names = ["a", "b", "c", "d"];
    await Promise.all(names.map((name) => track.restores.create(name, lane.spec)));
    const ends = await Promise.all(names.map((name) => Object.assign(Object.create(lane), { name }).reaches()));
    expect(ends.map(({ phase, reason }) => reason ?? phase).sort()).toEqual([
      ...Array(3).fill("NotEmpty"),
      "Succeeded",
    ]);
    lane.name = names[ends.findIndex(({ phase }) => phase === "Succeeded")];
    await lane.isRestored();
  });

  test("shares its source with another, which stays pinned until both have ended", async (context) => {
    const track = await openTrack(stack, context);
    const [one, other] = await Promise.all([track.openLane(), track.openLane()]);
    await Promise.all([holdAt(one, "DISABLE_TGC"), holdAt(other, "DISABLE_TGC", { from: one.spec.from })]);
    track.manager.holdRestore(other.key);
    await other.ends({ phase: "Succeeded", snapshotTag: one.tag });
    await flushRedis(track.redis.url);
    await one.until(() => track.resync(one.source));
    await one.night();
    track.manager.holdRestore(one.key);
    await one.isRestored();
  });

  test("is refused by Manager 3.5, with nothing written", async (context) => {
    const track = await openTrack(stack, context, { simulator: { version: "3.5.1" } });
    const lane = await track.openLane();
    await ask(lane);
    await lane.ends({ phase: "Failed", reason: "OldManager" });
    context.expect([lane.restoreTasks(), lane.retention()]).toEqual([[], 1]);
  });
});

const ODD_CASES = {
  async "a suspension that someone made between two attempts stays"(lane) {
    await failAt(lane, "REPAIR");
    await suspend(lane, true);
    await edit(lane, { attempt: 2 });
    await lane.ends({ phase: "Succeeded" });
    lane.expect(await lane.suspension()).toMatchObject({ suspended: true });
  },

  async "a suspension is lifted though the schema's task was disabled with sctool"(lane) {
    await holdAt(lane, "REPAIR");
    const { cluster_id, id } = lane.restoreTasks().find(({ properties }) => properties.restore_schema);
    await lane.track.sctool("PUT", `/cluster/${cluster_id}/task/restore/${id}/stop?disable=true`);
    await remove(lane);
    await lane.isReleased();
  },

  async "a refusal to lift the suspension does not fail a restore that is done"(lane) {
    await holdAt(lane, "REPAIR");
    lane.manager.inject({ kind: "status", status: 500, method: "PUT", path: "suspended", cluster: lane.key, times: 1 });
    lane.manager.holdRestore(lane.key);
    await lane.isRestored();
  },

  async "an invalid edit between the steps leaves no suspension"(lane) {
    lane.manager.holdRestore(lane.key, "DATA");
    await ask(lane);
    await lane.reaches(({ phase }) => phase === "RestoringSchema");
    await edit(lane, { rateLimit: ["fast"] });
    lane.manager.holdRestore(lane.key);
    const { message } = await lane.ends({ phase: "Failed", reason: "InvalidSpec" });
    await lane.isReleased();
    lane.expect(message).toContain("set attempt to 2");
    await edit(lane, { rateLimit: null, attempt: 2 });
    await lane.isRestored();
  },

  async "a dry run starts no load, though the schema is made"(lane) {
    lane.manager.holdRestore(lane.key, "DATA");
    await ask(lane);
    await lane.reaches(({ phase }) => phase === "RestoringSchema");
    await edit(lane, { dryRun: true });
    lane.manager.holdRestore(lane.key);
    await lane.ends({ phase: "Failed", reason: "Stopped" });
    lane.expect([lane.manager.loads(lane.key), await lane.suspension()]).toEqual([[], {}]);
    await edit(lane, { dryRun: false, attempt: 2 });
    await lane.isRestored();
  },

  async "tables that got data after a run failed short of loading are not loaded"(lane) {
    const { manager, key } = lane;
    const spec = { cluster: lane.source, into: "ExistingTables", keyspace: ["ks2.t1"], snapshot: lane.tag };
    lane.key = lane.track.key(lane.source);
    lane.target = lane.source;
    manager.truncateTable(lane.key, "ks2.t1");
    await failAt(lane, "DISABLE_TGC", spec);
    const properties = { location: lane.backup.location, snapshot_tag: lane.tag, restore_tables: true };
    const byHand = { type: "restore", enabled: true, properties: { ...properties, keyspace: spec.keyspace } };
    await lane.track.sctool("POST", `/cluster/${manager.cluster(lane.key).id}/tasks`, byHand);
    await edit(lane, { attempt: 2 });
    await lane.ends({ phase: "Failed", reason: "NotEmpty" });
    lane.expect([manager.loads(lane.key).length, manager.loads(key)]).toEqual([1, []]);
  },

  async "the pin of the restore before, which is about to go, is not taken for this one's"(lane) {
    const { manager, track } = lane;
    const source = track.key(lane.source);
    await holdAt(lane, "REPAIR", { keyspace: ["ks1"] });
    manager.inject({ kind: "delay", ms: 4000, method: "PUT", cluster: source, times: 1 });
    manager.onRequest(({ clusterName, fault }) => clusterName === source && fault && void lane.night());
    manager.holdRestore(lane.key, "DISABLE_TGC");
    await lane.ends({ phase: "Succeeded" });
    lane.name = `next-${lane.name}`;
    await ask(lane, { into: "ExistingTables", keyspace: ["ks2"], snapshot: lane.tag });
    await lane.until(() => lane.expect(lane.tags()).not.toContain(lane.tag));
    manager.holdRestore(lane.key);
    await lane.ends({ phase: "Failed", message: lane.expect.stringContaining("Nothing was changed") });
  },

  async "a source that was deleted is pinned before it runs again"(lane) {
    const { track } = lane;
    await track.remove(lane.source);
    await lane.until(() => lane.expect(track.task("nightly", lane.source).enabled).toBeFalsy());
    await holdAt(lane, "DISABLE_TGC");
    await track.create({ name: lane.source, backups: [lane.backup] });
    await lane.until(() => lane.expect(lane.tags().at(-1)).not.toBe(lane.tag));
    lane.manager.holdRestore(lane.key);
    await lane.isRestored();
  },

  async "a ScyllaBackup that the suspension has stopped goes on afterwards"(lane) {
    const { manager, track } = lane;
    manager.setRunMode("hold", lane.key);
    await track.backups.create(lane.name, { cluster: lane.target, location: lane.backup.location });
    await lane.until(() => lane.expect(track.tasks(lane.target)).toMatchObject([{ status: "RUNNING" }]));
    await ask(lane);
    await lane.reaches(({ reason }) => reason === "Restoring", "backups");
    manager.setRunMode("normal", lane.key);
    await lane.isRestored();
    await lane.ends({ phase: "Succeeded" }, "backups");
  },

  async "a keepDays whose reply was lost is undone by a revert"(lane) {
    const { backups } = lane.track;
    await backups.create(lane.name, { cluster: lane.source, keepDays: 60 });
    await lane.ends({ phase: "Succeeded" }, "backups");
    Object.assign(lane, { strikeAt: 1, strike: () => backups.edit(lane.name, { keepDays: 60 }).then(() => false) });
    lane.arm();
    await backups.edit(lane.name, { keepDays: 1 });
    await lane.until(() => lane.expect(lane.isStruck).toBe(true));
    await lane.until(async () => lane.expect((await backups.read(lane.name)).status.observedGeneration).toBe(3));
    lane.expect(onDemand(lane)).toMatchObject([{ properties: { retention_days: 60 } }]);
  },

  async "a keepDays that meets a cluster which Manager has lost is said not to be applied"(lane) {
    const { track, manager } = lane;
    await track.backups.create(lane.name, { cluster: lane.source });
    await lane.ends({ phase: "Succeeded" }, "backups");
    manager.setNodes("unreachable", track.key(lane.source));
    await track.sctool("DELETE", `/cluster/${manager.cluster(track.key(lane.source)).id}`);
    await track.backups.edit(lane.name, { keepDays: 90 });
    await lane.ends({ phase: "Succeeded", reason: "KeepDaysNotApplied" }, "backups");
  },
};

test.concurrent("odd turns of events", LONG, async (context) => {
  const track = await openTrack(stack, context);
  const outcomeOf = async ([name, story]) =>
    story(await track.openLane()).then(
      () => [],
      ({ message }) => `${name}: ${message}`,
    );
  context.expect((await Promise.all(Object.entries(ODD_CASES).map(outcomeOf))).flat()).toEqual([]);
});

// The newer Operator's CRD is the same for every namespace, so these run after the others.
describe("beside Scylla Operator, with no hand-over", LONG, () => {
  /** As the Operator registers a cluster and its backup. */
  async function openOperatorsSite(context, env) {
    const site = await openSite(stack, context);
    const labels = { "scylla-operator.scylladb.com/owner-uid": "theirs" };
    const ids = {};
    site.manager.emptyDatabase(site.key("new"));
    for (const [name, backups] of Object.entries({ db: [NIGHTLY], new: [] })) {
      await site.create({ name, backups });
      const registration = { name: site.key(name), host: `${name}-client.${site.namespace}.svc`, labels };
      ids[name] = await site.sctool("POST", "/clusters", { ...registration, auth_token: "t", without_repair: true });
    }
    const { name, cron, location } = NIGHTLY;
    const task = { type: "backup", name, enabled: true, labels, schedule: { cron }, properties: { location } };
    await site.sctool("POST", `/cluster/${ids.db}/tasks`, task);
    await site.manager.runScheduled();
    await site.start(await env(site));
    const [restores, backups] = ["ScyllaRestore", "ScyllaBackup"].map((kind) => objectsOf(site, kind, context.expect));
    const suspension = () => site.sctool("GET", `/cluster/${ids.new}/suspended/details`);
    const theirs = () => [site.manager.clusters(), site.task("nightly").properties, site.task("nightly").labels];
    return Object.assign(site, { restores, backups, suspension, theirs });
  }

  test("the controller of 1.17 would delete a ScyllaBackup's task, so that is refused", async (context) => {
    const site = await openOperatorsSite(context, async ({ namespace, send }) => {
      const renewTime = new Date().toISOString().replace("Z", "000Z");
      await send("POST", `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`, {
        metadata: { name: "scylla-manager-controller-lock" },
        spec: { holderIdentity: "pod", leaseDurationSeconds: 600, renewTime },
      });
      return { MANAGER_NAMESPACE: namespace };
    });
    await site.backups.create("now", { cluster: "db" });
    await site.backups.shows("now", { phase: "Failed", reason: "OldOperator" });
    context.expect(site.manager.requests.filter(isServiceWrite)).toEqual([]);
  });

  test("1.18 lets a backup and a restore work, and nothing of its own is changed", async (context) => {
    const { expect } = context;
    const site = await openOperatorsSite(context, (opened) => installNewOperator(opened, context));
    const { manager, restores, backups } = site;
    const [theirs, target] = [site.theirs(), site.key("new")];
    const spec = { cluster: "new", from: { cluster: "db", backup: "now" } };
    await backups.create("now", { cluster: "db" });
    const { snapshotTag } = await backups.shows("now", "Succeeded");
    manager.holdRestore(target, "REPAIR");
    await restores.create("copy", spec);
    await restores.shows("copy", { stage: "REPAIR", snapshotTag });
    expect(site.tasks().find(({ name }) => name.startsWith("now-")).properties.retention_days).toBe(0);
    await restores.remove("copy");
    await expect.poll(site.suspension).toEqual({});

    manager.holdRestore(target);
    await restores.create("copy", { ...spec, attempt: 2 });
    await restores.shows("copy", "Succeeded");
    expect(
      manager
        .loads(target)
        .map(({ table }) => table)
        .sort(),
    ).toEqual(ALL_TABLES);
    expect([await site.suspension(), site.theirs()]).toEqual([{}, theirs]);
    await expect
      .poll(() => site.tasks().find(({ name }) => name.startsWith("now-")).properties.retention_days)
      .toBe(30);
  });
});
