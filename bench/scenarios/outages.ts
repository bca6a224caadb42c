import { setTimeout as sleep } from "node:timers/promises";
import type { Fault } from "../../dev/manager/simulator.ts";
import { spreadOver } from "../fleet.ts";
import { secondsBetween } from "../measure.ts";
import type { Rig } from "../rig.ts";
import { atMost, count, type SharedScenario } from "../scenario.ts";
import { callService, whenAllShow } from "../service-api.ts";
import type { Status } from "../status-watch.ts";
import { PENDING_EDITS } from "./edits.ts";

const COUNTED_SECONDS = 5;
/** How long the service waits for a read, with its default settings. */
const READ_TIMEOUT_SECONDS = 10;

const showsErrors = ({ backups = [], repairs = [] }: Status) => [...backups, ...repairs].every(({ error }) => error);

async function goDown(rig: Rig, fault: Fault) {
  await rig.manager.inject(fault);
  const downAt = performance.now();
  const [apiAt, statusAt] = await Promise.all([
    whenAllShow(rig, "the outage", ({ errorReason }) => errorReason === "ManagerUnavailable"),
    rig.wait("status to show the outage", rig.watch.when(rig.fleet, showsErrors)),
    // Periodic sweeps are off, so this is what first meets the outage.
    callService(rig, "POST", "/v1/resync"),
  ]);
  const callsUntilShown = (await rig.manager.stats()).requests;
  return { api: secondsBetween(downAt, apiAt), status: secondsBetween(downAt, statusAt), callsUntilShown };
}

async function stayDown(rig: Rig): Promise<number> {
  await rig.manager.reset();
  const from = performance.now();
  for (const cluster of spreadOver(rig.fleet, PENDING_EDITS)) await rig.edit(cluster);
  await sleep(COUNTED_SECONDS * 1000);
  return (await rig.manager.stats()).requests / secondsBetween(from, performance.now());
}

async function comeBack(rig: Rig): Promise<number> {
  const backAt = performance.now();
  await rig.manager.clearFaults();
  const shownAt = await Promise.all([rig.inSync(), whenAllShow(rig, "every cluster in sync", ({ inSync }) => inSync)]);
  await rig.settle();
  await rig.verify();
  return secondsBetween(backAt, Math.max(...shownAt));
}

function outage(name: string, fault: Fault, firstFailure: string, failsAfterSeconds: number): SharedScenario {
  const targets = [atMost(failsAfterSeconds + 5)];
  return {
    name,
    oursOnly: true,
    onFleet: async (rig) => ({
      ...(await goDown(rig, fault)),
      callsPerSecond: await stayDown(rig),
      catchUp: await comeBack(rig),
    }),
    rows: (clusters) => [
      {
        figure: "api",
        label: `From ${firstFailure} until all ${count(clusters)} say so in the API`,
        unit: "s",
        targets,
      },
      { figure: "status", label: "The same, in status", unit: "s", targets },
      { figure: "callsUntilShown", label: "Manager calls until then", unit: "" },
      { figure: "callsPerSecond", label: "Manager calls a second from then on", unit: "", targets: [atMost(5)] },
      { figure: "catchUp", label: "From Manager's return until all are in sync", unit: "s", targets: [atMost(15)] },
    ],
  };
}

export const managerRefuses = outage("outage-503", { kind: "status", status: 503 }, "Manager's first 503", 0);

export const managerHangs = outage(
  "outage-hang",
  { kind: "hang" },
  `a first hung call, which times out after ${READ_TIMEOUT_SECONDS} s,`,
  READ_TIMEOUT_SECONDS,
);
