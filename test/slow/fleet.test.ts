import { setTimeout as sleep } from "node:timers/promises";
import { describe, test } from "vitest";
import { isServiceWrite } from "../../dev/soak/log-rules.ts";
import { freezeRedis } from "../../dev/soak/redis-faults.ts";
import { openSyncedSite, ownRedis } from "../support/faults.ts";
import { NIGHTLY, openSite, useStack } from "../support/stack.ts";

const stack = useStack({ policies: true });
const NAMES = ["a", "b", "c", "d"];

async function openFleet(context, env) {
  const site = await openSite(stack, context);
  for (const name of NAMES) await site.create({ name, backups: [NIGHTLY] });
  await site.start(env);
  for (const name of NAMES) await site.inSync(name);
  const errors = () => Promise.all(NAMES.map(async (name) => (await site.status(name)).backups[0].error));
  const callsSince = (from) => site.manager.requests.slice(from);
  const sweepsSince = (from) => callsSince(from).filter(({ path }) => path.endsWith("/clusters")).length;
  async function sweeps(count) {
    const from = site.manager.requests.length;
    await context.expect.poll(() => sweepsSince(from)).toBeGreaterThanOrEqual(count);
    return from;
  }
  return Object.assign(site, { errors, callsSince, sweeps });
}

describe.concurrent("a Manager that is down", () => {
  test.for([
    ["answers 503", { kind: "status", status: 503 }, "HTTP 503"],
    ["hangs", { kind: "hang" }, "did not answer in time"],
  ])("and %s shows on every cluster, is only probed, and is caught up with", async ([, fault, message], context) => {
    const { expect } = context;
    const site = await openFleet(context, { MANAGER_TIMEOUT: "4s" });
    const heal = site.manager.inject(fault);
    await site.edit({ backups: [{ ...NIGHTLY, retention: 9 }] }, "a");
    await expect.poll(site.errors).toEqual(NAMES.map(() => expect.stringContaining(message)));

    const from = site.manager.requests.length;
    await expect.poll(() => site.callsSince(from).length).toBeGreaterThan(2);
    expect(new Set(site.callsSince(from).map(({ path }) => path))).toEqual(
      new Set(["/api/v1/cluster/ffffffff-ffff-4fff-bfff-ffffffffffff"]),
    );
    heal();
    await expect.poll(site.errors).toEqual(NAMES.map(() => undefined));
    expect(site.task("nightly", "a").properties.retention).toBe(9);
  });

  test("is not taken for down because of sick clusters", async (context) => {
    const { expect } = context;
    const site = await openFleet(context, { RESYNC_INTERVAL: "1s" });
    for (const name of NAMES.slice(1)) site.manager.inject({ kind: "status", status: 503, cluster: site.key(name) });
    await site.sweeps(2);
    const { resourceVersion } = (await site.read("a")).metadata;
    await site.sweeps(3);
    expect(await site.errors()).toEqual([undefined, ...NAMES.slice(1).map(() => expect.stringContaining("503"))]);
    expect((await site.read("a")).metadata.resourceVersion).toBe(resourceVersion);
  });
});

describe.concurrent("a sweep at rest", () => {
  test("makes one call for each cluster, and still mends a registration that was changed", async (context) => {
    const { expect } = context;
    const site = await openFleet(context, { RESYNC_INTERVAL: "1s" });
    await site.sweeps(3);
    const calls = site.callsSince(await site.sweeps(3)).filter(({ clusterName }) => clusterName);
    expect(calls.length).toBeGreaterThanOrEqual(NAMES.length);
    expect(calls.filter(({ path }) => !path.endsWith("/tasks?all=true"))).toEqual([]);

    const held = (name) => site.manager.cluster(site.key(name));
    const [a, b, c, d] = NAMES.map(held);
    await site.sctool("PUT", `/cluster/${d.id}`, { ...d, name: "renamed" });
    await site.sctool("PUT", `/cluster/${a.id}`, { ...a, auth_token: "another" });
    await site.sctool("PUT", `/cluster/${b.id}`, { ...b, host: "elsewhere" });
    await site.sctool("DELETE", `/cluster/${c.id}`);
    await expect
      .poll(() => [held("a").auth_token, held("b").host, held("c")?.id, held("d")?.id])
      .toEqual([a.auth_token, b.host, c.id, d.id]);
  });

  test("reads each registration while Manager cannot list them", async (context) => {
    const { expect } = context;
    const site = await openFleet(context, { RESYNC_INTERVAL: "1s" });
    await site.sweeps(3);
    site.manager.inject({ kind: "status", status: 500, method: "GET", path: "/clusters$" });
    const held = site.manager.cluster(site.key("a"));
    await site.sctool("PUT", `/cluster/${held.id}`, { ...held, host: "elsewhere" });
    await expect.poll(() => site.manager.cluster(site.key("a")).host).toBe(held.host);
  });
});

describe.concurrent("with no sweep", () => {
  test("a scheduled run is followed to its verdict, and then Manager is left alone", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    site.manager.setRunMode("hold");
    await site.start();
    await site.create({ repairs: [{ name: "soon", interval: "7d", startDate: "now+3s" }] });
    const verdict = async () => (await site.api("GET", `/v1/clusters/${site.key()}`)).body.tasks?.[0]?.verdict;
    await expect.poll(verdict).toBe("running");
    site.manager.setRunMode("normal");
    await expect.poll(verdict).toBe("ok");
    const calls = site.manager.requests.length;
    await sleep(4000);
    expect(site.manager.requests.slice(calls)).toEqual([]);
  });

  test("a write is given up when its claim cannot be renewed, and is made once Redis is back", async (context) => {
    const { expect } = context;
    const redis = await ownRedis(context);
    const site = await openSyncedSite(stack, context, { REDIS_URL: redis.url });
    site.manager.setLatency({ write: 6000 });
    await site.retain(9);
    await site.writeUnderWay();
    const thaw = await freezeRedis(redis.url);
    const write = site.manager.requests.findLast(isServiceWrite);
    await expect.poll(() => write.status).toBe(500);
    expect(site.task("nightly").properties.retention).not.toBe(9);
    site.manager.setLatency({ write: 0 });
    thaw();
    await site.expectUnharmed();
  });
});

describe.concurrent("Manager's version", () => {
  test("3.3.1 is an error for a cluster that is registered already, and nothing is written", async (context) => {
    const { expect } = context;
    const site = await openSyncedSite(stack, context);
    await site.service.stop();
    site.manager.setVersion("3.3.1");
    await site.start();
    await site.statusShows({
      backups: [{ error: expect.stringMatching(/3\.3\.1 .* without its schema; .* 3\.3\.2/) }],
    });
    const writes = site.writes().length;
    await site.retain(9);
    await site.resync();
    expect(site.writes().slice(writes)).toEqual([]);
    site.manager.setVersion("3.3.2");
    expect(await site.resync()).toMatchObject({ inSync: true });
  });
});
