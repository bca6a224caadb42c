import { describeTask } from "../resources/task-types.ts";
import { breathing } from "../shared/breathing.ts";
import { counted } from "../shared/text.ts";
import { DAY_MS, formatTime, SECOND_MS } from "../shared/time.ts";
import { longestGap, MOST_DUE, type Span, tallyRuns } from "../snapshots/audit/arithmetic.ts";
import { type History, MOST_RUNS, madeSnapshotAt, RUNS_LAST_DAYS, type Success } from "../snapshots/audit/history.ts";
import { owedAfter, scheduledSince } from "../tasks/deadline.ts";
import { LABEL, readList } from "../tasks/labels.ts";
import type { AnyTask, HeldTask } from "../tasks/model.ts";
import { isUnderWay, runsOnce } from "../tasks/model.ts";
import { retirementOf } from "../tasks/plan/retirement.ts";
import { isUnsound, listedTasks, type Report } from "../tasks/status/report.ts";
import { timeOfTag } from "../values/tag.ts";
import type { AuditNote, AuditResult } from "./audit-shapes.ts";

/** A run begins within this of when it was due. */
const LATE_MS = 5 * SECOND_MS;

export interface Backup extends History<HeldTask> {
  successes: Success[];
}

/** One cluster's audit, while it is worked out. */
export interface Auditing {
  period: Span;
  createdAt: number;
  report: Report;
  tasks: AnyTask[];
  wasHalfRestoredAt(takenAt: number): boolean;
  note(result: AuditNote["result"], message: string): void;
}

export const nameOf = ({ type, name, id }: AnyTask): string =>
  describeTask({ type: type === "validation" ? type : "backup", name: name || id });

export const historyStart = ({ from, to }: Span): number => Math.max(from, to - RUNS_LAST_DAYS * DAY_MS);

export const describeCut = ({ task, cutAt = 0 }: History): string =>
  `only the last ${MOST_RUNS} runs of ${nameOf(task)} were read, which reach back to ${formatTime(cutAt)}`;

/** When Manager lost the task and it was made again, if that was in the period. */
export function noteLoss(task: AnyTask, { period, note }: Auditing): boolean {
  const at = Date.parse(readList(task.labels[LABEL.lostId])[1] ?? "");
  if (at > period.from) note("partial", `Manager lost ${nameOf(task)}, and with it the runs before ${formatTime(at)}`);
  return at > period.from;
}

export async function auditBackups(all: Backup[], brokenTags: Set<string>, auditing: Auditing) {
  const { period, report, note } = auditing;
  const backups = all.map((backup) => withoutUnsound(backup, brokenTags, auditing));
  const ofSpec = listedTasks(report).filter(({ type }) => type === "backup");
  const unheld = ofSpec.filter(
    ({ name }) => !auditing.tasks.some((held) => held.type === "backup" && held.name === name),
  );
  for (const task of unheld)
    note("failed", `Manager does not hold ${describeTask(task)}, so its runs are not counted as due`);

  // A pause excuses no backup of the spec. Anyone else's that is switched off is no longer meant to run.
  const isMeant = ({ enabled, id }: HeldTask) => enabled || ofSpec.some((task) => task.id === id);
  const recurring = backups.filter(({ task }) => !runsOnce(task));
  const scheduled = recurring.filter(({ task }) => !retirementOf(task) && isMeant(task));
  // A rename must not wipe out the runs that were missed before it.
  const retired = recurring.filter(({ task }) => (retirementOf(task)?.at ?? 0) > historyStart(period));
  const runs = { due: 0, succeeded: 0, from: historyStart(period) };
  for (const backup of [...scheduled, ...retired]) {
    const { due, succeeded, from } = await countRuns(backup, auditing);
    Object.assign(runs, {
      due: runs.due + due,
      succeeded: runs.succeeded + succeeded,
      from: Math.max(runs.from, from),
    });
  }
  if (scheduled.length && runs.due === 0) note("partial", "no run was due");
  if (scheduled.length + unheld.length === 0)
    note(report.expect?.backup === false ? "ok" : "failed", "it has no recurring backup");
  return { runs: { ...runs, from: formatTime(runs.from) }, longestGap: measureGap(backups, auditing) };
}

/** Manager's DONE does not make a snapshot whole. */
function withoutUnsound(
  backup: Backup,
  brokenTags: Set<string>,
  { report, wasHalfRestoredAt, period, note }: Auditing,
): Backup {
  const known = report.tasks.find(({ id }) => id === backup.task.id);
  const doubted = known && isUnsound(known) && known.snapshotTag ? [known.snapshotTag] : [];
  const times = [...brokenTags, ...doubted].map(timeOfTag);
  const isSound = (success: Success) =>
    !times.some((at) => madeSnapshotAt(success, at)) && !wasHalfRestoredAt(success.taken.from);
  const successes = backup.successes.filter(isSound);
  const countInPeriod = (list: Success[]) => list.filter(({ startedAt }) => startedAt >= period.from).length;
  const unsound = countInPeriod(backup.successes) - countInPeriod(successes);
  const flaws = "broken, incomplete, missing or of a half restored cluster";
  if (unsound) note("failed", `${counted(unsound, "snapshot")} of ${nameOf(backup.task)} left out as ${flaws}`);
  return { ...backup, successes };
}

/** From when the task's runs are both known and owed. */
function findStart(backup: Backup, auditing: Auditing): number {
  const { task, runs, cutAt } = backup;
  const { period, createdAt, note } = auditing;
  const madeAt = scheduledSince(task) ?? Math.max(task.start ?? 0, createdAt);
  const knownFrom = Math.min(madeAt - 1, (runs.at(-1)?.startedAt ?? Infinity) - LATE_MS);
  // A cron's start that is only the moment of its creation holds back no run.
  const startsAt = task.cron && !task.cronStart ? 0 : (task.start ?? 0) - 1;
  const from = Math.min(period.to, Math.max(historyStart(period), cutAt ?? knownFrom, startsAt));
  const isLost = noteLoss(task, auditing);
  if (cutAt) note("partial", describeCut(backup));
  else if (from > historyStart(period) && !isLost) {
    const cause = "the task, its schedule or the cluster's registration is no older";
    note("partial", `runs of ${nameOf(task)} are counted only from ${formatTime(from + 1)}: ${cause}`);
  }
  return from;
}

async function countRuns(backup: Backup, auditing: Auditing) {
  const { task, successes } = backup;
  const { period, note } = auditing;
  const from = findStart(backup, auditing);
  const schedule = { ...task, start: task.cron && !task.cronStart ? undefined : task.start };
  const starts = successes.map(({ startedAt }) => startedAt);
  const retirement = retirementOf(task);
  const to = Math.max(from, retirement?.at ?? period.to);
  const { open, succeeded, ...tally } = await breathing(tallyRuns(schedule, { from, to }, starts));
  const isPending = open !== undefined && mayYetSucceed(schedule, open, to);
  const due = tally.due - Number(isPending);
  const say = (result: AuditResult, phrase: string) => note(result, `${nameOf(task)} ${phrase}`);
  if (succeeded < due) say("failed", `missed ${due - succeeded} of ${counted(due, "run")}`);
  if (retirement) {
    const cause = retirement.isOfEarlierDatabase ? "its database was replaced" : "it left the spec";
    say("ok", `is counted until ${formatTime(retirement.at)}, when ${cause}`);
  } else if (isPending) say("ok", `has a run that may yet succeed, due at ${formatTime(open)}, which is not counted`);
  if (tally.due === MOST_DUE) say("partial", `was due so often that only the first ${MOST_DUE} times are counted`);
  return { due, succeeded, from };
}

/** `@every` counts from a moment that Manager does not tell, so its run may come at any time until the next is due. */
const mayYetSucceed = (task: HeldTask, due: number, now: number): boolean =>
  isUnderWay(task) || task.cron.includes("@every") || now < (owedAfter(task, due - 1)?.deadline ?? 0);

function measureGap(backups: Backup[], { period, createdAt }: Auditing) {
  const snapshots = backups.flatMap(({ successes }) => successes.map(({ taken }) => taken));
  const firstKnown = snapshots.reduce((first, { from }) => Math.min(first, from), createdAt);
  const start = Math.max(historyStart(period), firstKnown, ...backups.map(({ cutAt = 0 }) => cutAt));
  const { from, to } = longestGap(snapshots, { from: Math.min(start, period.to), to: period.to });
  return { seconds: Math.ceil((to - from) / SECOND_MS), from: formatTime(from), to: formatTime(to) };
}
