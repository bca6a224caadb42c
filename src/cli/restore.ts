import type { RestorePreview, RestoreSpec, RestoreView } from "../api/shapes.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf, parseKey } from "../resources/names.ts";
import { SCYLLA_RESTORE } from "../resources/restore.ts";
import { formatSize } from "../shared/size.ts";
import { counted } from "../shared/text.ts";
import { ApiClient, asRefused, Refused } from "./api-client.ts";
import { chooseCluster, EXIT } from "./api-options.ts";
import { printJson, printLines, printToStderr, relativeTime } from "./api-output.ts";
import { agrees, requireSomeoneToAsk } from "./ask.ts";
import { follow } from "./follow.ts";
import type { JobKind, JobOptions } from "./jobs.ts";
import { createJob, jobsPath, printManifest, requireDryRunForYaml, seeThrough } from "./jobs.ts";

export const RESTORES: JobKind = {
  kind: SCYLLA_RESTORE,
  plural: "restores",
  stopping: ", which leaves the cluster half restored if it has begun",
};

type SpecFlags = Omit<RestoreSpec, "cluster" | "from" | "dcMapping" | "attempt">;

export interface RestoreOptions extends JobOptions, SpecFlags {
  from?: string;
  backup?: string;
  location?: string[];
  clusterId?: string;
  dcMapping?: string[];
  cluster?: string;
  yes?: boolean;
}

const NOTHING_CHANGED = "Nothing was changed.";

/** Returns the exit code. */
export async function restore(name: string, options: RestoreOptions): Promise<number> {
  requireDryRunForYaml(options);
  requireSomeoneToAsk(options);
  const client = await ApiClient.open(options);
  const cluster = await chooseCluster(name, options);
  const preview = await askForPreview(client, cluster, options);
  if (preview instanceof Refused) {
    const remedy = preview.wouldWait ? " Try again later, or pass --wait." : "";
    const verb = preview.wouldWait ? "cannot begin yet" : "is refused";
    printToStderr([`The restore ${verb}: ${preview.detail}`, NOTHING_CHANGED + remedy]);
    return EXIT.trouble;
  }

  (options.output ? printToStderr : printLines)(describePreview(preview));
  if (options.dryRun) {
    if (options.output === "yaml") printManifest(RESTORES, preview);
    if (options.output === "json") printJson(preview);
    return EXIT.fine;
  }
  if (!options.yes && !(await agrees(`Restore into ${keyOf(cluster)}?`))) throw new Error("nothing was restored");
  return seeRestoreThrough(client, await createJob(client, RESTORES, preview), options);
}

export async function seeRestoreThrough(client: ApiClient, job: RestoreView, options: JobOptions): Promise<number> {
  const { last, code } = await seeThrough(client, RESTORES, job, options);
  if (code !== EXIT.fine && last.status.startedAt && !["TaskLost", "Abandoned"].includes(last.status.reason ?? "")) {
    const command = `scylla-task-sync restore continue ${keyOf(job)} --cluster ${job.spec.cluster} --wait`;
    printToStderr([`Once the cause is put right, \`${command}\` goes on from where it stopped.`]);
  }
  return code;
}

function askForPreview(client: ApiClient, cluster: ObjectName, options: RestoreOptions) {
  const call = { query: { dryRun: "true" }, body: { name: options.name, spec: specOf(cluster, options) } };
  const read = () => client.call<RestorePreview>("POST", jobsPath(RESTORES, cluster), call).catch(asRefused);
  // Only a service that has answered once is waited for, so that a wrong --server fails at once.
  const progressOf = (answer: RestorePreview | Refused) =>
    answer instanceof Refused && answer.wouldWait ? { note: answer.detail } : undefined;
  return read().then((first) =>
    options.wait && progressOf(first) ? follow({ read, progressOf, farewell: NOTHING_CHANGED }) : first,
  );
}

function specOf(cluster: ObjectName, options: RestoreOptions): Omit<RestoreSpec, "cluster"> {
  const { backup, location, clusterId, snapshot, before, keyspace, into, merge, allowIncomplete } = options;
  const { rateLimit, parallel, batchSize } = options;
  const from = { ...readSource(options.from, cluster), backup, location, clusterId };
  return {
    from: Object.values(from).some((value) => value !== undefined) ? from : undefined,
    ...{ snapshot, before, keyspace, into, merge, allowIncomplete, rateLimit, parallel, batchSize },
    dcMapping: options.dcMapping && readMapping(options.dcMapping),
  };
}

function readSource(text: string | undefined, { namespace }: ObjectName) {
  if (text === undefined) return {};
  const source = parseKey(text.includes("/") ? text : `${namespace}/${text}`);
  if (source) return { namespace: source.namespace === namespace ? undefined : source.namespace, cluster: source.name };
  const expected = "expected NAME or NAMESPACE/NAME; a bucket goes in --location, and a tag in --snapshot";
  throw new Error(`--from ${JSON.stringify(text)} is not a ScyllaCluster; ${expected}`);
}

function readMapping(flags: string[]): Record<string, string> {
  const mapping = new Map<string, string>();
  for (const pair of flags.flatMap((flag) => flag.split(","))) {
    const [, source, target] = /^\s*([^=\s]+)\s*=\s*([^=\s]+)\s*$/.exec(pair) ?? [];
    if (!source || !target || mapping.has(source))
      throw new Error(
        `--dc-mapping ${JSON.stringify(pair)} is not valid; expected SOURCE=TARGET, once for each source`,
      );
    mapping.set(source, target);
  }
  return Object.fromEntries(mapping);
}

function describePreview({ namespace, spec, status }: RestorePreview): string[] {
  const { takenAt = "", tables = [], tableCount = 0, location = [], checks = [] } = status;
  const more = tableCount > tables.length ? ` and ${tableCount - tables.length} more` : "";
  const steps = spec.into === "ExistingTables" ? "load" : "make the schema, then load";
  return [
    `Into:      ${keyOf({ namespace, name: spec.cluster })}`,
    `From:      ${status.sourceCluster ?? `the cluster id ${status.sourceClusterId}`}, in ${location.join(", ")}`,
    `Snapshot:  ${status.snapshotTag}, taken ${takenAt} (${relativeTime(takenAt)}), ${formatSize(status.size ?? 0)}`,
    `Steps:     ${steps} ${counted(tableCount, "table")}: ${tables.join(", ")}${more}`,
    ...checks.map((check, index) => `${index ? "       " : "Checks:"}    ${check}`),
  ];
}
