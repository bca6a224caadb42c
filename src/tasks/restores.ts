import { SCYLLA_RESTORE } from "../resources/restore.ts";
import { addToGroup } from "../shared/grouping.ts";
import { formatTime, SECOND_MS } from "../shared/time.ts";
import { timeOfTag } from "../values/tag.ts";
import { sharesHost } from "./hosts.ts";
import { LABEL, otherOwner, readList, writeList } from "./labels.ts";
import type { AnyTask, Labels, RestoreChanges } from "./model.ts";
import { hasRun } from "./model.ts";

// A restore's tasks in Manager are its record, which outlasts the object and Redis. A task is enabled for as long as the
// restore holds the cluster, since disabling is the one write that Manager takes when the nodes or the snapshot are gone.

export type RestoreStep = "schema" | "tables";

/** What a restore's tasks are labelled with when they are made. */
export interface RestoreOrigin {
  /** The ScyllaRestore's `namespace/name`. */
  key: string;
  /** Of the fields of its spec that cannot change. */
  digest: string;
  /** The ScyllaCluster's uid, and the beginning of each host id. */
  target: { uid: string; hosts: string[] };
  /** `key` is absent where the restore has no leave to make that cluster keep its snapshots. */
  source: { id: string; key?: string };
}

/** What a task is labelled with each time that it is enabled. */
export interface Attempt {
  number: number;
  /** When the first attempt began. */
  since: number;
  /** The latest run before this attempt. */
  afterRun: string;
  /** The cluster's suspension is this restore's own. */
  suspends: boolean;
}

export interface RestoreRecord extends RestoreOrigin, Partial<Record<RestoreStep, AnyTask>> {
  tasks: AnyTask[];
  tag: string;
  buckets: string[];
  /** The latest. */
  attempt?: Attempt;
  isActive: boolean;
  /** The database may have been changed. */
  hasBegun: boolean;
  finishedAt?: number;
}

export const restoreLabels = ({ key, digest, target, source }: RestoreOrigin): Labels => ({
  [LABEL.owner]: SCYLLA_RESTORE.kind,
  [LABEL.object]: writeList([key, digest]),
  [LABEL.target]: writeList([target.uid, ...target.hosts]),
  [LABEL.source]: writeList([source.id, source.key ?? []].flat()),
});

export const attemptLabel = ({ number, since, afterRun, suspends }: Attempt): string =>
  writeList([String(number), formatTime(since), afterRun, ...(suspends ? ["suspends"] : [])]);

export function attemptOf({ labels }: AnyTask): Attempt | undefined {
  const [number, since = "", afterRun = "", suspends] = readList(labels[LABEL.attempt]);
  return number
    ? { number: Number(number), since: Date.parse(since), afterRun, suspends: Boolean(suspends) }
    : undefined;
}

export function restoreRecords(tasks: AnyTask[]): RestoreRecord[] {
  const groups = new Map<string, AnyTask[]>();
  for (const task of tasks) {
    if (task.type !== "restore" || otherOwner(task.labels) !== SCYLLA_RESTORE.kind) continue;
    addToGroup(groups, `${task.labels[LABEL.object]} ${task.labels[LABEL.target]}`, task);
  }
  return [...groups.values()].map(asRecord);
}

function asRecord(tasks: AnyTask[]): RestoreRecord {
  const schema = tasks.find(({ properties }) => properties.restore_schema);
  const tables = tasks.find(({ properties }) => properties.restore_tables);
  const { labels = {}, properties = {} } = tables ?? schema ?? {};
  const [key = "", digest = ""] = readList(labels[LABEL.object]);
  const [uid = "", ...hosts] = readList(labels[LABEL.target]);
  const [id = "", sourceKey] = readList(labels[LABEL.source]);
  return {
    ...{ key, digest, tasks, schema, tables },
    target: { uid, hosts },
    source: { id, key: sourceKey },
    tag: String(properties.snapshot_tag),
    buckets: [properties.location].flat().map(String),
    attempt: (tables && attemptOf(tables)) ?? (schema && attemptOf(schema)),
    isActive: tasks.some(({ enabled }) => enabled),
    hasBegun: tasks.some(hasRun),
    finishedAt: tables?.runs.lastSuccess,
  };
}

export const isOpen = ({ finishedAt }: RestoreRecord): boolean => finishedAt === undefined;

/** It has stopped half-way. */
export const isStranded = (record: RestoreRecord): boolean => isOpen(record) && record.hasBegun && !record.isActive;

/** False where the hosts are not known. */
export const isOfOtherDatabase = ({ target }: RestoreRecord, hostIds: string[]): boolean =>
  hostIds.length > 0 && !sharesHost(target.hosts, hostIds);

/** No backup runs while a restore holds the cluster, so only one that was interrupted can have left such a snapshot. */
export const wasHalfRestoredAt = (records: RestoreRecord[], takenAt: number): boolean =>
  records.some((record) => {
    const { attempt, finishedAt = Infinity } = record;
    if (!attempt || !(isStranded(record) || attempt.number > 1)) return false;
    // A tag names a whole second.
    const latest = takenAt + SECOND_MS;
    return latest > attempt.since && latest <= finishedAt && takenAt > timeOfTag(record.tag);
  });

const quoted = (name: string) => (/^[a-z][a-z0-9_]*$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`);

export const undoStatements = ({ tombstoneModes, views }: RestoreChanges): string[] => [
  ...tombstoneModes.map(
    ({ keyspace, table, mode }) =>
      `ALTER TABLE ${quoted(keyspace)}.${quoted(table)} WITH tombstone_gc = {'mode': '${mode.replaceAll("'", "''")}'};`,
  ),
  ...views.map((statement) => statement.replace(/;?\s*$/, ";")),
];
