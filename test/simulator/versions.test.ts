import { expect, test } from "vitest";
import { CLUSTER, ID, withCluster } from "./fixture.ts";

const CRON = { cron: "0 3 * * *" };

test.each([
  ["3.3.0", undefined],
  ["3.3.1", { a: "1" }],
])("labels in %s", async (version, expected) => {
  const { api, addRepair, task } = await withCluster({ version });
  expect((await api("PUT", `/cluster/${ID}`, { ...CLUSTER, labels: { a: "1" } })).status).toBe(200);
  await addRepair("r", CRON, { labels: { a: "1" } });
  expect((await api("GET", `/cluster/${ID}`)).body.labels).toEqual(expected);
  expect(task("r").labels).toEqual(expected);
  expect((await api("GET", "/version")).body).toEqual({ version });
});

test.each([
  ["3.2.5", "0 3 * * *"],
  ["3.2.6", '{"spec":"0 3 * * *","start_date":"0001-01-01T00:00:00Z"}'],
  ["3.10.0", '{"spec":"0 3 * * *","start_date":"2100-01-01T00:00:00Z"}'],
])("cron in %s", async (version, expected) => {
  const { addRepair, task } = await withCluster({ version });
  await addRepair("r", { ...CRON, start_date: "2100-01-01T00:00:00Z" });
  expect(task("r").schedule.cron).toBe(expected);
});

test("a deleted task answers 200 before 3.5.1", async () => {
  const { simulator, api, addRepair } = await withCluster({ version: "3.5.0" });
  const path = await addRepair("r", CRON);
  await api("DELETE", path);
  expect(await api("GET", path)).toMatchObject({ status: 200, body: { deleted: true } });
  simulator.setVersion("3.5.1");
  expect((await api("GET", path)).status).toBe(500);
});

test.each([
  ["3.6.1", 500],
  ["3.7.0", 200],
])("an unchanged cluster PUT with the nodes away, in %s", async (version, status) => {
  const { simulator, api } = await withCluster({ version });
  simulator.setNodes("unreachable");
  expect((await api("PUT", `/cluster/${ID}`, CLUSTER)).status).toBe(status);
});
