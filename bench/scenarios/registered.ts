import { createCluster } from "../../dev/stack/clusters.ts";
import { usageOf } from "../controllers.ts";
import { inParallel, secondsBetween } from "../measure.ts";
import { type Rig, withRig } from "../rig.ts";
import { beatsOperator, type LoneScenario, type Row } from "../scenario.ts";
import { SLOW_WRITE_MS, smallFleet } from "./cold-start.ts";
import { EDITS, edit, PENDING_EDITS, restart } from "./edits.ts";

const IDLE_CPU_SECONDS = 0.1;

/** The Operator goes on with its other work for a while, which is not to be charged to its sync. */
async function comeToRest(rig: Rig): Promise<void> {
  let used = -Infinity;
  await rig.poll("the controller to come to rest", 1000, () => {
    const before = used;
    used = usageOf(rig.replica).cpuSeconds;
    return used - before < IDLE_CPU_SECONDS;
  });
  await rig.manager.reset();
}

async function registerWithoutTasks(rig: Rig): Promise<void> {
  const { host } = rig.trial.controller;
  await host?.install(rig.kube);
  await rig.startWatch();
  const token = host ? false : undefined;
  await inParallel(rig.fleet, ({ namespace, name }) => createCluster(rig.kube, { namespace, name, token }));
  await rig.start();
  await rig.poll("every cluster to be registered", 250, async () => {
    await host?.bringUpNodes(rig.kube);
    return rig.fleet.every(({ key }) => rig.watch.statuses.get(key)?.managerId);
  });
}

async function timeFleetChange(rig: Rig, change: (cluster: Rig["fleet"][number]) => Promise<void>) {
  await comeToRest(rig);
  const [startedAt, before] = [performance.now(), usageOf(rig.replica)];
  await inParallel(rig.fleet, change);
  const seconds = secondsBetween(startedAt, await rig.inSync());
  const { calls } = await rig.settle();
  await rig.verify();
  return { seconds, calls: calls / rig.fleet.length, cpuSeconds: usageOf(rig.replica).cpuSeconds - before.cpuSeconds };
}

async function measure(rig: Rig) {
  await registerWithoutTasks(rig);
  const added = await timeFleetChange(rig, (cluster) => rig.writeTasks(cluster));
  await comeToRest(rig);
  const edits = await edit.onFleet(rig);
  await rig.manager.setLatency({ write: SLOW_WRITE_MS });
  const slow = await timeFleetChange(rig, (cluster) => rig.edit(cluster));
  await rig.manager.setLatency({});
  const restarted = await restart.onFleet(rig);
  return {
    ...edits,
    ...added,
    editCalls: Number(edits.calls),
    slowSeconds: slow.seconds,
    restartSeconds: Number(restarted.seconds),
  };
}

const time = (figure: string, unit: Row["unit"], label: string): Row => ({
  figure,
  label,
  unit,
  targets: [beatsOperator(2)],
});

export const registered: LoneScenario = {
  name: "registered",
  withOperator: true,
  alone: (trial) => withRig(trial, smallFleet(trial.clusters), measure, trial.operatorCrd),
  rows: (clusters) => [
    time("seconds", "s", `Four tasks for each of ${smallFleet(clusters)} registered clusters`),
    { figure: "cpuSeconds", label: "CPU for those", unit: "s" },
    { figure: "calls", label: "Manager calls per cluster for those", unit: "" },
    time("medianMs", "ms", "Edit to status among them, median"),
    time("worstMs", "ms", `The same, worst of ${EDITS}`),
    { figure: "editCalls", label: "Manager calls per edit", unit: "" },
    time("slowSeconds", "s", `An edit to each of them, when a Manager write takes ${SLOW_WRITE_MS} ms`),
    time("restartSeconds", "s", `Restart to ${PENDING_EDITS} pending edits applied, among them`),
  ],
};
