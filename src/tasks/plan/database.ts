import { ownsSnapshots } from "../../resources/task-types.ts";
import { sharesHost, shortHostIds } from "../hosts.ts";
import { LABEL, readList, writeList } from "../labels.ts";
import type { HeldTask, Labels } from "../model.ts";
import { hasRun } from "../model.ts";
import { retirementOf } from "./retirement.ts";
import type { Planning } from "./step.ts";

// A uid does not identify a database: growing volumes recreates the ScyllaCluster over live data, and wiped volumes
// keep the uid. Host ids do.

export interface Database {
  /** Backups whose snapshots are of an earlier database. A run of one would push those snapshots out. */
  earlierIds: Set<string>;
  /** It may be a new one, and Manager cannot tell yet. */
  isUnverified: boolean;
  /** Nothing current is recorded for this ScyllaCluster, so the hosts are to be asked for. */
  isUnrecorded: boolean;
  /** Which of the CQL secrets in Manager were an earlier ScyllaCluster's, and not this one's to use. */
  inheritedSecrets?: "all" | "a policy's";
  label: string | undefined;
}

/** Format 2 has recorded the cluster, and with it every task that the service has stopped. */
export const hasRecordedHosts = (labels: Labels): boolean => readList(labels[LABEL.database]).length > 1;

/** With no hosts recorded, it still says which ScyllaCluster the registration was made for. */
export const databaseLabelOf = (records: Labels): string | undefined =>
  records[LABEL.database] ?? (LABEL.instance in records ? records[LABEL.ownerUid] : undefined);

/** `tasks` are ours, retired ones too. */
export function identifyDatabase(tasks: HeldTask[], planning: Planning): Database {
  const { records, facts, hostsUnknownSince = Infinity } = planning;
  const { uid } = planning.owner;
  const [recordedUid = uid, ...recorded] = readList(databaseLabelOf(records));
  const hosts = shortHostIds(facts.database?.hostIds ?? []);
  const isRecreated = recordedUid !== uid;
  const isNew = recorded.length ? hosts.length > 0 && !sharesHost(recorded, hosts) : isRecreated;
  // Runs fail while the database is down, and then purge nothing. One that succeeds unchecked must be the last.
  const hasRunUnchecked = tasks.some((task) => ownsSnapshots(task) && (task.runs.lastSuccess ?? 0) > hostsUnknownSince);
  const isUnverified = (isRecreated || hasRunUnchecked) && !isNew && hosts.length === 0;

  const noted = readList(records[LABEL.earlierBackups]);
  const isInheritedUnseen = ({ labels }: HeldTask) =>
    recorded.length === 0 &&
    (LABEL.instance in labels || LABEL.retired in labels) &&
    (labels[LABEL.ownerUid] ?? uid) !== uid;
  const isEarlier = (task: HeldTask) =>
    noted.includes(task.id) ||
    retirementOf(task)?.isOfEarlierDatabase ||
    ((isNew || isInheritedUnseen(task)) && facts.hasSnapshots(task));

  const isSettled = hosts.length > 0 || isNew;
  return {
    earlierIds: new Set(tasks.filter(isEarlier).map(({ id }) => id)),
    isUnverified,
    isUnrecorded: isRecreated || recorded.length === 0 || hostsUnknownSince < Infinity,
    inheritedSecrets: isRecreated && isSettled ? (isNew ? "all" : "a policy's") : undefined,
    label: isSettled ? writeList([uid, ...hosts]) : records[LABEL.database],
  };
}

export const awaitsVerification = (task: HeldTask, { isUnverified }: Database): boolean =>
  isUnverified && ownsSnapshots(task) && hasRun(task);
