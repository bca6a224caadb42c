import type { Backup } from "../resources/backup.ts";
import type { Drill } from "../resources/drill.ts";
import { hasEnded } from "../resources/job.ts";
import { keyOf } from "../resources/names.ts";
import type { Restore, RestoreStatus } from "../resources/restore.ts";
import { addToGroup } from "../shared/grouping.ts";
import { DAY_MS } from "../shared/time.ts";
import type { Gauges } from "./gauges.ts";
import { labelsOf } from "./gauges.ts";

export interface WatchedJobs {
  backups: { watcher: { items: Map<string, Backup> } };
  restores: { watcher: { items: Map<string, Restore> } };
  drills: { watcher: { items: Map<string, Drill> } };
}

type ClusterJob = Backup | Restore;

/** The alerts about a failure last as long as its series. */
const RESULT_SHOWN_MS = DAY_MS;
const MOST_UNFINISHED = 5;

const targetOf = ({ namespace, spec }: ClusterJob) => ({ namespace, name: spec.cluster });
const endOf = ({ status }: ClusterJob) => Date.parse(status.endedAt ?? "") || 0;
const isWaiting = ({ status }: ClusterJob) => Number(status.phase === "Pending");
const isDryRun = ({ spec, status }: Restore) => spec.dryRun === true && !status.startedAt;

/** For the clusters with these keys only. */
export function setJobs(gauges: Gauges, jobs: WatchedJobs, clusters: ReadonlySet<string>, now: number): void {
  const byKind = {
    backup: [...jobs.backups.watcher.items.values()],
    restore: [...jobs.restores.watcher.items.values()].filter((restore) => !isDryRun(restore)),
  };
  for (const [kind, all] of Object.entries<ClusterJob[]>(byKind)) {
    const byCluster = new Map<string, ClusterJob[]>();
    for (const job of all) {
      const key = keyOf(targetOf(job));
      if (clusters.has(key) && isCurrent(job, now)) addToGroup(byCluster, key, job);
    }
    for (const job of [...byCluster.values()].flatMap(worthShowing)) setJob(gauges, kind, job);
  }
}

const isCurrent = (job: ClusterJob, now: number) =>
  hasEnded(job.status) ? now - endOf(job) < RESULT_SHOWN_MS : job.status.phase !== undefined;

/** A pipeline may leave any number of objects behind, and each would be new series. */
function worthShowing(jobs: ClusterJob[]): ClusterJob[] {
  const unfinished = jobs.filter(({ status }) => !hasEnded(status));
  const ended = jobs.filter(({ status }) => hasEnded(status));
  return [
    ...unfinished.sort((a, b) => isWaiting(a) - isWaiting(b) || a.createdAt - b.createdAt).slice(0, MOST_UNFINISHED),
    ...ended.sort((a, b) => endOf(b) - endOf(a)).slice(0, 1),
  ];
}

function setJob(gauges: Gauges, kind: string, job: ClusterJob): void {
  const { phase = "", reason = "", stage = "", percent, progressAt = "" } = job.status as RestoreStatus;
  const labels = { ...labelsOf(targetOf(job)), name: job.name };
  gauges.set(`${kind}_phase`, `1, for the phase that the ${kind} is in.`, 1, { ...labels, phase, reason });
  if (percent !== undefined) gauges.set(`${kind}_percent`, `How much of the ${kind} is done.`, percent, labels);
  gauges.setTime(
    `${kind}_progress_timestamp_seconds`,
    `When the ${kind} last moved on. Absent once it has ended.`,
    (!hasEnded(job.status) && Date.parse(progressAt)) || undefined,
    { ...labels, step: (phase === "Pending" ? reason : stage) || phase },
  );
}
