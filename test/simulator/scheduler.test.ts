import { expect, test } from "vitest";
import { systemClock } from "../../dev/manager/clock.ts";
import { HOUR, ID, MINUTE, withCluster } from "./fixture.ts";

test.each([
  ["a cron in its zone", { cron: "0 3 * * *", timezone: "Asia/Tokyo" }, ["06-02T18", "06-01T18"]],
  ["an interval, at once and then each period", { interval: "20h" }, ["06-03T04", "06-02T08", "06-01T12"]],
  ["a start date, once", { start_date: "2026-06-02T05:00:00Z" }, ["06-02T05"]],
  ["a start date and an interval", { start_date: "2026-06-02T05:00:00Z", interval: "1d" }, ["06-03T05", "06-02T05"]],
  ["a past start date, never", { start_date: "2026-01-01T00:00:00Z" }, []],
  ["a window, when it opens", { window: ["Tue-22:00", "Wed-06:00"] }, ["06-02T22"]],
])("runs by %s", async (_, schedule, hours) => {
  const { api, clock, addRepair } = await withCluster();
  const path = await addRepair("r", schedule);
  clock.advance(48 * HOUR);
  const { body } = await api("GET", `${path}/history`);
  expect(body.map((run) => [run.status, run.start_time])).toEqual(hours.map((hour) => ["DONE", `2026-${hour}:00:00Z`]));
});

test("a future start date comes on the system clock too, and a distant one does not come early", async () => {
  const { addRepair, task } = await withCluster({ clock: systemClock });
  await addRepair("distant", { start_date: "2200-01-01T00:00:00Z" });
  await addRepair("soon", { cron: "@every 1s" });
  await expect.poll(() => task("soon").status).toBe("DONE");
  expect(task("distant").status).toBe("NEW");
});

test("retries wait twice as long each time, up to three hours, and then the schedule takes over", async () => {
  const { api, clock, addRepair, task } = await withCluster();
  const path = await addRepair("fail", { cron: "0 13 1 * *", num_retries: 3, retry_wait: "1h" });
  clock.advance(24 * HOUR);
  const { body } = await api("GET", `${path}/history`);
  expect(body.map((run) => run.start_time.slice(11, 16))).toEqual(["19:00", "16:00", "14:00", "13:00"]);
  expect(task("fail")).toMatchObject({ error_count: 4, retry: 0, next_activation: "2026-07-01T13:00:00Z" });
});

test("a slow run lasts a minute", async () => {
  const { clock, addRepair, task } = await withCluster();
  await addRepair("slow", {});
  clock.advance(MINUTE - 1);
  expect(task("slow").status).toBe("RUNNING");
  clock.advance(1);
  expect(task("slow")).toMatchObject({ status: "DONE", last_success: "2026-06-01T12:01:00Z" });
});

test("a negative interval runs back to back", async () => {
  const { clock, addRepair, task } = await withCluster();
  await addRepair("r", { interval: "-1h" });
  clock.advance(300);
  expect(task("r").success_count).toBeGreaterThan(250);
});

test("health checks pass every minute", async () => {
  const { api, clock } = await withCluster();
  clock.advance(5.5 * MINUTE);
  const { body } = await api("GET", `/cluster/${ID}/tasks?type=healthcheck`);
  const passed = { status: "DONE", success_count: 5, next_activation: "2026-06-01T12:06:00Z" };
  expect(body).toMatchObject([passed, passed, passed]);
});

test("recorded runs fall into place by their start, and backdating runs nothing", async () => {
  const { simulator, api, addRepair, task } = await withCluster();
  const path = await addRepair("r", { cron: "0 3 * * *" });
  simulator.backdate("ns/db", "repair", "r", new Date("2026-05-01"));
  expect(task("r")).toMatchObject({ status: "NEW", schedule: { start_date: "2026-05-01T00:00:00Z" } });

  simulator.recordRun("ns/db", "repair", "r", { status: "ERROR", endedAt: new Date("2026-05-20"), cause: "disk full" });
  simulator.recordRun("ns/db", "repair", "r", { status: "DONE", startedAt: new Date("2026-05-10") });
  expect(task("r")).toMatchObject({
    status: "ERROR",
    last_success: "2026-05-10T00:00:00Z",
    last_error: "2026-05-20T00:00:00Z",
    next_activation: "2026-06-02T03:00:00Z",
  });
  expect((await api("GET", `${path}/history`)).body).toMatchObject([{ cause: "disk full" }, { status: "DONE" }]);
  expect(() => simulator.recordRun("ns/db", "backup", "r", { status: "DONE" })).toThrow("no backup named r");
});

test("a recorded run that is RUNNING lasts until it is stopped", async () => {
  const { simulator, api, clock, addRepair, task } = await withCluster();
  const path = await addRepair("r", { cron: "0 3 * * *" });
  simulator.recordRun("ns/db", "repair", "r", { status: "RUNNING", startedAt: new Date("2026-05-30") });
  clock.advance(HOUR);
  expect(task("r")).toMatchObject({ status: "RUNNING", next_activation: null });
  await api("PUT", `${path}/stop`);
  expect(task("r")).toMatchObject({ status: "STOPPED", next_activation: "2026-06-02T03:00:00Z" });
});
