import { execFile } from "node:child_process";
import { csvParse } from "d3-dsv";
import { inject, test } from "vitest";
import { clusterPath } from "../../dev/stack/clusters.ts";
import { SCRATCH_LABEL } from "../../src/resources/drill.ts";
import { contractClient } from "../support/contract.ts";
import { NIGHTLY, openSite, useStack } from "../support/stack.ts";
import { tokenWith } from "../support/users.ts";

const stack = useStack({ jobs: true });
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const SCRATCH = "drill-0123456789ab";

test("the report counts what happened, and says what it cannot know", async (context) => {
  const { expect } = context;
  const site = await openSite(stack, context);
  const { manager, namespace, kube } = site;
  // The last run was due about twelve hours ago, so none is due during the test.
  const lastDue = Math.floor(Date.now() / HOUR) * HOUR - 12 * HOUR;
  const backups = [{ ...NIGHTLY, cron: `0 ${new Date(lastDue).getUTCHours()} * * *`, retention: 3 }];
  const names = ["db", "good", "sick", "young"];
  await Promise.all([...names.map((name) => site.create({ name, backups })), site.create({ name: SCRATCH })]);
  await site.send("PATCH", clusterPath(namespace, SCRATCH), { metadata: { labels: { [SCRATCH_LABEL]: SCRATCH } } });
  const { url } = await site.start();
  await Promise.all(names.map((name) => site.inSync(name)));

  const record = (name, daysAgo, status = "DONE", late = 0) =>
    manager.recordRun(site.key(name), "backup", "nightly", {
      status,
      startedAt: new Date(lastDue - daysAgo * DAY + late),
    });
  for (const day of [7, 6, 5, 4, 3]) record("good", day);
  manager.removeSnapshots({ cluster: site.key("good") });
  for (const day of [2, 1, 0]) record("good", day);

  const tasks = `/cluster/${manager.cluster(site.key()).id}/tasks`;
  const validation = { type: "validate_backup", name: "check", schedule: {}, properties: { location: ["s3:vault"] } };
  const validate = `${tasks.slice(0, -1)}/validate_backup/${await site.sctool("POST", tasks, validation)}`;
  const runValidation = async (status) => {
    const before = (await site.sctool("GET", `${validate}/history`)).length;
    await site.sctool("PUT", `${validate}/start`);
    const newRuns = async () => (await site.sctool("GET", `${validate}/history`)).toReversed().slice(before);
    await expect.poll(newRuns).toMatchObject([{ status }]);
  };
  await runValidation("DONE");
  // Day 3 is missed. Day 4 takes a retry, and day 1 has two manual runs besides.
  for (const day of [6, 5]) record("db", day, "DONE", MINUTE);
  record("db", 4, "ERROR");
  record("db", 4, "DONE", 10 * MINUTE);
  for (const [day, late] of [
    [2, 10 * MINUTE],
    [1, MINUTE],
    [1, HOUR],
    [1, 2 * HOUR],
    [0, MINUTE],
  ])
    record("db", day, "DONE", late);
  const tags = manager.snapshots(site.key()).map(({ tag }) => tag);
  manager.damageSnapshot(tags[1], "orphaned-files");
  await runValidation("ERROR");
  await Promise.all(["db", "good"].map((name) => site.resync(name)));
  manager.inject({
    kind: "status",
    status: 500,
    message: "=1+1 \u001b[2J",
    cluster: site.key("sick"),
    path: "history",
  });

  const lister = await tokenWith(kube, { verb: "list", namespace });
  const api = contractClient(url, lister);
  const since = new Date(lastDue - 5 * DAY - HOUR).toISOString();
  const first = (await api.get(`/v1/report?since=${since}&limit=3`)).body;
  const second = (await api.get(`/v1/report?since=${since}&continue=${first.continue}`)).body;
  expect([first.remaining, second.remaining, second.continue]).toEqual([1, 0, null]);
  const says = (pattern) =>
    expect.arrayContaining([expect.objectContaining({ message: expect.stringMatching(pattern) })]);
  expect([...first.items, ...second.items]).toMatchObject([
    {
      result: "failed",
      runs: { due: 6, succeeded: 5 },
      longestGap: { seconds: (2 * DAY) / 1000 },
      oldestSnapshot: { tag: tags[0] },
      validations: { passed: 1, failed: 1 },
      notes: says(/found no snapshot/),
    },
    { result: "ok", runs: { due: 6, succeeded: 6 }, longestGap: { seconds: DAY / 1000 }, notes: [] },
    { result: "unreadable", runs: null, notes: says(/=1\+1/) },
    { result: "failed", runs: { due: 0 }, oldestSnapshot: { tag: null }, notes: says(/counted only from/) },
  ]);

  const one = async (name, query = `since=${since}`) => api.get(`/v1/clusters/${site.key(name)}/report?${query}`);
  manager.clearRequests();
  await one("good");
  expect(manager.bucketRequests()).toEqual({ list: 4, head: 8, get: 8 });
  expect((await one("good", "since=200d")).body.items[0]).toMatchObject({ result: "partial", notes: says(/180 days/) });
  for (const text of ["367d", "2999-01-01", "2026-02-30", "0d", "soon"])
    expect((await one("good", `since=${text}`)).status).toBe(400);
  expect((await api.get("/v1/report?namespace=default")).status).toBe(403);
  expect((await contractClient(url, await tokenWith(kube, {})).get("/v1/report")).body.items).toEqual([]);

  manager.damageSnapshot(tags.at(-1), "missing-file");
  await runValidation("ERROR");
  expect((await one("db")).body.items[0]).toMatchObject({ runs: { succeeded: 4 }, validations: { failed: 2 } });

  const cli = (...args) =>
    new Promise((resolve) => {
      const argv = [inject("program"), "report", "-s", url, "--token", lister, "--since", since, ...args];
      execFile(process.execPath, argv, (error, stdout) => resolve({ code: error?.code ?? 0, stdout }));
    });
  const [table, csv, good, failed] = await Promise.all([
    cli("-n", namespace),
    cli("-A", "-o", "csv"),
    cli(site.key("good"), "-o", "markdown"),
    cli(site.key("db"), "-o", "json"),
  ]);
  expect([table.code, csv.code, good.code, failed.code]).toEqual([1, 1, 0, 2]);
  expect(table.stdout).toContain("=1+1 \\u001b[2J");
  expect(csvParse(csv.stdout).map(({ cluster }) => cluster)).toEqual(names);
  expect(good.stdout).toContain(`| ${site.key("good")} | ok | 6 | 6 | 1d |`);

  const [oldest, next] = manager.snapshots(site.key("good"));
  manager.removeSnapshots({ cluster: site.key("good"), tag: oldest.tag });
  expect((await one("good")).body.items).toMatchObject([{ result: "partial", oldestSnapshot: { tag: next.tag } }]);
  manager.removeSnapshots({ cluster: site.key("good"), tag: manager.snapshots(site.key("good")).at(-1).tag });
  expect((await one("good")).body.items).toMatchObject([{ result: "failed", notes: says(/latest snapshot/) }]);

  manager.backdate(site.key(), "backup", "nightly", new Date(lastDue - 9 * DAY));
  await site.edit({ backups: [{ ...backups[0], name: "daily", retention: 15 }] });
  await site.inSync();
  await site.applyPolicy({ verify: { cron: "0 12 * * SATT" } });
  await site.resync();
  const [renamed] = (await one("db")).body.items;
  expect(renamed).toMatchObject({ runs: { due: 6 }, notes: says(/"nightly" missed/) });
  expect(renamed.notes).toEqual(says(/verify.cron/));

  await site.create({ name: "waived" });
  await site.applyPolicy({ expect: { backup: false } }, "waived");
  await site.inSync("waived");
  await site.resync("waived");
  expect((await one("waived")).body.items).toMatchObject([{ result: "ok" }]);
  manager.setBucket("vault", "denied");
  expect((await one("good")).body.items).toMatchObject([
    { result: "unreadable", runs: { due: 6 }, oldestSnapshot: null },
  ]);
});
