import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { test } from "vitest";
import { userTables } from "../../src/snapshots/tables.ts";
import { objectsOf } from "../support/recovery.ts";
import { openSite, useStack } from "../support/stack.ts";

// docs/soak.md says how to point this at a real Manager, and what it does there.

const stack = useStack({ jobs: true });
const VARIABLES = {
  url: "REAL_MANAGER_URL",
  location: "REAL_BUCKET",
  source: "REAL_SOURCE_HOST",
  target: "REAL_TARGET_HOST",
  token: "REAL_AUTH_TOKEN",
};
const { REAL_CQL_USERNAME: username, REAL_CQL_PASSWORD: password } = process.env;
const isReal = Object.values(VARIABLES).some((name) => process.env[name]);
const PATIENCE = isReal ? { timeout: 3_600_000, interval: 1000 } : { timeout: 60_000, interval: 100 };

function readEnvironment() {
  const missing = Object.values(VARIABLES).filter((name) => !process.env[name]);
  if (missing.length) throw new Error(`To test a real Manager, also set ${missing.join(", ")}`);
  return Object.fromEntries(Object.entries(VARIABLES).map(([field, name]) => [field, process.env[name]]));
}

function simulate({ manager }) {
  manager.emptyDatabase("simulated/empty");
  const hosts = { source: "full-client.simulated.svc", target: "empty-client.simulated.svc" };
  return { ...hosts, url: manager.url, location: "s3:vault", token: "a-token" };
}

/** The service registers a ScyllaCluster under its Service's name. This puts the given host in its place, and back. */
async function startRenamingProxy(url, hosts) {
  const rename = (body, pairs) =>
    pairs.reduce((result, [from, to]) => result.replaceAll(`"host":"${from}"`, `"host":"${to}"`), body);
  const server = http.createServer(async (request, response) => {
    const path = request.url.replace("/api/v1", "");
    const isRegistration = /^\/(clusters|cluster\/[^/]+)$/.test(path);
    const body = rename(await text(request), hosts);
    const headers = { "content-type": "application/json", "content-length": Buffer.byteLength(body) };
    const { request: send } = await import(url.startsWith("https:") ? "node:https" : "node:http");
    const upstream = send(url + path, { method: request.method, headers }, async (reply) => {
      const back = isRegistration ? hosts.map((pair) => pair.toReversed()) : [];
      const { location } = reply.headers;
      response.writeHead(reply.statusCode, location ? { location } : {}).end(rename(await text(reply), back));
    });
    upstream.on("error", () => response.destroy()).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}/api/v1`, close: () => server.close().closeAllConnections() };
}

test("sync, backup, listing and restore, by Manager's API alone", {
  timeout: 3 * PATIENCE.timeout,
}, async (context) => {
  const { expect, onTestFinished } = context;
  const site = await openSite(stack, context);
  const given = isReal ? readEnvironment() : simulate(site);
  const { location, token } = given;
  const url = given.url.replace(/\/$/, "");
  const names = ["source", "target"];
  const call = (method, name, path = "") =>
    fetch(`${url}/cluster/${encodeURIComponent(site.key(name))}${path}`, { method });
  const read = async (name, path) => {
    const reply = await call("GET", name, path);
    if (!reply.ok) throw new Error(`GET ${path}: ${reply.status} ${await reply.text()}`);
    return reply.json();
  };
  const listed = async (name) => {
    const { id } = await read(name, "");
    return (await read(name, `/backups?locations=${location}&query_cluster_id=${id}`)) ?? [];
  };
  const tagsIn = (items) => items.flatMap(({ snapshot_info }) => snapshot_info.map(({ snapshot_tag }) => snapshot_tag));
  const tablesIn = ([{ units }]) =>
    userTables(units.flatMap(({ keyspace, tables }) => tables.map((table) => `${keyspace}.${table}`))).sort();

  const hosts = names.map((name) => [`${name}-client.${site.namespace}.svc`, given[name]]);
  const proxy = await startRenamingProxy(url, hosts);
  onTestFinished(async () => {
    await Promise.all(site.services.map((service) => service.stop("SIGKILL")));
    proxy.close();
    for (const name of names) {
      const tags = await listed(name).then(tagsIn, () => []);
      if (tags.length) await call("DELETE", name, `/backups?locations=${location}&snapshot_tags=${tags}`);
      await call("DELETE", name);
    }
  });
  const [backups, restores] = ["ScyllaBackup", "ScyllaRestore"].map((kind) => objectsOf(site, kind, expect));
  const succeed = async (objects, name, spec) => {
    await objects.create(name, spec);
    const statusOf = async () => (await objects.read(name)).status ?? {};
    await expect.poll(statusOf, PATIENCE).toMatchObject({ phase: expect.stringMatching(/Succeeded|Failed/) });
    const status = await statusOf();
    expect(status.phase, status.message).toBe("Succeeded");
    return status;
  };

  if (username) {
    await site.setToken(token, "source");
    await site.send("POST", `/api/v1/namespaces/${site.namespace}/secrets`, {
      metadata: { name: "cql", labels: { "scylla-task-sync.dev/use": "true" } },
      stringData: { username, password },
    });
    for (const name of names) await site.applyPolicy({ cql: { credentialsSecret: "cql" } }, name);
  }
  // Half a year away, so that it does not run.
  const cron = `0 3 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`;
  const yearly = { name: "yearly", cron, location: [location], retention: 5 };
  await site.create({ name: "source", token, backups: [yearly] });
  await site.create({ name: "target", token });
  await site.start({ MANAGER_URL: proxy.url });
  const backupTasks = () => read("source", "/tasks?all=true&type=backup");
  await expect
    .poll(backupTasks, { ...PATIENCE, timeout: 120_000 })
    .toMatchObject([{ name: "yearly", enabled: true, properties: { location: [location], retention: 5 } }]);
  await Promise.all(names.map((name) => site.inSync(name)));
  expect((await read("source", "")).host).toBe(given.source);
  const retention = async () => (await backupTasks()).find(({ name }) => name === "yearly").properties.retention;
  await site.edit({ backups: [{ ...yearly, retention: 7 }] }, "source");
  await expect.poll(retention, PATIENCE).toBe(7);

  const { snapshotTag, nodes } = await succeed(backups, "original", { cluster: "source" });
  const original = await listed("source");
  expect(tagsIn(original)).toEqual([snapshotTag]);
  const { body } = await site.api("GET", `/v1/clusters/${site.key("source")}/snapshots`);
  expect(body.items).toMatchObject([{ tag: snapshotTag, backup: "original", nodes, complete: true, hasSchema: true }]);

  const restored = await succeed(restores, "copy", { cluster: "target", from: { cluster: "source" } });
  expect(restored).toMatchObject({ snapshotTag, tableCount: tablesIn(original).length });
  expect(await read("target", "/suspended")).toBe(false);
  expect(await read("target", "/tasks?all=true&type=restore")).toMatchObject(
    Array(2).fill({ status: "DONE", success_count: 1 }),
  );
  await expect.poll(retention, PATIENCE).toBe(7);

  // Manager's API shows what a database holds only through a backup of it.
  await succeed(backups, "of-copy", { cluster: "target", location: [location] });
  expect(tablesIn(await listed("target"))).toEqual(tablesIn(original));
});
