import { stringify } from "yaml";
import type { JobView } from "../api/shapes.ts";
import type { JobStatus } from "../resources/job.ts";
import { apiVersionOf, type Kind } from "../resources/kind.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import { messageOf } from "../shared/log.ts";
import { type ApiClient, clusterPath, Unavailable } from "./api-client.ts";
import { type ApiOptions, EXIT } from "./api-options.ts";
import { printJson, printLines } from "./api-output.ts";
import { followStarted } from "./follow.ts";

// What `backup` and `restore` share: each makes an object, and may follow it.

export interface JobOptions extends ApiOptions {
  name?: string;
  wait?: boolean;
  dryRun?: boolean;
}

export interface JobKind {
  kind: Kind;
  /** Its part of the REST API's paths. */
  plural: "backups" | "restores";
  /** What else deleting the object does. */
  stopping: string;
}

type AnyJob = JobView<{ cluster: string }, JobStatus & { percent?: number }>;
type Draft = Pick<AnyJob, "namespace" | "name" | "spec">;

export const jobsPath = ({ plural }: JobKind, cluster: ObjectName): string => `${clusterPath(cluster)}/${plural}`;

const clusterOf = ({ namespace, spec }: Draft): ObjectName => ({ namespace, name: spec.cluster });

const kubectl = (verb: string, { kind }: JobKind, { namespace, name }: ObjectName) =>
  `\`kubectl -n ${namespace} ${verb} ${kind.kind.toLowerCase()} ${name}\``;

/** Someone who forgets --dry-run beside `-o yaml` must not start the work. */
export function requireDryRunForYaml({ output, dryRun }: JobOptions): void {
  if (output === "yaml" && !dryRun) throw new Error("-o yaml prints the object for Git, and needs --dry-run");
}

export function printManifest({ kind }: JobKind, { namespace, name, spec }: Draft): void {
  const { cluster, ...rest } = spec;
  const object = { apiVersion: apiVersionOf(kind), kind: kind.kind, metadata: { namespace, name } };
  // kubectl reads YAML 1.1, in which a keyspace named `no` needs quotes.
  const text = stringify({ ...object, spec: { cluster, ...rest } }, { version: "1.1" });
  printLines(text.trimEnd().split("\n"));
}

/** Makes the object that a dry run has named, so that it can be looked for if the answer is lost. */
export const createJob = <Job extends AnyJob>(client: ApiClient, kind: JobKind, draft: Draft): Promise<Job> =>
  client
    .call<Job>("POST", jobsPath(kind, clusterOf(draft)), { body: { name: draft.name, spec: draft.spec } })
    .catch((error) => {
      if (!(error instanceof Unavailable)) throw error;
      throw new Error(`${messageOf(error)}. It may have begun all the same; ${kubectl("get", kind, draft)} tells`);
    });

/** Says that the work has been asked for or, with --wait, how it has ended. */
export async function seeThrough<Job extends AnyJob>(client: ApiClient, kind: JobKind, job: Job, options: JobOptions) {
  const subject = `${kind.kind.kind} ${keyOf(job)}`;
  const last = options.wait
    ? await followStarted<Job>({
        read: () => client.call("GET", `${jobsPath(kind, clusterOf(job))}/${job.name}`),
        progressOf,
        farewell: `The ${subject} goes on. ${kubectl("get", kind, job)} shows it, and ${kubectl("delete", kind, job)} stops it${kind.stopping}.`,
      })
    : job;
  const { phase = "", message } = last.status;
  if (options.output === "json") printJson(last);
  else if (options.wait) printLines([`${subject} ${phase.toLowerCase()}: ${message}`]);
  else printLines([`${subject} is under way; ${kubectl("get", kind, job)} shows how far`]);
  return { last, code: !options.wait || phase === "Succeeded" ? EXIT.fine : EXIT.trouble };
}

function progressOf({ ended, status: { phase, percent = 0, message } }: AnyJob) {
  if (ended) return undefined;
  // A failure that has not ended the work is that of the attempt before.
  if (!phase || phase === "Failed") return { note: "waiting for the service to take it up" };
  return { percent: phase === "Pending" ? undefined : percent, note: message };
}
