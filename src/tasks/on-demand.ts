import { SCYLLA_BACKUP } from "../resources/backup.ts";
import { DAY_MS } from "../shared/time.ts";
import { LABEL, otherOwner, readList } from "./labels.ts";
import type { AnyTask, HeldTask } from "./model.ts";

// A ScyllaBackup has a task of its own. It stays enabled, with no schedule, since before 3.11 Manager drops the retention
// of a disabled one.

export const isOnDemand = ({ labels }: AnyTask): boolean => otherOwner(labels) === SCYLLA_BACKUP.kind;

/** The ScyllaBackup that made it. */
export function requestOf({ labels }: AnyTask): { name: string; uid: string } {
  const [name = "", uid = ""] = readList(labels[LABEL.object]);
  return { name, uid };
}

export const keepDaysOf = ({ properties }: HeldTask): number => Number(properties.retention_days ?? 0);

export const keptUntil = (from: number, keepDays: number): number => (keepDays ? from + keepDays * DAY_MS : Infinity);
