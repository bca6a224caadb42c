import type { ShownType } from "../../resources/task-types.ts";
import { ownsSnapshots } from "../../resources/task-types.ts";
import { DAY_MS, SECOND_MS } from "../../shared/time.ts";
import { comingRunTimes } from "../coming-runs.ts";
import { owedAfter, owedRun, scheduleDeadline, scheduledSince } from "../deadline.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import { LABEL, readList } from "../labels.ts";
import type { AnyTask, HeldTask } from "../model.ts";
import { isFailing, isPaused, isUnderWay, runsOnce } from "../model.ts";
import { FALLBACK_DAYS, retentionOf } from "../plan/retention.ts";
import type { Doubt, SnapshotListing, TaskReport } from "./report.ts";
import type { Validation } from "./validation-reports.ts";

/** What only a task's runs can tell. */
export interface RunFacts {
  /** Of the run that failed last. */
  cause?: string;
  runningSince?: number;
  /** Of the last run that succeeded. */
  snapshotAt?: number;
  snapshotTag?: string;
  listing?: SnapshotListing;
  doubt?: Doubt;
  validation?: Validation;
}

interface Surroundings {
  runs: RunFacts | undefined;
  /** The last report of this task, or of the one that Manager lost and this replaces. */
  before: TaskReport | undefined;
  maxAgeSeconds?: number;
  /** It is disabled, but by no choice of anyone's. */
  isHeldBack?: boolean;
  now: number;
}

/** All that a report says of a task that Manager holds, whoever made it. */
export function reportHeld(held: HeldTask<ShownType>, surroundings: Surroundings): TaskReport {
  const { runs, before, maxAgeSeconds, isHeldBack, now } = surroundings;
  const { type, name, id, enabled } = held;
  const { status, lastSuccess, lastError } = held.runs;
  const goodAt = runs?.snapshotAt ?? lastSuccess ?? before?.goodAt;
  const firstSeen = Math.min(scheduledSince(held) ?? now, held.start ?? now, before?.firstSeen ?? now);
  const owed = owedRun(held, goodAt, firstSeen);
  const deadline =
    maxAgeSeconds === undefined
      ? scheduleDeadline(held, owed, runs?.runningSince)
      : (goodAt ?? firstSeen) + maxAgeSeconds * SECOND_MS;
  const isStopped = isPaused(held) && !isHeldBack;
  const isRecurring = !runsOnce(held);
  return {
    ...{ type, name, id, status, lastSuccess, lastError, goodAt, firstSeen, owed, maxAgeSeconds, isRecurring },
    cause: runs?.cause,
    hasGivenUp: hasGivenUp(held, before) || undefined,
    // An objective holds whatever the reason: a pause that was forgotten is the usual way to miss one.
    deadline: isStopped && maxAgeSeconds === undefined ? undefined : deadline,
    isPaused: isStopped || undefined,
    disabled: !enabled || undefined,
    ...(ownsSnapshots(held) && reportSnapshots(held, coverOf(deadline ?? 0, goodAt, firstSeen), runs)),
    ...evidenceOf(ownOrInherited(held, surroundings)),
    lost: lossOf(held, now),
    ...(!isPaused(held) && reportSchedule(held, now)),
  };
}

/** A backup that Manager has lost is covered by its last snapshot, as far as that was ever shown to be sound. */
const ownOrInherited = ({ runs: { lastSuccess } }: AnyTask, { runs, before }: Surroundings) =>
  lastSuccess === undefined ? before : runs;

const evidenceOf = ({ snapshotTag, listing, doubt }: RunFacts = {}) => ({ snapshotTag, listing, doubt });

function reportSnapshots(
  held: HeldTask<ShownType>,
  coversUntil: number,
  runs: RunFacts | undefined,
): Partial<TaskReport> {
  return {
    keeps: retentionOf(held.properties),
    onlyPurges: held.properties.purge_only ? true : undefined,
    isAgeAssumed: (held.runs.lastSuccess !== undefined && !runs?.snapshotAt) || undefined,
    // A cron that never fires leaves no deadline, and covers nothing.
    coversUntil: runsOnce(held) || held.properties.purge_only ? undefined : coversUntil,
  };
}

/** A first run that is further off than a weekly one, as after a slip in `startDate`, excuses nothing. */
const FIRST_SNAPSHOT_WITHIN_MS = 8 * DAY_MS;

const coverOf = (deadline: number, goodAt: number | undefined, firstSeen: number): number =>
  goodAt === undefined ? Math.min(deadline, firstSeen + FIRST_SNAPSHOT_WITHIN_MS) : deadline;

/** It lasts through later attempts, so that an alert does not end with each. */
function hasGivenUp(held: HeldTask<ShownType>, before: TaskReport | undefined): boolean {
  if (!isFailing(held.runs) || isPaused(held)) return false;
  const hadGivenUp = before?.hasGivenUp === true && before.lastSuccess === held.runs.lastSuccess;
  return hadGivenUp || !(isUnderWay(held) || held.runs.isRetryPending);
}

function reportSchedule(held: HeldTask<ShownType>, now: number): Pick<TaskReport, "schedule" | "nextRun" | "startsAt"> {
  const { cron, intervalSeconds, timezone, start, window, runs } = held;
  const schedule = { cron, intervalSeconds, timezone, start, window };
  const nextRun = runs.nextRun ?? comingRunTimes({ schedule }, now, 1)[0];
  return { schedule, nextRun, startsAt: runsOnce(held) ? start : undefined };
}

/** By then, the snapshots under the lost id are past any danger that a person could still avert. */
function lossOf({ labels }: AnyTask, now: number): TaskReport["lost"] {
  const [id, time = ""] = readList(labels[LABEL.lostId]);
  const at = Date.parse(time);
  return id && now - at < FALLBACK_DAYS * DAY_MS ? { id, at } : undefined;
}

/** For a task of the spec that Manager does not hold. `since` is the earliest that it may have been asked for. */
export function reportUnheld(desired: DesiredTask, before: TaskReport | undefined, since: number): TaskReport {
  const { type, name, values, rules, problems, startDate } = desired;
  const { goodAt, firstSeen = since } = before ?? {};
  const [cron, intervalSeconds, timezone] = [
    String(values.cron ?? ""),
    Number(values.interval ?? 0),
    String(values.timezone ?? ""),
  ];
  const start = startDate?.kind === "absolute" ? startDate.at : undefined;
  const timed = { cron, intervalSeconds, timezone, start, window: [], numRetries: 0, retryWaitSeconds: 0 };
  // A day is time enough to mend a spec, and all that can be said of a schedule that cannot be read.
  const due = Math.max(owedAfter(timed, firstSeen)?.deadline ?? 0, firstSeen + DAY_MS);
  const owed = before?.owed ?? { due, deadline: due };
  const deadline = rules.maxAge && goodAt ? goodAt + rules.maxAge * SECOND_MS : owed.deadline;
  const isRecurring = !runsOnce(timed) || problems.some(({ field }) => field === "cron" || field === "interval");
  return {
    ...{ type, name, goodAt, firstSeen, owed, isRecurring },
    ...evidenceOf(before),
    deadline: rules.suspend && !rules.maxAge ? undefined : deadline,
    coversUntil: ownsSnapshots(desired) && isRecurring ? coverOf(deadline, goodAt, firstSeen) : undefined,
    maxAgeSeconds: rules.maxAge,
  };
}
