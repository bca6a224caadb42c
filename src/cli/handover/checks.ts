import { CLUSTERS } from "../../kubernetes/clusters.ts";
import { isSubdomain } from "../../manifests/webhook.ts";
import { OVERRIDE_ANNOTATIONS, TYPE_NAMES } from "../../resources/manager-task.ts";
import { keyOf } from "../../resources/names.ts";
import { TASK_LISTS } from "../../resources/task-types.ts";
import { messageOf } from "../../shared/log.ts";
import { awaitedOfOwner } from "./adoption.ts";
import type { Cluster, ManagerObject } from "./cluster-objects.ts";
import { isAnnotated, nameOf } from "./cluster-objects.ts";
import { annotationPatch, detachFromOperator, setAnnotation, setRegistering } from "./cluster-writes.ts";
import type { Context, Sighted } from "./context.ts";
import { list, pathOf, Writer } from "./kubernetes.ts";
import { objectionFromPods } from "./pods.ts";

export const WATCH_IT = "check --server, or widen its namespaces or its label selector";
const NO_POLICY =
  "no admission policy guards its annotation, so a revert in Git can cost it its ids; " +
  "turn on the chart's handoverPolicy, which needs Kubernetes 1.30";

const taskNamesOf = ({ spec }: Cluster) => TASK_LISTS.flatMap((list) => spec[list] ?? []).map(({ name }) => name);

/** As upstream leaves Manager's own database: it is meant to be nobody's. */
export const isKeptOutOfManager = ({ cluster, view }: Sighted): boolean =>
  isAnnotated(cluster) && !view?.managerId && taskNamesOf(cluster).length === 0;

export function isAlreadyThere(context: Context, sighted: Sighted): boolean {
  const { operator, isBack } = context;
  const { cluster, view, derivedTasks } = sighted;
  if (awaitedOfOwner(context, sighted)) return false;
  // The old controller takes all or none, whatever their annotations say.
  if (operator.kind === "controller" && operator.replicas > 0 !== isBack) return false;
  if (!isBack) return isAnnotated(cluster) && derivedTasks.length === 0;
  return !isAnnotated(cluster) && !view?.tasks.some(({ inSpec, owner }) => inSpec && owner === "service");
}

/** The Operator deletes a task that has no owner label and the name of a ScyllaDBManagerTask that a user wrote. */
function objectionFromOwnTask({ metadata, spec, status }: ManagerObject, { view }: Sighted): string | undefined {
  const name = metadata.annotations?.[OVERRIDE_ANNOTATIONS.name] ?? metadata.name;
  const namesake = view?.tasks.find((task) => task.name === name && TYPE_NAMES[task.type] === spec.type);
  if (!namesake || (!namesake.inSpec && namesake.id === status?.taskID)) return undefined;
  return `the ScyllaDBManagerTask ${metadata.name} has the name of another task, which the Operator may delete; rename one`;
}

/** The chart's admission policy refuses this trial, since it does not come from the hand-over's field manager. */
function isOpenToEdits({ api }: Context, { cluster }: Sighted): Promise<boolean> {
  const stranger = new Writer(api, { isDryRun: true, fieldManager: "scylla-task-sync-trial" });
  return stranger.patch(pathOf(CLUSTERS, cluster), annotationPatch(cluster, !isAnnotated(cluster))).then(
    () => true,
    () => false,
  );
}

export async function warningsOf(context: Context, sighted: Sighted): Promise<string[]> {
  const { cluster, view, ownTasks } = sighted;
  const isAtRisk = context.operator.kind === "operator" && cluster.spec.backups?.length;
  return [
    ...(view?.warnings ?? []),
    ...(context.isBack ? [] : ownTasks).map(
      ({ metadata }) =>
        `the task of the ScyllaDBManagerTask ${metadata.name} runs on, but no longer follows that object`,
    ),
    ...(isAtRisk && (await isOpenToEdits(context, sighted)) ? [NO_POLICY] : []),
  ];
}

async function rehearse({ api, operator, isBack }: Context, sighted: Sighted): Promise<void> {
  const writer = new Writer(api, { isDryRun: true });
  if (operator.kind === "controller") return setAnnotation(writer, sighted, !isBack);
  if (!isBack) return detachFromOperator(writer, sighted);
  await setAnnotation(writer, sighted, false);
  await setRegistering(writer, sighted, true);
}

export async function objectionsTo(context: Context, sighted: Sighted): Promise<string[]> {
  const { cluster, view, registrations, derivedTasks, ownTasks } = sighted;
  if (!view) return [`the service does not watch it; ${WATCH_IT}`];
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
