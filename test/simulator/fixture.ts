import { onTestFinished } from "vitest";
import { ManualClock } from "../../dev/manager/clock.ts";
import { Simulator, startSimulator } from "../../dev/manager/simulator.ts";
import { send } from "./client.ts";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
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

export const PARKED = { start_date: "2020-01-01T00:00:00Z" };

/** The same cluster and clock in a simulator that never listens. Backups are parked in `s3:b` unless told otherwise. */
export async function withBackups(version = "3.12.0") {
  const clock = new ManualClock(Date.parse("2026-06-01T12:00:00Z"));
  const simulator = new Simulator({ clock, version });
  const api = async (method, path, body?) => {
    const reply = await simulator.call(method, `/api/v1${path}`, body);
    return { ...reply, body: reply.text && JSON.parse(reply.text) };
  };
  await api("POST", "/clusters", CLUSTER);
  const addTask = async (type, name, properties, schedule, cluster) => {
    const sent = { name, type, enabled: true, schedule, properties: { location: ["s3:b"], ...properties } };
    const path = (await api("POST", `/cluster/${cluster}/tasks`, sent)).location.replace("/api/v1", "");
    return {
      id: path.split("/").at(-1),
      path,
      start: (query = "") => api("PUT", `${path}/start${query}`),
      stop: () => api("PUT", `${path}/stop`),
      disable: () => api("PUT", `${path}/stop?disable=true`),
      update: (changes) => api("PUT", path, { ...sent, properties: { ...sent.properties, ...changes } }),
      delete: () => api("DELETE", path),
      latest: async () => (await api("GET", `${path}/latest`)).body,
    };
  };
  const addBackup = (name, properties = {}, schedule: object = PARKED, cluster = ID) =>
    addTask("backup", name, properties, schedule, cluster);
  /** In whole days, oldest first. */
  const agesOf = ({ id }) =>
    simulator
      .snapshots()
      .filter(({ taskId }) => taskId === id)
      .map(({ takenAt }) => Math.round((clock.now() - takenAt) / DAY));
  return { simulator, clock, api, addTask, addBackup, agesOf };
}

export const NEW_ID = "22222222-2222-4222-8222-222222222222";

/** Adds one snapshot of CLUSTER, and the empty cluster `ns/new`. A restore runs at once, and by default takes tables. */
export async function withRestores(version = "3.12.0") {
  const fixture = await withBackups(version);
  const { simulator, api, addTask, addBackup } = fixture;
  const backup = await addBackup("daily", { retention: 1 }, {});
  const [{ tag }] = simulator.snapshots();
  simulator.emptyDatabase("ns/new");
  await api("POST", "/clusters", { ...CLUSTER, id: NEW_ID, name: "ns/new", host: "new-client.ns.svc" });
  const addRestore = (properties: object = { restore_tables: true }, cluster = NEW_ID) =>
    addTask("restore", "", { snapshot_tag: tag, ...properties }, {}, cluster);
  return { ...fixture, backup, tag, addRestore };
}
