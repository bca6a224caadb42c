import type { BackupSpec } from "../../resources/backup.ts";
import { DEFAULT_KEEP_DAYS } from "../../resources/backup.ts";
import { Impossible } from "../../snapshots/setbacks.ts";
import type { AnyTask, HeldTask, Task } from "../../tasks/model.ts";
import { isBackup } from "../../tasks/model.ts";
import { isOnDemand } from "../../tasks/on-demand.ts";
import { retirementOf } from "../../tasks/plan/retirement.ts";

/** What says where and how a snapshot is taken, as against what is done with older ones. */
const COPIED = [
  "location",
  "dc",
  "keyspace",
  "rate_limit",
  "snapshot_parallel",
  "upload_parallel",
  "transfers",
  "method",
];

export function backupProperties(spec: BackupSpec, tasks: AnyTask[]): Task["properties"] {
  const { location, keyspace, dc, keepDays = DEFAULT_KEEP_DAYS } = spec;
  const model = location ? {} : findModel(spec.like, tasks).properties;
  const fields = [...COPIED.map((name) => [name, model[name]]), ...Object.entries({ location, keyspace, dc })];
  return {
    ...Object.fromEntries(fields.filter(([, value]) => value !== undefined)),
    retention: 0,
    retention_days: keepDays,
  };
}

function findModel(like: string | undefined, tasks: AnyTask[]): HeldTask {
  const backups = tasks.filter(isBackup).filter((task) => !isOnDemand(task) && !retirementOf(task));
  const [found, another] = backups.filter(({ name }) => like === undefined || name === like);
  if (found && !another) return found;
  const names = backups.slice(0, 20).map(({ name }) => JSON.stringify(name));
  const choice = names.length ? `set like to one of ${names.join(", ")}, or give a location` : "give a location";
  if (like !== undefined)
    throw new Impossible(
      "UnknownBackup",
      `Manager holds no backup ${JSON.stringify(like)} for this cluster; ${choice}`,
    );
  throw new Impossible(
    "NoLocation",
    `the cluster has ${found ? "several backups" : "no backup"} to take the location from; ${choice}`,
  );
}
