import type { ManagerClient } from "../../manager/client.ts";
import { ManagerRefusal } from "../../manager/errors.ts";
import type { BackupSpec, BackupStatus } from "../../resources/backup.ts";
import { SCYLLA_BACKUP } from "../../resources/backup.ts";
import { hasEnded } from "../../resources/job.ts";
import { keyOf } from "../../resources/names.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { counted } from "../../shared/text.ts";
import { formatTime, MINUTE_MS, SECOND_MS } from "../../shared/time.ts";
import type { Target } from "../../snapshots/holdings.ts";
import { holdingsByName, locate, readTasks } from "../../snapshots/holdings.ts";
import { rewriteOnDemand } from "../../snapshots/on-demand-tasks.ts";
import { Impossible, suspended, Waiting } from "../../snapshots/setbacks.ts";
import { readBackupSpec } from "../../tasks/desired/job-specs.ts";
import { LABEL, writeList } from "../../tasks/labels.ts";
import { countNodes, layoutOf } from "../../tasks/layouts.ts";
import type { AnyTask, HeldTask, RunProgress } from "../../tasks/model.ts";
import { bucketsOf, copyOf, isBackup, isGoingOn, unscheduledTask } from "../../tasks/model.ts";
import { isOnDemand, keepDaysOf, keptUntil, requestOf } from "../../tasks/on-demand.ts";
import { restoreRecords } from "../../tasks/restores.ts";
import { timeOfTag } from "../../values/tag.ts";
import type { Result } from "../controller.ts";
import type { JobSteps, JobTurn } from "../job-controller.ts";
import { findCluster, invalidSpec, pauseSince } from "../job-controller.ts";
import { startTask } from "../start-task.ts";
import { requireMatches } from "./preview.ts";
import { backupProperties } from "./properties.ts";
import { refuseHarmfulPurge } from "./purge-check.ts";

const CROWDED_OUT_PAUSE_MS = 5 * SECOND_MS;
const NOT_APPLIED = "KeepDaysNotApplied";

/** It never began, since Manager lets one backup or restore run at a time. */
const wasCrowdedOut = ({ status, cause }: RunProgress) =>
  status === "ERROR" && cause?.includes("another task is running");

/** Takes a ScyllaBackup one step further. */
export class BackupSteps implements JobSteps {
  constructor(private readonly turn: JobTurn<BackupSpec, BackupStatus>) {}

  async advance(): Promise<Result> {
    const { uses, writer, manager } = this.turn;
    const { job, status } = writer;
    const name = { namespace: job.namespace, name: job.spec.cluster };
    const cluster = await findCluster(uses, name);
    if (cluster === "unselected") return {};
    const { spec, problems } = readBackupSpec(job.spec);
    if (status.phase === "Failed" && status.reason !== "InvalidSpec") return this.#keep(cluster);
    if (problems) throw invalidSpec(problems);
    if (status.phase === "Succeeded") return this.#keep(cluster);
    if (!cluster) throw new Impossible("NoCluster", `there is no ScyllaCluster ${keyOf(name)}`);
    if (hasEnded(status))
      await writer.update({ phase: "Pending", reason: "Checking", message: "waiting for its checks" });
    return this.#move(await locate(uses, manager, cluster), spec);
  }

  async #move(target: Target, spec: BackupSpec): Promise<Result> {
    const { writer, manager } = this.turn;
    const task = this.#taskIn(target.tasks);
    if (!task && writer.status.taskId) throw taskLost();
    const run = task && (await manager.readRun(target.id, task, "latest"));
    if (run && wasCrowdedOut(run) && Date.now() - (run.endedAt ?? 0) < CROWDED_OUT_PAUSE_MS)
      throw new Waiting("Busy", "waiting for another run in the cluster to end");
    if (!task || !run || run.status === "NEW" || wasCrowdedOut(run)) return this.#start(target, spec);
    if (run.status === "DONE") return this.#confirm(target, task, run);
    return this.#follow(target, task, run);
  }

  async fail({ reason, message }: Impossible): Promise<Result> {
    const { writer } = this.turn;
    if (writer.status.phase === "Succeeded") {
      await writer.update({
        reason: NOT_APPLIED,
        message: `the snapshot was taken, but keepDays has not changed: ${message}`,
      });
      return { requeueAfterMs: MINUTE_MS };
    }
    await writer.update({ phase: "Failed", reason, message });
    return {};
  }

  #taskIn(tasks: AnyTask[]): HeldTask | undefined {
    return tasks.filter(isBackup).find((task) => isOnDemand(task) && requestOf(task).uid === this.turn.writer.job.uid);
  }

  async #start(target: Target, spec: BackupSpec): Promise<Result> {
    const { uses, writer, manager: reader, writeTo } = this.turn;
    const { id, cluster } = target;
    if (uses.operator.reasonToObserve({ releasedByOperator: true })) {
      const cause =
        "the controller of Scylla Operator 1.17 or earlier is active, and deletes backups that it does not know";
      throw new Impossible("OldOperator", `${cause}; upgrade the Operator, or hand over`);
    }
    const properties = this.#taskIn(target.tasks)?.properties ?? backupProperties(spec, target.tasks);
    requireIdle(target.tasks);
    const { nodes } = await reader.readDatabase(id);
    if (nodes.length === 0) throw new Waiting("NodesDown", "waiting for the database, which Manager cannot reach");
    if (spec.keyspace || spec.dc) await requireMatches(reader, id, properties, spec, nodes);
    const expectedNodes = countNodes(layoutOf(nodes, 0), properties.dc);
    await refuseHarmfulPurge(reader, target, properties, await uses.directory.version());

    await writeTo(cluster, async (manager) => {
      const tasks = await readTasks(manager, id);
      requireIdle(tasks);
      const task = this.#taskIn(tasks) ?? (await this.#create(manager, id, properties, expectedNodes));
      const run = await manager.readRun(id, task, "latest");
      if (run && run.status !== "NEW" && !wasCrowdedOut(run)) return;
      const started = { startedAt: formatTime(Date.now()), managerId: id, taskId: task.id, expectedNodes, percent: 0 };
      await writer.update({ ...RUNNING, ...started, location: bucketsOf(properties) }, { always: true });
      await startTask(manager, id, task, { continues: false });
    });
    return { requeueAfterMs: 0 };
  }

  async #create(
    manager: ManagerClient,
    clusterId: string,
    properties: HeldTask["properties"],
    nodes: number,
  ): Promise<AnyTask> {
    const { name, uid } = this.turn.writer.job;
    const labels = {
      [LABEL.owner]: SCYLLA_BACKUP.kind,
      [LABEL.object]: writeList([name, uid]),
      [LABEL.expectedNodes]: String(nodes),
      [LABEL.scheduledSince]: formatTime(Date.now()),
    };
    const task = unscheduledTask({
      type: "backup",
      name: `${name}-${uid.slice(0, 8)}`,
      labels,
      enabled: true,
      properties,
    });
    return { ...task, id: await manager.createTask(clusterId, task), runs: { status: "NEW", clusterSuspended: false } };
  }

  async #follow({ tasks }: Target, task: HeldTask, run: RunProgress): Promise<Result> {
    if (run.status === "ERROR")
      throw new Impossible("RunFailed", `the run failed: ${run.cause ?? "Manager gives no cause"}`);
    // The tasks were read before the run, so they may not show the suspension that stopped it.
    if ((run.status === "STOPPED" || run.status === "STOPPING") && !isGoingOn(task)) {
      // Lifting the suspension starts it again.
      if (task.runs.clusterSuspended) requireIdle(tasks);
      throw new Impossible("Stopped", "the run was stopped in Manager");
    }
    await this.turn.writer.update({ ...RUNNING, percent: run.percent ?? 0, snapshotTag: run.snapshotTag });
    return pauseSince(run.startedAt);
  }

  /** Manager's DONE does not say that the snapshot is in the bucket, with every node. */
  async #confirm({ id, cluster }: Target, task: HeldTask, { snapshotTag: tag }: RunProgress): Promise<Result> {
    const { writer, manager } = this.turn;
    const buckets = bucketsOf(task.properties);
    const listed = await manager.recovery
      .list(id, { buckets, clusterId: id, tag, mayTakeLong: true })
      .catch((error) => {
        throw error instanceof ManagerRefusal
          ? new Waiting(
              "NotListed",
              `waiting to see the snapshot in the bucket, which cannot be listed: ${error.message}`,
            )
          : error;
      });
    const snapshot = listed.find(({ taskId }) => taskId === task.id);
    if (!snapshot)
      throw new Impossible("Missing", `the run succeeded, but its snapshot is not in ${buckets.join(" or ")}`);
    const { size, nodes } = snapshot;
    const { expectedNodes = nodes } = writer.status;
    const found = {
      snapshotTag: snapshot.tag,
      size,
      nodes,
      percent: 100,
      keptUntil: showKeptUntil(snapshot.tag, keepDaysOf(task)),
    };
    if (nodes < expectedNodes) {
      await writer.update(found);
      throw new Impossible(
        "Incomplete",
        `the snapshot ${snapshot.tag} has ${nodes} of ${counted(expectedNodes, "node")}, since Manager leaves out those that are down`,
      );
    }
    // One that was edited during the run is not at rest until that is applied.
    const isKeptAsAsked = (writer.job.spec.keepDays ?? keepDaysOf(task)) === keepDaysOf(task);
    await writer.update({ ...found, ...succeeded(found), reason: isKeptAsAsked ? undefined : NOT_APPLIED });
    if (isKeptAsAsked) return {};
    return this.#keep(cluster);
  }

  /** Applies a keepDays that was typed. A line that is dropped, as by a revert, shortens nothing. */
  async #keep(cluster: ScyllaCluster | undefined): Promise<Result> {
    const { writer } = this.turn;
    const { spec, status } = writer.job;
    if (status.phase !== "Succeeded" || !status.snapshotTag) {
      await writer.update({});
      return {};
    }
    const keepDays = cluster && (await this.#applyKeepDays(cluster));
    const until = keepDays === undefined ? status.keptUntil : showKeptUntil(status.snapshotTag, keepDays);
    if (spec.keepDays !== undefined && showKeptUntil(status.snapshotTag, spec.keepDays) !== until)
      throw cluster ? taskLost() : new Impossible("NoCluster", "the ScyllaCluster is gone");
    await writer.update({ ...succeeded(status), keptUntil: until });
    return {};
  }

  /** Returns the task's, if there is one. Status cannot tell it, since a write whose reply was lost is not there. */
  async #applyKeepDays(cluster: ScyllaCluster): Promise<number | undefined> {
    const { writer, writeTo, uses } = this.turn;
    return writeTo(cluster, async (manager) => {
      const holdings = await holdingsByName(uses, manager, cluster);
      const held = holdings && this.#taskIn(holdings.tasks);
      if (!held) return undefined;
      const { keepDays = keepDaysOf(held) } = writer.job.spec;
      const task = { ...copyOf(held), properties: { ...held.properties, retention_days: keepDays } };
      if (keepDays !== keepDaysOf(held)) await rewriteOnDemand(manager, holdings.id, held, task);
      return keepDays;
    });
  }
}

const taskLost = () => new Impossible("TaskLost", "its task is no longer in Manager");

const RUNNING = { phase: "Running", reason: undefined, message: "taking the snapshot" } as const;

const succeeded = ({ snapshotTag, nodes = 0 }: BackupStatus): BackupStatus => ({
  phase: "Succeeded",
  reason: undefined,
  message: `the snapshot ${snapshotTag} is in the bucket, with ${counted(nodes, "node")}`,
});

const showKeptUntil = (tag: string, keepDays: number) =>
  keepDays ? formatTime(keptUntil(timeOfTag(tag), keepDays)) : undefined;

function requireIdle(tasks: AnyTask[]): void {
  const restore = restoreRecords(tasks).find((record) => record.isActive);
  if (restore) throw new Waiting("Restoring", `waiting for the ScyllaRestore ${restore.key}`);
  const running = tasks.find((task) => (task.type === "backup" || task.type === "restore") && isGoingOn(task));
  if (running)
    throw new Waiting(
      "Busy",
      `waiting for the run of the ${running.type} ${JSON.stringify(running.name || running.id)}`,
    );
  if (tasks.some(({ runs }) => runs.clusterSuspended)) throw suspended();
}
