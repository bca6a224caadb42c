import { expect, test } from "vitest";
import { checkJson, cluster } from "./check-support.ts";

const task = (spec, metadata = "name: t", kind = "ScyllaDBDatacenter") =>
  `apiVersion: scylla.scylladb.com/v1alpha1\nkind: ScyllaDBManagerTask\nmetadata: { ${metadata} }\nspec:\n` +
  `  scyllaDBClusterRef: { kind: ${kind}, name: db }\n  ${spec}\n`;
const backup = (fields) => `type: Backup\n  backup: { ${fields} }`;
const repair = (fields) => `type: Repair\n  repair: { ${fields} }`;
const DAILY = backup("cron: '@daily', location: [s3:b]");

test("one is judged in its own spelling, with no defaults", async () => {
  const fields = "cron: '@weekly', intensity: 2, smallTableThreshold: 1.5Gi, failFast: true, numRetries: 2";
  const { code, results, warnings } = await checkJson(task(repair(fields)));
  expect({ code, warnings }).toEqual({ code: 0, warnings: [] });
  expect(results).toMatchObject([{ kind: "ScyllaDBManagerTask", cluster: "default/db", type: "repair", name: "t" }]);
  expect(results[0].request.schedule).toEqual({ cron: "@weekly", num_retries: 2 });
  expect(results[0].request.properties).toEqual({
    intensity: 2,
    small_table_threshold: 1.5 * 2 ** 30,
    fail_fast: true,
  });
});

test.for([
  ["1024", 1024],
  ["1G", 1e9],
  ["'12e3'", 12_000],
  ["2000m", 2],
])("the quantity %s", async ([text, bytes]) => {
  const { results } = await checkJson(task(repair(`smallTableThreshold: ${text}`)));
  expect(results[0].request.properties.small_table_threshold).toBe(bytes);
});

test.for([
  ["type: backup", "f:6: spec.type must be Backup or Repair"],
  ["type: Backup", "spec.backup must be a mapping"],
  [`${DAILY}\n  repair: {}`, "f:8: spec.repair must be left out"],
  [`${DAILY}\n  cron: x`, 'f:8: unknown field "cron"'],
  [backup("cron: '0 25 * * *', location: [s3:b]"), 'f:7: cron "0 25 * * *"'],
  [backup(""), "location is missing"],
  [backup("location: [s3:b], retension: 9"), "did you mean retention?"],
  [backup("location: ['s3:a,s3:b']"), "no commas"],
  [backup("location: [localstorage:b]"), "use the provider"],
  [backup("location: [s3:b-]"), "use a bucket"],
  [repair("keyspace: [.t]"), "name a keyspace"],
  [repair("cron: 'TZ=UTC @daily'"), "write the time in UTC"],
  [repair("interval: 7d"), "a ScyllaDBManagerTask does not have it"],
  [repair("intensity: '1'"), "without quotes"],
  [repair("smallTableThreshold: 1GiB"), "with no B"],
  [repair("smallTableThreshold: 1m"), "whole number of bytes"],
  [repair("startDate: now"), "is not a time"],
])("%j is an error", async ([spec, error]) => {
  expect(await checkJson(task(spec))).toMatchObject({ code: 1, results: [{ error: expect.stringContaining(error) }] });
});

test("it cannot refer to a ScyllaCluster by that kind", async () => {
  const { results } = await checkJson(task(DAILY, "name: t", "ScyllaCluster"));
  expect(results[0].error).toContain("write ScyllaDBDatacenter");
});

test.for([
  [task(DAILY), 0],
  [task(backup("location: [s3:b]")), 1],
  [task(DAILY, "name: t, namespace: other"), 1],
  [task(DAILY, "name: t", "ScyllaDBCluster"), 1],
])("only a recurring backup of that very cluster protects it (%#)", async ([t, count]) => {
  expect((await checkJson({ c: cluster(""), t })).warnings).toHaveLength(count);
});

test("two collide even with no ScyllaCluster", async () => {
  const { warnings } = await checkJson({ a: task(DAILY), b: task(DAILY, "name: u") });
  expect(warnings).toEqual([expect.stringContaining('b:7: warning: backup "u" collides with backup "t"')]);
});

test("a namesake of a cluster's task is reported, unless the Operator made it from that task", async () => {
  const c = cluster("  backups: [{ name: t, cron: '@daily', location: [s3:b] }]");
  expect((await checkJson({ c, t: task(DAILY) })).warnings).toEqual([expect.stringContaining("has the name of a")]);
  const annotations = "{ internal.scylla-operator.scylladb.com/scylladb-manager-task-name-override: t }";
  const t = task(DAILY, `name: db-t-x, annotations: ${annotations}, ownerReferences: [{ kind: ScyllaCluster }]`);
  expect(await checkJson({ c, t })).toMatchObject({ code: 0, warnings: [] });
});
