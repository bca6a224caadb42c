import { describeTask, ownsSnapshots } from "../../resources/task-types.ts";
import { DAY_MS, formatTime } from "../../shared/time.ts";
import { isFailing } from "../model.ts";
import type { Report, TaskReport } from "./report.ts";
import { countsForCluster, isInSync } from "./report.ts";
import type { Protection, Verdict } from "./verdicts.ts";
import { VERDICTS } from "./verdicts.ts";

/** Trouble with the runs comes before trouble with the sync, which would otherwise hide it. */
export function verdictOf(task: TaskReport, now: number): Verdict {
  if (task.isRetired) return "retired";
  if (now > (task.deadline ?? Infinity)) return "overdue";
  if (isFailing(task) && !task.isPaused) return "failed";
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

export function judgeCluster(report: Report, now: number): Judgement {
  const protection = protectionOf(report, now);
  const verdicts = new Set(report.tasks.filter(countsForCluster).map((task) => verdictOf(task, now)));
  const hasBadLogin = report.notices.some(({ reason }) => reason === "CqlError" || reason === "AlternatorError");
  if (report.error || hasBadLogin) verdicts.add("error");
  if (protection.state === "unprotected" && report.expect?.backup !== false) {
    // A cluster that is not in Manager at all is told by its error first, until a deadline has passed.
    const isExcused =
      awaitsFirstSnapshot(report, now) || (report.error && !report.managerId && !verdicts.has("overdue"));
    verdicts.add(isExcused ? "pending" : "unprotected");
  }
  return { verdict: VERDICTS.find((verdict) => verdicts.has(verdict)) ?? "ok", protection };
}

const recurringBackups = ({ tasks }: Report) => tasks.filter(({ coversUntil }) => coversUntil !== undefined);

/** Until when the latest snapshots protect the cluster. Absent if no recurring backup has one. */
export function protectedUntil(report: Report): number | undefined {
  const times = recurringBackups(report).flatMap(({ goodAt, coversUntil = 0 }) =>
    goodAt === undefined ? [] : coversUntil,
  );
  return times.length ? Math.max(...times) : undefined;
}

function protectionOf(report: Report, now: number): Protection {
  if (now <= (protectedUntil(report) ?? -Infinity)) return { state: "protected", reasons: [] };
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

function describeGap(task: TaskReport, now: number): Protection["reasons"][number] {
  const { goodAt, deadline = 0, isPaused } = task;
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
