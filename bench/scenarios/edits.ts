import { setTimeout as sleep } from "node:timers/promises";
import { bodyOf } from "../../dev/stack/api-client.ts";
import { clusterPath } from "../../dev/stack/clusters.ts";
import { spreadOver } from "../fleet.ts";
import { median } from "../measure.ts";
import { type Rig, withRig } from "../rig.ts";
import {
  atMost,
  beatsPeer,
  count,
  type LoneScenario,
  nearLimit,
  type Row,
  type SharedScenario,
  within,
} from "../scenario.ts";

export const EDITS = 40;
/** The peer allows itself ten requeues a second, and an edit takes one. Faster edits would measure only that. */
const EDIT_GAP_MS = 120;
export const PENDING_EDITS = 5;

export async function editAtRest(rig: Rig): Promise<number[]> {
  const latencies: number[] = [];
  for (const cluster of spreadOver(rig.fleet, EDITS)) {
    latencies.push(await rig.timeEdit(cluster));
    await sleep(EDIT_GAP_MS);
  }
  return latencies;
}

/** Edits clusters that are in sync, one at a time, for as long as `work` lasts. */
export async function editDuring(rig: Rig, work: Promise<unknown>): Promise<number[]> {
  let isWorking = true;
  const latencies: number[] = [];
  const editing = async () => {
    while (isWorking) {
      const synced = rig.fleet.filter((cluster) => rig.watch.isInSync(cluster));
      const cluster = spreadOver(synced, EDITS)[latencies.length % EDITS];
      if (cluster) latencies.push(await rig.timeEdit(cluster));
      await sleep(EDIT_GAP_MS);
    }
  };
  const finished = work.finally(() => {
    isWorking = false;
  });
  await Promise.all([finished, editing()]);
  return latencies;
}

/** Sets latencies under load beside those of the same process once it has come to rest. */
export async function compareWithRest(rig: Rig, busy: number[]) {
  if (busy.length === 0) throw new Error("the work was over before an edit could be made; use more clusters");
  await rig.settle();
  const restMs = median(await editAtRest(rig));
  await rig.verify();
  return { restMs, medianMs: median(busy), worstMs: Math.max(...busy), edits: busy.length };
}

export const busyEditRows = (scenario: string, during: string): Row[] => [
  {
    figure: "medianMs",
    label: `Edit to status during ${during}, median`,
    unit: "ms",
    targets: [within(5, "that at rest", scenario, "restMs")],
  },
  { figure: "worstMs", label: "The same, worst", unit: "ms" },
  { figure: "restMs", label: "The same at rest afterwards, median", unit: "ms" },
  { figure: "edits", label: `Edits timed during ${during}`, unit: "" },
];

export const edit: SharedScenario = {
  name: "edit",
  async onFleet(rig) {
    const latencies = await editAtRest(rig);
    const { calls, kibibytes } = await rig.settle();
    await rig.verify();
    const perEdit = { calls: calls / EDITS, kibibytes: kibibytes / EDITS };
    return { medianMs: median(latencies), worstMs: Math.max(...latencies), ...perEdit };
  },
  rows: (clusters) => [
    {
      figure: "medianMs",
      label: `Edit to status, median, among ${count(clusters)}`,
      unit: "ms",
      targets: [beatsPeer(2), nearLimit(1.5)],
    },
    {
      figure: "worstMs",
      label: `The same, worst of ${EDITS}`,
      unit: "ms",
      targets: [within(10, "the median", "edit", "medianMs")],
    },
    { figure: "calls", label: "Manager calls per edit", unit: "", targets: [atMost(3)] },
    { figure: "kibibytes", label: "Manager traffic per edit", unit: "KiB" },
  ],
};

export const operatorWrites: SharedScenario = {
  name: "operator-writes",
  async onFleet(rig) {
    const clusters = new Set(spreadOver(rig.fleet, EDITS));
    for (const { namespace, name } of clusters) {
      const status = { members: 1, readyMembers: 1 };
      bodyOf(await rig.kube.request("PATCH", `${clusterPath(namespace, name)}/status`, { status }));
    }
    return { calls: (await rig.settle()).calls / clusters.size };
  },
  rows: () => [{ figure: "calls", label: "Manager calls per Operator status write", unit: "", targets: [atMost(0)] }],
};

export const restart: SharedScenario = {
  name: "restart",
  async onFleet(rig) {
    await rig.stop();
    const edited = spreadOver(rig.fleet, PENDING_EDITS);
    for (const cluster of edited) await rig.edit(cluster);
    await rig.manager.reset();
    const { startedAt } = await rig.start();
    const seconds = ((await rig.inSync(edited)) - startedAt) / 1000;
    const { calls } = await rig.settle();
    await rig.verify();
    return { seconds, calls };
  },
  rows: (clusters) => [
    {
      figure: "seconds",
      label: `Restart to ${PENDING_EDITS} pending edits applied, among ${count(clusters)}`,
      unit: "s",
      targets: [beatsPeer(5), nearLimit(1.5)],
    },
    { figure: "calls", label: "Manager calls after that restart", unit: "" },
  ],
};

export const coldEdits: LoneScenario = {
  name: "cold-edits",
  oursOnly: true,
  alone: (trial) =>
    withRig(trial, trial.clusters, async (rig) => {
      await rig.startCold();
      return compareWithRest(rig, await editDuring(rig, rig.inSync()));
    }),
  rows: () => busyEditRows("cold-edits", "a cold start"),
};
