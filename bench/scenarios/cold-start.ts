import { randomBytes } from "node:crypto";
import { bodyOf } from "../../dev/stack/api-client.ts";
import { usageOf } from "../controllers.ts";
import { inParallel } from "../measure.ts";
import { type Rig, withRig } from "../rig.ts";
import { atMost, beatsPeer, count, type LoneScenario, nearLimit, type SharedScenario, within } from "../scenario.ts";

export const SLOW_WRITE_MS = 200;
const SECRETS_PER_CLUSTER = 20;
const SECRET_BYTES = 50_000;

export const smallFleet = (clusters: number) => Math.min(clusters, 100);
const largeFleet = (clusters: number) => clusters * 10;

/** Time stops when status is right. Calls, CPU and memory include whatever work follows. */
async function coldStart(rig: Rig) {
  const replica = await rig.startCold();
  const seconds = ((await rig.inSync()) - replica.startedAt) / 1000;
  const { calls, kibibytes } = await rig.settle();
  const { cpuSeconds, peakMiB } = usageOf(replica);
  const redisCpuSeconds = (await rig.redisUsage()).cpuSeconds;
  await rig.verify();
  const size = rig.fleet.length;
  const perCluster = { calls: calls / size, kibibytes: kibibytes / size, cpuMsPerCluster: (cpuSeconds * 1000) / size };
  return { seconds, cpuSeconds, redisCpuSeconds, peakMiB, ...perCluster };
}

export const cold: SharedScenario = {
  name: "cold",
  onFleet: coldStart,
  rows: (clusters) => [
    {
      figure: "seconds",
      label: `Start to ${count(clusters)} new clusters in sync`,
      unit: "s",
      targets: [beatsPeer(12), nearLimit(1.7)],
    },
    { figure: "calls", label: "Manager calls per new cluster", unit: "", targets: [atMost(7)] },
    { figure: "kibibytes", label: "Manager traffic per new cluster", unit: "KiB" },
    { figure: "cpuSeconds", label: `CPU for the ${count(clusters)}`, unit: "s", targets: [beatsPeer(5)] },
    { figure: "redisCpuSeconds", label: "CPU of Redis meanwhile", unit: "s" },
    { figure: "cpuMsPerCluster", label: "CPU per cluster", unit: "ms" },
    { figure: "peakMiB", label: `Peak memory for the ${count(clusters)}`, unit: "MiB", targets: [atMost(150)] },
  ],
};

export const slowWrites: LoneScenario = {
  name: "slow-writes",
  alone: (trial) =>
    withRig(trial, smallFleet(trial.clusters), async (rig) => {
      await rig.manager.setLatency({ write: SLOW_WRITE_MS });
      return coldStart(rig);
    }),
  rows: (clusters) => [
    {
      figure: "seconds",
      label: `Start to ${smallFleet(clusters)} in sync, when a Manager write takes ${SLOW_WRITE_MS} ms`,
      unit: "s",
      targets: [beatsPeer(4), nearLimit(1.8)],
    },
  ],
};

export const secrets: LoneScenario = {
  name: "secrets",
  alone: (trial) =>
    withRig(trial, smallFleet(trial.clusters), async (rig) => {
      await inParallel(rig.fleet, async ({ namespace, name }) => {
        for (let index = 0; index < SECRETS_PER_CLUSTER; index++) {
          const data = { blob: randomBytes(SECRET_BYTES).toString("base64") };
          const secret = { metadata: { name: `unrelated-${name}-${index}` }, data };
          bodyOf(await rig.kube.request("POST", `/api/v1/namespaces/${namespace}/secrets`, secret));
        }
      });
      return coldStart(rig);
    }),
  rows(clusters) {
    const size = smallFleet(clusters);
    const label = `Peak memory for ${size}, beside ${count(size * SECRETS_PER_CLUSTER)} unrelated 50 KB Secrets`;
    return [{ figure: "peakMiB", label, unit: "MiB", targets: [beatsPeer(4)] }];
  },
};

export const large: LoneScenario = {
  name: "large",
  oursOnly: true,
  long: true,
  needs: cold.name,
  alone: (trial) => withRig(trial, largeFleet(trial.clusters), coldStart),
  rows(clusters) {
    const size = count(largeFleet(clusters));
    return [
      { figure: "seconds", label: `Start to ${size} new clusters in sync`, unit: "s" },
      {
        figure: "cpuMsPerCluster",
        label: `CPU per cluster at ${size}`,
        unit: "ms",
        targets: [within(1.2, `that at ${count(clusters)}`, cold.name, "cpuMsPerCluster")],
      },
      { figure: "peakMiB", label: `Peak memory for the ${size}`, unit: "MiB", targets: [atMost(300)] },
    ];
  },
};
