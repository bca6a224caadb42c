import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { clusterView, missingReport, taskView, unlessStale } from "../../src/api/cluster-view.ts";
import { judgeCluster } from "../../src/tasks/status/judge.ts";
import { DAY, HOUR, NOW } from "./plan-support.ts";
import { nightly, Site } from "./site.ts";

beforeAll(() => vi.useFakeTimers({ toFake: ["Date"] }));
afterAll(() => vi.useRealTimers());

const MINUTE = 60_000;
const DUE = Date.parse("2027-01-16T03:00:00Z");

const view = ({ report, clock }) => ({
  ...judgeCluster(report, clock.now()),
  error: report.error ?? null,
  tasks: report.tasks.map((task) => taskView(task, clock.now(), 1)),
});
const task = (site) => view(site).tasks[0];
/** The first task's verdict, the cluster's, and its protection. */
const state = (site) => [task(site)?.verdict, view(site).verdict, view(site).protection.state].join(" ");
const deadline = (site) => Date.parse(task(site).deadline);
const condition = (site, type) => site.policy.status.conditions.find((item) => item.type === type);

async function until(site, time) {
  await site.advance(time - site.clock.now());
  await site.sync();
}

async function healthy(fields = {}, version = "3.12.0") {
  const site = new Site(version, [nightly(fields)]);
  await site.pass(1);
  expect(state(site)).toBe("ok ok protected");
  return site;
}

async function failing(days, fields) {
  const site = await healthy(fields);
  site.manager.setRunMode("fail");
  await site.pass(days);
  return site;
}

const bySctool = (site, body) =>
  site.manager.call("POST", `/api/v1/cluster/${site.report.managerId}/tasks`, {
    type: "backup",
    enabled: true,
    schedule: { cron: "0 4 * * *" },
    properties: { location: ["s3:vault"] },
    ...body,
  });

describe("protection", () => {
  test("is lacking with no backup, unless a policy waives it", async () => {
    const site = new Site("3.12.0", []);
    site.setPolicy({});
    await site.sync();
    expect(view(site)).toMatchObject({ verdict: "unprotected", protection: { reasons: [{ reason: "NoBackup" }] } });
    expect([condition(site, "Protected").status, site.reasons()]).toEqual(["False", ["Unprotected"]]);
    site.setPolicy({ expect: { backup: false } });
    await site.sync();
    expect(view(site)).toMatchObject({ verdict: "ok", protection: { state: "unprotected" } });
  });

  test("is pending for a new cluster until its first deadline, and not for an old one", async () => {
    const site = new Site("3.12.0");
    site.manager.setRunMode("fail");
    await site.sync();
    expect(state(site)).toBe("pending pending unprotected");
    await site.pass(1);
    expect(state(site)).toBe("overdue unprotected unprotected");
    await site.pass(2);
    site.edit(nightly({ name: "new", retention: 9 }));
    await site.sync();
    expect(state(site)).toBe("pending unprotected unprotected");
  });

  test.for([
    ["the backups are removed", (site) => site.edit(), 0, "retired unprotected unprotected"],
    ["the cron is dropped", (site) => site.edit(nightly({ cron: undefined })), 0, "ok unprotected unprotected"],
    [
      "the backup is replaced by another",
      (site) => site.edit(nightly({ name: "b", retention: 9 })),
      0,
      "pending pending unprotected",
    ],
    ["the backup is paused", (site) => site.act("pause"), 0, "paused paused protected"],
    ["the pause lasts", (site) => site.act("pause"), 2, "paused unprotected unprotected"],
    ["the backup fails for 45 days", (site) => site.manager.setRunMode("fail"), 45, "overdue unprotected unprotected"],
    ["Manager is down", (site) => Object.assign(site, { isManagerDown: true }), 0, "error error protected"],
    [
      "Manager is down for 5 days",
      (site) => Object.assign(site, { isManagerDown: true }),
      5,
      "overdue unprotected unprotected",
    ],
  ])("when %s", async ([, change, days, expected]) => {
    const site = await healthy();
    await change(site);
    await site.pass(days);
    expect(state(site)).toBe(expected);
  });

  test("comes from anyone's recurring backup, which is judged and never changed", async () => {
    const site = new Site("3.12.0", []);
    await site.sync();
    await bySctool(site, { schedule: {} });
    await site.pass(1);
    expect(state(site)).toBe("ok unprotected unprotected");
    await bySctool(site, { name: "theirs" });
    site.manager.clearRequests();
    await site.pass(1);
    expect(view(site)).toMatchObject({
      verdict: "ok",
      protection: { state: "protected" },
      tasks: [{}, { source: "sctool" }],
    });
    await expect(site.act("pause", "theirs")).rejects.toThrow("leaves it alone");
    site.manager.setRunMode("fail");
    await site.pass(1);
    expect([view(site).verdict, site.writes()]).toEqual(["unprotected", []]);
  });

  test("is unknown with Manager down and Redis emptied", async () => {
    const site = await healthy();
    Object.assign(site, { isManagerDown: true, stored: {} }).setPolicy({});
    await site.sync();
    for (const report of [site.report, missingReport(site.cluster)]) {
      expect(await clusterView(site.cluster, report, NOW, 0)).toMatchObject({
        verdict: "error",
        protection: { state: "unknown" },
        tasks: [{ historyKnown: false, lastSuccess: null }],
      });
    }
    expect(condition(site, "Protected").status).toBe("Unknown");
  });
});

describe("a deadline", () => {
  test.for([
    [{}, undefined, 5],
    [{ numRetries: 3 }, undefined, 10 + 20 + 40 + 5],
    [{ numRetries: 2, retryWait: "1m" }, undefined, 1 + 2 + 5],
    [{ numRetries: 3, retryWait: "2h" }, undefined, 120 + 180 + 180 + 5],
    [{}, ["22:00", "23:00"], 19 * 60 + 5],
    [{ cron: undefined, interval: "1d", startDate: "2027-01-16T03:00:00Z" }, undefined, 5],
    [{ cron: undefined, startDate: "2027-01-16T03:00:00Z" }, undefined, 5],
  ])("of %j with the window %j is %i minutes after its run is due", async ([fields, window, minutes]) => {
    const site = new Site("3.12.0", [nightly(fields)]);
    site.setPolicy({ backups: [{ name: "nightly", window }] });
    await site.sync();
    expect(deadline(site)).toBe(DUE + minutes * MINUTE);
  });

  test("is maxAge after the snapshot, even while paused, and by the tag of a continued run", async () => {
    const site = new Site("3.12.0", [nightly({ numRetries: 1, retryWait: "3h" })]);
    site.setPolicy({ backups: [{ name: "nightly", maxAge: "26h" }] });
    site.manager.setRunMode("fail");
    await site.sync();
    await until(site, DUE + HOUR);
    site.manager.setRunMode("normal");
    await until(site, DUE + 4 * HOUR);
    await site.act("pause");
    expect([Date.parse(task(site).lastSuccess), deadline(site)]).toEqual([DUE + 3 * HOUR, DUE + 26 * HOUR]);
    await until(site, DUE + 27 * HOUR);
    expect(task(site).verdict).toBe("overdue");
  });

  test("lets a first attempt run until the next run's, and a one-shot backup for a day", async () => {
    for (const [fields, expected] of [
      [{}, "running running protected"],
      [{ cron: undefined, startDate: "2027-01-17T03:00:00Z" }, "running unprotected unprotected"],
    ]) {
      const site = await healthy();
      site.edit(nightly(fields));
      site.manager.setRunMode("hold");
      await site.sync();
      await until(site, DUE + DAY + 23 * HOUR);
      expect(state(site)).toBe(expected);
      await until(site, DUE + DAY + 25 * HOUR);
      expect(task(site).verdict).toBe("overdue");
    }
  });

  test.for([
    ["a typo", (site) => site.edit(nightly({ timezone: "warsaw" }))],
    ["dropping the cron", (site) => site.edit(nightly({ cron: undefined }))],
    ["a yearly cron", (site) => site.edit(nightly({ cron: "@yearly" }))],
    ["more retries", (site) => site.edit(nightly({ numRetries: 9999 }))],
    ["a start to come", (site) => site.edit(nightly({ startDate: "now+9d" }))],
    ["an outage", (site) => Object.assign(site, { isManagerDown: true })],
    ["the loss of Redis", (site) => Object.assign(site, { stored: {} })],
    ["the loss of Manager's data", (site) => site.manager.wipe()],
    ["the loss of both", (site) => Object.assign(site, { stored: {} }).manager.wipe()],
    ["another attempt", (site) => site.manager.setRunMode("hold") ?? site.act("run")],
    ["a pause and a resumption", (site) => site.act("pause").then(() => site.act("resume"))],
  ])("that has passed is not hidden by %s", async ([, change]) => {
    const site = await failing(40);
    await change(site);
    await site.pass(0.1);
    expect(state(site)).toBe("overdue unprotected unprotected");
  });

  test.for([
    ["before", 2],
    ["after", 26],
  ])("of a run that hangs is not put off by an edit %s it", async ([, hours]) => {
    const site = await healthy();
    site.manager.setRunMode("hold");
    await until(site, DUE + DAY + hours * HOUR);
    const before = deadline(site);
    site.edit(nightly({ cron: "@yearly", startDate: "2027-06-01T00:00:00Z" }));
    await site.sync();
    expect([deadline(site), before]).toEqual([before, DUE + 2 * DAY + 5 * MINUTE]);
  });

  test.for([0, 1])("is not put off by a start that moves daily, after %i runs", async (runs) => {
    const site = runs ? await healthy() : new Site("3.12.0");
    for (let day = 0; day < 4; day++) {
      site.edit(nightly({ startDate: new Date(site.clock.now() + 2 * DAY).toISOString() }));
      await site.pass(1);
    }
    expect(state(site)).toBe("overdue unprotected unprotected");
  });

  test.for([
    { cron: "0 5 * * *" },
    { cron: "@hourly" },
    { cron: "@weekly" },
    { cron: undefined, interval: "7d" },
    { timezone: "America/Lima" },
  ])("of a healthy task is not missed through the edit %j", async (fields) => {
    const site = await healthy();
    site.edit(nightly(fields));
    for (let hours = 0; hours < 8 * 24; hours += 1) {
      await until(site, site.clock.now() + HOUR);
      expect(state(site)).toBe("ok ok protected");
    }
  });

  test("comes for a task that Manager never took", async () => {
    const site = new Site("3.12.0", [nightly({ cron: "nightly" })]);
    await site.sync();
    expect(state(site)).toBe("error error unprotected");
    await site.pass(2);
    expect(state(site)).toBe("overdue unprotected unprotected");
  });
});

describe("a failed run", () => {
  async function failedOnce() {
    const site = await healthy({ numRetries: 2 });
    site.manager.setRunMode("fail");
    await until(site, DUE + DAY + MINUTE);
    return site;
  }

  test("is given up only once its retries are, and stays failed through them", async () => {
    const site = await failedOnce();
    expect([task(site).verdict, site.report.tasks[0].hasGivenUp]).toEqual(["failed", undefined]);
    site.manager.setRunMode("hold");
    await until(site, DUE + DAY + 11 * MINUTE);
    expect([site.task().status, task(site).verdict]).toEqual(["RUNNING", "failed"]);
    site.manager.setRunMode("fail");
    await until(site, DUE + DAY + 12 * MINUTE);
    await until(site, DUE + DAY + 34 * MINUTE);
    expect(site.report.tasks[0].hasGivenUp).toBe(true);
  });

  test.for([
    ["an edit", (site) => site.edit(nightly({ numRetries: 2, retention: 9 }))],
    ["a pause and a resumption", (site) => site.act("pause").then(() => site.act("resume"))],
  ])("keeps its retry through %s", async ([, change]) => {
    const site = await failedOnce();
    site.manager.setRunMode("normal");
    await change(site);
    await site.sync();
    await until(site, DUE + DAY + 20 * MINUTE);
    expect(state(site)).toBe("ok ok protected");
  });

  test("whose history cannot be read fails no other task", async () => {
    const site = await failedOnce();
    site.edit(nightly({ numRetries: 2 }), nightly({ name: "other", cron: "0 9 * * *" }));
    site.manager.inject({ kind: "status", status: 500, path: "/history" });
    Object.assign(site, { stored: {} });
    await site.sync();
    expect(view(site)).toMatchObject({ error: null, tasks: [{ verdict: "failed" }, { verdict: "pending" }] });
  });
});

describe("a run that is asked for", () => {
  test("is refused, with the reason, where Manager would drop it or put it off", async () => {
    const site = await healthy();
    site.edit(nightly(), nightly({ name: "other", cron: "0 9 * * *" }));
    site.setPolicy({ backups: [{ name: "other", window: ["22:00", "23:00"] }] });
    await site.sync();
    await site.act("pause", "other");
    await expect(site.act("run", "other")).rejects.toThrow("opens at 2027-01-16T22:00:00Z");
    site.manager.setRunMode("hold");
    await site.act("run");
    await expect(site.act("run")).rejects.toThrow("running already");
    await expect(site.act("run", "other")).rejects.toThrow('backup "nightly" is running');
  });

  test("takes a fresh snapshot of the task as specified", async () => {
    const site = await failing(0.8);
    site.manager.setRunMode("normal");
    await site.sctool("nightly", ({ properties }) => Object.assign(properties, { location: ["s3:drift"] }));
    await site.act("run");
    await site.advance(1000);
    expect(site.manager.snapshots().at(-1)).toMatchObject({
      bucket: expect.stringContaining("vault"),
      takenAt: site.clock.now() - 1000,
    });
  });

  test("is looked for after a lost reply", async () => {
    const site = await healthy();
    site.manager.inject({ kind: "lose-reply", path: "/start", times: 1 });
    await site.act("run");
    expect(site.reasons()).toContain("TaskStarted");
  });

  test.for([
    ["its start fails once", { startDate: "now" }, { kind: "status", status: 500, path: "/start", times: 1 }],
    ["its time passes during the write", { startDate: "now+5s" }, { kind: "delay", ms: 9000, method: "PUT", times: 1 }],
  ])("of a one-shot task happens though %s", async ([, fields, fault]) => {
    const site = new Site("3.12.0", [nightly({ cron: undefined })]);
    await site.pass(1);
    site.manager.inject(fault);
    site.edit(nightly({ cron: undefined, ...fields }));
    const slowSync = site.sync();
    await site.advance(0);
    await site.advance(9000);
    await slowSync;
    await site.pass(1);
    expect(site.task().success_count).toBe(2);
  });
});

test.for(["3.5.0", "3.5.1", "3.8.0", "3.8.1"])(
  "on Manager %s, a cron keeps its time zone after its first run",
  async (version) => {
    const site = new Site(version, [nightly({ timezone: "Asia/Tokyo" })]);
    await site.pass(3);
    expect(site.manager.snapshots().map(({ takenAt }) => new Date(takenAt).getUTCHours())).toEqual([18, 18, 18]);
    expect([state(site), site.entry().cron]).toEqual(["ok ok protected", "0 3 * * *"]);
    expect(site.writes().filter(({ path }) => path.includes("/task"))).toHaveLength(1);
  },
);

test("a report stands for three sweeps and five minutes, and is an error after that", async () => {
  const site = await healthy();
  const { report } = site;
  expect(unlessStale(report, MINUTE, report.syncedAt + 8 * MINUTE)).toBe(report);
  site.report = unlessStale(report, MINUTE, report.syncedAt + 8 * MINUTE + 1);
  expect([state(site), task(site).error]).toEqual([
    "error error protected",
    expect.stringContaining("no sync has ended"),
  ]);
});

describe("green ends", () => {
  test.for([
    ["runs too seldom", { cron: "0 3 * * 6" }, () => {}],
    ["is paused", {}, (site) => site.act("pause")],
  ])("when age takes the last snapshot of a backup that %s", async ([, fields, change]) => {
    const site = new Site("3.12.0", [nightly(fields)]);
    site.setPolicy({ backups: [{ name: "nightly", retentionDays: 3 }] });
    await site.pass(1);
    await bySctool(site, {
      name: "purger",
      schedule: { cron: "0 9 * * *" },
      properties: { location: nightly().location, purge_only: true },
    });
    await change(site);
    await site.pass(1);
    expect(task(site).notice).toContain("after 2027-01-19T03");
    await site.pass(3);
    expect([site.snapshotsOf(task(site).id), state(site)]).toEqual([[], "overdue unprotected unprotected"]);
  });

  test.for([
    [undefined, 7, 2],
    [{ backups: [{ name: "nightly", maxAge: "26h" }] }, 1, 0.5],
  ])("for a first run that is years off, though Redis is emptied, with the policy %j", async ([policy, days, more]) => {
    const site = new Site("3.12.0", [nightly({ startDate: "2072-01-01T00:00:00Z" })]);
    site.setPolicy(policy);
    await site.pass(days);
    expect(view(site).verdict).toBe("pending");
    site.stored = {};
    await site.pass(more);
    expect(view(site).verdict).toBe("unprotected");
  });
});

test("a stop that Manager would not label is not taken for a pause, though the sync that made it is killed", async () => {
  const site = await healthy({}, "3.6.0");
  const before = site.stored;
  site.manager.setNodes("unreachable");
  site.setPolicy({ suspend: true });
  await site.sync();
  await site.resync();
  expect(site.task().enabled).toBeFalsy();
  site.setPolicy(undefined);
  site.manager.setNodes("up");
  await site.syncAfterKill(before);
  expect(state(site)).toBe("ok ok protected");
});
