import { setTimeout as sleep } from "node:timers/promises";
import type { ClusterView } from "../../src/api/shapes.ts";
import { type FleetCluster, spreadOver } from "../fleet.ts";
import { inParallel, secondsBetween } from "../measure.ts";
import type { Rig } from "../rig.ts";
import { atMost, count, type SharedScenario } from "../scenario.ts";
import { callService, whenAllShow } from "../service-api.ts";

const FEW = 10;
/** The few end one after another, over the service's three seconds between looks, so that one just misses a look. */
const FEW_APART_MS = 300;
const POLL_MS = 100;
const COUNTED_SECONDS = 4;
/** The second backup of each cluster. */
const TASK = "weekly";

const hasEnded = ({ tasks }: ClusterView) => tasks.some(({ name, verdict }) => name === TASK && verdict === "ok");

function statusShows(rig: Rig, clusters: FleetCluster[], wanted: string): Promise<number> {
  const shown = rig.policies.when(clusters, ({ backups = [] }) =>
    backups.some(({ name, verdict }) => name === TASK && verdict === wanted),
  );
  return rig.wait(`status to show the verdict ${wanted}`, shown);
}

/** Moves the backup's start to a moment from now, and waits until Manager's scheduler has begun each run. */
async function scheduleRuns(rig: Rig, clusters: FleetCluster[]): Promise<void> {
  const startDate = new Date(Date.now() + 3000 + clusters.length * 20).toISOString().replace(/\.\d+/, "");
  await inParallel(clusters, (cluster) => {
    Object.assign(cluster.backups[1], { cron: undefined, timezone: undefined, interval: "7d", startDate });
    return rig.writeTasks(cluster);
  });
  await statusShows(rig, clusters, "running");
}

async function timeEnd(end: () => Promise<unknown>, inApi: () => Promise<number>, inStatus: () => Promise<number>) {
  const endedAt = performance.now();
  const [apiAt, statusAt] = await Promise.all([inApi(), inStatus(), end()]);
  return { api: secondsBetween(endedAt, apiAt), status: secondsBetween(endedAt, statusAt) };
}

async function endOne(rig: Rig, cluster: FleetCluster, turn: number) {
  await sleep(turn * FEW_APART_MS);
  const inApi = async () => {
    const read = () => callService(rig, "GET", `/v1/clusters/${cluster.key}?nextRuns=0`);
    await rig.poll("the API to show the verdict", POLL_MS, async () => hasEnded(JSON.parse((await read()).text)));
    return performance.now();
  };
  const end = () => rig.manager.setRunMode("normal", cluster.key);
  const times = await timeEnd(end, inApi, () => statusShows(rig, [cluster], "ok"));
  await rig.manager.setRunMode("hold", cluster.key);
  return times;
}

export const runEnds: SharedScenario = {
  name: "run-ends",
  oursOnly: true,
  async onFleet(rig) {
    const { manager, fleet } = rig;
    await rig.createPolicies();
    await manager.setRunMode("hold");
    const few = [...new Set(spreadOver(fleet, FEW))];
    await scheduleRuns(rig, few);
    const each = await Promise.all(few.map((cluster, turn) => endOne(rig, cluster, turn)));

    await scheduleRuns(rig, fleet);
    await manager.reset();
    await sleep(COUNTED_SECONDS * 1000);
    const callsPerSecond = (await manager.stats()).requests / COUNTED_SECONDS;
    const all = await timeEnd(
      () => Promise.all([undefined, ...few].map((cluster) => manager.setRunMode("normal", cluster?.key))),
      () => whenAllShow(rig, "every verdict", hasEnded),
      () => statusShows(rig, fleet, "ok"),
    );
    await rig.settle();
    await rig.verify();
    const worst = (of: "api" | "status") => Math.max(...each.map((times) => times[of]));
    return { ...all, fewApi: worst("api"), fewStatus: worst("status"), callsPerSecond };
  },
  rows(clusters) {
    const timed = { unit: "s" as const, targets: [atMost(5)] };
    return [
      { figure: "fewApi", label: `From a run's end to its verdict in the API, worst of ${FEW}`, ...timed },
      { figure: "fewStatus", label: "The same, in status", ...timed },
      { figure: "api", label: `From ${count(clusters)} runs ending at once to the last verdict in the API`, ...timed },
      { figure: "status", label: "The same, in status", ...timed },
      { figure: "callsPerSecond", label: "Manager calls a second while those ran", unit: "" },
    ];
  },
};
