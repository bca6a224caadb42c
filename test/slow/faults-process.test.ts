import { setTimeout as sleep } from "node:timers/promises";
import { describe, test, vi } from "vitest";
import { flushRedis, freezeRedis, withRedis } from "../../dev/soak/redis-faults.ts";
import { openSyncedSite, ownRedis } from "../support/faults.ts";
import { NIGHTLY, openSite, useStack } from "../support/stack.ts";

vi.setConfig({ maxConcurrency: 7 });
const stack = useStack();

async function openWithRedis(context, replicas = 1) {
  const redis = await ownRedis(context);
  const env = { REDIS_URL: redis.url };
  const site = await openSyncedSite(stack, context, env);
  await Promise.all(Array.from({ length: replicas - 1 }, () => site.start(env)));
  return { site, redis, env };
}

const waitsForRedis = (site, expect) =>
  expect
    .poll(() => site.api("GET", "/readyz").catch(() => undefined))
    .toMatchObject({ status: 503, body: { detail: expect.stringContaining("Redis") } });

const slowUpdate = (site, ms) => site.manager.inject({ kind: "delay", method: "PUT", ms, times: 1 });
const retentionsWritten = (site) =>
  site
    .serviceWrites()
    .flatMap(({ method, body }) => (method === "PUT" && body.properties ? body.properties.retention : []));

// Those that wait longest come first, so that the others run meanwhile.
describe.concurrent("the service survives when", () => {
  test("Redis hangs for longer than a claim lasts, with a write under way and two replicas", async (context) => {
    const { expect } = context;
    const { site, redis, env } = await openWithRedis(context);
    // It outlasts the claim. Manager would not go on for much longer once its connection is dropped.
    slowUpdate(site, 11_000);
    await site.retain(4);
    await site.writeUnderWay();
    await site.start(env);
    // As when packets are dropped: no renewal from the writer waits in Redis's socket, and it is the last to be back.
    process.kill(site.service.child.pid, "SIGSTOP");
    const thaw = await freezeRedis(redis.url);
    await site.editTwoTasks();
    await Promise.all([waitsForRedis(site, expect), sleep(10_500)]);
    expect((await site.api("GET", "/healthz")).status).toBe(200);
    thaw();
    await expect.poll(site.services[1].isReady).toBe(true);
    await sleep(1000);
    process.kill(site.service.child.pid, "SIGCONT");
    await site.expectUnharmed();
  });

  test("a replica is killed in mid-sync: another takes its work up", async (context) => {
    const site = await openSyncedSite(stack, context);
    site.manager.inject({ kind: "delay", method: "POST", ms: 1000, times: 1 });
    await site.editTwoTasks();
    await site.writeUnderWay();
    await site.service.stop("SIGKILL");
    await site.start();
    await site.expectUnharmed();
  });

  test("Redis is flushed with a write under way and three replicas", async (context) => {
    const { site, redis } = await openWithRedis(context, 3);
    slowUpdate(site, 4000);
    await site.retain(4);
    await site.writeUnderWay();
    await site.retain(5);
    await flushRedis(redis.url);
    await site.editTwoTasks();
    await site.expectUnharmed();
  });

  test("three replicas get a run of edits: none acts on an older spec", async (context) => {
    const { expect } = context;
    const { site } = await openWithRedis(context, 3);
    site.manager.setLatency({ write: 60 });
    for (let retention = 4; retention <= 40; retention++) await Promise.all([site.retain(retention), sleep(30)]);
    await site.expectUnharmed();
    const written = retentionsWritten(site);
    expect(written.length).toBeGreaterThan(1);
    expect(written).toEqual([...new Set(written)].sort((a, b) => a - b));
  });

  test("Redis is down at start", async (context) => {
    const { expect } = context;
    const { site, redis, env } = await openWithRedis(context);
    await site.service.stop("SIGTERM");
    await redis.stop();
    await site.start(env, { waitUntilReady: false });
    await waitsForRedis(site, expect);
    await site.editTwoTasks();
    expect((await site.api("POST", `/v1/clusters/${site.key()}/resync`)).status).toBe(503);
    await redis.start();
    await site.expectUnharmed();
  });

  test("Redis restarts, and an edit and a deletion are made meanwhile", async (context) => {
    const { expect } = context;
    const { site, redis } = await openWithRedis(context);
    await site.create({ name: "other", backups: [NIGHTLY] });
    await site.inSync("other");
    await redis.stop();
    await waitsForRedis(site, expect);
    await site.editTwoTasks();
    await site.remove("other");
    await redis.start();
    await site.expectUnharmed();
    await expect.poll(() => site.task("nightly", "other").enabled).toBeFalsy();
  });

  test("Redis refuses the job for an edit while a sweep is syncing that cluster", async (context) => {
    const { site, redis, env } = await openWithRedis(context);
    await site.service.stop("SIGTERM");
    await site.sctoolUpdate("nightly", (task) => Object.assign(task.properties, { retention: 1 }));
    slowUpdate(site, 4000);
    await site.start(env);
    await site.writeUnderWay();
    const limitMemory = (bytes) => withRedis(redis.url, (client) => client.config("SET", "maxmemory", bytes));
    await limitMemory(1);
    await site.editTwoTasks();
    await waitsForRedis(site, context.expect);
    await limitMemory(0);
    await site.expectUnharmed();
  });

  test("edits come during a sync: they cause exactly one more", async (context) => {
    const { expect } = context;
    const site = await openSyncedSite(stack, context);
    await site.resync();
    site.manager.clearRequests();
    slowUpdate(site, 2000);
    await site.retain(4);
    await site.writeUnderWay();
    for (const retention of [5, 6, 7]) await site.retain(retention);
    await site.expectUnharmed();
    await sleep(500);
    expect(retentionsWritten(site)).toEqual([4, 7]);
    expect(site.manager.requests.filter(({ path }) => path.endsWith("/tasks?all=true"))).toHaveLength(2);
  });
});

describe.concurrent("SIGTERM", () => {
  test("lets a running sync finish, and exits 0", async (context) => {
    const { expect } = context;
    const site = await openSyncedSite(stack, context);
    slowUpdate(site, 1000);
    await site.editTwoTasks();
    await site.writeUnderWay();
    expect(await site.service.stop("SIGTERM")).toBe(0);
    expect((await site.status()).backups).toMatchObject([{ retention: 9 }, { id: site.task("hourly").id }]);
  });

  test.for(["Redis", "Manager"])(
    "exits 0 when %s went down in mid-sync, and the next start ends the work",
    async (which, context) => {
      const { site, redis, env } = await openWithRedis(context);
      const server = which === "Redis" ? redis : site.manager;
      slowUpdate(site, 500);
      await site.editTwoTasks();
      await site.writeUnderWay();
      await server.stop();
      context.expect(await site.service.stop("SIGTERM")).toBe(0);
      await server.start();
      await site.start(env);
      await site.expectUnharmed();
    },
  );

  const PASSWORD = "p@ss/w:rd#%";
  const withUser = (url, user) => url.replace("//", `//${user}@`);
  test.for([
    ["in the URL", (url) => ({ REDIS_URL: withUser(url, `:${encodeURIComponent(PASSWORD)}`) })],
    ["in REDIS_PASSWORD", (url) => ({ REDIS_URL: url, REDIS_PASSWORD: PASSWORD })],
    [
      "in REDIS_PASSWORD, for a user in the URL",
      (url) => ({ REDIS_URL: withUser(url, "default"), REDIS_PASSWORD: PASSWORD }),
    ],
  ])("exits 0 after a sync through a Redis whose password is %s", async ([, envFor], context) => {
    const redis = await ownRedis(context);
    await withRedis(redis.url, (client) => client.config("SET", "requirepass", PASSWORD));
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY] });
    const service = await site.start(envFor(redis.url));
    await site.inSync();
    context.expect(await service.stop("SIGTERM")).toBe(0);
  });
});

describe.concurrent("a bad setting", () => {
  test("such as a wrong Redis password keeps the service unready, with the cause, until Redis takes it", async (context) => {
    const { expect } = context;
    const redis = await ownRedis(context);
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY] });
    await withRedis(redis.url, async (client) => {
      await client.config("SET", "requirepass", "the-right-one");
      const env = { REDIS_URL: redis.url, REDIS_PASSWORD: "a-wrong-one", LOG_LEVEL: "debug" };
      const service = await site.start(env, { waitUntilReady: false });
      await expect.poll(service.output).toContain("WRONGPASS");
      await waitsForRedis(site, expect);
      await client.config("SET", "requirepass", "a-wrong-one");
      await site.inSync();
      expect(service.output()).not.toContain("a-wrong-one");
    });
  });

  test.for([
    ["RESYNC_INTERVAL", "soon"],
    ["KUBECONFIG", "/no/such/file"],
    ["PORT", () => String(stack.redis.port)],
  ])("of %s exits non-zero and names itself", async ([name, value], context) => {
    const site = await openSite(stack, context);
    const service = await site.start({ [name]: value.call?.() ?? value }, { waitUntilReady: false });
    context.expect(await service.exited).toBe(1);
    context.expect(service.output()).toMatch(new RegExp(`^scylla-task-sync: .*${name}: `, "m"));
  });
});
