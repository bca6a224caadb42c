import { Struct } from "./go/json.ts";
import { DAY_MS } from "./go/zone.ts";
import type { Task } from "./task.ts";
import type { Release } from "./version.ts";

/** 0 is no limit. */
export interface Retention {
  count: number;
  days: number;
}

/** By task id. */
export type RetentionMap = ReadonlyMap<string, Retention>;

export interface Verdict {
  rule: Retention;
  reason: "count" | "age";
}

interface Dated {
  taskId: string;
  takenAt: number;
}

const WITHOUT_TASK: Retention = { count: 0, days: 30 };

export function decodeRetention(fields: Struct): Retention {
  const count = fields.integer("retention");
  const days = fields.integer("retention_days");
  return count === undefined && days === undefined ? { count: 3, days: 0 } : { count: count ?? 0, days: days ?? 0 };
}

function ruleOf(task: Task): Retention {
  const own = decodeRetention(new Struct(task.properties ?? null, "backup.taskProperties"));
  // A deleted task that had no count keeps its days, be they under 30 or unlimited.
  return task.deleted && own.count !== 0 ? { count: 0, days: Math.max(own.days, WITHOUT_TASK.days) } : own;
}

/** `tasks` are all that Manager has under one cluster id, the deleted ones too. */
export function retentionMap(tasks: Task[], release: Release): RetentionMap {
  const counts = (task: Task) => release.idleTasksKeepRetention || (task.enabled && !task.deleted);
  return new Map(tasks.filter((task) => task.type === "backup" && counts(task)).map((task) => [task.id, ruleOf(task)]));
}

function staleOfTask(instants: number[], rule: Retention, now: number): [number, Verdict][] {
  const newestFirst = [...new Set(instants)].sort((a, b) => b - a);
  return newestFirst.flatMap((instant, newer): [number, Verdict][] => {
    if (rule.days > 0 && instant < now - rule.days * DAY_MS) return [[instant, { rule, reason: "age" }]];
    return rule.count > 0 && newer >= rule.count ? [[instant, { rule, reason: "count" }]] : [];
  });
}

/** By the tag's instant alone, as in Manager: a tag that is stale for one task is purged for any that shares it. */
export function staleTags(snapshots: Dated[], rules: RetentionMap, now: number): Map<number, Verdict> {
  const taskIds = [...new Set(snapshots.map(({ taskId }) => taskId))];
  return new Map(
    taskIds.flatMap((id) => {
      const instants = snapshots.filter(({ taskId }) => taskId === id).map(({ takenAt }) => takenAt);
      return staleOfTask(instants, rules.get(id) ?? WITHOUT_TASK, now);
    }),
  );
}
