import type { Restore, RestoreSpec, RestoreStatus } from "../../resources/restore.ts";
import { INCOMPLETE, LEFT_EMPTY, PASSED_OVER, tagOf } from "../../resources/restore.ts";
import { fingerprint } from "../../shared/fingerprint.ts";
import { counted } from "../../shared/text.ts";
import { formatTime } from "../../shared/time.ts";
import { Impossible } from "../../snapshots/setbacks.ts";
import type { RunProgress } from "../../tasks/model.ts";
import type { RestoreRecord, RestoreStep } from "../../tasks/restores.ts";
import { attemptOf } from "../../tasks/restores.ts";
import { makesSchema } from "./choice.ts";

export const askedAttempt = ({ attempt }: RestoreSpec): number => Math.max(1, attempt ?? 1);

/** After a failure only a raised attempt goes on, so that no revert or stray edit restores unasked. */
export function isAtRest({ spec, status, generation }: Restore): boolean {
  const isEdited = status.observedGeneration !== generation;
  if (status.phase === "Checked") return !isEdited;
  if (status.phase !== "Failed") return status.phase === "Succeeded";
  const isRechecked = isEdited && !status.startedAt && (spec.dryRun === true || status.reason === "InvalidSpec");
  return askedAttempt(spec) <= (status.attempt ?? 1) && !isRechecked;
}

/** Of what says which data goes where. */
export const digestOf = ({ from = {}, keyspace, merge, dcMapping = {}, ...spec }: RestoreSpec): string =>
  fingerprint([
    [from.namespace, from.cluster, from.backup, from.location, from.clusterId],
    [tagOf(spec), spec.before],
    [keyspace, makesSchema(spec), merge === true, Object.entries(dcMapping).sort()],
  ]);

export const stepOf = (spec: RestoreSpec, record: RestoreRecord | undefined): RestoreStep =>
  makesSchema(spec) && !record?.tables && record?.schema?.runs.lastSuccess === undefined ? "schema" : "tables";

export type Next = "succeed" | "follow" | "launch" | Impossible;

/** `run` is the latest of the step's task, if there is such a task. */
export function nextMove(
  spec: RestoreSpec,
  attempt: number,
  record: RestoreRecord | undefined,
  run: RunProgress | undefined,
): Next {
  if (record?.finishedAt !== undefined) return "succeed";
  if (!record?.hasBegun) return isStarted(spec, record, run) ? "follow" : "launch";
  if (!record.isActive) return attempt > (record.attempt?.number ?? 0) && !spec.dryRun ? "launch" : endOf(run);
  if (!run || !isStarted(spec, record, run))
    return spec.dryRun ? new Impossible("Stopped", "dryRun was set after the restore had begun") : "launch";
  return ["ERROR", "STOPPING", "STOPPED"].includes(run.status) ? endOf(run) : "follow";
}

function isStarted(spec: RestoreSpec, record: RestoreRecord | undefined, run: RunProgress | undefined): boolean {
  const task = record?.[stepOf(spec, record)];
  return task?.enabled === true && run !== undefined && run.status !== "NEW" && run.id !== attemptOf(task)?.afterRun;
}

const endOf = (run: RunProgress | undefined): Impossible =>
  run?.status === "ERROR"
    ? new Impossible("RunFailed", `the run failed: ${run.cause ?? "Manager gives no cause"}`)
    : new Impossible("Stopped", "the restore was stopped, in Manager or by deleting this object or its cluster");

const STAGES: Record<string, string> = {
  DROP_VIEWS: "dropping the views, which are made again at the end",
  DISABLE_TGC: "turning tombstone_gc off",
  DATA: "loading the tables",
  REPAIR: "repairing the tables",
  ENABLE_TGC: "turning tombstone_gc on again",
  RECREATE_VIEWS: "making the views again",
};

/** Manager counts only the loading, so it would show 100 for all of the repair. */
export function progressStatus(
  step: RestoreStep,
  { stage, percent = 0 }: Pick<RunProgress, "stage" | "percent">,
): RestoreStatus {
  if (step === "schema")
    return { phase: "RestoringSchema", reason: undefined, message: "making the schema", percent: 0 };
  const message = STAGES[stage ?? ""] ?? "preparing to load the tables";
  return { phase: "RestoringTables", reason: undefined, message, stage, percent: Math.min(percent, 99) };
}

export function successStatus(
  record: RestoreRecord,
  spec: RestoreSpec,
  { checks = [], unfitNewer }: RestoreStatus,
): RestoreStatus {
  const tableCount = [record.tables?.properties.keyspace].flat().length;
  const caveats = [
    ...(spec.merge
      ? ["it was merged with what they held, in which newer writes and deletions win, so this is no rollback"]
      : []),
    ...(unfitNewer ? [`${PASSED_OVER}: ${unfitNewer}`] : []),
    ...checks.filter((check) => check.startsWith(LEFT_EMPTY) || check.startsWith(INCOMPLETE)),
  ];
  return {
    ...{ phase: "Succeeded", reason: undefined, stage: undefined, undo: undefined, percent: 100, tableCount },
    message: [`restored ${counted(tableCount, "table")} from ${record.tag}`, ...caveats].join("; "),
    endedAt: formatTime(record.finishedAt ?? 0),
  };
}

/** What a failure has left, and how to go on. */
export function describeFailure(
  { reason, message }: Impossible,
  name: string,
  attempt: number,
  hasBegun: boolean,
): string {
  const goOn = `set attempt to ${attempt + 1}`;
  if (["NameUsed", "TaskLost", "Abandoned"].includes(reason) || (reason === "InvalidSpec" && !hasBegun)) return message;
  const another = ["NoSnapshot", "Broken", "Incomplete", "SharedTag"].includes(reason)
    ? ", or for another snapshot than one that it has chosen, use another name"
    : "";
  if (!hasBegun) return `${message}. Nothing was changed; to try again, ${goOn}${another}`;
  return `${message}. The cluster is half restored; to go on, ${goOn}, or give it up with \`scylla-task-sync restore abandon ${name}\``;
}

export const UNSTARTED = { startedAt: undefined, taskId: undefined, percent: undefined, undo: undefined };
