import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { send } from "./client.ts";
import { CLUSTER, ID, withCluster } from "./fixture.ts";

const CRON = { cron: "0 3 * * *" };

test.each([
  [{ kind: "reset" }, "no reply", 0],
  [{ kind: "lose-reply" }, "no reply", 1],
  [{ kind: "status", status: 502, message: "away" }, { status: 502, body: { message: "away" } }, 0],
  [{ kind: "garbage" }, { status: 200, body: expect.stringContaining("<html>") }, 0],
  [{ kind: "garbage", body: '{"a":1}' }, { status: 200, body: { a: 1 } }, 0],
  [{ kind: "huge", bytes: 300_000 }, { status: 200, text: expect.stringMatching(/^\[\{.{299998}$/) }, 0],
])("fault %j", async (fault, expected, stored) => {
  const { simulator, postRepair } = await withCluster();
  simulator.inject({ ...fault, times: 1 });
  const reply = await postRepair("a", CRON).catch(() => "no reply");
  expect({ reply }).toMatchObject({ reply: expected });
  expect(simulator.tasks(ID)).toHaveLength(stored);
  expect((await postRepair("b", CRON)).status).toBe(201);
});

test("a hung request never acts, and is dropped with its fault", async () => {
  const { simulator, postRepair } = await withCluster();
  const remove = simulator.inject({ kind: "hang" });
  const reply = postRepair("r", CRON);
  await expect.poll(() => simulator.requests.length).toBe(2);
  expect(simulator.requests[1].endedAt).toBeUndefined();
  remove();
  await expect(reply).rejects.toThrow();
  expect(simulator.tasks(ID)).toEqual([]);
});

test.each([
  ["a delay", (simulator) => simulator.inject({ kind: "delay", ms: 200 })],
  ["write latency", (simulator) => simulator.setLatency({ write: 200 })],
])("a write held by %s lands after its client has gone", async (_, slowDown) => {
  const { simulator, clock, postRepair } = await withCluster();
  slowDown(simulator);
  const reply = postRepair("r", CRON).catch(() => "no reply");
  await expect.poll(() => simulator.requests.length).toBe(2);
  await simulator.stop();
  expect(await reply).toBe("no reply");
  expect(simulator.tasks(ID)).toEqual([]);
  clock.advance(200);
  await expect.poll(() => simulator.tasks(ID).length).toBe(1);
});

test("a fault strikes only its method, path and cluster", async () => {
  const { simulator, api } = await withCluster();
  simulator.inject({ kind: "status", method: "GET", path: "/tasks$", cluster: "ns/db" });
  simulator.inject({ kind: "status", method: "POST", cluster: "ns/new" });
  const status = async (...request) => (await api(...request)).status;
  expect(await status("GET", `/cluster/${ID}/tasks?all=true`)).toBe(503);
  expect(await status("GET", `/cluster/${ID}`)).toBe(200);
  expect(await status("POST", "/clusters", { name: "ns/new", host: "h" })).toBe(503);
  expect(await status("POST", "/clusters", { name: "ns/other", host: "h" })).toBe(201);
  expect(await status("GET", "/cluster/ns%2Fother/tasks")).toBe(200);
  simulator.clearFaults();
  expect(await status("GET", `/cluster/${ID}/tasks`)).toBe(200);
});

test("nodes and keyspaces can be set for one cluster", async () => {
  const { simulator, postRepair } = await withCluster();
  const repairShop = async () => (await postRepair("r", CRON, { properties: { keyspace: ["shop"] } })).body?.message;
  simulator.setNodes("unreachable", "ns/other");
  expect(await repairShop()).toContain("no keyspace matched");
  simulator.setTopology({ keyspaces: { shop: ["orders"] } }, "ns/db");
  simulator.setNodes("degraded", "ns/db");
  expect(await repairShop()).toContain("down nodes");
  simulator.setNodes("up");
  expect(await repairShop()).toBeUndefined();
});

test("data outlasts a stop, but not a wipe", async () => {
  const { simulator, api } = await withCluster();
  const { url } = simulator;
  await simulator.stop();
  await expect(api("GET", "/clusters")).rejects.toThrow();
  await simulator.start();
  expect(simulator.url).toBe(url);
  expect((await api("GET", "/clusters")).body).toHaveLength(1);
  simulator.wipe();
  expect((await api("GET", "/clusters")).body).toEqual([]);
});

test("requests are logged, and still counted and announced with logging off", async () => {
  const { simulator, api } = await withCluster();
  const bytesIn = JSON.stringify(CLUSTER).length;
  expect(simulator.requests).toMatchObject([
    { seq: 1, path: "/api/v1/clusters", clusterId: ID, clusterName: "ns/db", body: CLUSTER, status: 201, bytesIn },
  ]);
  const seen = [];
  simulator.onRequest((request) => seen.push(request));
  simulator.setLogging(false);
  const bytesOut = (await api("GET", "/cluster/ns%2Fdb/tasks")).text.length;
  expect(simulator.requests).toHaveLength(1);
  expect(seen).toMatchObject([{ seq: 2, clusterId: ID, status: 200, endedAt: expect.any(Number) }]);
  expect(simulator.stats()).toEqual({ requests: 2, byMethod: { POST: 1, GET: 1 }, bytesIn, bytesOut });
});

test("a request in proxy form is answered, not forwarded", async () => {
  const { simulator } = await withCluster();
  const path = `http://manager.invalid/api/v1/cluster/${ID}`;
  const [response] = await once(http.get({ host: "127.0.0.1", port: simulator.port, path }), "response");
  expect(await json(response)).toMatchObject({ name: "ns/db" });
});

test("the stand-alone process takes its controls over HTTP, and exits on SIGTERM", async () => {
  const child = spawn(process.execPath, ["--import", "tsx", "dev/manager/main.ts"], {
    env: { ...process.env, HOST: "127.0.0.1", PORT: "0" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const { url } = JSON.parse(String(await once(child.stdout, "data")));
  const call = (method, path, body?) => send(url, method, path, body);

  await call("POST", "/api/v1/clusters", { ...CLUSTER, without_repair: false });
  await call("POST", "/_sim/runs", { cluster: "ns/db", type: "repair", name: "all-weekly", status: "ERROR" });
  expect((await call("GET", "/_sim/tasks?cluster=ns/db")).body).toMatchObject([{ error_count: 1 }]);
  await call("POST", "/_sim/faults", { kind: "status" });
  expect((await call("GET", "/ping")).status).toBe(503);
  await call("DELETE", "/_sim/faults");
  expect((await call("GET", "/_sim/stats")).body.byMethod).toEqual({ POST: 1, GET: 1 });
  expect((await call("GET", "/_sim/requests?after=1")).body).toMatchObject([{ path: "/ping" }]);
  expect(await call("POST", "/_sim/latency", { write: "slow" })).toMatchObject({
    status: 400,
    text: expect.stringContaining("write"),
  });
  await call("POST", "/_sim/wipe");
  expect((await call("GET", "/api/v1/clusters")).body).toEqual([]);

  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
});
