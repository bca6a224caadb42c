import { createCluster } from "../../dev/stack/clusters.ts";
import type { SnapshotList } from "../../src/api/recovery-shapes.ts";
import { DAY_MS } from "../../src/shared/time.ts";
import { NODES, totalOf } from "../manager.ts";
import { median } from "../measure.ts";
import { type Rig, withRig } from "../rig.ts";
import { atMost, type Figures, type LoneScenario, type Row } from "../scenario.ts";
import { callService } from "../service-api.ts";

/** A month of nightly backups, and ten times that. */
const SIZES = [30, 300];
const REPEATS = 21;

/** A cluster whose retention is full, so that the next snapshot also purges one. */
async function clusterWith(rig: Rig, size: number): Promise<string> {
  const [namespace, name] = ["archive", `keeps-${size}`];
  const key = `${namespace}/${name}`;
  const backups = [{ name: "nightly", cron: "0 3 * * *", location: ["s3:vault"], retention: size }];
  await createCluster(rig.kube, { namespace, name, backups });
  await rig.wait(
    "its backup to be made",
    rig.watch.when([{ key }], (status) => !!status.backups?.[0]?.id),
  );
  for (let ago = size; ago > 0; ago--)
    await rig.manager.recordBackup(key, "nightly", { status: "DONE", endedAt: new Date(Date.now() - ago * DAY_MS) });
  await rig.settle();
  return key;
}

async function measure(rig: Rig, size: number): Promise<Figures> {
  const key = await clusterWith(rig, size);
  async function list() {
    await rig.manager.reset();
    const { text, ms } = await callService(rig, "GET", `/v1/clusters/${key}/snapshots`);
    const { items }: SnapshotList = JSON.parse(text);
    if (items.length !== size) throw new Error(`the listing has ${items.length} snapshots instead of ${size}`);
    const requests = await rig.manager.bucketRequests();
    return { ms, newest: items[0]?.tag, manifests: requests.get, requests: totalOf(requests) };
  }
  const first = await list();
  const repeats = [];
  while (repeats.length < REPEATS) repeats.push(await list());
  await rig.manager.runScheduled(key);
  const afterRun = await list();
  if (afterRun.newest === first.newest) throw new Error("the listing lacks the new snapshot");
  return {
    [`firstMs${size}`]: first.ms,
    [`firstRequests${size}`]: first.requests,
    [`repeatMs${size}`]: median(repeats.map(({ ms }) => ms)),
    [`repeatRequests${size}`]: Math.max(...repeats.map(({ requests }) => requests)),
    [`newManifests${size}`]: afterRun.manifests,
    [`newRequests${size}`]: afterRun.requests,
  };
}

const rowsFor = (size: number): Row[] => [
  { figure: `firstMs${size}`, label: `First listing of ${size} snapshots`, unit: "ms" },
  { figure: `firstRequests${size}`, label: "Its bucket requests", unit: "" },
  { figure: `repeatMs${size}`, label: `Repeated listing of ${size}, median`, unit: "ms", targets: [atMost(50)] },
  { figure: `repeatRequests${size}`, label: "Its bucket requests", unit: "", targets: [atMost(0)] },
  {
    figure: `newManifests${size}`,
    label: `Manifests read to list ${size} after one new snapshot`,
    unit: "",
    targets: [{ text: `its own ${NODES}`, ceiling: () => NODES }],
  },
  { figure: `newRequests${size}`, label: "Bucket requests for that, in all", unit: "" },
];

export const snapshots: LoneScenario = {
  name: "snapshots",
  oursOnly: true,
  alone: (trial) =>
    withRig(trial, 0, async (rig) => {
      await rig.startWithCrds();
      const figures: Figures = {};
      for (const size of SIZES) Object.assign(figures, await measure(rig, size));
      return figures;
    }),
  rows: () => SIZES.flatMap(rowsFor),
};
