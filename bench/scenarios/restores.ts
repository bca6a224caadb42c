import { createCluster } from "../../dev/stack/clusters.ts";
import { keyOf } from "../../src/resources/names.ts";
import { SCYLLA_RESTORE } from "../../src/resources/restore.ts";
import { type FleetCluster, spreadOver } from "../fleet.ts";
import { inParallel, median, secondsBetween } from "../measure.ts";
import { type Rig, withRig } from "../rig.ts";
import { atMost, count, type LoneScenario, within } from "../scenario.ts";
import type { Status } from "../status-watch.ts";
import { editAtRest, editDuring } from "./edits.ts";

const AT_ONCE = 50;
const TABLES = 4;
/** For the schema, and again for the tables. The service looks least often at a run that is over four seconds old. */
const RUN_MS = 10_000;

type Target = Awaited<ReturnType<typeof prepare>>[number];

/** Gives each source its snapshots, and makes an empty cluster beside it. */
async function prepare(rig: Rig, sources: FleetCluster[]) {
  const targets = sources.map(({ namespace, name: source }, index) => {
    const name = { namespace, name: `copy-${index}` };
    return { ...name, key: keyOf(name), source };
  });
  for (const { key } of new Set(sources)) await rig.manager.runScheduled(key);
  await inParallel(targets, async (target) => {
    await rig.manager.emptyDatabase(target.key);
    await createCluster(rig.kube, target);
  });
  await rig.wait(
    "the empty clusters to be registered",
    rig.watch.when(targets, ({ managerId }) => !!managerId),
  );
  await rig.manager.setRestoreDuration(RUN_MS);
  await rig.settle();
  return targets;
}

/** Returns when the last had succeeded. `onStatus` sees each status of each. */
async function restoreAll(rig: Rig, targets: Target[], onStatus = (_: Status) => {}): Promise<number> {
  const ended = rig.restores.when(targets, (status) => {
    onStatus(status);
    return status.phase === "Succeeded" || status.phase === "Failed";
  });
  await inParallel(targets, (target) =>
    rig.createObject(SCYLLA_RESTORE, target, { cluster: target.name, from: { cluster: target.source } }),
  );
  const endedAt = await rig.wait("the restores to end", ended);
  const failed = [...rig.restores.statuses.values()].find(({ phase }) => phase === "Failed");
  if (failed) throw new Error(`a restore failed: ${failed.message}`);
  const { length } = await rig.manager.loads();
  if (length !== targets.length * TABLES) throw new Error(`${length} tables were loaded by ${targets.length} restores`);
  return endedAt;
}

async function timeOne(rig: Rig) {
  await rig.startWithCrds();
  const targets = await prepare(rig, spreadOver(rig.fleet, 1));
  const shown: { percent?: number; at: number }[] = [];
  const askedAt = performance.now();
  const endedAt = await restoreAll(rig, targets, ({ stage, percent }) => {
    if (stage === "DATA" && percent !== shown.at(-1)?.percent) shown.push({ percent, at: performance.now() });
  });
  const tasks = await rig.manager.tasks(targets[0]?.key ?? "");
  const managerSeconds = (await Promise.all(tasks.map(rig.manager.runSeconds))).reduce((sum, one) => sum + one);
  // Manager's own figure moves on more often than the service looks, so a standstill is how old status gets.
  const standstills = shown.slice(1).map(({ at }, index) => secondsBetween(shown[index]?.at ?? at, at));
  if (standstills.length === 0) throw new Error("status showed no progress while the tables were loaded");
  const addedSeconds = secondsBetween(askedAt, endedAt) - managerSeconds;
  return { addedSeconds, managerSeconds, progressSeconds: Math.max(...standstills) };
}

export const restore: LoneScenario = {
  name: "restore",
  oursOnly: true,
  alone: (trial) => withRig(trial, trial.clusters, timeOne),
  rows: () => [
    { figure: "addedSeconds", label: "Time that the service adds to a restore", unit: "s", targets: [atMost(3)] },
    { figure: "managerSeconds", label: "Manager's own time for it", unit: "s" },
    { figure: "progressSeconds", label: "Age of the progress in its status, worst", unit: "s", targets: [atMost(5)] },
  ],
};

async function editBeside(rig: Rig) {
  await rig.startWithCrds();
  const targets = await prepare(rig, spreadOver(rig.fleet, AT_ONCE));
  const busy = await editDuring(rig, restoreAll(rig, targets));
  await rig.settle();
  return { medianMs: median(busy), worstMs: Math.max(...busy), restMs: median(await editAtRest(rig)) };
}

export const restores: LoneScenario = {
  name: "restores",
  oursOnly: true,
  alone: (trial) => withRig(trial, trial.clusters, editBeside),
  rows: (clusters) => [
    {
      figure: "medianMs",
      label: `Edit to status during ${AT_ONCE} restores, median, among ${count(clusters)}`,
      unit: "ms",
      targets: [within(1.5, "that at rest", "restores", "restMs")],
    },
    { figure: "worstMs", label: "The same, worst", unit: "ms" },
    { figure: "restMs", label: "The same at rest afterwards, median", unit: "ms" },
  ],
};
