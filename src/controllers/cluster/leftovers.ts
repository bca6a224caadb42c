import type { ClusterJobs } from "../../kubernetes/jobs.ts";
import type { ManagerClient } from "../../manager/client.ts";
import type { Backup } from "../../resources/backup.ts";
import { hasEnded } from "../../resources/job.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf, parseKey } from "../../resources/names.ts";
import type { Log } from "../../shared/log.ts";
import type { ClusterSyncs } from "../../snapshots/holdings.ts";
import { rewriteOnDemand } from "../../snapshots/on-demand-tasks.ts";
import { discardRestore, releaseCluster } from "../../snapshots/restore-tasks.ts";
import { scheduledSince } from "../../tasks/deadline.ts";
import type { HeldTask } from "../../tasks/model.ts";
import { copyOf, hasRun, isGoingOn } from "../../tasks/model.ts";
import { isOnDemand, keepDaysOf, keptUntil, requestOf } from "../../tasks/on-demand.ts";
import { pinnersOf, withPins } from "../../tasks/plan/pins.ts";
import { FALLBACK_DAYS } from "../../tasks/plan/retention.ts";
import type { RestoreRecord } from "../../tasks/restores.ts";
import { isOfOtherDatabase, isOpen, isStranded, restoreRecords } from "../../tasks/restores.ts";
import type { Attempts } from "./attempts.ts";
import type { HeldCluster } from "./lookup.ts";

export interface LeftoverUses {
  jobs: ClusterJobs;
  syncs: ClusterSyncs;
  log: Log;
}

export interface Means {
  manager: ManagerClient;
  attempts: Attempts;
  /** Absent for a cluster that was deleted. */
  database?: {
    readHosts(): Promise<string[]>;
    noteAbandoned(record: RestoreRecord): Promise<void>;
  };
}

/**
 * Sees to the tasks that ScyllaBackups and ScyllaRestores leave in a cluster. They outlast their objects, so no object
 * needs a finalizer.
 */
export class Leftovers {
  /** What was read of the cluster before is then out of date. */
  hasWritten = false;

  constructor(
    private readonly uses: LeftoverUses,
    private readonly cluster: ObjectName,
    private readonly held: HeldCluster,
    private readonly means: Means,
  ) {}

  async tend(): Promise<void> {
    for (const record of restoreRecords(this.held.sideTasks)) await this.#tendRestore(record);
    for (const task of this.held.tasks.filter(isOnDemand)) await this.#tendBackup(task);
  }

  get #isDeleted(): boolean {
    return !this.means.database;
  }

  async #tendRestore(record: RestoreRecord): Promise<void> {
    const { manager, database } = this.means;
    const { id } = this.held;
    const isUnwanted = (record.isActive || !record.hasBegun) && !(await this.#isWanted(record));
    const isMoot = isStranded(record) && isOfOtherDatabase(record, (await database?.readHosts()) ?? []);
    if (!isUnwanted && !isMoot) return isOpen(record) ? this.#remindSource(record) : undefined;
    if (isMoot) await database?.noteAbandoned(record);
    if (isMoot || !record.hasBegun)
      await this.#write(`gave up the restore ${record.key}`, () => discardRestore(manager, id, record));
    else await this.#write(`stopped the restore ${record.key}`, () => releaseCluster(manager, id, record));
    if (this.hasWritten && record.source.key) await this.uses.syncs.sync(record.source.key);
  }

  /** Read live: the replica that asked for this sync may have seen a deletion that this one's watch has not. */
  async #isWanted({ key }: RestoreRecord): Promise<boolean> {
    const name = parseKey(key);
    const job = name && !this.#isDeleted ? await this.uses.jobs.restores.readLive(name) : undefined;
    return job?.spec.cluster === this.cluster.name && !hasEnded(job.status);
  }

  /** The source learns of a restore through Redis, which may have lost that. */
  async #remindSource({ source }: RestoreRecord): Promise<void> {
    const { syncs } = this.uses;
    const { id } = this.held;
    if (!source.key || source.id === id) return;
    const report = await syncs.reportOf(source.key);
    const lacksPin = report?.managerId === source.id && !report.pins?.some(({ targetId }) => targetId === id);
    if (report ? lacksPin : !this.#isDeleted) await syncs.pin(source.key, id);
  }

  async #tendBackup(task: HeldTask): Promise<void> {
    const { manager } = this.means;
    const { id, pins } = this.held;
    const subject = `the task of the ScyllaBackup ${requestOf(task).name}`;
    const labels = withPins(task.labels, keepDaysOf(task) ? pins : []);
    if (isGoingOn(task) && (this.#isDeleted || !(await this.#findBackup(task)))) {
      await this.#write(`stopped ${subject}`, () => manager.stopRun(id, task));
    } else if (pins.length === 0 && (await this.#hasExpired(task))) {
      await this.#write(`removed ${subject}`, () => manager.deleteTask(id, task));
    } else if (!this.#isDeleted && hasRun(task) && String(pinnersOf({ labels })) !== String(pinnersOf(task))) {
      const rewrite = () => rewriteOnDemand(manager, id, task, { ...copyOf(task), labels });
      await this.#write(`changed the pin of ${subject}`, rewrite, "attemptOrGoOn");
    }
  }

  async #hasExpired(task: HeldTask): Promise<boolean> {
    const { lastSuccess, lastError } = task.runs;
    const keepDays = keepDaysOf(task);
    // A run can fail after it has stored its snapshot. Without its task, that is kept for as long as it is with it.
    const until = lastSuccess
      ? keptUntil(lastSuccess, keepDays)
      : keptUntil(lastError ?? scheduledSince(task) ?? 0, keepDays || FALLBACK_DAYS);
    if (isGoingOn(task) || (hasRun(task) && Date.now() < until)) return false;
    const job = await this.#findBackup(task);
    // Its keepDays may have been raised a moment ago.
    return !job || (hasEnded(job.status) && (job.spec.keepDays ?? keepDays) === keepDays);
  }

  async #findBackup(task: HeldTask): Promise<Backup | undefined> {
    const { name, uid } = requestOf(task);
    const job = await this.uses.jobs.backups.readLive({ namespace: this.cluster.namespace, name });
    return job?.uid === uid ? job : undefined;
  }

  async #write(act: string, write: () => Promise<void>, how: "attempt" | "attemptOrGoOn" = "attempt"): Promise<void> {
    const error = await this.means.attempts[how](act, [], write);
    const fields = { cluster: keyOf(this.cluster), error };
    if (error) this.uses.log.debug(fields, `Manager refused: ${act}`);
    else this.uses.log.info(fields, act);
    this.hasWritten ||= !error;
  }
}
