import type { Clusters } from "../../kubernetes/clusters.ts";
import type { OperatorPresence } from "../../kubernetes/operator.ts";
import type { ManagerClient } from "../../manager/client.ts";
import { SCRATCH_NAME } from "../../resources/drill.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf, parseKey } from "../../resources/names.ts";
import { emptyStatus } from "../../resources/scylla-cluster.ts";
import { describeTask, perList } from "../../resources/task-types.ts";
import type { Log } from "../../shared/log.ts";
import { LABEL } from "../../tasks/labels.ts";
import type { Registration } from "../../tasks/model.ts";
import { isRunning } from "../../tasks/model.ts";
import { isOnDemand } from "../../tasks/on-demand.ts";
import { changesManager } from "../../tasks/plan/step.ts";
import { isPolicyValidation } from "../../tasks/plan/validations.ts";
import type { Application } from "./apply.ts";
import type { Attempts } from "./attempts.ts";
import type { HeldCluster } from "./lookup.ts";
import type { Observation } from "./observe.ts";

export interface DeletionUses {
  instance: string;
  onDelete: "pause" | "deregister";
  drillNamespaces: string[];
  clusters: Clusters;
  operator: OperatorPresence;
  log: Log;
}

interface Means {
  /** The id that it had while this service watched it. */
  lastSeenId: string | undefined;
  findHeld(lastSeenId: string | undefined): Promise<HeldCluster>;
  tendLeftovers(held: HeldCluster): Promise<void>;
  /** The sync's own means to plan and write. */
  apply(observation: Observation): Application;
  manager: ManagerClient;
  attempts: Attempts;
}

/** Stops the tasks of a name that no selected ScyllaCluster has, if that is because it was deleted. */
export async function stopDeletedCluster(uses: DeletionUses, name: ObjectName, means: Means): Promise<void> {
  const { instance, log } = uses;
  const inManager = await means.findHeld(means.lastSeenId);
  const { id, registration } = inManager;
  await stopOwnWork(uses, name, inManager, means);
  if (registration && isScratchRegistration(registration, uses)) return removeScratch(uses, name, inManager, means);
  // Under an Operator from 1.18, a registration with our label was released to us; one that it took back has lost it.
  if (registration?.labels[LABEL.instance] !== instance || uses.operator.reasonToObserve({ releasedByOperator: true }))
    return;

  const application = means.apply(observeDeleted(name, inManager, registration));
  const deregisters = uses.onDelete === "deregister";
  const hasWork = (await application.survey()).steps.some(changesManager) || deregisters;
  if (!hasWork || !(await uses.clusters.wasDeleted(name))) return;

  const fields = { cluster: keyOf(name), managerId: id };
  if (deregisters) {
    const error = await deregister(inManager, instance, means);
    if (error) log.warn({ ...fields, error }, "the ScyllaCluster was deleted, but Manager refused to deregister it");
    else log.info(fields, "the ScyllaCluster was deleted, and is no longer registered in Manager");
    return;
  }
  await application.converge();
  for (const { did, step } of application.acts.tasks) {
    if (did === "disable") log.info(fields, `the ScyllaCluster was deleted: paused ${describeTask(step)}`);
  }
  const error = application.results.find(({ step }) => step.disable)?.refusal;
  if (error) log.warn({ ...fields, error }, "the ScyllaCluster was deleted, but Manager refused to stop a task");
}

/** Whoever registered it: the controller of Operator 1.17 registers every cluster, and removes none. */
export function isScratchRegistration(
  { name: key, labels }: Registration,
  uses: Pick<DeletionUses, "instance" | "drillNamespaces">,
): boolean {
  const name = parseKey(key);
  const isOurs = (labels[LABEL.instance] ?? uses.instance) === uses.instance;
  return isOurs && name !== undefined && uses.drillNamespaces.includes(name.namespace) && SCRATCH_NAME.test(name.name);
}

async function removeScratch(
  { clusters, instance }: DeletionUses,
  name: ObjectName,
  held: HeldCluster,
  means: Means,
): Promise<void> {
  if (await clusters.wasDeleted(name)) await deregister(held, instance, means);
}

/** Restores, ScyllaBackups and validations. A validation is kept, since its runs say which snapshots are broken. */
async function stopOwnWork(
  { clusters, instance }: DeletionUses,
  name: ObjectName,
  held: HeldCluster,
  means: Means,
): Promise<void> {
  const hasAny = held.sideTasks.length > 0 || held.tasks.some(isOnDemand);
  const holder = held.registration?.labels[LABEL.instance];
  const isOurs = holder ? holder === instance : held.id === means.lastSeenId;
  if (!hasAny || !isOurs || !(await clusters.wasDeleted(name))) return;
  await means.tendLeftovers(held);
  for (const task of held.sideTasks.filter(isPolicyValidation))
    if (task.enabled) await means.manager.disableTask(held.id, task);
}

/** As the ScyllaCluster that Manager last knew, with nothing in its spec. */
function observeDeleted(name: ObjectName, inManager: HeldCluster, { labels, token }: Registration): Observation {
  const uid = labels[LABEL.ownerUid] ?? "";
  const cluster = {
    ...name,
    uid,
    resourceVersion: "",
    createdAt: 0,
    releasedByOperator: true,
    spec: perList(() => []),
    status: emptyStatus(),
  };
  return { cluster, policy: undefined, inManager, token: { token, version: "" }, logins: {} };
}

/** Returns Manager's refusal. */
function deregister({ id, tasks }: HeldCluster, instance: string, { manager, attempts }: Means) {
  return attempts.attempt("deregistration", [], async () => {
    // A run that outlives its cluster can never be stopped.
    const active = tasks.filter(
      (task) => task.labels[LABEL.instance] === instance && (task.enabled || isRunning(task)),
    );
    for (const task of active) await manager.disableTask(id, task);
    await manager.deleteCluster(id);
  });
}
