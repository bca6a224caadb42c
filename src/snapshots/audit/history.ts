import pLimit from "p-limit";
import type { ManagerClient } from "../../manager/client.ts";
import { thenBreathe } from "../../shared/breathing.ts";
import { DAY_MS, SECOND_MS } from "../../shared/time.ts";
import type { AnyTask, Run, RunProgress } from "../../tasks/model.ts";
import { flawOf } from "../../tasks/status/validation-reports.ts";
import { isConclusive } from "../validations.ts";
import type { Span } from "./arithmetic.ts";

/** Manager forgets a run after this. */
export const RUNS_LAST_DAYS = 180;
/** Above the runs of an hourly task in that time. */
export const MOST_RUNS = 5000;
const RUNS_ASKED_FIRST = 250;
const MOST_TAGS_READ = 20;
export const MOST_VALIDATIONS_READ = 200;

/** Several long replies that arrived together would be parsed in one turn of the event loop. */
const oneAtATime = pLimit(1);

type StartedRun = Run & { startedAt: number };

export interface History<Task extends AnyTask = AnyTask> {
  task: Task;
  /** Newest first. */
  runs: StartedRun[];
  /** Manager has earlier runs of the period than this, which were not read. */
  cutAt?: number;
}

export interface Source {
  manager: ManagerClient;
  clusterId: string;
  since: number;
}

export async function readHistory<Task extends AnyTask>(source: Source, task: Task): Promise<History<Task>> {
  const read = async (limit: number) => {
    const listed = await source.manager.listRuns(source.clusterId, task, limit);
    const runs = await thenBreathe(() => listed.filter((run): run is StartedRun => run.startedAt !== undefined));
    const oldest = runs.at(-1)?.startedAt ?? 0;
    return { task, runs, cutAt: listed.length >= limit && oldest > source.since ? oldest : undefined };
  };
  const history = await read(RUNS_ASKED_FIRST);
  return history.cutAt ? oneAtATime(() => read(MOST_RUNS)) : history;
}

export interface Success {
  startedAt: number;
  endedAt: number;
  /** When its snapshot was taken, as closely as is known. */
  taken: Span;
}

/** Newest first. A run that follows an unfinished one may have gone on with that one's snapshot, of up to a day before. */
export async function readSuccesses({ manager, clusterId, since }: Source, { task, runs }: History) {
  const successes: Success[] = [];
  let tagsRead = 0;
  for (const [index, { id, status, startedAt, endedAt = startedAt }] of runs.entries()) {
    if (status !== "DONE") continue;
    const from = Math.max(firstAttempt(runs, index), startedAt - DAY_MS);
    const isWorthReading =
      from < startedAt && (successes.at(-1)?.startedAt ?? since) >= since && tagsRead++ < MOST_TAGS_READ;
    const at = isWorthReading ? (await manager.readRun(clusterId, task, id))?.snapshotAt : undefined;
    successes.push({ startedAt, endedAt, taken: { from: at ?? from, to: at ?? startedAt } });
  }
  return successes;
}

function firstAttempt(runs: StartedRun[], index: number): number {
  let first = index;
  while ((runs[first + 1]?.status ?? "DONE") !== "DONE") first++;
  return runs[first]?.startedAt ?? 0;
}

/** A tag names a whole second, and Manager may wait for a free one. */
export const madeSnapshotAt = ({ taken, endedAt }: Success, at: number): boolean =>
  at > taken.from - SECOND_MS && at <= endedAt + SECOND_MS;

export interface ValidationRun {
  id: string;
  at: number;
  outcome: "passed" | "failed" | "unchecked";
  cause?: string;
  brokenTags: string[];
}

/** Those of the period that came to an end, newest first. */
export async function readValidationRuns(
  { manager, clusterId, since }: Source,
  { task, runs }: { task: Pick<AnyTask, "type" | "id">; runs: Run[] },
  mostRead = MOST_VALIDATIONS_READ,
) {
  const results: ValidationRun[] = [];
  let read = 0;
  for (const listed of runs) {
    const { id, status, startedAt = 0, endedAt: at = startedAt } = listed;
    if (at < since || (status !== "DONE" && status !== "ERROR")) continue;
    const couldLook = isConclusive(listed);
    const run = couldLook && read++ < mostRead ? await manager.readRun(clusterId, task, id) : undefined;
    results.push({ id, at, ...(run ? judgeFindings(run) : judgeCause(listed)) });
  }
  return results;
}

/** Manager passes an empty bucket, and fails one that only has files to spare. */
export function judgeFindings(run: RunProgress): Omit<ValidationRun, "id" | "at"> {
  const { findings = { manifests: 0, brokenTags: [], orphanedFiles: 0 } } = run;
  const cause = flawOf({ found: findings });
  const byCause = judgeCause(run);
  if (byCause.outcome === "failed" && findings.brokenTags.length === 0) return byCause;
  return { outcome: cause ? "failed" : "passed", cause, brokenTags: findings.brokenTags };
}

function judgeCause({ status, cause = "Manager gives no cause" }: Run): Omit<ValidationRun, "id" | "at"> {
  if (status === "DONE" || cause.startsWith("orphaned files")) return { outcome: "unchecked", brokenTags: [] };
  const brokenTags = cause.startsWith("broken snapshots") ? (cause.match(/sm_\d{14}UTC/g) ?? []) : [];
  return { outcome: "failed", cause, brokenTags };
}
