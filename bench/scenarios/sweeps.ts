import { usageOf } from "../controllers.ts";
import { median } from "../measure.ts";
import type { Rig } from "../rig.ts";
import { count, type SharedScenario, within } from "../scenario.ts";
import { callService } from "../service-api.ts";
import { busyEditRows, compareWithRest, EDITS, editDuring } from "./edits.ts";

const POLL_MS = 25;
const SWEEPS_IN_AN_HOUR = 60;
const MOST_SWEEPS_FOR_EDITS = 20;

/** Returns when it asked. A sweep on request also reads each registration and its hosts, so it costs more than others. */
async function requestSweep(rig: Rig): Promise<number> {
  await rig.manager.reset();
  await rig.manager.setLogging(true);
  return (await callService(rig, "POST", "/v1/resync")).sentAt;
}

/** A sweep writes nothing, so its end is seen in Manager's log: the tasks of every cluster have been read. */
async function sweepEnded(rig: Rig): Promise<void> {
  const read = new Set<string | undefined>();
  let lastSeq = 0;
  await rig.poll("a sweep to read every cluster's tasks", POLL_MS, async () => {
    for (const { seq, method, path, clusterName } of await rig.manager.requests(lastSeq)) {
      lastSeq = seq;
      if (method === "GET" && path.includes("/tasks")) read.add(clusterName);
    }
    return read.size >= rig.fleet.length;
  });
  await rig.manager.setLogging(false);
}

export const sweep: SharedScenario = {
  name: "sweep",
  oursOnly: true,
  async onFleet(rig) {
    const before = usageOf(rig.replica);
    const sentAt = await requestSweep(rig);
    await sweepEnded(rig);
    const seconds = (performance.now() - sentAt) / 1000;
    const { calls } = await rig.settle();
    return {
      seconds,
      cpuSeconds: usageOf(rig.replica).cpuSeconds - before.cpuSeconds,
      calls: calls / rig.fleet.length,
    };
  },
  rows: (clusters) => [
    { figure: "seconds", label: `A sweep of ${count(clusters)} on request`, unit: "s" },
    { figure: "cpuSeconds", label: "CPU for that sweep", unit: "s" },
    { figure: "calls", label: "Manager calls per cluster in it", unit: "" },
  ],
};

export const sweepEdits: SharedScenario = {
  name: "sweep-edits",
  oursOnly: true,
  async onFleet(rig) {
    const latencies: number[] = [];
    for (let sweeps = 0; sweeps < MOST_SWEEPS_FOR_EDITS && latencies.length < EDITS; sweeps++) {
      await requestSweep(rig);
      latencies.push(...(await editDuring(rig, sweepEnded(rig))));
    }
    return compareWithRest(rig, latencies);
  },
  rows: () => busyEditRows("sweep-edits", "a sweep"),
};

export const hour: SharedScenario = {
  name: "hour",
  oursOnly: true,
  long: true,
  async onFleet(rig) {
    const [rss, redis]: [number[], number[]] = [[], []];
    while (rss.length < SWEEPS_IN_AN_HOUR) {
      await requestSweep(rig);
      await sweepEnded(rig);
      rss.push(usageOf(rig.replica).rssMiB);
      redis.push((await rig.redisUsage()).usedMiB);
    }
    await rig.settle();
    await rig.verify();
    // The first ten let the heap and the caches reach their working size.
    const early = (samples: number[]) => median(samples.slice(10, 20));
    const late = (samples: number[]) => median(samples.slice(-10));
    return { rssEarly: early(rss), rssLate: late(rss), redisEarly: early(redis), redisLate: late(redis) };
  },
  rows: () =>
    Object.entries({ rss: "Memory of the process", redis: "Memory of Redis" }).flatMap(([of, label]) => [
      { figure: `${of}Early`, label: `${label}, sweeps 11 to 20`, unit: "MiB" },
      {
        figure: `${of}Late`,
        label: `${label}, sweeps 51 to 60`,
        unit: "MiB",
        targets: [within(1.05, "the earlier", "hour", `${of}Early`)],
      },
    ]),
};
