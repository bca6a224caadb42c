import { setTimeout as sleep } from "node:timers/promises";
import { bodyOf } from "../../dev/stack/api-client.ts";
import { usageOf } from "../controllers.ts";
import { totalOf } from "../manager.ts";
import { type Rig, withRig } from "../rig.ts";
import { atMost, type LoneScenario } from "../scenario.ts";

/** Longer than a sweep's interval, and as long as a watch should last. */
const REST_SECONDS = 100;
const SWEEP_SECONDS = 60;

/** The API server's own counts. It renews none of its own watches in its first five minutes. */
async function countWatches({ kube }: Rig) {
  const lines: string[] = bodyOf(await kube.request("GET", "/metrics")).split("\n");
  const sum = (metric: string) =>
    lines
      .filter((line) => line.startsWith(`${metric}{`) && line.includes('verb="WATCH"'))
      .reduce((total, line) => total + Number(line.split(" ").at(-1)), 0);
  return { open: sum("apiserver_longrunning_requests"), ended: sum("apiserver_request_total") };
}

async function measure(rig: Rig, onResting: () => void) {
  await rig.installChartCrds();
  // Opened first, so that it is not counted among the service's.
  await rig.startWatch();
  await rig.createFleet();
  const without = await countWatches(rig);
  await rig.start({ RESYNC_INTERVAL: `${SWEEP_SECONDS}s` });
  await rig.inSync();
  await rig.settle();
  await rig.manager.reset();
  await rig.manager.setLogging(true);
  const before = await countWatches(rig);
  const { cpuSeconds } = usageOf(rig.replica);
  onResting();
  await sleep(SWEEP_SECONDS * 1000);
  const cpuPerMinute = usageOf(rig.replica).cpuSeconds - cpuSeconds;
  await sleep((REST_SECONDS - SWEEP_SECONDS) * 1000);
  const after = await countWatches(rig);
  await rig.settle();

  const log = await rig.manager.requests();
  const sweeps = log.filter(({ path }) => path.endsWith("/clusters")).length;
  const readClusters = new Set(log.filter(({ path }) => path.includes("/tasks")).map(({ clusterId }) => clusterId));
  if (sweeps === 0 || readClusters.size < rig.fleet.length) throw new Error("no sweep read every cluster's tasks");
  await rig.verify();
  const watches = before.open - without.open;
  return {
    calls: log.length / sweeps / rig.fleet.length,
    cpuSeconds: cpuPerMinute,
    bucketRequests: totalOf(await rig.manager.bucketRequests()),
    watches,
    watchRequests: (after.ended - before.ended) / watches,
  };
}

export const rest: LoneScenario = {
  name: "rest",
  oursOnly: true,
  long: true,
  alone: (trial, letNextStart) => withRig(trial, trial.clusters, (rig) => measure(rig, letNextStart)),
  rows: (clusters) => [
    {
      figure: "calls",
      label: "Manager calls per cluster and sweep, at rest, with every CRD installed",
      unit: "",
      targets: [
        { text: "1, besides the fleet's listing and Manager's version", ceiling: () => (clusters + 2) / clusters },
      ],
    },
    { figure: "bucketRequests", label: "Bucket requests at rest", unit: "", targets: [atMost(0)] },
    { figure: "cpuSeconds", label: "CPU in one minute at rest, with its sweep", unit: "s" },
    { figure: "watches", label: "Watches on the API server", unit: "" },
    {
      figure: "watchRequests",
      label: `Requests per watch in ${REST_SECONDS} s at rest`,
      unit: "",
      targets: [atMost(1)],
    },
  ],
};
