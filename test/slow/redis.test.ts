import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createServer } from "node:tls";
import { describe, test, vi } from "vitest";
import { withRedis } from "../../dev/soak/redis-faults.ts";
import { createTempDir, freePort } from "../../dev/stack/process.ts";
import { startRedis } from "../../dev/stack/redis.ts";
import { startTcpProxy } from "../../dev/stack/tcp-proxy.ts";
import { NEEDED_COMMANDS } from "../../src/queue/redis-check.ts";
import { selfSigned } from "../support/certificate.ts";
import { openSyncedSite } from "../support/faults.ts";
import { NIGHTLY, openSite, useStack } from "../support/stack.ts";

vi.setConfig({ maxConcurrency: 6 });
const stack = useStack();
// Redis would take its own port plus 10,000, which may be any connection's.
const BUS_PORT = await freePort();
const LEAST_ACL = /^user sync [^`]+/m.exec(readFileSync("docs/redis.md", "utf8"))[0].replace(/\s+/g, " ");
const asSync = ({ url }) => ({ REDIS_URL: url.replace("//", "//sync@"), REDIS_PASSWORD: "PASSWORD" });
// In a failover, Sentinel closes every connection; ioredis then sends the command again.
const call = ({ url }, ...command) => withRedis(url, (client) => client.on("error", () => {}).call(...command));
const warnings = ({ output }) => output().match(/^.*"level":"warn".*$/gm) ?? [];

async function serve({ onTestFinished }, options) {
  const redis = await startRedis(options);
  onTestFinished(() => redis.close());
  return redis;
}

async function behindProxy(context) {
  const redis = await serve(context);
  const proxy = await startTcpProxy(redis.port);
  context.onTestFinished(() => proxy.close());
  const site = await openSyncedSite(stack, context, { REDIS_URL: `redis://127.0.0.1:${proxy.port}` });
  return { redis, proxy, site };
}

async function expectSync(context, env) {
  const site = await openSite(stack, context);
  await site.create({ backups: [NIGHTLY] });
  await site.start(env);
  context.expect((await site.inSync()).backups[0].id).toBe(site.task("nightly").id);
}

async function startUnready(context, env) {
  return (await openSite(stack, context)).start(env, { waitUntilReady: false });
}

/** One certificate is the authority, the server's and the client's. */
async function tlsFor({ onTestFinished }, name) {
  const dir = await createTempDir("redis-tls");
  onTestFinished(() => dir.remove());
  const pair = selfSigned(`DNS:${name}`);
  const [cert, key] = [join(dir.path, "tls.crt"), join(dir.path, "tls.key")];
  writeFileSync(cert, pair.cert);
  writeFileSync(key, pair.key);
  const port = await freePort();
  const config = [`tls-port ${port}`, `tls-cert-file ${cert}`, `tls-key-file ${key}`, `tls-ca-cert-file ${cert}`];
  return { pair, port, config, env: { REDIS_CA_FILE: cert, REDIS_CERT_FILE: cert, REDIS_KEY_FILE: key } };
}

// Those that wait longest come first, so that the others run meanwhile.
describe.concurrent("the service", () => {
  test("catches up when only its workers' connections go silent", async (context) => {
    const { redis, proxy, site } = await behindProxy(context);
    const heartbeat = /addr=\S+:(\d+) .* name=scylla-task-sync:/.exec(await call(redis, "CLIENT", "LIST"))[1];
    proxy.silence((port) => port !== Number(heartbeat));
    await site.editTwoTasks();
    await site.expectUnharmed();
  });

  test("catches up when Redis vanishes and comes back empty, and names the cause once", async (context) => {
    const { expect } = context;
    const { redis, proxy, site } = await behindProxy(context);
    proxy.silence();
    await redis.stop();
    await redis.start();
    await site.editTwoTasks();
    await site.expectUnharmed();
    expect(warnings(site.service)).toEqual([expect.stringContaining("Redis: it does not answer")]);
  });

  test("follows Sentinel through a planned failover and the loss of the primary", async (context) => {
    const { expect } = context;
    const primary = await serve(context, { config: ["repl-diskless-sync-delay 0"] });
    const follows = [`replicaof 127.0.0.1 ${primary.port}`, "repl-diskless-sync-delay 0"];
    const replica = await serve(context, { config: follows });
    await expect.poll(() => call(primary, "INFO", "replication")).toContain("state=online");
    const config = [
      `sentinel monitor Queue 127.0.0.1 ${primary.port} 1`,
      "sentinel down-after-milliseconds Queue 2000",
      "requirepass watchword",
    ];
    const sentinel = await serve(context, { sentinel: true, config });
    const ask = (...command) => call({ url: sentinel.url.replace("//", "//:watchword@") }, "SENTINEL", ...command);
    const site = await openSyncedSite(stack, context, {
      REDIS_URL: "redis://Queue",
      REDIS_SENTINELS: `127.0.0.1:${await freePort()},127.0.0.1:${sentinel.port}`,
      REDIS_SENTINEL_PASSWORD: "watchword",
    });

    await expect.poll(() => ask("FAILOVER", "Queue")).toBe("OK");
    await expect.poll(() => call(replica, "EXISTS", `scylla-task-sync:${site.instance}:ledger:quarantine`)).toBe(1);
    await site.retain(8);
    await site.expectUnharmed();

    // Sentinel would take some seconds more to do this.
    await call(primary, "REPLICAOF", "127.0.0.1", replica.port);
    await expect.poll(async () => String(await ask("REPLICAS", "Queue"))).toContain("master-link-status,ok");
    await replica.stop();
    await site.editTwoTasks();
    await site.expectUnharmed();
    expect(await ask("GET-MASTER-ADDR-BY-NAME", "Queue")).toEqual(["127.0.0.1", String(primary.port)]);
  });

  test("is not ready while the ACL lacks streams, says so once, and then loses no edit", async (context) => {
    const { expect } = context;
    const redis = await serve(context, { config: [LEAST_ACL] });
    const site = await openSyncedSite(stack, context, asSync(redis));
    await call(redis, "ACL", "SETUSER", "sync", "-@stream");
    await site.editTwoTasks();
    await expect.poll(site.service.output).toContain("does not allow XADD, XTRIM");
    expect(await site.service.isReady()).toBe(false);
    await call(redis, "ACL", "SETUSER", "sync", "+@stream");
    await site.expectUnharmed();
    await site.retain(12);
    await expect.poll(() => site.task("nightly").properties.retention).toBe(12);
    expect(warnings(site.service)).toHaveLength(1);
  });

  test.for(["redis-server", "valkey-server"])("works on %s with the documented ACL", async (program, context) => {
    const { expect } = context;
    expect(LEAST_ACL.match(/(?<=\+)\S+/g)).toEqual(NEEDED_COMMANDS);
    const redis = await serve(context, { program, config: [LEAST_ACL] });
    const site = await openSyncedSite(stack, context, asSync(redis));
    site.manager.inject({ kind: "delay", method: "PUT", ms: 500, times: 1 });
    await site.retain(8);
    await site.writeUnderWay();
    await site.editTwoTasks();
    await site.expectUnharmed();
    await site.expectRest();
    expect((await site.api("GET", "/v1/clusters")).body.items).toHaveLength(1);
    const denied = String(await call(redis, "ACL", "LOG", 100)).match(/(?<=object,)[^,]+/g);
    expect(denied.filter((command) => !/^(info|client)/.test(command))).toEqual([]);
    expect(site.service.output()).not.toMatch(/^[^{\n]|"level":"warn"/m);
    expect(await site.service.stop("SIGTERM")).toBe(0);
  });

  test("works over TLS with a private authority and a client certificate", async (context) => {
    const { port, config, env } = await tlsFor(context, "redis.test");
    await serve(context, { config });
    await expectSync(context, { ...env, REDIS_URL: `rediss://127.0.0.1:${port}`, REDIS_TLS_SERVER_NAME: "redis.test" });
  });

  test("works over TLS through Sentinel", async (context) => {
    const { port, config, env } = await tlsFor(context, "redis.test");
    await serve(context, { config });
    const sentinelPort = await freePort();
    const watches = [`tls-port ${sentinelPort}`, "tls-replication yes", `sentinel monitor queue 127.0.0.1 ${port} 1`];
    await serve(context, { sentinel: true, config: [...config, ...watches] });
    const route = { REDIS_URL: "rediss://queue", REDIS_SENTINELS: `127.0.0.1:${sentinelPort}` };
    await expectSync(context, { ...env, ...route, REDIS_TLS_SERVER_NAME: "redis.test" });
  });

  test("sends the host as the server name, and says what to set for an unknown authority", async (context) => {
    const { pair, port } = await tlsFor(context, "localhost");
    const SNICallback = vi.fn((_name, done) => done(null));
    const server = createServer({ ...pair, SNICallback }).listen(port, "127.0.0.1");
    context.onTestFinished(() => void server.close());
    await once(server, "listening");
    const service = await startUnready(context, { REDIS_URL: `rediss://localhost:${port}` });
    await context.expect.poll(service.output).toContain("set REDIS_CA_FILE");
    context.expect(SNICallback.mock.calls[0][0]).toBe("localhost");
  });

  test.for([
    ["drops", "secret"],
    ["keeps", '"secret\\n"'],
  ])("takes a password that ends in a line feed, which Redis %s", async ([, password], context) => {
    const { url } = await serve(context, { config: [`requirepass ${password}`] });
    await expectSync(context, { REDIS_URL: url, REDIS_PASSWORD: "secret\n" });
  });

  test.for([
    [
      "cluster mode",
      ["cluster-enabled yes", `cluster-port ${BUS_PORT}`, LEAST_ACL],
      /cluster mode.*use a single primary/,
    ],
    ["an ACL without streams", [`${LEAST_ACL} -@stream`], /does not allow XADD, XTRIM; give its user the ACL/],
  ])("refuses %s at start", async ([, config, reason], context) => {
    const service = await startUnready(context, asSync(await serve(context, { config })));
    context.expect(await service.exited).toBe(1);
    context.expect(service.output()).toMatch(new RegExp(`^scylla-task-sync: REDIS_URL: .*${reason.source}`, "m"));
  });
});
