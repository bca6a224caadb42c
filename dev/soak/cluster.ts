import type { TaskListItem } from "../manager/simulator.ts";

export const NAMESPACE = "soak";
export const OWNER_LABEL = "scylla-operator.scylladb.com/owner-uid";
export const INSTANCE_LABEL = "scylla-task-sync.dev/instance";
export const FOREIGN_LABEL = "team";

/** A task of the spec. Both numbers reach Manager, so its log shows which edit of which task a write carries. */
export interface SoakTask {
  /** Lasts through renames, and is never used again. It is written as the minute of the day in `cron`. */
  lineage: number;
  /** Rises with each change. It is written as `numRetries`. */
  stamp: number;
  type: "backup" | "repair";
  name: string;
  /** Who refuses it. */
  flaw?: "service" | "manager";
}

export interface SoakCluster {
  name: string;
  key: string;
  /** Undefined while it is deleted. */
  uid?: string;
  /** Every spec that it has had, oldest first. */
  specs: SoakTask[][];
  tokens: string[];
  /** The last lineage, stamp or name handed out. */
  counter: number;
  /** The id that it had in Manager before the service came. Only status remembers it, so it is never deleted. */
  adoptedId?: string;
  /** Tasks whose new name Manager has not shown yet. Any other change to one would make it a new task. */
  renaming: Set<number>;
  /** When sctool had made each, by task id. */
  foreignTasks: Map<string, number>;
  foreignOptions: Map<string, number>;
}

export const currentTasks = ({ specs }: SoakCluster): SoakTask[] => specs.at(-1) ?? [];

export function renderSpec(tasks: SoakTask[]): { backups: object[]; repairs: object[] } {
  const render = ({ type, name, lineage, stamp, flaw }: SoakTask) => ({
    name,
    cron: `${lineage % 60} ${Math.floor(lineage / 60)} * * *`,
    numRetries: stamp,
    timezone: flaw === "service" ? "Mars/Olympus" : undefined,
    keyspace: flaw === "manager" ? ["no_such_keyspace"] : undefined,
    location: type === "backup" ? ["s3:vault"] : undefined,
  });
  const ofType = (type: SoakTask["type"]) => tasks.filter((task) => task.type === type).map(render);
  return { backups: ofType("backup"), repairs: ofType("repair") };
}

/** Reads a cron as it is sent, or inside the JSON that Manager returns. */
export function lineageOf(cron: unknown): number {
  const [, minute, hour] = /(\d+) (\d+) \* \* \*/.exec(String(cron)) ?? [];
  return Number(hour) * 60 + Number(minute);
}

export const isHeldAs = (held: TaskListItem, task: SoakTask, { uid }: SoakCluster): boolean =>
  held.type === task.type &&
  held.name === task.name &&
  held.enabled === true &&
  held.labels?.[OWNER_LABEL] === uid &&
  held.schedule.num_retries === task.stamp &&
  lineageOf(held.schedule.cron) === task.lineage &&
  !JSON.stringify(held.properties).includes('"keyspace"');
