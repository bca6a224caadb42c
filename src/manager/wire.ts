import * as z from "zod/mini";
import { SHOWN_TYPES } from "../resources/task-types.ts";
import type { AnyTask, AnyType, DatabaseStatus, Registration, Run } from "../tasks/model.ts";
import { readInterval } from "../values/duration.ts";
import { wireType, ZERO_TIME } from "./task-body.ts";

// Each reader throws on a reply of another shape, which the client takes for an outage.

export const text = z.nullish(z.string());
export const id = z.string().check(z.regex(/^[0-9a-f-]{36}$/i));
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

const TYPE_OF = new Map([...SHOWN_TYPES, "restore" as const].map((type) => [wireType(type), type]));

const taskSchema = z.object({
  id,
  type: z.enum([...TYPE_OF.keys()]),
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
export const runSchema = z.object({ id, status: z.string(), cause: text, start_time: text, end_time: text });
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

/** A list is `null` when empty. Health checks and other types that the service has no use for are left out. */
export const readTaskList = (body: unknown): AnyTask[] =>
  (anyTasksSchema.parse(body) ?? []).filter(({ type }) => TYPE_OF.has(type)).map(readTask);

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

export function readTask(body: unknown): AnyTask {
  const task = taskSchema.parse(body);
  return {
    id: task.id,
    type: TYPE_OF.get(task.type) as AnyType,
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

export const asRun = (run: z.infer<typeof runSchema>): Run => ({
  id: run.id,
  status: run.status,
  cause: run.cause || undefined,
  startedAt: readTime(run.start_time),
  endedAt: readTime(run.end_time),
});

export const readRuns = (body: unknown): Run[] => z.array(runSchema).parse(body).map(asRun);

export const readCreatedId = (location: string | undefined): string => id.parse(location?.split("/").at(-1));

const statusSchema = z.nullable(
  z.array(z.object({ host_id: text, host: text, dc: text, status: text, cql_status: text, scylla_version: text })),
);

export function readDatabaseStatus(body: unknown): DatabaseStatus {
  const nodes = statusSchema.parse(body) ?? [];
  const has = (status: string) => nodes.some(({ cql_status }) => cql_status === status);
  return {
    hostIds: nodes.flatMap(({ host_id }) => host_id || []),
    nodes: nodes.map((node) => ({
      address: node.host ?? "",
      dc: node.dc ?? "",
      isUp: node.status === "UN",
      cqlStatus: node.cql_status ?? "",
      version: node.scylla_version ?? "",
    })),
    acceptsLogin: has("UNAUTHORIZED") ? false : has("UP") || undefined,
  };
}
