import { readFileSync } from "node:fs";
import { Redis } from "ioredis";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { startRedis } from "../../dev/stack/redis.ts";
import { SCYLLA_BACKUP } from "../../src/resources/backup.ts";
import { RESTORE_DRILL } from "../../src/resources/drill.ts";
import { TASK_POLICY } from "../../src/resources/policy.ts";
import { SCYLLA_RESTORE } from "../../src/resources/restore.ts";

const { data } = parse(readFileSync("deploy/argocd/health.yaml", "utf8"));

// Redis speaks Lua 5.1, as Argo CD does.
let [server, client] = [];
beforeAll(async () => {
  server = await startRedis();
  client = new Redis(server.url);
});
afterAll(() => {
  client?.disconnect();
  return server?.close();
});

async function healthOf({ group, kind }, object) {
  const script = data[`resource.customizations.health.${group}_${kind}`];
  const program = `local obj = cjson.decode(ARGV[1]) return cjson.encode((function() ${script} end)())`;
  return JSON.parse(await client.eval(program, 0, JSON.stringify({ metadata: { generation: 2 }, ...object })));
}

const status = (ready, protection, reason = "Other") => ({
  observedGeneration: 2,
  conditions: [
    { type: "Ready", status: ready, reason, message: "of Ready" },
    { type: "Protected", status: protection, message: "of Protected" },
  ],
});

test.for([
  ["Progressing", "waiting", {}],
  ["Progressing", "waiting", { status: { ...status("True", "True"), observedGeneration: 1 } }],
  ["Progressing", "of Ready", { status: status("False", "False", "NoScyllaCluster") }],
  ["Progressing", "of Protected", { status: status("True", "Unknown") }],
  ["Degraded", "of Ready", { status: status("False", "True") }],
  ["Degraded", "of Protected", { status: status("True", "False") }],
  ["Suspended", "suspends", { spec: { suspend: true }, status: status("True", "False") }],
  ["Healthy", "of Ready", { status: status("True", "True") }],
])("a policy is %s (%s)", async ([health, message, policy]) => {
  expect(await healthOf(TASK_POLICY, policy)).toEqual({ status: health, message: expect.stringContaining(message) });
});

const inPhase = (phase, more) => ({ observedGeneration: 2, phase, message: "of status", ...more });

test.for([
  ["Progressing", undefined],
  ["Progressing", inPhase("Failed", { observedGeneration: 1 })],
  ["Progressing", inPhase("Pending")],
  ["Progressing", inPhase("RestoringTables")],
  ["Healthy", inPhase("Checked")],
  ["Healthy", inPhase("Succeeded")],
  ["Degraded", inPhase("Failed")],
])("a backup or a restore is %s with %j", async ([health, status]) => {
  for (const kind of [SCYLLA_BACKUP, SCYLLA_RESTORE]) expect((await healthOf(kind, { status })).status).toBe(health);
});

const WEEKLY = { cron: "0 9 * * 1" };

test.for([
  ["Progressing", WEEKLY, undefined],
  ["Progressing", {}, inPhase("Restoring")],
  ["Healthy", {}, inPhase("Succeeded")],
  ["Healthy", WEEKLY, inPhase("Pending")],
  ["Healthy", WEEKLY, inPhase("Restoring", { history: [{ result: "Succeeded" }, { result: "Failed" }] })],
  ["Degraded", WEEKLY, inPhase("Provisioning", { history: [{ result: "NoCluster" }] })],
  ["Degraded", WEEKLY, inPhase("Failed")],
  ["Suspended", { ...WEEKLY, suspend: true }, inPhase("Succeeded")],
])("a drill is %s with %j and %j", async ([health, spec, status]) => {
  expect((await healthOf(RESTORE_DRILL, { spec, status })).status).toBe(health);
});
