import type { ClusterJobs } from "../../kubernetes/jobs.ts";
import type { ManagerClient } from "../../manager/client.ts";
import { hasEnded } from "../../resources/job.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import { type Holdings, holdingsByName } from "../../snapshots/holdings.ts";
import { discardRestore, noteAbandoned, readUndo } from "../../snapshots/restore-tasks.ts";
import { Impossible } from "../../snapshots/setbacks.ts";
import { isGoingOn } from "../../tasks/model.ts";
import { foreignOwnerError } from "../../tasks/plan/registration.ts";
import { isOpen, type RestoreRecord, restoreRecords } from "../../tasks/restores.ts";
import type { JobUses } from "../job-controller.ts";
import { JobWriter } from "../job-status.ts";

const CLAIM_PATIENCE_MS = 15_000;
export const ABANDONED = "it was abandoned; status.undo has the CQL that puts back the views and tombstone_gc";

/** Gives up a restore that has stopped half-way. Its object and its target need not exist any more. */
export async function abandonRestore(
  uses: JobUses & { jobs: ClusterJobs },
  cluster: ObjectName,
  restore: ObjectName,
  isDryRun: boolean,
) {
  const { claims, clusters, syncs, jobs } = uses;
  const claim = await claims.claim(keyOf(cluster), CLAIM_PATIENCE_MS);
  try {
    const manager = uses.newManagerClient({ beforeCall: async (isWrite) => (isWrite ? claim.confirm() : undefined) });
    const holdings = clusters.watchesNamespace(cluster.namespace)
      ? await holdingsByName(uses, manager, cluster)
      : undefined;
    const record = restoreRecords(holdings?.tasks ?? []).find(
      (candidate) => candidate.key === keyOf(restore) && isOpen(candidate),
    );
    if (!holdings || !record)
      throw new Impossible("NotUnfinished", `${keyOf(cluster)} has no unfinished restore named ${restore.name}`);
    const foreign = foreignOwnerError(holdings.registration, uses.instance);
    if (foreign) throw new Impossible("OtherInstance", foreign);
    const job = await jobs.restores.readLive(restore);
    if ((job && !hasEnded(job.status)) || record.tasks.some(isGoingOn))
      throw new Impossible("UnderWay", `the restore ${restore.name} is under way; deleting its ScyllaRestore stops it`);

    const cql = await readUndo(manager, holdings.id, record);
    if (!isDryRun) {
      await note(uses, manager, holdings, record);
      await discardRestore(manager, holdings.id, record);
      if (job)
        await new JobWriter(job, jobs.restores, uses)
          .update({ reason: "Abandoned", message: ABANDONED })
          .catch(() => {});
      for (const key of new Set([keyOf(cluster), record.source.key ?? []].flat())) await syncs.sync(key);
    }
    return { name: restore.name, snapshotTag: record.tag, cql, abandoned: !isDryRun };
  } finally {
    await claim.release();
  }
}

/** The database of a cluster that was deleted never comes back, and its source must not stay pinned for that. */
async function note({ clusters }: JobUses, manager: ManagerClient, { registration }: Holdings, record: RestoreRecord) {
  if ((await noteAbandoned(manager, registration, record)) || !clusters.watcher.items.has(registration.name)) return;
  throw new Impossible(
    "NodesDown",
    "Manager cannot note which snapshots are half restored while the database is down; try again when it is up",
  );
}
