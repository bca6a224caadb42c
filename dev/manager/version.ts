const FIRST_IN = {
  restore: "3.1.0",
  taskIdFilter: "3.1.1",
  restoreHandlesViews: "3.2.0",
  credentialsListed: "3.2.1",
  cronAsJson: "3.2.6",
  hostAndTlsFlags: "3.2.6",
  pastStartAlone: "3.2.6",
  startCopiedToCron: "3.2.7",
  schemaOverCql: "3.3.0",
  labels: "3.3.1",
  backupNeedsCql: "3.3.1",
  skipSchema: "3.3.2",
  restoreTuning: "3.4.0",
  dcMapping: "3.5.0",
  restoreExcludes: "3.5.0",
  repairRefusesDownNodes: "3.5.0",
  deletedTasksFail: "3.5.1",
  repairHostParsed: "3.5.1",
  distinctTags: "3.5.1",
  cronZoneLost: "3.5.1",
  allowTaskType: "3.6.0",
  oneToOneRestore: "3.6.0",
  schemaEndpoint: "3.7.0",
  restoreMethod: "3.7.0",
  connectivityOnlyOnChange: "3.7.0",
  alternatorCredentials: "3.7.0",
  repairAllowEmpty: "3.8.0",
  suspendOptions: "3.8.0",
  localSnapshots: "3.8.0",
  cronZoneMended: "3.8.1",
  localStorage: "3.10.0",
  idleTasksKeepRetention: "3.11.0",
  retentionLock: "3.11.0",
  schemaOnlyOverCql: "3.11.0",
  refusesTemporaryManifests: "3.12.0",
};

const byNumbers = new Intl.Collator("en", { numeric: true });

/** What a given release of Manager does. */
export type Release = { version: string } & Record<keyof typeof FIRST_IN, boolean>;

export function release(version: string): Release {
  const number = /^\d+\.\d+\.\d+/.exec(version)?.[0];
  if (!number) throw new Error(`${JSON.stringify(version)} is not a Manager version such as 3.12.0`);
  const features = Object.entries(FIRST_IN).map(([feature, first]) => [feature, byNumbers.compare(number, first) >= 0]);
  return { version, ...Object.fromEntries(features) };
}

/** ScyllaDB has two lines of versions: by number, and by year. */
const scyllaSince = (numbered: string, dated: string) => (version: string) =>
  byNumbers.compare(version, /^\d{4}\./.test(version) ? dated : numbered) >= 0;

export const describesSchemaInFull = scyllaSince("6.0", "2024.2");

export const keepsSchemaInRaft = scyllaSince("5.4", "2024.1");
