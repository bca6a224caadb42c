import { expect, test } from "vitest";
import { readSettings } from "../../src/cli/settings.ts";

test("an empty variable is an unset one", () => {
  const defaults = readSettings({});
  expect(defaults).toMatchObject({
    manager: { writeTimeoutMs: 120_000 },
    listen: { host: "127.0.0.1", port: 8080 },
    resyncIntervalMs: 60_000,
    selection: { namespaces: [], labelSelector: "" },
    onDelete: "pause",
  });
  expect(readSettings({ PORT: "", REDIS_URL: " ", MANAGER_CA_FILE: "", WATCH_NAMESPACES: "" })).toEqual(defaults);
});

test.each([
  [{ MANAGER_URL: "https://manager:5443" }, { manager: { url: "https://manager:5443/api/v1" } }],
  [{ MANAGER_URL: "http://manager/x/api/v1/" }, { manager: { url: "http://manager/x/api/v1" } }],
  [{ REDIS_URL: "rediss://me:p%25@redis:6380/2" }, { redis: { url: "rediss://me:p%25@redis:6380/2" } }],
  [{ MANAGER_URL: "https://manager.db.svc.cluster.local:5443" }, { managerNamespace: "db" }],
  [{ MANAGER_URL: "http://manager.example.svcs.net" }, { managerNamespace: "scylla-manager" }],
  [{ MANAGER_URL: "http://proxy.edge.svc", MANAGER_NAMESPACE: "db" }, { managerNamespace: "db" }],
  [
    { REDIS_URL: "redis://main", REDIS_SENTINELS: "a, [::1]:5000" },
    {
      redis: {
        sentinel: {
          addresses: [
            { host: "a", port: 26379 },
            { host: "::1", port: 5000 },
          ],
        },
      },
    },
  ],
  [{ RESYNC_INTERVAL: "1h" }, { resyncIntervalMs: 3_600_000 }],
  [{ WATCH_NAMESPACES: "b, a,b" }, { selection: { namespaces: ["a", "b"] } }],
  [{ LOG_LEVEL: "DEBUG" }, { logLevel: "debug" }],
])("reads %j", (env, expected) => {
  expect(readSettings(env)).toMatchObject(expected);
});

test.each([
  ["MANAGER_URL", "manager:5080"],
  ["MANAGER_URL", "http://me:hunter2@manager/api/v1?x=1"],
  ["MANAGER_CA_FILE", "/no/such/file"],
  ["MANAGER_CA_FILE", "package.json"],
  ["MANAGER_TIMEOUT", "120"],
  ["REDIS_URL", "http://:hunter2@redis"],
  ["REDIS_URL", "redis://:hunter2%@redis"],
  ["REDIS_URL", "redis://me:12/hunter2@redis"],
  ["REDIS_URL", "redis://me:#hunter2@redis"],
  ["MANAGER_NAMESPACE", "a,b"],
  ["REDIS_SENTINELS", "redis://:hunter2@sentinel"],
  ["REDIS_SENTINELS", "sentinel:0"],
  ["REDIS_TLS_SERVER_NAME", "10.0.0.1"],
  ["PORT", "65536"],
  ["RESYNC_INTERVAL", "0"],
  ["RESYNC_INTERVAL", "8d"],
  ["CONCURRENCY", "0"],
  ["CONCURRENCY", "1e2"],
  ["WATCH_NAMESPACES", "Prod"],
  ["WATCH_NAMESPACES", ","],
  ["LABEL_SELECTOR", "tier: prod"],
  ["INSTANCE_ID", "a:b"],
  ["ON_DELETE", "delete"],
  ["LOG_LEVEL", "loud"],
])("refuses %s=%s by name, with no password", (name, value) => {
  expect(() => readSettings({ [name]: value })).toThrow(new RegExp(`^${name}: (?!.*hunter2)`));
});

test.each([
  [{ REDIS_TLS_SERVER_NAME: "redis.example" }, "rediss://"],
  [{ REDIS_SENTINELS: "a" }, "the primary's name"],
  [{ REDIS_SENTINELS: "a", REDIS_URL: "redis://a:26379" }, "the primary's name"],
])("refuses a REDIS_URL that does not suit %j", (env, remedy) => {
  expect(() => readSettings(env)).toThrow(new RegExp(`^REDIS_URL: .*${remedy}`));
});
