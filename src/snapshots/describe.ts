import { LABEL, readList } from "../tasks/labels.ts";
import { countNodes, expectedNodes, layoutAt, readLayouts } from "../tasks/layouts.ts";
import type { HeldTask, ListedSnapshot } from "../tasks/model.ts";
import { isBackup } from "../tasks/model.ts";
import { isOnDemand, requestOf } from "../tasks/on-demand.ts";
import { retirementOf } from "../tasks/plan/retirement.ts";
import { halfRestoredFilter } from "../tasks/restores.ts";
import type { Holdings } from "./holdings.ts";

/** A snapshot with its parts from all buckets. */
export interface StoredSnapshot extends ListedSnapshot {
  buckets: string[];
}

/** With what its cluster's tasks and records say of it. */
export interface KnownSnapshot extends StoredSnapshot {
  task?: HeldTask;
  /** The name under which its backup was asked for. */
  backup?: string;
  expectedNodes?: number;
  /** How many its datacenters had when they were last counted. */
  presentNodes?: number;
  /** Of the ScyllaDB that wrote it, as `major.minor`. */
  version?: string;
  isBroken: boolean;
  isHalfRestored: boolean;
  /** Equal for snapshots that are known to be of one database. */
  database: string;
  isOfPresentDatabase: boolean;
}

const NOT_YET = Number.MAX_SAFE_INTEGER;

export const lacksNodes = ({ nodes, expectedNodes = 0 }: KnownSnapshot): boolean => nodes < expectedNodes;

export const earlierIdsOf = ({ registration }: Holdings): string[] => readList(registration.labels[LABEL.earlierIds]);

/** Each datacenter may have a bucket of its own. Newest first. */
export function joinBuckets(listings: { bucket: string; snapshots: ListedSnapshot[] }[]): StoredSnapshot[] {
  const joined = new Map<string, StoredSnapshot>();
  for (const { bucket, snapshots } of listings) {
    for (const part of snapshots) {
      const key = `${part.clusterId} ${part.taskId} ${part.tag}`;
      const other = joined.get(key);
      joined.set(key, {
        ...part,
        buckets: [...(other?.buckets ?? []), bucket],
        nodes: part.nodes + (other?.nodes ?? 0),
        size: part.size + (other?.size ?? 0),
        tables: other ? [...new Set([...other.tables, ...part.tables])].sort() : part.tables,
      });
    }
  }
  return [...joined.values()].sort((a, b) => b.takenAt - a.takenAt);
}

/** `holdings` is absent for a cluster that Manager no longer knows. */
export function describer(
  holdings: Holdings | undefined,
  brokenTags: Set<string>,
): (snapshot: StoredSnapshot) => KnownSnapshot {
  const { id, tasks = [], registration, report } = holdings ?? {};
  const backups = new Map(tasks.filter(isBackup).map((task) => [task.id, task]));
  const layouts = readLayouts(registration?.labels[LABEL.layouts], report?.layouts);
  const present = layouts.at(-1);
  const wasHalfRestoredAt = halfRestoredFilter(tasks, registration?.labels);
  const earlier = readList(registration?.labels[LABEL.earlierBackups]);
  const replacedAt = (task: HeldTask) => {
    const retirement = retirementOf(task);
    if (retirement?.isOfEarlierDatabase) return retirement.at;
    // Manager has not taken its retirement yet.
    return earlier.includes(task.id) ? NOT_YET : undefined;
  };
  const replacements = [...backups.values()].flatMap((task) => replacedAt(task) ?? []);

  return (snapshot) => {
    const { clusterId, taskId, takenAt, tag } = snapshot;
    if (clusterId !== id)
      return { ...snapshot, isBroken: false, isHalfRestored: false, database: clusterId, isOfPresentDatabase: false };
    const task = backups.get(taskId);
    // A backup of the spec's is retired with its database, so only the others' snapshots have to go by their time.
    const endedAt = task && replacedAt(task);
    const usedUntil = endedAt
      ? Math.min(takenAt, endedAt - 1)
      : task && LABEL.instance in task.labels
        ? Infinity
        : takenAt;
    const laterReplacements = replacements.filter((at) => at > usedUntil).length;
    return {
      ...snapshot,
      task,
      backup: task && backupNameOf(task),
      expectedNodes:
        task && (Number(task.labels[LABEL.expectedNodes]) || expectedNodes(snapshot, task.properties.dc, layouts)),
      presentNodes: task && present && countNodes(present, task.properties.dc),
      version: layoutAt(layouts, takenAt)?.version || undefined,
      isBroken: brokenTags.has(tag),
      isHalfRestored: wasHalfRestoredAt(takenAt),
      database: `${clusterId} ${laterReplacements}`,
      isOfPresentDatabase: laterReplacements === 0,
    };
  };
}

export const backupNameOf = (task: HeldTask): string | undefined =>
  (isOnDemand(task) ? requestOf(task).name : (retirementOf(task)?.name ?? task.name)) || undefined;
