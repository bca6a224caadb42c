import { expect, test } from "vitest";
import { taskView } from "../../src/api/cluster-view.ts";

const MINUTE = 60_000;
const now = Date.parse("2030-01-01T00:00:00Z");
const schedule = { cron: "@hourly", intervalSeconds: 0, timezone: "", start: undefined, window: [] };
const task = { type: "repair", name: "a", lastSuccess: now, schedule, nextRun: now + 10 * MINUTE };

test.for([
  [0, []],
  [2, ["2030-01-01T00:10:00Z", "2030-01-01T01:00:00Z"]],
])("%i coming runs begin with Manager's own next one, which knows of retries", ([count, runs]) => {
  expect(taskView(task, now, count).nextRuns).toEqual(runs);
});

test("a run that waits for its window is running, and one that was paused meanwhile is paused", () => {
  const verdicts = [undefined, true].map(
    (isPaused) => taskView({ ...task, status: "WAITING", isPaused }, now, 0).verdict,
  );
  expect(verdicts).toEqual(["running", "paused"]);
});
