import type { BackupView } from "../api/shapes.ts";
import { SCYLLA_BACKUP } from "../resources/backup.ts";
import { keyOf } from "../resources/names.ts";
import { ApiClient, asRefused, Refused } from "./api-client.ts";
import { chooseCluster, EXIT } from "./api-options.ts";
import { printJson, printLines, printToStderr } from "./api-output.ts";
import type { JobKind, JobOptions } from "./jobs.ts";
import { createJob, jobsPath, printManifest, requireDryRunForYaml, seeThrough } from "./jobs.ts";

const BACKUPS: JobKind = { kind: SCYLLA_BACKUP, plural: "backups", stopping: "" };

interface BackupOptions extends JobOptions {
  like?: string;
  location?: string[];
  keyspace?: string[];
  dc?: string[];
  keepDays?: number;
}

/** Returns the exit code. */
export async function backup(name: string, options: BackupOptions): Promise<number> {
  requireDryRunForYaml(options);
  const client = await ApiClient.open(options);
  const cluster = await chooseCluster(name, options);
  const { like, location, keyspace, dc, keepDays } = options;
  const call = {
    query: { dryRun: "true" },
    body: { name: options.name, spec: { like, location, keyspace, dc, keepDays } },
  };
  const draft = await client.call<BackupView>("POST", jobsPath(BACKUPS, cluster), call).catch(asRefused);
  if (draft instanceof Refused) {
    printToStderr([`The backup is refused: ${draft.detail}`]);
    return EXIT.trouble;
  }
  if (!options.dryRun)
    return (await seeThrough(client, BACKUPS, await createJob(client, BACKUPS, draft), options)).code;

  if (draft.status.message) printToStderr([`warning: ${draft.status.message}`]);
  if (options.output === "yaml") printManifest(BACKUPS, draft);
  else if (options.output === "json") printJson(draft);
  else printLines([`${SCYLLA_BACKUP.kind} ${keyOf(draft)} would be created; -o yaml prints it`]);
  return EXIT.fine;
}
