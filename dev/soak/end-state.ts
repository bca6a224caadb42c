import type { TaskListItem } from "../manager/simulator.ts";
import { bodyOf } from "../stack/api-client.ts";
import { clusterPath } from "../stack/clusters.ts";
import {
  currentTasks,
  DEFAULT_RETENTION,
  INSTANCE_LABEL,
  isHeldAs,
  isIdle,
  isRetired,
  NAMESPACE,
  PINNED_LABEL,
  retentionOf,
  type SoakCluster,
  type SoakTask,
} from "./cluster.ts";
import type { World } from "./world.ts";

interface Entry {
  name: string;
  id?: string;
  error?: string;
  numRetries?: number;
}

interface StoredCluster {
  metadata: { name: string; resourceVersion: string };
  status?: { managerId?: string; backups?: Entry[]; repairs?: Entry[] };
}

export const readFleet = async ({ kube }: World): Promise<StoredCluster[]> =>
  bodyOf(await kube.request("GET", clusterPath(NAMESPACE))).items;

function* strayTasks({ manager, wipes }: World, cluster: SoakCluster) {
  const held = manager.tasks(cluster.key);
  for (const [id, madeAt] of cluster.foreignTasks) {
    const isKept = held.some((task) => task.id === id && task.enabled);
    if (!isKept && madeAt > (wipes.at(-1) ?? 0)) yield `the foreign task ${id} is gone or disabled`;
  }
  const wanted = cluster.uid ? currentTasks(cluster) : [];
  for (const task of held) {
    const isListed = wanted.some((other) => isHeldAs(task, other, cluster));
    const isOurs = task.labels?.[INSTANCE_LABEL] || isRetired(task);
    const isAtRest = isIdle(task) && (!cluster.uid || isRetired(task));
    if (isOurs && !isListed && !isAtRest) yield `Manager holds ${JSON.stringify(task)}`;
  }
}

/** A backup keeps more than its spec says only under a guard. The only other error is of a run with the nodes down. */
function fitsRetention(task: SoakTask, held: TaskListItem | undefined, error: string | undefined): boolean {
  if (!held || task.type !== "backup") return !error;
  const excess = (retentionOf(held) ?? 0) - (task.retention ?? DEFAULT_RETENTION);
  if (error?.startsWith("guarded: ")) return excess > 0;
  return excess === 0 && (!error || /^last run failed: .*connection refused/.test(error));
}

function* differences(world: World, cluster: SoakCluster, { status = {} }: Partial<StoredCluster> = {}) {
  yield* strayTasks(world, cluster);
  if (!cluster.uid) return;

  const { manager } = world;
  const [held, wanted] = [manager.tasks(cluster.key), currentTasks(cluster)];
  yield* held.flatMap(({ name, labels }) => (labels?.[PINNED_LABEL] ? `${name} is still pinned` : []));
  const registration = manager.cluster(cluster.key);
  if (registration?.auth_token !== cluster.tokens.at(-1)) yield "Manager lacks the current token";
  if (registration?.id !== status.managerId) yield `status has the cluster id ${status.managerId}`;
  const entries = [...(status.backups ?? []), ...(status.repairs ?? [])];
  if (entries.length !== wanted.length) yield `status has ${entries.length} entries for ${wanted.length} tasks`;
  for (const task of wanted) {
    const matches = held.filter((other) => isHeldAs(other, task, cluster));
    const entry = entries.find(({ name }) => name === task.name);
    if (matches.length !== 1) yield `Manager holds ${JSON.stringify(task)} ${matches.length} times`;
    if (
      !fitsRetention(task, matches[0], entry?.error) ||
      entry?.id !== matches[0]?.id ||
      entry?.numRetries !== task.stamp
    ) {
      yield `status shows ${task.name} as ${JSON.stringify(entry)}`;
    }
  }
}

/** Where Manager, status or a replica is not as it should be. */
export async function checkEndState(world: World, clusters: SoakCluster[]): Promise<string[]> {
  const stored = new Map((await readFleet(world)).map((item) => [item.metadata.name, item]));
  const ready = await Promise.all(world.replicas.map((replica) => replica.isReady()));
  return [
    ...ready.flatMap((isReady, index) => (isReady ? [] : [`replica ${index} is not ready`])),
    ...clusters.flatMap((cluster) =>
      [...differences(world, cluster, stored.get(cluster.name))].map((text) => `${cluster.key}: ${text}`),
    ),
  ];
}
