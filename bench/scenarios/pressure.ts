import { setTimeout as sleep } from "node:timers/promises";
import type { SimulatedManager } from "../manager.ts";
import { type Rig, type Trial, withRig } from "../rig.ts";
import { type LoneScenario, type Target, within } from "../scenario.ts";
import { SLOW_WRITE_MS } from "./cold-start.ts";

const HEALTHY = { read: 10, write: SLOW_WRITE_MS };
const SLOW = { read: HEALTHY.read * 10, write: HEALTHY.write * 10 };
const MARK = "/ping?benchmark";

/** The load on Manager over the next `ms`, from its own log. */
async function measureLoad(rig: Rig, ms: number) {
  await rig.manager.mark(MARK);
  await sleep(ms);
  await rig.manager.mark(MARK);
  const log = await rig.manager.requests();
  if (rig.fleet.filter((cluster) => rig.watch.isInSync(cluster)).length > rig.fleet.length * 0.75) {
    throw new Error("the controller was running out of work; use more clusters or a lower CONCURRENCY");
  }
  const marks = log.filter(({ path }) => path === MARK).map(({ startedAt }) => startedAt);
  const [from, to] = marks.slice(-2) as [number, number];
  let [busyMs, calls] = [0, 0];
  for (const { path, startedAt, endedAt = to } of log) {
    if (path === MARK) continue;
    busyMs += Math.max(0, Math.min(endedAt, to) - Math.max(startedAt, from));
    if (startedAt >= from && startedAt < to) calls++;
  }
  return { inFlight: busyMs / (to - from), callsPerSecond: (calls * 1000) / (to - from) };
}

/** Brings trouble on Manager during a cold start, and lets the controller adjust before measuring again. */
function loadAround(trial: Trial, trouble: (manager: SimulatedManager) => Promise<unknown>) {
  return withRig(trial, trial.clusters, async (rig) => {
    const { manager } = rig;
    await manager.setLatency(HEALTHY);
    await manager.setLogging(true);
    await rig.startCold();
    await rig.poll("a first cluster in sync", 50, () => rig.fleet.some((cluster) => rig.watch.isInSync(cluster)));
    const before = await measureLoad(rig, 2000);
    await trouble(manager);
    await sleep(10_000);
    const after = await measureLoad(rig, 5000);
    await Promise.all([manager.clearFaults(), manager.setLatency({}), manager.setLogging(false)]);
    await rig.inSync();
    await rig.verify();
    return { before, after };
  });
}

const falls = (scenario: string): Target => ({
  ...within(0.75, "before", scenario, "before"),
  text: "falls by a quarter or more",
});

export const managerSlows: LoneScenario = {
  name: "manager-slows",
  oursOnly: true,
  async alone(trial) {
    const { before, after } = await loadAround(trial, (manager) => manager.setLatency(SLOW));
    return { before: before.inFlight, after: after.inFlight };
  },
  rows: () => [
    { figure: "before", label: `Manager calls in flight, mean, when a write takes ${HEALTHY.write} ms`, unit: "" },
    { figure: "after", label: "The same, with Manager ten times slower", unit: "", targets: [falls("manager-slows")] },
  ],
};

export const managerFails: LoneScenario = {
  name: "manager-fails",
  oursOnly: true,
  async alone(trial) {
    const { before, after } = await loadAround(trial, (manager) => manager.inject({ kind: "status", status: 503 }));
    return { before: before.callsPerSecond, after: after.callsPerSecond, inFlightAfter: after.inFlight };
  },
  // A 503 comes back at once, so even a flood of retries keeps little in flight; the rate is what tells.
  rows: () => [
    { figure: "before", label: `Manager calls a second, when a write takes ${HEALTHY.write} ms`, unit: "" },
    { figure: "after", label: "The same, with Manager answering 503", unit: "", targets: [falls("manager-fails")] },
    { figure: "inFlightAfter", label: "Manager calls in flight meanwhile, mean", unit: "" },
  ],
};
