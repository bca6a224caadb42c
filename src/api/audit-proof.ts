import type { Drill } from "../resources/drill.ts";
import { keyOf } from "../resources/names.ts";
import { LEFT_EMPTY } from "../resources/restore.ts";
import { counted } from "../shared/text.ts";
import { formatTime } from "../shared/time.ts";
import { type History, MOST_VALIDATIONS_READ, type ValidationRun } from "../snapshots/audit/history.ts";
import { scheduledSince } from "../tasks/deadline.ts";
import { judgeDrills, reportDrill } from "../tasks/status/drills.ts";
import { verdictOf } from "../tasks/status/judge.ts";
import { countsForCluster } from "../tasks/status/report.ts";
import { type Auditing, describeCut, historyStart, nameOf, noteLoss } from "./audit-backups.ts";
import type { ClusterAudit } from "./audit-shapes.ts";

/** A drill's status keeps no more. */
const DRILL_HISTORY_LENGTH = 100;

export interface Validations extends History {
  results: ValidationRun[];
}

export function auditValidations(validations: Validations[], auditing: Auditing): ClusterAudit["validations"] {
  const { note } = auditing;
  for (const history of validations) noteReach(history, auditing);
  const results = validations.flatMap(({ results }) => results).sort((a, b) => b.at - a.at);
  const those = (wanted: ValidationRun["outcome"]) => results.filter(({ outcome }) => outcome === wanted);
  const [passed, failed, unchecked] = [those("passed"), those("failed"), those("unchecked")];
  if (failed[0])
    note(
      "failed",
      `${counted(failed.length, "validation")} failed, last at ${formatTime(failed[0].at)}: ${failed[0].cause}`,
    );
  if (unchecked.length) {
    const cause = `Manager's findings are read for the last ${MOST_VALIDATIONS_READ} of a task, while it has them`;
    note("partial", `${counted(unchecked.length, "validation")} may have found no snapshot: ${cause}`);
  }
  const lastPassedAt = passed[0] ? formatTime(passed[0].at) : null;
  return { passed: passed.length, failed: failed.length, unchecked: unchecked.length, lastPassedAt };
}

function noteReach(history: Validations, auditing: Auditing): void {
  const { task, runs, cutAt } = history;
  const { period, report, note } = auditing;
  const known = report.tasks.find(({ id }) => id === task.id);
  if (known && countsForCluster(known) && verdictOf(known, period.to) === "overdue")
    note("failed", `${nameOf(task)} is overdue`);
  if (noteLoss(task, auditing)) return;
  const from = Math.min(runs.at(-1)?.startedAt ?? period.to, scheduledSince(task) ?? task.start ?? period.to);
  if (cutAt) note("partial", describeCut(history));
  else if (from > historyStart(period)) note("ok", `${nameOf(task)} has no history before ${formatTime(from)}`);
}

export function auditDrills(
  drills: Drill[],
  { period, note }: Pick<Auditing, "period" | "note">,
): ClusterAudit["drills"] {
  for (const drill of drills) noteDrillState(drill, { period, note });
  const results = drills
    .flatMap(({ status }) => status.history ?? [])
    .filter(({ endedAt }) => Date.parse(endedAt) >= period.from)
    .sort((a, b) => Date.parse(b.endedAt) - Date.parse(a.endedAt));
  const those = (wanted: (typeof results)[number]["result"]) => results.filter(({ result }) => result === wanted);
  const [passed, failed, noCluster] = [those("Succeeded"), those("Failed"), those("NoCluster")];
  if (failed[0])
    note("failed", `${counted(failed.length, "drill")} failed, last at ${failed[0].endedAt}: ${failed[0].message}`);
  if (passed[0])
    note(passed[0].message.includes(LEFT_EMPTY) ? "partial" : "ok", `the last drill that passed: ${passed[0].message}`);
  if (noCluster.length) note("partial", `${counted(noCluster.length, "drill")} got no cluster, and so proved nothing`);
  return {
    ...{ passed: passed.length, failed: failed.length, noCluster: noCluster.length },
    lastPassedAt: passed[0]?.endedAt ?? null,
    restoreSeconds: passed[0]?.seconds ?? null,
  };
}

function noteDrillState(drill: Drill, { period, note }: Pick<Auditing, "period" | "note">): void {
  const { history = [] } = drill.status;
  const [subject, oldest] = [`the drill ${keyOf(drill)}`, history[DRILL_HISTORY_LENGTH - 1]?.endedAt];
  if (Date.parse(oldest ?? "") > period.from)
    note("partial", `${subject} keeps its last ${DRILL_HISTORY_LENGTH} runs, which reach back to ${oldest}`);
  else if (drill.createdAt > period.from) note("ok", `${subject} has no history before ${formatTime(drill.createdAt)}`);
  const present = judgeDrills([reportDrill(drill)], period.to);
  if (present?.state === "overdue") note("failed", `${subject} is overdue: ${present.message}`);
  else if (present?.state === "noCluster") note("partial", `${subject} gets no cluster: ${present.message}`);
}

/** Anyone can make a drill that names the cluster, so one without leave counts for nothing. It may have had leave, though. */
export function noteDetachedDrills(drills: Drill[], { period, note }: Pick<Auditing, "period" | "note">): void {
  for (const drill of drills) {
    const runs = (drill.status.history ?? []).filter(
      ({ result, endedAt }) => result !== "NoCluster" && Date.parse(endedAt) >= period.from,
    );
    const failed = runs.filter(({ result }) => result === "Failed").length;
    const omitted = `${counted(runs.length, "run")}, of which ${failed} failed`;
    if (runs.length)
      note("partial", `the drill ${keyOf(drill)} is no longer in allowRestoreTo, so this leaves out ${omitted}`);
  }
}
