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
export const isOfOtherDatabase = ({ target }: Pick<RestoreRecord, "target">, hostIds: string[]): boolean =>
  hostIds.length > 0 && !sharesHost(target.hosts, hostIds);

/** What is remembered of a restore whose tasks were deleted half-way. */
export interface Abandoned extends Pick<RestoreRecord, "key" | "target" | "tag"> {
  since: number;
  until: number;
}

const MOST_ABANDONED = 20;
/** Enough to know the database again. */
const MOST_HOSTS = 5;

export const readAbandoned = (labels: Labels): Abandoned[] =>
  readList(labels[LABEL.abandonedRestores]).map((item) => {
    const [key = "", tag = "", since = "", until = "", uid = "", ...hosts] = item.split("@");
    return { key, tag, since: Date.parse(since), until: Date.parse(until), target: { uid, hosts } };
  });

/** A registration's labels, with that restore among the abandoned. */
export function withAbandoned(labels: Labels, { key, tag, target, attempt }: RestoreRecord, now: number): Labels {
  const all = [...readAbandoned(labels), { key, tag, target, since: attempt?.since ?? now, until: now }];
  const items = all
    .slice(-MOST_ABANDONED)
    .map(({ key, tag, since, until, target: { uid, hosts } }) =>
      [key, tag, formatTime(since), formatTime(until), uid, ...hosts.slice(0, MOST_HOSTS)].join("@"),
    );
  return { ...labels, [LABEL.abandonedRestores]: writeList(items) };
}

/**
 * Tells whether a cluster was half restored when it took a snapshot. No backup runs while a restore holds the cluster,
 * so only one that was interrupted can have left such a snapshot. `labels` are the registration's.
 */
export function halfRestoredFilter(tasks: AnyTask[], labels: Labels = {}): (takenAt: number) => boolean {
  const interrupted = restoreRecords(tasks).flatMap((record) => {
    const { tag, attempt, finishedAt = Infinity } = record;
    return attempt && (isStranded(record) || attempt.number > 1)
      ? { tag, since: attempt.since, until: finishedAt }
      : [];
  });
  const spans = [...interrupted, ...readAbandoned(labels)];
  // A tag names a whole second.
  return (takenAt) =>
    spans.some(
      ({ tag, since, until }) =>
        takenAt + SECOND_MS > since && takenAt + SECOND_MS <= until && takenAt > timeOfTag(tag),
    );
}

const quoted = (name: string) => (/^[a-z][a-z0-9_]*$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`);

export const undoStatements = ({ tombstoneModes, views }: RestoreChanges): string[] => [
  ...tombstoneModes.map(
    ({ keyspace, table, mode }) =>
      `ALTER TABLE ${quoted(keyspace)}.${quoted(table)} WITH tombstone_gc = {'mode': '${mode.replaceAll("'", "''")}'};`,
  ),
  ...views.map((statement) => statement.replace(/;?\s*$/, ";")),
];
