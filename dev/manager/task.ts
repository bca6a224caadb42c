import { randomUUID } from "node:crypto";
import type { BackupWork } from "./backup/run.ts";
import type { NodeScan } from "./backup/validation.ts";
import { invalid, quote } from "./errors.ts";
import { type Body, bodyJson, Struct } from "./go/json.ts";
import { NIL_UUID, parseUuid } from "./go/scalars.ts";
import { formatMs, msOf } from "./go/time.ts";
import type { RepairTarget } from "./repair-target.ts";
import type { RestoreWork } from "./restore/work.ts";
import { decodeSchedule, decodeTime, EMPTY_SCHEDULE, type Schedule, wireSchedule } from "./schedule.ts";
import { wholeSecond } from "./tags.ts";
import type { Release } from "./version.ts";

const TYPES = "unknown backup restore 1_1_restore healthcheck repair tablet_repair suspend validate_backup".split(" ");
const STATUSES = "NEW RUNNING STOPPING STOPPED WAITING DONE ERROR ABORTED".split(" ");

export interface Run {
  id: string;
  status: string;
  cause?: string;
  startedAt: number;
  endedAt?: number;
  /** A run that failed before it reached the nodes has none of these, and so no progress. */
  backup?: BackupWork;
  repair?: RepairTarget;
  restore?: RestoreWork;
  validation?: NodeScan[];
}

const UUID_VERSION_AT = 14;

/** Manager's database takes only UUIDs of version 1 for a run. */
export const isRunId = (uuid: string) => uuid[UUID_VERSION_AT] === "1";

export function newRunId(): string {
  const uuid = randomUUID();
  return `${uuid.slice(0, UUID_VERSION_AT)}1${uuid.slice(UUID_VERSION_AT + 1)}`;
}

export interface Task {
  clusterId: string;
  type: string;
  id: string;
  name: string;
  labels: Record<string, string> | null;
  enabled: boolean;
  deleted: boolean;
  schedule: Schedule;
  /** Any JSON value, as sent; `undefined` if the key was absent. */
  properties: unknown;
  tags: string[] | null;
  status: string;
  successCount: number;
  errorCount: number;
  lastSuccess: number | undefined;
  lastError: number | undefined;
  /** Newest first. */
  runs: Run[];
}

export function blankTask(clusterId: string, type: string, id: string, name: string): Task {
  return {
    clusterId,
    type,
    id,
    name,
    labels: null,
    enabled: false,
    deleted: false,
    schedule: EMPTY_SCHEDULE,
    properties: undefined,
    tags: null,
    status: "",
    successCount: 0,
    errorCount: 0,
    lastSuccess: undefined,
    lastError: undefined,
    runs: [],
  };
}

/** Moves all that the task has done into the past. Its schedule stays. */
export function ageHistory(task: Task, ms: number): void {
  const earlier = (instant: number | undefined) => (instant === undefined ? undefined : instant - ms);
  task.lastSuccess = earlier(task.lastSuccess);
  task.lastError = earlier(task.lastError);
  for (const run of task.runs) {
    run.startedAt -= ms;
    run.endedAt = earlier(run.endedAt);
    if (run.backup) run.backup.takenAt = wholeSecond(run.backup.takenAt - ms);
  }
}

const oneOf = (goType: string, known: string[]) => (text: string) => {
  if (!known.includes(text)) throw invalid(`unrecognized ${goType} ${quote(text)}`);
  return text;
};

export function parseTaskType(text: string, release: Release): string {
  const isTooNew = (text === "restore" && !release.restore) || (text === "1_1_restore" && !release.oneToOneRestore);
  return oneOf("TaskType", isTooNew ? [] : TYPES)(text);
}

export const parseStatus = oneOf("Status", STATUSES);

export function decodeTask(body: Body, clusterId: string, release: Release): Task {
  const fields = new Struct(bodyJson(body), "scheduler.Task");
  const text = (key: string, parse: (text: string) => string, absent: string) => {
    const value = fields.string(key);
    return value === undefined ? absent : parse(value);
  };
  const instant = (key: string) => {
    const time = decodeTime(fields, key);
    return time && msOf(time);
  };
  text("cluster_id", parseUuid, NIL_UUID);
  return {
    clusterId,
    type: text("type", (type) => parseTaskType(type, release), ""),
    id: text("id", parseUuid, NIL_UUID),
    name: fields.string("name") ?? "",
    labels: (release.labels && fields.stringMap("labels")) || null,
    enabled: fields.bool("enabled"),
    deleted: fields.bool("deleted"),
    schedule: decodeSchedule(fields.struct("schedule", "scheduler.Schedule", "Schedule.schedule"), release),
    properties: fields.raw("properties"),
    tags: fields.strings("tags") ?? null,
    status: text("status", parseStatus, ""),
    successCount: fields.integer("success_count") ?? 0,
    errorCount: fields.integer("error_count") ?? 0,
    lastSuccess: instant("last_success"),
    lastError: instant("last_error"),
    runs: [],
  };
}

/** The database returns an empty map as `null`. */
export const storedLabels = (labels: Task["labels"]) => (labels && Object.keys(labels).length > 0 ? labels : null);

export function wireTask(task: Task, release: Release) {
  return {
    cluster_id: task.clusterId,
    type: task.type,
    id: task.id,
    name: task.name,
    labels: release.labels ? task.labels : undefined,
    enabled: task.enabled || undefined,
    deleted: task.deleted || undefined,
    schedule: wireSchedule(task.schedule, release),
    properties: (task.properties ?? {}) as Record<string, unknown>,
    Tags: task.tags,
    status: task.status,
    success_count: task.successCount,
    error_count: task.errorCount,
    last_success: task.lastSuccess === undefined ? null : formatMs(task.lastSuccess),
    last_error: task.lastError === undefined ? null : formatMs(task.lastError),
  };
}

export type TaskListItem = ReturnType<typeof wireTask> & {
  suspended: boolean;
  next_activation: string | null;
  retry: number;
};

export function wireRun(task: Task, run: Run) {
  return {
    cluster_id: task.clusterId,
    type: task.type,
    task_id: task.id,
    id: run.id,
    status: run.status,
    cause: run.cause,
    owner: "",
    start_time: formatMs(run.startedAt),
    end_time: run.endedAt === undefined ? undefined : formatMs(run.endedAt),
  };
}
