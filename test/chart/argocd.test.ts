import { readFileSync } from "node:fs";
import { Redis } from "ioredis";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { startRedis } from "../../dev/stack/redis.ts";
import { TASK_POLICY } from "../../src/resources/policy.ts";

const { data } = parse(readFileSync("deploy/argocd/health.yaml", "utf8"));
const script = data[`resource.customizations.health.${TASK_POLICY.group}_${TASK_POLICY.kind}`];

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
  const program = `local obj = cjson.decode(ARGV[1]) return cjson.encode((function() ${script} end)())`;
  const answer = await client.eval(program, 0, JSON.stringify({ metadata: { generation: 2 }, ...policy }));
  expect(JSON.parse(answer)).toEqual({ status: health, message: expect.stringContaining(message) });
});
