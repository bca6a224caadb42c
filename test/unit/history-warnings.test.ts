import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { preview } from "../../src/api/preview.ts";
import { judge } from "../../src/manifests/judge.ts";
import { scanManifests } from "../../src/manifests/objects.ts";
import { NOW } from "./plan-support.ts";
import { nightly, Site } from "./site.ts";

beforeAll(() => vi.useFakeTimers({ toFake: ["Date"] }));
afterAll(() => vi.useRealTimers());

test("a plan tells when more frequent runs shorten the history, and not when they only move", async () => {
  const site = new Site("3.12.0", [nightly({ retention: 10 })]);
  await site.pass(2);
  const warningsFor = async (cron) => {
    const cluster = { backups: [nightly({ retention: 10, cron })], repairs: [] };
    return (await preview(site.uses, site.cluster, { cluster })).warnings.map(({ message }) => message);
  };
  expect(await warningsFor("0 * * * *")).toEqual([expect.stringContaining("will reach back 10h, not 10d")]);
  expect(await warningsFor("0 5 * * *")).toEqual([]);
});

test.for([
  [3, [expect.stringContaining("leaves up to 7d between runs and has a retentionDays of 3")]],
  [30, []],
])("check judges a retentionDays of %i for a weekly backup", ([retentionDays, expected]) => {
  const object = (apiVersion, kind, backup) =>
    JSON.stringify({ apiVersion, kind, metadata: { name: "db" }, spec: { backups: [{ name: "full", ...backup }] } });
  const text = [
    object("scylla.scylladb.com/v1", "ScyllaCluster", { cron: "0 1 * * 0", location: ["s3:vault"] }),
    object("scylla-task-sync.dev/v1alpha1", "ScyllaTaskPolicy", { retentionDays }),
  ].join("\n---\n");
  const { warnings } = judge([{ file: "f", ...scanManifests(text) }], NOW);
  expect(warnings.map(({ message }) => message)).toEqual(expected);
});
