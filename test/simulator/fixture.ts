import { onTestFinished } from "vitest";
import { ManualClock } from "../../dev/manager/clock.ts";
import { startSimulator } from "../../dev/manager/simulator.ts";
import { send } from "./client.ts";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const ID = "11111111-1111-4111-8111-111111111111";
export const CLUSTER = { id: ID, name: "ns/db", host: "db-client.ns.svc", auth_token: "t", without_repair: true };

/** A simulator that holds CLUSTER, with its clock stopped at noon on Monday, 1 June 2026. */
export async function withCluster(options = {}) {
  const clock = new ManualClock(Date.parse("2026-06-01T12:00:00Z"));
  const simulator = await startSimulator({ clock, ...options });
  onTestFinished(() => simulator.close());
  const api = (method, path, body?) => send(simulator.url, method, `/api/v1${path}`, body);
  await api("POST", "/clusters", CLUSTER);
  const postRepair = (name, schedule, rest = {}) =>
    api("POST", `/cluster/${ID}/tasks`, { name, type: "repair", enabled: true, schedule, properties: {}, ...rest });
  /** Returns the task's path. */
  const addRepair = async (name, schedule, rest?) =>
    (await postRepair(name, schedule, rest)).headers.location.replace("/api/v1", "");
  const task = (name) => simulator.tasks(ID).find((task) => task.name === name);
  return { simulator, clock, api, postRepair, addRepair, task };
}
