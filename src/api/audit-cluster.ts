import { KubernetesError } from "../kubernetes/api.ts";
import { drillsFrom } from "../kubernetes/jobs.ts";
import { ManagerError } from "../manager/errors.ts";
import { RedisUnavailable } from "../queue/redis.ts";
import { keyOf } from "../resources/names.ts";
import { formatTime } from "../shared/time.ts";
import type { Source } from "../snapshots/audit/history.ts";
import { RUNS_LAST_DAYS, readHistory, readSuccesses, readValidationRuns } from "../snapshots/audit/history.ts";
import { bucketsOfSource, holdingsByName } from "../snapshots/holdings.ts";
import { type AnyTask, isBackup } from "../tasks/model.ts";
import { foreignOwnerError } from "../tasks/plan/registration.ts";
import { halfRestoredFilter } from "../tasks/restores.ts";
import { judgeCluster } from "../tasks/status/judge.ts";
import { type Auditing, auditBackups, type Backup, historyStart } from "./audit-backups.ts";
import { auditOldest } from "./audit-buckets.ts";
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
