import { randomBytes } from "node:crypto";
import { KubernetesError } from "../../kubernetes/api.ts";
import type { ClusterJobs } from "../../kubernetes/jobs.ts";
import type { Scratch } from "../../kubernetes/scratch.ts";
import type { DrillSpec, DrillStatus } from "../../resources/drill.ts";
import { DRILL_DEFAULTS, sourceOf } from "../../resources/drill.ts";
import { hasEnded } from "../../resources/job.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import { TASK_POLICY } from "../../resources/policy.ts";
import { SCYLLA_RESTORE } from "../../resources/restore.ts";
import { RELEASE_ANNOTATION, SCYLLA_CLUSTER } from "../../resources/scylla-cluster.ts";
import { formatTime, SECOND_MS } from "../../shared/time.ts";
import { backupNameOf } from "../../snapshots/describe.ts";
import { holdingsByName, requireLeave } from "../../snapshots/holdings.ts";
import { Impossible } from "../../snapshots/setbacks.ts";
import { durationOf, readDrillSpec } from "../../tasks/desired/drill-spec.ts";
import { isBackup } from "../../tasks/model.ts";
import type { Result } from "../controller.ts";
import type { JobSteps, JobTurn } from "../job-controller.ts";
import { invalidSpec, pauseSince } from "../job-controller.ts";
import type { Ending } from "./phases.ts";
import {
  dueAt,
  endedStatus,
  endingOf,
  isRunning,
  notHeld,
  operatorsWord,
  resultStatus,
  scratchSpec,
  timedOut,
} from "./phases.ts";

export interface DrillUses {
  jobs: ClusterJobs;
  scratch: Scratch;
  drillNamespaces: string[];
}

const LONGEST_PAUSE_MS = 5 * SECOND_MS;
const AT_ONCE: Result = { requeueAfterMs: 0 };

/** Takes a ScyllaRestoreDrill one step further. */
export class DrillSteps implements JobSteps {
  constructor(
    private readonly turn: JobTurn<DrillSpec, DrillStatus>,
    private readonly uses: DrillUses,
  ) {}

  async advance(): Promise<Result> {
    const { writer } = this.turn;
    const { namespace, status } = writer.job;
    if (!this.uses.drillNamespaces.includes(namespace)) {
      const remedy = "add it to the chart's drills.namespaces, which is DRILL_NAMESPACES";
      throw new Impossible("NotEnabled", `the service may not make clusters in the namespace ${namespace}; ${remedy}`);
    }
    const { spec, problems } = readDrillSpec(writer.job.spec);
    const scratch = status.scratch && { namespace, ...status.scratch };
    if (scratch && !isRunning(status)) return this.#cleanUp(scratch, spec);
    if (problems) throw invalidSpec(problems);
    return scratch ? this.#run(scratch, spec) : this.#awaitRun(spec);
  }

  async fail({ reason, message }: Impossible): Promise<Result> {
    const { writer } = this.turn;
    if (isRunning(writer.status)) return this.#end(notHeld(message));
    await writer.update({ phase: "Failed", reason, message, nextRun: undefined });
    return {};
  }

  async #awaitRun(spec: DrillSpec): Promise<Result> {
    const { writer } = this.turn;
    const now = Date.now();
    const due = dueAt(writer.job, spec, now);
    if (due !== undefined && due <= now) {
      const scratch = { name: `drill-${randomBytes(6).toString("hex")}` };
      const fresh = { reason: undefined, snapshotTag: undefined, percent: undefined, nextRun: undefined };
      await writer.update({
        ...fresh,
        phase: "Provisioning",
        message: `making the ScyllaCluster ${scratch.name}`,
        startedAt: formatTime(now),
        scratch,
      });
      return AT_ONCE;
    }
    const nextRun = due === undefined ? undefined : formatTime(due);
    const [last] = writer.status.history ?? [];
    // A misspelt source would otherwise show only at the first run, which may be a week away.
    if (!last && nextRun) await this.#requireSource();
    const message = nextRun ? `waiting for its first run, at ${nextRun}` : "waiting for suspend to be lifted";
    await writer.update({ ...(last ? resultStatus(last) : { phase: "Pending", reason: "NotDue", message }), nextRun });
    return due === undefined ? {} : { requeueAfterMs: due - now };
  }

  async #run(scratch: ObjectName & { uid?: string }, spec: DrillSpec): Promise<Result> {
    const { writer, uses } = this.turn;
    const startedAt = Date.parse(writer.status.startedAt ?? "");
    const isOver = Date.now() > startedAt + durationOf(spec, "timeout");
    const restore = (await this.uses.jobs.restores.readLive(scratch))?.status;
    const ending = restore && endingOf(restore, spec);
    if (ending) return this.#end(ending);
    if (isOver)
      return this.#end(timedOut(restore, writer.status.message ?? "", spec.timeout ?? DRILL_DEFAULTS.timeout));

    if (restore?.startedAt) {
      const { message, snapshotTag, percent } = restore;
      await writer.update({ phase: "Restoring", reason: undefined, message, snapshotTag, percent });
    } else if (restore) {
      const cluster = await uses.clusters.readWhole(scratch);
      if (!cluster) throw new Impossible("NoCluster", `someone deleted the ScyllaCluster ${scratch.name}`);
      const message = [restore.message ?? "waiting for the cluster", operatorsWord(cluster)].filter(Boolean).join("; ");
      await writer.update({ reason: undefined, message });
    } else if (writer.status.phase === "Restoring") {
      throw new Impossible("Stopped", `someone deleted the ScyllaRestore ${scratch.name}`);
    } else await this.#provision(scratch, spec);
    return pauseSince(startedAt, LONGEST_PAUSE_MS);
  }

  /** A refusal may pass, as when a quota is raised or the template mended, so it is tried until the timeout. */
  async #provision({ name, uid }: ObjectName & { uid?: string }, spec: DrillSpec): Promise<void> {
    const { from, keyspace, template } = spec;
    const { writer } = this.turn;
    const { scratch } = this.uses;
    await this.#requireSource();
    try {
      if (!uid) {
        await scratch.create(TASK_POLICY, writer.job, name, {
          spec: { expect: { backup: false, repair: false }, cql: template.cql },
        });
        // Its registration is then this service's to make and to remove, and not the Operator's.
        const cluster = { spec: scratchSpec(template.spec, name), annotations: { [RELEASE_ANNOTATION]: "true" } };
        await writer.update({
          scratch: { name, uid: await scratch.create(SCYLLA_CLUSTER, writer.job, name, cluster) },
        });
      }
      // With a time, a source that has had several databases needs no tag.
      const before = formatTime(Date.parse(writer.status.startedAt ?? "") + durationOf(spec, "timeout"));
      await scratch.create(SCYLLA_RESTORE, writer.job, name, { spec: { cluster: name, from, keyspace, before } });
    } catch (error) {
      if (!(error instanceof KubernetesError) || ![400, 403, 422].includes(error.status)) throw error;
      await writer.update({ reason: "Refused", message: `the scratch cluster cannot be made: ${error.message}` });
    }
  }

  async #requireSource(): Promise<void> {
    const { writer, uses, manager } = this.turn;
    const source = sourceOf(writer.job);
    await requireLeave(uses, source, writer.job.namespace);
    const holdings = await holdingsByName(uses, manager, source);
    if (!holdings) throw new Impossible("UnknownSource", `Manager knows no cluster ${keyOf(source)}`);
    const { backup } = writer.job.spec.from;
    if (backup && !holdings.tasks.filter(isBackup).some((task) => backupNameOf(task) === backup))
      throw new Impossible("UnknownSource", `${keyOf(source)} has no backup ${JSON.stringify(backup)}`);
  }

  async #end(ending: Ending): Promise<Result> {
    const { writer, uses } = this.turn;
    await writer.update(endedStatus(writer.job, ending, Date.now()));
    // Its bucket is then listed again.
    if (ending.result === "Failed") await uses.syncs.resync(keyOf(sourceOf(writer.job)));
    return AT_ONCE;
  }

  async #cleanUp(scratch: ObjectName & { uid?: string }, spec: DrillSpec | undefined): Promise<Result> {
    const { writer, uses, manager } = this.turn;
    const [last] = writer.status.history ?? [];
    const endedAt = Date.parse(last?.endedAt ?? "");
    const now = Date.now();
    const due = spec && dueAt(writer.job, spec, now);
    const nextRun = due === undefined || !spec?.cron ? undefined : formatTime(due);
    const isKept = spec && scratch.uid && last?.result !== "Succeeded";
    const keptUntil = isKept ? Math.min(endedAt + durationOf(spec, "keepOnFailure"), due ?? Infinity) : 0;
    await writer.update({ nextRun });
    if (now < keptUntil) {
      // A restore that has timed out would go on.
      const restore = await this.uses.jobs.restores.readLive(scratch);
      if (restore && !hasEnded(restore.status)) await this.uses.scratch.removeRestore(scratch);
      return { requeueAfterMs: keptUntil - now };
    }
    if (!(await this.uses.scratch.remove(scratch, scratch.uid)))
      return pauseSince(Math.max(endedAt, keptUntil), LONGEST_PAUSE_MS);
    // The sync of a scratch cluster that is gone removes its registration.
    if (!(await uses.clusters.readWhole(scratch)) && (await manager.findCluster(keyOf(scratch)))) {
      await uses.syncs.sync(keyOf(scratch));
      return pauseSince(Math.max(endedAt, keptUntil), LONGEST_PAUSE_MS);
    }
    await writer.update({ scratch: undefined });
    await uses.syncs.sync(keyOf(sourceOf(writer.job)));
    return AT_ONCE;
  }
}
