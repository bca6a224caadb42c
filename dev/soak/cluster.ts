import type { Simulator, TaskListItem } from "../manager/simulator.ts";

export const NAMESPACE = "soak";
export const OWNER_LABEL = "scylla-operator.scylladb.com/owner-uid";
export const INSTANCE_LABEL = "scylla-task-sync.dev/instance";
export const RETIRED_LABEL = "scylla-task-sync.dev/retired";
export const PARKED_LABEL = "scylla-task-sync.dev/parked";
export const PINNED_LABEL = "scylla-task-sync.dev/pinned-by";
export const FOREIGN_LABEL = "team";
/** What Kubernetes fills in. */
export const DEFAULT_RETENTION = 3;

const MINUTES_A_DAY = 1440;
/** Lineages count from two hours ahead, so that no backup falls due by the real clock. */
const FIRST_MINUTE = (Math.floor(Date.now() / 60_000) + 120) % MINUTES_A_DAY;

/** A task of the spec. Both numbers reach Manager, so its log shows which edit of which task a write carries. */
export interface SoakTask {
  /** Lasts through renames and removals, and no other task gets it. It is written as the time of day in `cron`. */
  lineage: number;
  /** Rises with each change. It is written as `numRetries`. */
  stamp: number;
  type: "backup" | "repair";
  name: string;
  retention?: number;
  /** Who refuses it. */
  flaw?: "service" | "manager";
}

/** A user's word that a backup may keep only `count` of the snapshots that it took up to the edit `stamp`. */
export interface Consent {
  lineage: number;
  stamp: number;
  count: number;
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
  consents: Consent[];
  /** By the name of each ScyllaBackup that it has had. */
  keepDays: Map<string, number>;
  /** The ids of the retired backups that a user has asked to delete. */
  givenUp: Set<string>;
  /** The lineage of each task that was put back, once for each time. */
  putBack: number[];
  /** How often the database was replaced, or has to count as replaced. */
  newDatabases: number;
  /** The database was replaced, and the service has had no chance to notice. */
  isReplacedUnseen?: boolean;
  nodes?: "down" | "back up";
  hasBeenPaused?: boolean;
  isSuspended?: boolean;
}

export const currentTasks = ({ specs }: SoakCluster): SoakTask[] => specs.at(-1) ?? [];

export function renderSpec(tasks: SoakTask[]): { backups: object[]; repairs: object[] } {
  const render = ({ type, name, lineage, stamp, retention, flaw }: SoakTask) => ({
    name,
    cron: `${(FIRST_MINUTE + lineage) % 60} ${Math.floor((FIRST_MINUTE + lineage) / 60) % 24} * * *`,
    retention,
    // Nor is a failed run retried by the real clock.
    retryWait: "3h",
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
  return (Number(hour) * 60 + Number(minute) - FIRST_MINUTE + MINUTES_A_DAY) % MINUTES_A_DAY;
}

export const retentionOf = ({ properties }: { properties?: unknown }): number | undefined =>
  (properties as { retention?: number } | undefined)?.retention;

/** Disabled or parked. */
export const isIdle = (held: TaskListItem): boolean => !held.enabled || Number.isNaN(lineageOf(held.schedule.cron));

export const isRetired = ({ labels }: { labels?: Record<string, string> | null }): boolean =>
  labels?.[RETIRED_LABEL] !== undefined;

export const isOnDemand = ({ labels }: { labels?: Record<string, string> | null }): boolean =>
  labels?.["scylla-task-sync.dev/owner"] === "ScyllaBackup";

/** Whether one of the service's own records is on the cluster's registration, and what it says. */
export const recordOf = (manager: Simulator, { key }: SoakCluster, name: string): string | undefined =>
  manager.cluster(key)?.labels?.[`scylla-task-sync.dev/${name}`];

export const isHeldAs = (held: TaskListItem, task: SoakTask, { uid }: SoakCluster): boolean =>
  held.type === task.type &&
  held.name === task.name &&
  held.enabled === true &&
  held.labels?.[OWNER_LABEL] === uid &&
  held.schedule.num_retries === task.stamp &&
  lineageOf(held.schedule.cron) === task.lineage &&
  !JSON.stringify(held.properties).includes('"keyspace"');
