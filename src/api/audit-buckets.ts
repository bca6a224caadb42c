import { needsProof } from "../controllers/cluster/snapshot-proof.ts";
import { counted } from "../shared/text.ts";
import { formatTime, SECOND_MS } from "../shared/time.ts";
import type { Source } from "../snapshots/audit/history.ts";
import { expectedKept, findOldest } from "../snapshots/audit/oldest.ts";
import { describer, earlierIdsOf, lacksNodes } from "../snapshots/describe.ts";
import type { Holdings } from "../snapshots/holdings.ts";
import { bucketsOfLatest } from "../tasks/status/report.ts";
import { type Auditing, type Backup, nameOf } from "./audit-backups.ts";
import type { ClusterAudit } from "./audit-shapes.ts";

interface Evidence {
  source: Source;
  holdings: Holdings;
  backups: Backup[];
  brokenTags: Set<string>;
}

export async function auditOldest(
  evidence: Evidence,
  buckets: string[],
  auditing: Auditing,
): Promise<ClusterAudit["oldestSnapshot"]> {
  const { source, holdings, backups, brokenTags } = evidence;
  const { period, note } = auditing;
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
  if (failures.length === 0) await checkEachLatest(evidence, auditing);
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

async function checkEachLatest(evidence: Evidence, auditing: Auditing): Promise<void> {
  for (const backup of evidence.backups) await checkLatest(evidence, backup, auditing);
}

/** Protection goes by a listing that may be a day old, and an auditor asks about now. */
async function checkLatest(
  { source: { manager, clusterId }, holdings, brokenTags }: Evidence,
  { task, successes }: Backup,
  { period, report, note }: Auditing,
): Promise<void> {
  const [run] = expectedKept(task, successes.slice(0, 1), period.to);
  if (!run || !needsProof(task)) return;
  const buckets = bucketsOfLatest(
    task,
    report.tasks.find(({ id }) => id === task.id),
  );
  const [since, until] = [run.taken.from - SECOND_MS, run.endedAt + SECOND_MS];
  const listed = await manager.recovery.list(clusterId, { buckets, clusterId, since, until });
  const snapshot = listed.find(({ taskId }) => taskId === task.id);
  const subject = `the latest snapshot of ${nameOf(task)}, from ${formatTime(run.startedAt)},`;
  if (!snapshot) note("failed", `${subject} is not in ${buckets.join(" or ")}`);
  else if (lacksNodes(describer(holdings, brokenTags)({ ...snapshot, buckets })))
    note("failed", `${subject} lacks a node`);
}
