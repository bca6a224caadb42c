import * as z from "zod/mini";
import type { TaskType } from "../resources/task-types.ts";
import { TASK_TYPES } from "../resources/task-types.ts";
import type { DatabaseStatus, HeldTask, Registration, Run, RunProgress, Snapshot } from "../tasks/model.ts";
import { readInterval } from "../values/duration.ts";
import { ZERO_TIME } from "./task-body.ts";

// Each reader throws on a reply of another shape, which the client takes for an outage.

const text = z.nullish(z.string());
const id = z.string().check(z.regex(/^[0-9a-f-]{36}$/i));
const labels = z.nullish(z.record(z.string(), z.string()));

const clusterSchema = z.object({
  id,
  name: text,
  host: text,
  port: z.nullish(z.number()),
  auth_token: text,
  labels,
  force_tls_disabled: z.nullish(z.boolean()),
  force_non_ssl_session_port: z.nullish(z.boolean()),
  username: text,
  alternator_access_key_id: text,
});

const taskSchema = z.object({
  id,
  type: z.enum(TASK_TYPES),
  name: text,
  labels,
  enabled: z.nullish(z.boolean()),
  schedule: z.object({
    cron: text,
    timezone: text,
    interval: text,
    start_date: text,
    num_retries: z.nullish(z.number()),
    retry_wait: text,
    window: z.nullish(z.array(z.string())),
  }),
  properties: z.nullish(z.record(z.string(), z.unknown())),
  status: text,
  last_success: text,
  last_error: text,
  next_activation: text,
  retry: z.nullish(z.number()),
  suspended: z.nullish(z.boolean()),
});

const anyTasksSchema = z.nullable(z.array(z.custom<{ type: string }>((item) => typeof Object(item).type === "string")));
const cronSchema = z.object({ spec: z.string(), start_date: text });
const runSchema = z.object({ id, status: z.string(), cause: text, start_time: text, end_time: text });
const versionSchema = z.object({ version: z.string() });

const NO_TIME = Date.parse(ZERO_TIME);

function readTime(value: string | null | undefined): number | undefined {
  const at = value ? Date.parse(value) : NO_TIME;
  if (Number.isNaN(at)) throw new Error("not a time");
  return at === NO_TIME ? undefined : at;
}

export const readVersion = (body: unknown): string => versionSchema.parse(body).version;

const asRegistration = (cluster: z.infer<typeof clusterSchema>): Registration => ({
  id: cluster.id,
  name: cluster.name ?? "",
  host: cluster.host ?? "",
  port: cluster.port ?? undefined,
  token: cluster.auth_token ?? "",
  labels: cluster.labels ?? {},
  forceTlsDisabled: cluster.force_tls_disabled ?? false,
  forceNonSslPort: cluster.force_non_ssl_session_port ?? false,
});

export const readRegistration = (body: unknown): Registration => asRegistration(clusterSchema.parse(body));

export interface ListedCluster {
  registration: Registration;
  /** Only the list shows these, and it says nothing of a certificate. */
  secrets: ClusterSecret[];
}

export const readClusterList = (body: unknown): ListedCluster[] =>
  z
    .array(clusterSchema)
    .parse(body)
    .map((cluster) => ({
      registration: asRegistration(cluster),
      secrets: [
        ...(cluster.username ? (["cql_creds"] as const) : []),
        ...(cluster.alternator_access_key_id ? (["alternator_creds"] as const) : []),
      ],
    }));

/** Manager keeps those that a PUT leaves out. The certificate and key are in base64. */
export type DatabaseCredentials = Partial<
  Record<
    "username" | "password" | `ssl_user_${"cert" | "key"}_file` | `alternator_${"access_key_id" | "secret_access_key"}`,
    string
  >
>;

/** Each pair of credentials, by the parameter that deletes it. */
export type ClusterSecret = "cql_creds" | "ssl_user_cert" | "alternator_creds";

export const registrationBody = (registration: Registration, credentials: DatabaseCredentials = {}) => ({
  id: registration.id,
  name: registration.name,
  host: registration.host,
  port: registration.port,
  auth_token: registration.token,
  labels: registration.labels,
  force_tls_disabled: registration.forceTlsDisabled,
  force_non_ssl_session_port: registration.forceNonSslPort,
  ...credentials,
});

/** The backups and repairs of a list, which is `null` when empty. */
export const readTaskList = (body: unknown): HeldTask[] =>
  (anyTasksSchema.parse(body) ?? []).filter(({ type }) => TASK_TYPES.includes(type as TaskType)).map(readTask);

function readSchedule(schedule: z.infer<typeof taskSchema>["schedule"]) {
  const cron = schedule.cron?.startsWith("{") ? cronSchema.parse(JSON.parse(schedule.cron)) : undefined;
  // A cron goes by its own copy of the start date.
  const cronStartsAt = cron?.spec ? readTime(cron.start_date) : undefined;
  return {
    cron: cron?.spec ?? schedule.cron ?? "",
    cronStart: cronStartsAt === undefined ? undefined : (cron?.start_date ?? undefined),
    timezone: schedule.timezone ?? "",
    intervalSeconds: readInterval(schedule.interval ?? ""),
    start: cronStartsAt ?? readTime(schedule.start_date),
    numRetries: schedule.num_retries ?? 0,
    retryWaitSeconds: readInterval(schedule.retry_wait ?? ""),
    window: schedule.window ?? [],
  };
}

export function readTask(body: unknown): HeldTask {
  const task = taskSchema.parse(body);
  return {
    id: task.id,
    type: task.type,
    name: task.name ?? "",
    labels: task.labels ?? {},
    enabled: task.enabled ?? false,
    ...readSchedule(task.schedule),
    properties: task.properties ?? {},
    runs: {
      status: task.status ?? "",
      lastSuccess: readTime(task.last_success),
      lastError: readTime(task.last_error),
      nextRun: readTime(task.next_activation),
      isRetryPending: Boolean(task.retry && task.next_activation),
      clusterSuspended: task.suspended ?? false,
    },
  };
}

const asRun = (run: z.infer<typeof runSchema>): Run => ({
  id: run.id,
  status: run.status,
  cause: run.cause || undefined,
  startedAt: readTime(run.start_time),
  endedAt: readTime(run.end_time),
});

export const readRuns = (body: unknown): Run[] => z.array(runSchema).parse(body).map(asRun);

const amount = z.nullish(z.number());
const progressSchema = z.object({
  run: runSchema,
  // A backup counts bytes, and a repair token ranges.
  progress: z.nullish(
    z.object({
      snapshot_tag: text,
      size: amount,
      uploaded: amount,
      skipped: amount,
      token_ranges: amount,
      success: amount,
    }),
  ),
});

export function readProgress(body: unknown): RunProgress {
  const { run, progress } = progressSchema.parse(body);
  const { snapshot_tag: tag, size, uploaded, skipped, token_ranges: ranges, success } = progress ?? {};
  const [done, total] = [(uploaded ?? 0) + (skipped ?? 0) + (success ?? 0), size || ranges];
  return {
    ...asRun(run),
    percent: total ? Math.min(100, Math.floor((100 * done) / total)) : undefined,
    snapshotTag: tag || undefined,
    snapshotAt: tag ? readTagTime(tag) : undefined,
  };
}

export const readCreatedId = (location: string | undefined): string => id.parse(location?.split("/").at(-1));

const statusSchema = z.nullable(z.array(z.object({ host_id: text, cql_status: text })));

export function readDatabaseStatus(body: unknown): DatabaseStatus {
  const nodes = statusSchema.parse(body) ?? [];
  const has = (status: string) => nodes.some(({ cql_status }) => cql_status === status);
  return {
    hostIds: nodes.flatMap(({ host_id }) => host_id || []),
    acceptsLogin: has("UNAUTHORIZED") ? false : has("UP") || undefined,
  };
}

const listingSchema = z.nullable(
  z.array(z.object({ task_id: id, snapshot_info: z.nullish(z.array(z.object({ snapshot_tag: z.string() }))) })),
);

export const readSnapshots = (body: unknown): Snapshot[] =>
  (listingSchema.parse(body) ?? []).flatMap(({ task_id: taskId, snapshot_info }) =>
    (snapshot_info ?? []).map(({ snapshot_tag }) => ({ taskId, takenAt: readTagTime(snapshot_tag) })),
  );

/** A tag names the second, in UTC, at which the snapshot was taken. */
function readTagTime(tag: string): number {
  const at = Date.parse(tag.replace(/^sm_(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)UTC$/, "$1-$2-$3T$4:$5:$6Z"));
  if (Number.isNaN(at)) throw new Error("not a snapshot tag");
  return at;
}
