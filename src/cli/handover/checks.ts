import { CLUSTERS } from "../../kubernetes/clusters.ts";
import { isSubdomain } from "../../manifests/webhook.ts";
import { OVERRIDE_ANNOTATIONS, TYPE_NAMES } from "../../resources/manager-task.ts";
import { keyOf } from "../../resources/names.ts";
import { TASK_LISTS } from "../../resources/task-types.ts";
import { messageOf } from "../../shared/log.ts";
import type { Cluster, ManagerObject } from "./cluster-objects.ts";
import { isAnnotated, nameOf } from "./cluster-objects.ts";
import { detachFromOperator, setAnnotation, setRegistering } from "./cluster-writes.ts";
import type { Context, Sighted } from "./context.ts";
import { list, Writer } from "./kubernetes.ts";
import { objectionFromPods } from "./pods.ts";

const taskNamesOf = ({ spec }: Cluster) => TASK_LISTS.flatMap((list) => spec[list] ?? []).map(({ name }) => name);

/** As upstream leaves Manager's own database: it is meant to be nobody's. */
export const isKeptOutOfManager = ({ cluster, view }: Sighted): boolean =>
  isAnnotated(cluster) && !view?.managerId && taskNamesOf(cluster).length === 0;

export function isAlreadyThere({ operator, isBack }: Context, sighted: Sighted): boolean {
  const { cluster, view, registrations, derivedTasks } = sighted;
  // The old controller takes all or none, whatever their annotations say.
  if (operator.kind === "controller" && operator.replicas > 0 !== isBack) return false;
  if (!isBack) return isAnnotated(cluster) && registrations.length + derivedTasks.length === 0;
  return !isAnnotated(cluster) && !view?.tasks.some(({ inSpec, owner }) => inSpec && owner === "service");
}

/** The Operator deletes a task that has no owner label and the name of a ScyllaDBManagerTask that a user wrote. */
function objectionFromOwnTask({ metadata, spec, status }: ManagerObject, { view }: Sighted): string | undefined {
  const name = metadata.annotations?.[OVERRIDE_ANNOTATIONS.name] ?? metadata.name;
  const namesake = view?.tasks.find((task) => task.name === name && TYPE_NAMES[task.type] === spec.type);
  if (!namesake || (!namesake.inSpec && namesake.id === status?.taskID)) return undefined;
  return `the ScyllaDBManagerTask ${metadata.name} has the name of another task, which the Operator may delete; rename one`;
}

export const warningsOf = ({ isBack }: Context, { view, ownTasks }: Sighted): string[] => [
  ...(view?.warnings ?? []),
  ...(isBack ? [] : ownTasks).map(
    ({ metadata }) => `the task of the ScyllaDBManagerTask ${metadata.name} runs on, but no longer follows that object`,
  ),
];

async function rehearse({ api, operator, isBack }: Context, sighted: Sighted): Promise<void> {
  const writer = new Writer(api, { isDryRun: true });
  if (operator.kind === "controller") return setAnnotation(writer, sighted, !isBack);
  if (!isBack) return detachFromOperator(writer, sighted);
  await setAnnotation(writer, sighted, false);
  await setRegistering(writer, sighted, true);
}

export async function objectionsTo(context: Context, sighted: Sighted): Promise<string[]> {
  const { cluster, view, registrations, derivedTasks, ownTasks } = sighted;
  if (!view) return ["the service does not watch it; widen its namespaces or its label selector"];
  const isFinalizing = [...registrations, ...derivedTasks].some(({ metadata }) => metadata.deletionTimestamp);
  const objections = [
    cluster.metadata.deletionTimestamp && "it is being deleted",
    context.isBack && isFinalizing && "the Operator is about to delete it from Manager; run handover without --back",
    objectionFromPods(sighted),
    ...ownTasks.map((task) => objectionFromOwnTask(task, sighted)),
    ...view.objections,
  ].filter((text) => typeof text === "string");
  if (objections.length) return objections;
  return rehearse(context, sighted).then(
    () => [],
    (error) => [`a trial of its writes failed: ${messageOf(error)}`],
  );
}

/** Any ScyllaCluster counts, even one that stays where it is. */
export async function objectionsToRestarting({ api, operator }: Context): Promise<string[]> {
  if (operator.kind === "controller") return [];
  return (await list<Cluster>(api, CLUSTERS)).flatMap((cluster) =>
    taskNamesOf(cluster)
      .filter((name) => !isSubdomain(name))
      .map(
        (name) =>
          `${keyOf(nameOf(cluster))}: the Operator would not start again while a task is named ${JSON.stringify(name)}; ` +
          "use lower-case letters, digits, dashes and dots",
      ),
  );
}

/** The Lease shows that this is the Deployment that syncs, and so that stopping it stops the finalizers. */
export async function objectionsToStopping({ operator }: Context): Promise<string[]> {
  const isOn = operator.replicas > 0;
  if (!isOn && operator.kind === "operator") return [`${operator.key} is scaled to zero; start it first`];
  if (isOn === (await operator.holdsLease())) return [];
  return [
    isOn
      ? `${operator.key} does not hold its Lease; wait until it runs, or name the right one with --deployment`
      : `${operator.key} is scaled to zero, but its Lease is still held; wait a minute`,
  ];
}
