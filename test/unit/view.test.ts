import { expect, test } from "vitest";
import { clusterVerdict, taskView, unlessStale } from "../../src/api/cluster-view.ts";

const MINUTE = 60_000;
const syncedAt = Date.parse("2030-01-01T00:00:00Z");
const schedule = { cron: "@hourly", intervalSeconds: 0, timezone: "", start: undefined, window: [] };
const task = {
  type: "backup",
  name: "a",
  verdict: "ok",
  lastSuccess: syncedAt,
  schedule,
  nextRun: syncedAt + 10 * MINUTE,
};
const report = { uid: "u", syncedAt, notices: [], tasks: [task] };

test("a report stands for three sweeps and five minutes, and is an error after that", () => {
  expect(unlessStale(report, MINUTE, syncedAt + 8 * MINUTE)).toBe(report);
  const stale = unlessStale(report, MINUTE, syncedAt + 8 * MINUTE + 1);
  expect(clusterVerdict(stale)).toBe("error");
  expect(stale.tasks).toEqual([
    {
      ...task,
      verdict: "error",
      error: { reason: "NotInSync", message: expect.stringContaining("since 2030-01-01T00:00:00Z") },
    },
  ]);
});

test.for([
  [0, []],
  [2, ["2030-01-01T00:10:00Z", "2030-01-01T01:00:00Z"]],
])("%i coming runs begin with Manager's own next one, which knows of retries", ([count, runs]) => {
  expect(taskView(task, syncedAt, count).nextRuns).toEqual(runs);
});
