import type { Labels } from "./model.ts";

const PREFIX = "scylla-task-sync.dev/";

/** What this service stores in Manager. Later releases must go on reading each of these; see docs/architecture.md. */
export const LABEL = {
  ownerUid: "scylla-operator.scylladb.com/owner-uid",
  instance: `${PREFIX}instance`,
  /** In place of `instance`, on a task that the ScyllaCluster's spec does not govern. It names what does. */
  owner: `${PREFIX}owner`,

  startDate: `${PREFIX}start-date`,
  startAt: `${PREFIX}start-at`,
  scheduledSince: `${PREFIX}scheduled-since`,
  optionalFields: `${PREFIX}optional-fields`,
  windowBefore: `${PREFIX}window-before`,
  replacedRetention: `${PREFIX}replaced-retention`,
  appliedSpec: `${PREFIX}applied-spec`,
  deadline: `${PREFIX}deadline`,
  cronZone: `${PREFIX}cron-zone`,
  parked: `${PREFIX}parked`,
  retired: `${PREFIX}retired`,
  lostId: `${PREFIX}lost-id`,
  pinnedBy: `${PREFIX}pinned-by`,
  ownRetention: `${PREFIX}own-retention`,

  object: `${PREFIX}object`,
  expectedNodes: `${PREFIX}expected-nodes`,
  target: `${PREFIX}target`,
  source: `${PREFIX}source`,
  attempt: `${PREFIX}attempt`,

  database: `${PREFIX}database`,
  layouts: `${PREFIX}layouts`,
  earlierBackups: `${PREFIX}earlier-backups`,
  orphans: `${PREFIX}orphaned-snapshots`,
  provisionalId: `${PREFIX}provisional-id`,
  earlierIds: `${PREFIX}earlier-ids`,
  abandonedRestores: `${PREFIX}abandoned-restores`,
  suspendedTasks: `${PREFIX}suspended-tasks`,
  credentialsVersion: `${PREFIX}cql-credentials-version`,
  tlsVersion: `${PREFIX}cql-tls-version`,
  alternatorVersion: `${PREFIX}alternator-credentials-version`,
  tlsFlagsBefore: `${PREFIX}cql-tls-flags-before`,
} as const;

export interface Owner {
  instance: string;
  uid: string;
}

export const ownerLabels = ({ instance, uid }: Owner): Labels => ({
  [LABEL.ownerUid]: uid,
  [LABEL.instance]: instance,
});

export const isOwnedBy = (labels: Labels, { instance, uid }: Owner): boolean =>
  labels[LABEL.instance] === instance && labels[LABEL.ownerUid] === uid;

/** Every release leaves a task alone that lacks `instance`, so other controllers' tasks survive a rollback too. */
export const otherOwner = (labels: Labels): string | undefined =>
  LABEL.instance in labels ? undefined : labels[LABEL.owner];

/** Left by an earlier ScyllaCluster of the same name, under this instance or one that has handed it over. */
export const isInherited = (labels: Labels, { uid }: Owner): boolean =>
  LABEL.instance in labels && (labels[LABEL.ownerUid] ?? uid) !== uid;

/** A copy with the given labels set, or removed where the value is undefined. */
export function withLabels(labels: Labels, changes: Record<string, string | undefined>): Labels {
  const result = { ...labels };
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined) delete result[name];
    else result[name] = value;
  }
  return result;
}

// Items are percent-encoded because task names may hold commas, and sctool splits labels on them.
export const writeList = (items: string[]): string => items.map((item) => encodeItem(item)).join(" ");

export const readList = (label: string | undefined): string[] => (label ? label.split(" ").map(decodeItem) : []);

const encodeItem = (item: string): string =>
  item.replace(/[% ,]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);

const decodeItem = (item: string): string => item.replace(/%(25|20|2C)/g, (code) => decodeURIComponent(code));

const POLICY_LABELS = [LABEL.windowBefore, LABEL.replacedRetention, LABEL.credentialsVersion, LABEL.tlsVersion];

export const showsPolicy = ({ labels }: { labels: Labels }): boolean =>
  !otherOwner(labels) && POLICY_LABELS.some((name) => name in labels);
