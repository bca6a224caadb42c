import { ManagerOutage, ManagerRefusal } from "../../manager/errors.ts";
import { hasEnded } from "../../resources/job.ts";
import { keyOf } from "../../resources/names.ts";
import type { RestoreSpec, RestoreStatus } from "../../resources/restore.ts";
import { formatTime } from "../../shared/time.ts";
import type { Target } from "../../snapshots/holdings.ts";
import { locate, readTasks } from "../../snapshots/holdings.ts";
import { discardRestore, releaseCluster } from "../../snapshots/restore-tasks.ts";
import { Impossible, Waiting } from "../../snapshots/setbacks.ts";
import { readRestoreSpec } from "../../tasks/desired/job-specs.ts";
import type { RestoreRecord } from "../../tasks/restores.ts";
import { isOfOtherDatabase, isOpen, readAbandoned, restoreRecords } from "../../tasks/restores.ts";
import { timeOfTag } from "../../values/tag.ts";
import type { Result } from "../controller.ts";
import type { JobSteps, JobTurn } from "../job-controller.ts";
import { findCluster, invalidSpec, pauseSince } from "../job-controller.ts";
import { ABANDONED } from "./abandon.ts";
import { Launch } from "./launch.ts";
import {
  askedAttempt,
  describeFailure,
  digestOf,
  isAtRest,
  nextMove,
  progressStatus,
  stepOf,
  successStatus,
  UNSTARTED,
} from "./phases.ts";

/** Takes a ScyllaRestore one step further. What it has done so far is read from its tasks in Manager. */
export class RestoreSteps implements JobSteps {
  /** Set once it is known that the tasks under this object's name are its own to change. */
  #target: Target | undefined;

  constructor(private readonly turn: JobTurn<RestoreSpec, RestoreStatus>) {}

  async advance(): Promise<Result> {
    const { uses, writer } = this.turn;
    const { job } = writer;
    const progress = await this.#followRun();
    if (progress) return progress;
    const name = { namespace: job.namespace, name: job.spec.cluster };
    const cluster = await findCluster(uses, name);
    if (cluster === "unselected") return {};
    const { spec, problems } = readRestoreSpec(job.spec);
    if (isAtRest(job)) {
      // Its result stands, but a misspelt attempt must not pass without a word.
      if (problems) writer.warn(invalidSpec(problems));
      await writer.update({});
      return {};
    }
    if (!job.status.phase || hasEnded(job.status))
      await writer.update({
        phase: "Pending",
        reason: "Checking",
        message: "waiting for its checks",
        taskId: undefined,
        attempt: Math.max(askedAttempt(job.spec), job.status.attempt ?? 1),
      });
    if (problems) throw invalidSpec(problems);
    if (cluster) return this.#move(await locate(uses, this.turn.manager, cluster), spec);
    if (job.status.startedAt) throw new Impossible("NoCluster", `the ScyllaCluster ${keyOf(name)} was deleted`);
    throw new Waiting("NoCluster", `waiting for a ScyllaCluster ${keyOf(name)}`);
  }

  async fail(failure: Impossible): Promise<Result> {
    const { writer } = this.turn;
    const record = await this.#letGo();
    const hasBegun = this.#target ? record?.hasBegun === true : writer.status.startedAt !== undefined;
    const attempt = Math.max(writer.status.attempt ?? 1, record?.attempt?.number ?? 0);
    const message = describeFailure(failure, writer.job.name, attempt, hasBegun);
    await writer.update({ phase: "Failed", reason: failure.reason, message, attempt, ...(!hasBegun && UNSTARTED) });
    return isAtRest(writer.job) ? {} : { requeueAfterMs: 0 };
  }

  /** While a run goes on, one call tells all. */
  async #followRun(): Promise<Result | undefined> {
    const { writer, manager } = this.turn;
    const { phase, managerId, taskId } = writer.status;
    if (!phase?.startsWith("Restoring") || !managerId || !taskId) return undefined;
    const run = await manager.readRun(managerId, { type: "restore", id: taskId }, "latest");
    if (run?.status !== "RUNNING") return undefined;
    await writer.update(progressStatus(phase === "RestoringSchema" ? "schema" : "tables", run));
    return pauseSince(run.startedAt);
  }

  async #move(target: Target, spec: RestoreSpec): Promise<Result> {
    const { writer, manager } = this.turn;
    const record = await this.#findRecord(target, spec);
    this.#target = target;
    if (record) await writer.update(recordStatus(record, writer.status));
    const step = stepOf(spec, record);
    const task = record?.[step];
    const run = task && (await manager.readRun(target.id, task, "latest"));
    const move = nextMove(spec, writer.status.attempt ?? 1, record, run);
    if (move instanceof Impossible) throw move;
    if (move === "follow") {
      await writer.update({ ...progressStatus(step, run ?? {}), managerId: target.id, taskId: task?.id });
      return pauseSince(run?.status === "DONE" ? undefined : run?.startedAt);
    }
    if (move === "launch") await new Launch(this.turn, target, spec, record).run();
    if (move === "launch" && writer.status.phase !== "Checked") return { requeueAfterMs: 0 };
    if (record) await this.#letGo();
    if (record && move === "succeed") await writer.update(successStatus(record, spec, writer.status));
    return {};
  }

  /** The tasks that this name has made in this ScyllaCluster, or in one that had the same database. */
  async #findRecord(target: Target, spec: RestoreSpec): Promise<RestoreRecord | undefined> {
    const { writer, manager } = this.turn;
    const { job, status } = writer;
    const named = restoreRecords(target.tasks).filter(({ key }) => key === keyOf(job));
    const abandoned = readAbandoned(target.registration.labels).filter(({ key }) => key === keyOf(job));
    const known = [...named, ...abandoned];
    // An active one that this object has started needs no second look at the database.
    const isOwn = named.length === 1 && named[0]?.tasks.some(({ id, enabled }) => enabled && id === status.taskId);
    const needsHosts = known.length > 0 && !isOwn;
    const { hostIds } = needsHosts ? await manager.readDatabase(target.id) : { hostIds: [] };
    const isOfCluster = (restore: Pick<RestoreRecord, "target">) => restore.target.uid === target.cluster.uid;
    if (needsHosts && hostIds.length === 0 && !known.some(isOfCluster))
      throw new Waiting("NodesDown", "waiting for the database, to tell whether this name has restored into it before");
    const findHere = <Restore extends Pick<RestoreRecord, "target">>(restores: Restore[]) =>
      restores.find(isOfCluster) ?? restores.find((restore) => !isOfOtherDatabase(restore, hostIds));
    const record = findHere(named);

    if (!record && findHere(abandoned)) {
      const isUsed =
        "a ScyllaRestore of this name was abandoned in this cluster; one name restores once, so use another";
      throw new Impossible("Abandoned", status.undo ? ABANDONED : isUsed);
    }
    if (!record && status.startedAt) {
      const undo =
        "; the tables may lack their views and have tombstone_gc off, which the CQL in status.undo puts right";
      throw new Impossible(
        "TaskLost",
        `its task is no longer in Manager, so it cannot go on${status.undo ? undo : ""}; to restore again, use another name`,
      );
    }
    const clash = record && describeClash(record, spec, hostIds);
    if (clash)
      throw new Impossible("NameUsed", `a ScyllaRestore of this name ${clash}; one name restores once, so use another`);
    return record;
  }

  /** Gives the cluster back. A restore that has changed nothing leaves nothing. */
  async #letGo(): Promise<RestoreRecord | undefined> {
    const target = this.#target;
    if (!target) return undefined;
    const { job, status } = this.turn.writer;
    const release = this.turn.writeTo(target.cluster, async (manager) => {
      const records = restoreRecords(await readTasks(manager, target.id));
      const record = records.find((found) => found.key === keyOf(job) && (found.isActive || isOpen(found)));
      // Someone may have disabled the task with sctool, which leaves the suspension in place.
      const holds = record?.tasks.some(({ id }) => id === status.taskId);
      if (record?.hasBegun) await releaseCluster(manager, target.id, record, holds);
      else if (record) await discardRestore(manager, target.id, record);
      return record;
    });
    // A refusal here says nothing of how the restore went, and the cluster must be given back all the same.
    const record = await release.catch((error) => {
      throw error instanceof ManagerRefusal ? new ManagerOutage(error.message) : error;
    });
    // Before status says that it has ended, since no turn may follow that.
    const { syncs } = this.turn.uses;
    if (record || status.startedAt) await syncs.resync(keyOf(target.cluster));
    if (status.sourceCluster) await syncs.sync(status.sourceCluster);
    return record;
  }
}

function describeClash(record: RestoreRecord, spec: RestoreSpec, hostIds: string[]): string | undefined {
  if (record.digest !== digestOf(spec)) return `has had another spec in this cluster, for ${record.tag}`;
  return isOfOtherDatabase(record, hostIds)
    ? "has restored into this ScyllaCluster before its database was replaced"
    : undefined;
}

/** For an object that was deleted and applied again. */
const recordStatus = (
  { tag, buckets, source, attempt, hasBegun }: RestoreRecord,
  status: RestoreStatus,
): RestoreStatus => ({
  snapshotTag: tag,
  takenAt: formatTime(timeOfTag(tag)),
  location: buckets,
  sourceClusterId: source.id,
  sourceCluster: source.key,
  startedAt: status.startedAt ?? (hasBegun && attempt ? formatTime(attempt.since) : undefined),
});
