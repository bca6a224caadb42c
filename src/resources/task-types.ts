const COMMON_FIELDS = ["cron", "timezone", "interval", "numRetries", "retryWait", "dc", "keyspace"] as const;

/**
 * What each type of task is. The key is Manager's name for it, and `list` holds its tasks in a ScyllaCluster's spec and
 * status and in a policy. Every task also has a `name` and a `startDate`; src/tasks/fields.ts defines the other fields.
 */
export const TASK_TYPE = {
  backup: {
    list: "backups",
    ownsSnapshots: true,
    fields: [...COMMON_FIELDS, "location", "rateLimit", "snapshotParallel", "uploadParallel", "retention"],
  },
  repair: {
    list: "repairs",
    ownsSnapshots: false,
    fields: [...COMMON_FIELDS, "intensity", "parallel", "smallTableThreshold", "failFast", "host", "ignoreDownHosts"],
  },
} as const;

export type TaskType = keyof typeof TASK_TYPE;
export type TaskList = (typeof TASK_TYPE)[TaskType]["list"];
export type FieldName = (typeof TASK_TYPE)[TaskType]["fields"][number];

export interface TaskName<Type extends ShownType = TaskType> {
  type: Type;
  name: string;
}

export const TASK_TYPES = Object.keys(TASK_TYPE) as TaskType[];

export const listOf = (type: TaskType): TaskList => TASK_TYPE[type].list;

export const TASK_LISTS = TASK_TYPES.map(listOf);

/** A policy's validation is shown and judged like a task of the spec. */
export type ShownType = TaskType | "validation";
export const SHOWN_TYPES: ShownType[] = [...TASK_TYPES, "validation"];

export const ownsSnapshots = ({ type }: { type: ShownType }): boolean =>
  type !== "validation" && TASK_TYPE[type].ownsSnapshots;

export function perType<Value>(make: (type: TaskType) => Value): Record<TaskType, Value> {
  return Object.fromEntries(TASK_TYPES.map((type) => [type, make(type)])) as Record<TaskType, Value>;
}

export function perList<Value>(make: (list: TaskList, type: TaskType) => Value): Record<TaskList, Value> {
  const lists = {} as Record<TaskList, Value>;
  for (const type of TASK_TYPES) lists[listOf(type)] = make(listOf(type), type);
  return lists;
}

export const taskKey = ({ type, name }: TaskName<ShownType>): string => `${type}/${name}`;

export const describeTask = ({ type, name }: { type: string; name: string }): string =>
  `${type} ${JSON.stringify(name)}`;
