import { expect, test } from "vitest";
import { ID, withBackups } from "./fixture.ts";

const TASKS = `/api/v1/cluster/${ID}/tasks`;
const REPAIR = { type: "repair", name: "r", properties: {} };

test.each([
  [{ kind: "reset" }, "ECONNRESET", 0],
  [{ kind: "lose-reply" }, "ECONNRESET", 1],
  [{ kind: "status", status: 502 }, { status: 502 }, 0],
  [{ kind: "garbage" }, { status: 200, text: expect.stringContaining("<html>") }, 0],
  [{ kind: "huge" }, { status: 200, text: expect.stringMatching(/^\[\{[^\]]+$/) }, 0],
])("a call meets the fault %j", async (fault, expected, stored) => {
  const { simulator } = await withBackups();
  simulator.inject(fault);
  const reply = await simulator.call("POST", TASKS, REPAIR).catch(({ code }) => code);
  expect({ reply }).toMatchObject({ reply: expected });
  expect(simulator.tasks(ID)).toHaveLength(stored);
});

test("a hung call is rejected when its fault is removed", async () => {
  const { simulator } = await withBackups();
  const remove = simulator.inject({ kind: "hang" });
  const reply = simulator.call("GET", TASKS);
  remove();
  await expect(reply).rejects.toThrow("connection reset");
});

test("a call waits on the simulator's clock, and is logged", async () => {
  const { simulator, clock } = await withBackups();
  simulator.setLatency({ write: 200 });
  const reply = simulator.call("POST", TASKS, JSON.stringify(REPAIR));
  expect(simulator.tasks(ID)).toEqual([]);
  clock.advance(200);
  expect(await reply).toEqual({ status: 201, text: "", location: expect.stringContaining("/task/repair/") });
  expect(simulator.requests.at(-1)).toMatchObject({ clusterName: "ns/db", body: REPAIR, endedAt: expect.any(Number) });
});
