import type { ManagerClient } from "../../manager/client.ts";
import { keyOf } from "../../resources/names.ts";
import type { RestoreSpec, RestoreStatus } from "../../resources/restore.ts";
import { formatTime } from "../../shared/time.ts";
import type { Target } from "../../snapshots/holdings.ts";
import { holdingsById, readTasks } from "../../snapshots/holdings.ts";
import { mayHaveLoaded } from "../../snapshots/restore-tasks.ts";
import { shortHostIds } from "../../tasks/hosts.ts";
import { LABEL } from "../../tasks/labels.ts";
import type { AnyTask, DatabaseStatus } from "../../tasks/model.ts";
import { copyOf, unscheduledTask } from "../../tasks/model.ts";
import type { RestoreRecord, RestoreStep } from "../../tasks/restores.ts";
import { attemptLabel, attemptOf, restoreLabels, restoreRecords } from "../../tasks/restores.ts";
import type { JobTurn } from "../job-controller.ts";
import { startTask } from "../start-task.ts";
import { checkRestore, choiceStatus, requireEmpty, restoreProperties, tryStep } from "./checks.ts";
import { requireFit, requireWhole } from "./choice.ts";
import { digestOf, progressStatus, stepOf, UNSTARTED } from "./phases.ts";
import { requireNoRun, requirePinned } from "./pinning.ts";
import { isSuspendedForRestores, requireReady, requireTurn } from "./readiness.ts";
import type { Chosen } from "./source.ts";
import { SnapshotFinder } from "./source.ts";

const STAGES_AFTER_LOADING = ["REPAIR", "ENABLE_TGC", "RECREATE_VIEWS"];

/** Takes a restore from its checks to the start of its next run. Every step may be repeated. */
export class Launch {
  readonly #step: RestoreStep;
  readonly #finder: SnapshotFinder;

  constructor(
    private readonly turn: JobTurn<RestoreSpec, RestoreStatus>,
    private readonly target: Target,
    private readonly spec: RestoreSpec,
    private record: RestoreRecord | undefined,
  ) {
    this.#step = stepOf(spec, record);
    this.#finder = new SnapshotFinder(turn.uses, turn.manager, target);
  }

  async run(): Promise<void> {
    const { uses, writer, manager } = this.turn;
    const { target, spec, record } = this;
    const isDryRun = spec.dryRun === true;
    const database = await requireReady(uses, manager, target, record);
    if (record && !isDryRun) await this.#awaitPins(record);

    const chosen = await this.#choose();
    if (!record || isDryRun) await writer.update(await checkRestore({ uses, manager, target, database, spec }, chosen));
    if (isDryRun) {
      const message = `the checks passed for ${chosen.snapshot.tag}, and nothing was changed; set dryRun to false to restore it`;
      return writer.update({ phase: "Checked", reason: undefined, message, ...UNSTARTED });
    }
    if (!record?.[this.#step]) await this.#create(chosen, database);
    // The new task is what makes the source keep its snapshots, so the next turn waits for that.
    if (record) await this.turn.writeTo(target.cluster, (writing) => this.#start(writing, chosen));
  }

  async #choose(): Promise<Chosen> {
    const { writer } = this.turn;
    const { snapshotTag: tag, location: buckets = [], sourceClusterId: clusterId } = writer.status;
    if (tag) return this.#finder.read({ tag, buckets, clusterId });
    const chosen = await this.#finder.choose(this.spec, { awaitsRuns: !this.spec.dryRun });
    await writer.update(choiceStatus(chosen));
    return chosen;
  }

  async #awaitPins({ key, source, buckets, isActive }: RestoreRecord): Promise<void> {
    const { uses, manager } = this.turn;
    const { target } = this;
    const pin = { targetId: target.id, restore: key };
    await requirePinned(uses, manager, target, pin);
    // The target's own runs are stopped by the suspension. Between two steps, any run began after the pin.
    const holdings =
      source.id === target.id || (isActive && source.key) ? undefined : await holdingsById(uses, manager, source.id);
    if (holdings && source.key) await requirePinned(uses, manager, holdings, pin);
    if (holdings) requireNoRun(holdings, buckets);
  }

  #tables({ snapshot }: Chosen): string[] {
    const held = this.record?.tables?.properties.keyspace;
    // What a validation says later must not strand a restore that has begun.
    const isExcused = this.record?.hasBegun === true;
    return Array.isArray(held) ? held : requireFit(isExcused ? { ...snapshot, isBroken: false } : snapshot, this.spec);
  }

  async #create(chosen: Chosen, { hostIds }: DatabaseStatus): Promise<void> {
    const { writer, writeTo, uses, manager: reader } = this.turn;
    const { id, cluster } = this.target;
    const properties = restoreProperties(this.#step, chosen.snapshot, this.#tables(chosen), this.spec);
    if (this.#step === "tables") await writer.update({ undo: await tryStep(reader, id, properties) });
    const origin = this.record ?? {
      key: keyOf(writer.job),
      digest: digestOf(this.spec),
      target: { uid: cluster.uid, hosts: shortHostIds(hostIds) },
      source: { id: chosen.snapshot.clusterId, key: chosen.sourceKey },
    };
    const name = `${writer.job.name}-${this.#step}-${origin.target.uid.slice(0, 8)}`;
    // An enabled one could run at once.
    const task = unscheduledTask({ type: "restore", name, labels: restoreLabels(origin), enabled: false, properties });
    await writeTo(cluster, async (manager) => {
      requireTurn(await readTasks(manager, id), this.record);
      await manager.createTask(id, task);
    });
    if (this.record) return;
    await uses.syncs.sync(keyOf(cluster));
    if (origin.source.key && origin.source.id !== id) await uses.syncs.pin(origin.source.key, id);
  }

  async #start(manager: ManagerClient, chosen: Chosen): Promise<void> {
    const { writer } = this.turn;
    const { id } = this.target;
    const tasks = await readTasks(manager, id);
    requireTurn(tasks, this.record);
    const record = restoreRecords(tasks).find(
      ({ key, target }) => key === this.record?.key && target.uid === this.record.target.uid,
    );
    const task = record?.[this.#step];
    // Whatever has changed it meanwhile, the next turn begins from what it is now.
    if (!record || !task || task.runs.lastSuccess !== undefined || record.isActive !== this.record?.isActive) return;

    const tables = this.#tables(chosen);
    const { id: afterRun = "", stage = "" } = (await manager.readRun(id, task, "latest")) ?? {};
    if (task.enabled && afterRun !== attemptOf(task)?.afterRun) return;
    if (!STAGES_AFTER_LOADING.includes(stage)) requireWhole(chosen.snapshot, this.spec, writer.status.size);
    const isSuspended = await isSuspendedForRestores(manager, id);
    if (!task.enabled || !(isSuspended || attemptOf(task)?.suspends))
      await this.#enable(
        manager,
        record,
        task,
        { afterRun, isSuspended },
        restoreProperties(this.#step, chosen.snapshot, tables, this.spec),
      );
    if (!isSuspended) {
      await manager.recovery.suspendAllButRestores(id);
      await isSuspendedForRestores(manager, id);
      // A run of the target's own may have purged it just before.
      if (chosen.snapshot.clusterId === id) await this.#finder.read(chosen.snapshot);
    }
    // The checks may be hours old. Tables that this task has begun to load hold its own data.
    if (this.#step === "schema" || !(await mayHaveLoaded(manager, id, task)))
      await requireEmpty(manager, id, this.#step, chosen.snapshot, tables, this.spec);

    const started = { startedAt: writer.status.startedAt ?? formatTime(Date.now()), managerId: id, taskId: task.id };
    await writer.update(
      { ...progressStatus(this.#step, { percent: writer.status.percent }), ...started },
      { always: true },
    );
    await startTask(manager, id, task, { continues: true });
  }

  /** This runs nothing. It is noted before the cluster is suspended, so that a suspension is never left without an owner. */
  async #enable(
    manager: ManagerClient,
    record: RestoreRecord,
    task: AnyTask,
    { afterRun, isSuspended }: { afterRun: string; isSuspended: boolean },
    properties: AnyTask["properties"],
  ): Promise<void> {
    const { writer } = this.turn;
    // If the object is deleted after this, the sync that tidies up waits for the claim, and so finds the task enabled.
    await writer.update({}, { always: true });
    const attempt = attemptLabel({
      number: writer.status.attempt ?? 1,
      since: record.attempt?.since ?? Date.now(),
      afterRun,
      suspends: !isSuspended || (record.isActive && record.attempt?.suspends === true),
    });
    const labels = { ...task.labels, [LABEL.attempt]: attempt };
    return manager.updateTask(this.target.id, task, { ...copyOf(task), enabled: true, labels, properties });
  }
}
