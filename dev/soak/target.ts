import type { Simulator, TaskListItem } from "../manager/simulator.ts";

/** A ScyllaRestore that a user has applied, be it deleted since. */
export interface Ask {
  name: string;
  spec: Record<string, unknown> & { snapshot?: string; merge?: boolean; dryRun?: boolean; attempt?: number };
  /** All that it may load. */
  tables: string[];
  /** Of one that cannot be done: the reasons that it may give. */
  refusals?: string[];
  /** How often Manager had lost its data by then. It is what remembers that a name has restored. */
  wipes: number;
  isDeleted?: boolean;
  isAbandoned?: boolean;
}

/** A cluster that is restored into. It has no tasks of its own. */
export interface Target {
  name: string;
  key: string;
  asks: Ask[];
}

/** What Manager holds of one ScyllaRestore. */
export interface HeldRestore {
  name: string;
  tag: string;
  tasks: TaskListItem[];
  hasBegun: boolean;
  isFinished: boolean;
}

interface Labelled {
  labels?: Record<string, string> | null;
}

export const restoreNameOf = ({ labels }: Labelled): string =>
  /\/(\S+)/.exec(labels?.["scylla-task-sync.dev/object"] ?? "")?.[1] ?? "";

export const propertiesOf = ({ properties }: { properties?: unknown }) =>
  (properties ?? {}) as { snapshot_tag?: string; restore_tables?: boolean };

export function heldRestores(manager: Simulator, key: string): HeldRestore[] {
  const all = manager.tasks(key).filter(({ type }) => type === "restore");
  return [...new Set(all.map(restoreNameOf))].map((name) => {
    const tasks = all.filter((task) => restoreNameOf(task) === name);
    return {
      name,
      tasks,
      tag: propertiesOf(tasks[0] ?? {}).snapshot_tag ?? "",
      hasBegun: tasks.some(({ status }) => status !== "NEW"),
      isFinished: tasks.some((task) => propertiesOf(task).restore_tables && task.last_success),
    };
  });
}

export const isHalfDone = ({ hasBegun, isFinished }: HeldRestore): boolean => hasBegun && !isFinished;

export async function isSuspended(manager: Simulator, { key }: Target): Promise<boolean> {
  const { text } = await manager.call("GET", `/api/v1/cluster/${encodeURIComponent(key)}/suspended`);
  return text.trim() === "true";
}
