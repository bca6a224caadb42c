import { describeTask, ownsSnapshots } from "../../resources/task-types.ts";
import { DAY_MS, formatTime } from "../../shared/time.ts";
import { isFailing } from "../model.ts";
import { judgeDrills } from "./drills.ts";
import type { Notice, Report, TaskReport } from "./report.ts";
import { countsForCluster, isInSync, isUnsound } from "./report.ts";
import type { Protection, Verdict } from "./verdicts.ts";
import { VERDICTS } from "./verdicts.ts";

/** Trouble with the runs comes before trouble with the sync, which would otherwise hide it. */
export function verdictOf(task: TaskReport, now: number): Verdict {
  if (task.isRetired) return "retired";
  if (now > (task.deadline ?? Infinity)) return "overdue";
  if ((isFailing(task) || isUnsound(task)) && !task.isPaused) return "failed";
  if (!isInSync(task)) return "error";
  if (isActive(task)) return "running";
  if (task.isPaused) return "paused";
  return task.lastSuccess === undefined ? "pending" : "ok";
}

const isActive = ({ status, isPaused }: TaskReport) =>
  status === "RUNNING" || status === "STOPPING" || (status === "WAITING" && !isPaused);

export interface Judgement {
  verdict: Verdict;
  protection: Protection;
}

const VERDICT_OF_DRILL = { failed: "failed", overdue: "overdue", noCluster: "error", pending: "ok", ok: "ok" } as const;

export function judgeCluster(report: Report, now: number): Judgement {
  const protection = protectionOf(report, now);
  const verdicts = new Set(report.tasks.filter(countsForCluster).map((task) => verdictOf(task, now)));
  if (report.error || protection.reasons[0]?.reason === "NotListed" || report.notices.some(isError))
    verdicts.add("error");
  verdicts.add(VERDICT_OF_DRILL[judgeDrills(report.drills, now)?.state ?? "ok"]);
  if (protection.state === "unprotected" && report.expect?.backup !== false) {
    // A cluster that is not in Manager at all is told by its error first, until a deadline has passed.
    const isExcused =
      awaitsFirstSnapshot(report, now) || (report.error && !report.managerId && !verdicts.has("overdue"));
    verdicts.add(isExcused ? "pending" : "unprotected");
  }
  return { verdict: VERDICTS.find((verdict) => verdicts.has(verdict)) ?? "ok", protection };
}

const isError = ({ reason }: Notice) => ["CqlError", "AlternatorError", "HalfRestored", "VerifyError"].includes(reason);

/** The newest snapshot is listed daily. */
const LISTING_LASTS_MS = 2 * DAY_MS;

const recurringBackups = ({ tasks }: Report) => tasks.filter(({ coversUntil }) => coversUntil !== undefined);

/** Until when the latest snapshots protect the cluster. Absent if no recurring backup has one. */
export function protectedUntil(report: Report): number | undefined {
  const times = recurringBackups(report).flatMap(({ goodAt, doubt, coversUntil = 0 }) =>
    goodAt === undefined || doubt ? [] : coversUntil,
  );
  return times.length ? Math.max(...times) : undefined;
}

function protectionOf(report: Report, now: number): Protection {
  const recent = recurringBackups(report).filter(
    (task) => task.goodAt !== undefined && now <= (task.coversUntil ?? 0) && !isUnsound(task),
  );
  if (recent.some(({ doubt, listing }) => !doubt && now - (listing?.at ?? now) <= LISTING_LASTS_MS))
    return { state: "protected", reasons: [] };
  if (recent.length) return { state: "unknown", reasons: recent.slice(0, MOST_REASONS).map(describeUnlisted) };
  if (report.readAt === undefined) {
    const message = `Manager's backups have not been read: ${(report.error ?? report.notices[0])?.message}`;
    return { state: "unknown", reasons: [{ reason: "NotKnown", message }] };
  }
  const reasons = recurringBackups(report).map((task) => describeGap(task, now));
  if (reasons.length === 0) reasons.push({ reason: "NoBackup", message: "the cluster has no recurring backup" });
  if (report.expect?.backup === false)
    reasons.unshift({ reason: "Waived", message: "its ScyllaTaskPolicy expects no backup" });
  return { state: "unprotected", reasons: reasons.slice(0, MOST_REASONS) };
}

const MOST_REASONS = 10;

function describeUnlisted(task: TaskReport): Protection["reasons"][number] {
  const cause = task.doubt?.message ?? `its snapshot has not been listed since ${formatTime(task.listing?.at ?? 0)}`;
  return { reason: "NotListed", message: `${describeTask(task)} succeeded, but ${cause}` };
}

function describeGap(task: TaskReport, now: number): Protection["reasons"][number] {
  const { goodAt, deadline = 0, isPaused, doubt } = task;
  if (doubt && isUnsound(task))
    return { reason: doubt.reason, message: `${describeTask(task)} succeeded, but ${doubt.message}` };
  const snapshot = goodAt === undefined ? "has no snapshot" : `has no snapshot since ${formatTime(goodAt)}`;
  if (isPaused) return { reason: "Paused", message: `${describeTask(task)} is paused, and ${snapshot}` };
  if (now <= deadline) return { reason: "NoSuccessYet", message: `${describeTask(task)} has not succeeded yet` };
  return { reason: "Overdue", message: `${describeTask(task)} is overdue, and ${snapshot}` };
}

/** A backup that came with the cluster, or took over from one that worked, has until its first deadline. */
function awaitsFirstSnapshot(report: Report, now: number): boolean {
  const snapshots = report.tasks.filter(ownsSnapshots).map(({ goodAt = 0 }) => goodAt);
  const since = Math.max(report.createdAt, ...snapshots);
  return recurringBackups(report).some(
    ({ goodAt, coversUntil = 0, firstSeen = now, isPaused }) =>
      goodAt === undefined && !isPaused && now <= coversUntil && firstSeen <= since + DAY_MS,
  );
}
