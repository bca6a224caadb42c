import fc from "fast-check";
import { expect, test } from "vitest";
import { LABEL } from "../../src/tasks/labels.ts";
import { verdictOf } from "../../src/tasks/status/judge-task.ts";
import { worstVerdict } from "../../src/tasks/status/verdicts.ts";
import { backup, DAY, HOUR, heldTask, holds, NOW, specs, World } from "./plan-support.ts";

const MINUTE = 60_000;
const DUE = Date.parse("2027-01-16T03:00:00Z");
const succeeded = { status: "DONE", lastSuccess: DUE - DAY + HOUR };
const daily = (fields = {}, runs = succeeded) => heldTask({ cron: "0 3 * * *", start: DUE - 9 * DAY, ...fields, runs });

test.for([
  ["error", "not in sync", undefined, DUE],
  ["ok", "before the next run", daily(), DUE - 1],
  ["pending", "before the first run", daily({ start: NOW }, {}), DUE - 1],
  ["overdue", "after a first run that never came", daily({ start: NOW }, {}), DUE + HOUR],
  ["running", "in a run", daily({}, { ...succeeded, status: "RUNNING" }), DUE + HOUR],
  ["failed", "after a failed run", daily({}, { ...succeeded, status: "ERROR" }), DUE + HOUR],
  ["paused", "while disabled", daily({ enabled: false }), DUE + 9 * DAY],
  ["paused", "in a suspended cluster", daily({}, { ...succeeded, clusterSuspended: true }), DUE + 9 * DAY],
  ["overdue", "after a run that was stopped", daily({}, { ...succeeded, status: "STOPPED" }), DUE + HOUR],
  ["ok", "long after its only run", daily({ cron: "" }), DUE + 99 * DAY],
  ["overdue", "after missing its only run", daily({ cron: "", start: DUE }, {}), DUE + HOUR],
])("%s %s", ([verdict, , held, now]) => {
  expect(verdictOf({ held }, now)).toBe(verdict);
});

test.for([
  [{}, 5],
  [{ numRetries: 3 }, 10 + 20 + 40 + 5],
  [{ numRetries: 2, retryWaitSeconds: 60 }, 1 + 2 + 5],
  [{ numRetries: 3, retryWaitSeconds: 7200 }, 120 + 180 + 180 + 5],
  [{ window: ["22:00", "23:00"] }, 19 * 60 + 5],
  [{ cron: "", intervalSeconds: 86_400 }, 5],
])("with %j a run may be %i minutes late", ([fields, minutes]) => {
  const deadline = DUE + minutes * MINUTE;
  expect([deadline, deadline + 1].map((now) => verdictOf({ held: daily(fields) }, now))).toEqual(["ok", "overdue"]);
});

test("a run that outlasts the next one's start is overdue", () => {
  const evidence = { held: daily({}, { ...succeeded, status: "RUNNING" }), runningSince: DUE };
  expect([23, 25].map((hours) => verdictOf(evidence, DUE + hours * HOUR))).toEqual(["running", "overdue"]);
});

test("a last success older than maxAge is overdue, whatever the state", async () => {
  await holds(
    fc.constantFrom("DONE", "RUNNING", "ERROR", "STOPPED"),
    fc.boolean(),
    fc.nat(80_000),
    (status, enabled, age) => {
      const evidence = { held: daily({ enabled }, { ...succeeded, status }), maxAgeSeconds: age };
      const limit = succeeded.lastSuccess + age * 1000;
      expect([limit, limit + 1].map((now) => verdictOf(evidence, now) === "overdue")).toEqual([false, true]);
    },
  );
});

test("a task that was just created is pending, even with an objective and a start long past", async () => {
  await holds(specs, async (spec) => {
    const world = new World();
    await world.sync(spec);
    for (const held of world.held) expect(verdictOf({ held, maxAgeSeconds: 3600 }, NOW + MINUTE)).toBe("pending");
  });
});

test("a new schedule owes no earlier run, and hides none that was missed", async () => {
  const verdictAfterEdit = async (now) => {
    const world = new World([daily({ name: "a", labels: { [LABEL.instance]: "here" } })]);
    world.now = now;
    await world.sync({ backups: [backup("a", { cron: "@hourly", numRetries: 0 })] });
    return verdictOf({ held: world.task("a") }, now);
  };
  expect(await Promise.all([DUE - HOUR, DUE + HOUR].map(verdictAfterEdit))).toEqual(["ok", "overdue"]);
});

test("a schedule that cannot be read throws nothing", () => {
  expect(verdictOf({ held: daily({ timezone: "Nowhere/Land" }) }, DUE + DAY)).toBe("ok");
});

test("a cluster has the worst verdict of its tasks", () => {
  expect([[], ["ok", "paused", "pending"], ["failed", "error", "overdue"]].map(worstVerdict)).toEqual([
    "ok",
    "paused",
    "error",
  ]);
});
