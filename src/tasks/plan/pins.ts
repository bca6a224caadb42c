import { parseJson } from "../../shared/json.ts";
import { LABEL, readList, withLabels, writeList } from "../labels.ts";
import type { AnyTask, HeldTask, Labels, Task } from "../model.ts";
import { withRetentionOf } from "./guard.ts";

// While a restore needs a cluster's snapshots, Manager holds its backups with no retention at all. The planner sees each
// with its own, so that no other rule needs to know.

/** An unfinished restore from or into the cluster. */
export interface Pin {
  /** The id of the cluster that it restores into. */
  targetId: string;
  /** The ScyllaRestore's `namespace/name`. */
  restore: string;
}

export const pinnersOf = ({ labels }: Pick<AnyTask, "labels">): string[] => readList(labels[LABEL.pinnedBy]);

export const isPinned = (task: Pick<AnyTask, "labels">): boolean => LABEL.pinnedBy in task.labels;

export const withPins = (labels: Labels, pins: Pin[]): Labels =>
  withLabels(labels, {
    [LABEL.pinnedBy]: writeList([...new Set(pins.map(({ targetId }) => targetId))].sort()) || undefined,
  });

export function addPin(task: Task): Task {
  if (!isPinned(task)) return task;
  return {
    ...task,
    properties: { ...task.properties, retention: 0, retention_days: 0 },
    labels: { ...task.labels, [LABEL.ownRetention]: writeList([JSON.stringify(withRetentionOf(task.properties, {}))]) },
  };
}

export function stripPin(held: HeldTask): HeldTask {
  const own = parseJson<Task["properties"]>(readList(held.labels[LABEL.ownRetention])[0] ?? "null");
  if (!own) return held;
  const labels = withLabels(held.labels, { [LABEL.ownRetention]: undefined });
  // Whoever gave it a retention again, with sctool or an earlier release, has unpinned it.
  if (held.properties.retention !== 0 || held.properties.retention_days)
    return { ...held, labels: withPins(labels, []) };
  return { ...held, labels, properties: withRetentionOf(own, held.properties) };
}
