import { KubernetesError } from "../kubernetes/api.ts";
import { drillsFrom } from "../kubernetes/jobs.ts";
import { ManagerError } from "../manager/errors.ts";
import { RedisUnavailable } from "../queue/redis.ts";
import { keyOf } from "../resources/names.ts";
import { counted } from "../shared/text.ts";
import { formatTime, SECOND_MS } from "../shared/time.ts";
import type { Source } from "../snapshots/audit/history.ts";
import {
  madeSnapshotAt,
  RUNS_LAST_DAYS,
  readHistory,
  readSuccesses,
  readValidationRuns,
} from "../snapshots/audit/history.ts";
import { expectedKept, findOldest } from "../snapshots/audit/oldest.ts";
import { describer, earlierIdsOf, lacksNodes } from "../snapshots/describe.ts";
import { bucketsOfSource, type Holdings, holdingsByName } from "../snapshots/holdings.ts";
import { type AnyTask, bucketsOf, isBackup } from "../tasks/model.ts";
import { foreignOwnerError } from "../tasks/plan/registration.ts";
import { halfRestoredFilter } from "../tasks/restores.ts";
import { judgeCluster } from "../tasks/status/judge.ts";
import { type Auditing, auditBackups, type Backup, historyStart, nameOf } from "./audit-backups.ts";
import { unreadAudit } from "./audit-formats.ts";
import { auditDrills, auditValidations, noteDetachedDrills, type Validations } from "./audit-proof.ts";
import { AUDIT_RESULTS, type AuditNote, type ClusterAudit } from "./audit-shapes.ts";
import type { Reported } from "./fleet.ts";
import type { ApiUses } from "./service.ts";

/** A cluster that cannot be read gets a row that says why. */
export async function auditCluster(uses: ApiUses, reported: Reported, since: number): Promise<ClusterAudit> {
  const { namespace, name } = reported.cluster;
  const notes: AuditNote[] = [];
  try {
    const figures = await readFigures(uses, reported, since, (result, message) => notes.push({ result, message }));
    notes.sort((a, b) => AUDIT_RESULTS.indexOf(a.result) - AUDIT_RESULTS.indexOf(b.result));
    return { ...unreadAudit(namespace, name, ""), ...figures, result: notes[0]?.result ?? "ok", notes };
  } catch (error) {
    if (error instanceof ManagerError || error instanceof KubernetesError || error instanceof RedisUnavailable)
      return unreadAudit(namespace, name, error.message);
    throw error;
  }
}

async function readFigures(
  uses: ApiUses,
  { cluster, report }: Reported,
  since: number,
  note: Auditing["note"],
): Promise<Partial<ClusterAudit>> {
  const period = { from: since, to: Date.now() };
  const allowed = drillsFrom(uses.jobs, cluster, uses.policies.watcher.items.get(keyOf(cluster)));
  const drills = auditDrills(allowed, { period, note });
  noteDetachedDrills(
    uses.jobs.drills.restoringFrom(cluster).filter((drill) => !allowed.includes(drill)),
    { period, note },
  );
  const outage = uses.jobs.drills.watcher.outage ?? uses.policies.watcher.outageIn(cluster.namespace);
  if (outage)
    note("partial", "its drills may be missing or out of date, since the service cannot watch them all; see its log");
  const manager = uses.newManagerClient({ failsFast: true });
  const holdings = await holdingsByName(uses, manager, cluster);
  if (!holdings) {
    const cause = report.error ? `: ${report.error.message}` : "";
    note("failed", `Manager does not know this cluster, so it makes no backup of it and has no history${cause}`);
    return { drills };
  }
  const foreign = foreignOwnerError(holdings.registration, uses.instance);
  if (foreign) {
    note("unreadable", foreign);
    return { drills };
  }

  const wasHalfRestoredAt = halfRestoredFilter(holdings.tasks, holdings.registration.labels);
  const auditing = { period, report, tasks: holdings.tasks, wasHalfRestoredAt, createdAt: report.createdAt, note };
  const source = { manager, clusterId: holdings.id, since };
  const { backups, validations } = await readHistories(source, holdings.tasks);
  const brokenTags = new Set([
    ...validations.flatMap(({ results }) => results.flatMap((result) => result.brokenTags)),
    ...report.tasks.flatMap(({ validation }) => validation?.found?.brokenTags ?? []),
  ]);
  notePresent(auditing);
  return {
    ...(await auditBackups(backups, brokenTags, auditing)),
    oldestSnapshot: await auditOldest(
      { source, holdings, backups, brokenTags },
      bucketsOfSource(uses, holdings),
      auditing,
    ),
    validations: auditValidations(validations, auditing),
    drills,
  };
}

/** One call at a time, so that the number of clusters at once bounds the load on Manager. */
async function readHistories(source: Source, tasks: AnyTask[]) {
  const backups: Backup[] = [];
  const validations: Validations[] = [];
  for (const task of tasks) {
    if (isBackup(task) && !task.properties.purge_only) {
      const history = await readHistory(source, task);
      backups.push({ ...history, successes: await readSuccesses(source, history) });
    } else if (task.type === "validation") {
      const history = await readHistory(source, task);
      validations.push({ ...history, results: await readValidationRuns(source, history) });
    }
  }
  return { backups, validations };
}

function notePresent({ period, report, note }: Auditing): void {
  const { state, reasons } = judgeCluster(report, period.to).protection;
  const why = reasons.map(({ message }) => message).join("; ");
  if (state === "unprotected") note(report.expect?.backup === false ? "ok" : "failed", `it is unprotected now: ${why}`);
  for (const { reason, message } of report.notices) if (reason === "VerifyError") note("partial", message);
  if (state === "unknown") note("partial", `it is not known to be protected now: ${why}`);
  const start = historyStart(period);
  if (start > period.from)
    note("partial", `Manager keeps runs for ${RUNS_LAST_DAYS} days, so none before ${formatTime(start)} is counted`);
}

interface Evidence {
  source: Source;
  holdings: Holdings;
  backups: Backup[];
  brokenTags: Set<string>;
}

async function auditOldest(
  { source, holdings, backups, brokenTags }: Evidence,
  buckets: string[],
  { period, note }: Auditing,
): Promise<ClusterAudit["oldestSnapshot"]> {
  const expected = backups.flatMap(({ task, successes }) => expectedKept(task, successes, period.to));
  const { oldest, failures } = await findOldest(source, buckets, expected);
  for (const failure of failures) note("unreadable", failure);
  const earlierIds = earlierIdsOf(holdings).join(", ");
  if (earlierIds) note("ok", `runs and snapshots under its earlier ids in Manager are left out: ${earlierIds}`);
  if (!oldest) {
    if (failures.length || buckets.length === 0) return null;
    const hasSucceeded = backups.some(({ task }) => task.runs.lastSuccess);
    note(
      hasSucceeded ? "failed" : "partial",
      `${buckets.join(" or ")} has no snapshot under its present id in Manager`,
    );
    return { tag: null, takenAt: null };
  }
  if (failures.length === 0) await noteLostLatest(source, backups, oldest.takenAt, { period, note });
  const gone = expected.filter(({ endedAt }) => endedAt + SECOND_MS < oldest.takenAt).length;
  if (gone && failures.length === 0) {
    const causes = "the retention was lower, the bucket was another, or something else deleted them";
    note("partial", `today's retention would keep ${counted(gone, "older snapshot")} than the oldest found: ${causes}`);
  }
  const known = describer(holdings, brokenTags)(oldest);
  if (known.isBroken || known.isHalfRestored || (lacksNodes(known) && failures.length === 0))
    note("failed", `its oldest snapshot, ${oldest.tag}, is broken, incomplete or of a half restored cluster`);
  return { tag: oldest.tag, takenAt: formatTime(oldest.takenAt) };
}

/** Protection goes by a listing that may be a day old, and an auditor asks about now. */
async function noteLostLatest(
  { manager, clusterId }: Source,
  backups: Backup[],
  oldestAt: number,
  { period, note }: Pick<Auditing, "period" | "note">,
): Promise<void> {
  const [latest] = backups
    .flatMap(({ task, successes }) =>
      expectedKept(task, successes, period.to)
        .slice(0, 1)
        .map((run) => ({ task, run })),
    )
    .sort((a, b) => b.run.endedAt - a.run.endedAt);
  if (!latest || madeSnapshotAt(latest.run, oldestAt)) return;
  const { task, run } = latest;
  const buckets = bucketsOf(task.properties);
  const listed = await manager.recovery.list(clusterId, { buckets, clusterId, since: run.taken.from - SECOND_MS });
  if (!listed.some(({ taskId }) => taskId === task.id))
    note(
      "failed",
      `its latest snapshot, of ${nameOf(task)} at ${formatTime(run.startedAt)}, is not in ${buckets.join(" or ")}`,
    );
}
