import { makePlan } from "../controllers/cluster/cluster-plan.ts";
import type { Observer } from "../controllers/cluster/observe.ts";
import type { Reporter } from "../controllers/cluster/reporter.ts";
import type { OperatorPresence } from "../kubernetes/operator.ts";
import type { ManagerClient, NewManagerClient } from "../manager/client.ts";
import type { Claims } from "../queue/claims.ts";
import { keyOf } from "../resources/names.ts";
import type { ScyllaCluster } from "../resources/scylla-cluster.ts";
import type { TaskName } from "../resources/task-types.ts";
import { describeTask } from "../resources/task-types.ts";
import type { Run } from "../tasks/model.ts";
import { copyOf } from "../tasks/plan/merge.ts";
import { missedItsOnlyRun, type Step } from "../tasks/plan/plan.ts";
import type { Report } from "../tasks/status/report.ts";
import { Conflict, NotFound } from "./request-errors.ts";
import type { TaskAction } from "./shapes.ts";

const CLAIM_PATIENCE_MS = 15_000;

export interface TaskActionUses {
  instance: string;
  operator: OperatorPresence;
  claims: Claims;
  observer: Observer;
  reporter: Reporter;
  newManagerClient: NewManagerClient;
}

const EVENTS = {
  run: { reason: "TaskStarted", verb: "started" },
  pause: { reason: "TaskPaused", verb: "paused" },
  resume: { reason: "TaskResumed", verb: "resumed" },
};

/**
 * Does to a task what a user asks, under the same claim as a sync, so that the cluster gets one write at a time.
 * Returns its name in the spec.
 */
export async function steer(
  uses: TaskActionUses,
  cluster: ScyllaCluster,
  { task, action, username }: { task: TaskName; action: TaskAction; username: string },
): Promise<TaskName> {
  const observeOnly = uses.operator.reasonToObserve(cluster);
  if (observeOnly) throw new Conflict(observeOnly);

  const claim = await uses.claims.claim(keyOf(cluster), CLAIM_PATIENCE_MS);
  const manager = uses.newManagerClient({ beforeCall: (isWrite) => (isWrite ? claim.confirm() : undefined) });
  const steered = await findAndAct(uses, cluster, manager, task, action).finally(() => claim.release());
  const { reason, verb } = EVENTS[action];
  const message = `${describeTask(steered)} ${verb} by ${JSON.stringify(username)}`;
  uses.reporter.tell(cluster, { type: "Normal", reason, message });
  return steered;
}

async function findAndAct(
  uses: TaskActionUses,
  cluster: ScyllaCluster,
  manager: ManagerClient,
  task: TaskName,
  action: TaskAction,
): Promise<TaskName> {
  const observation = await uses.observer.observeNow(cluster, manager);
  const { steps } = makePlan(uses.instance, observation, { now: Date.now() });
  const step = steps.find(({ desired, held }) => desired && isMeant({ ...desired, id: held?.id }, task));
  if (!step) throw unknownTask(cluster, task);
  await act(manager, observation.inManager.id, step, action);
  return { type: step.type, name: step.name };
}

async function act(manager: ManagerClient, id: string, task: Step, action: TaskAction): Promise<void> {
  const { held, desired, wasSuspended } = task;
  if (!held) throw new Conflict(`${describeTask(task)} is not in Manager yet; its status says why`);

  if (action === "run") return manager.startTask(id, held);
  // The next sync would undo either one.
  if (desired?.rules.suspend || wasSuspended) {
    throw new Conflict(`${describeTask(task)} is suspended by the ScyllaTaskPolicy; change it there`);
  }
  if (action === "pause") return manager.disableTask(id, held);
  // Even an identical update would drop a pending retry.
  if (held.enabled) return;
  const enabled = { ...copyOf(held), enabled: true };
  await manager.updateTask(id, held, enabled);
  if (missedItsOnlyRun(held, enabled, Date.now())) await manager.startTask(id, held);
}

/** Newest first. */
export async function readRuns(
  uses: Pick<TaskActionUses, "newManagerClient">,
  { cluster, report }: { cluster: ScyllaCluster; report: Report },
  task: TaskName,
  limit: number,
): Promise<Run[]> {
  const reported = report.tasks.find((candidate) => isMeant(candidate, task));
  if (!reported) throw unknownTask(cluster, task);
  if (!report.managerId || !reported.id) return [];
  const manager = uses.newManagerClient();
  // Ids can come from status, which the cluster's owner may write; they must not lead to another's history.
  const registration = await manager.findCluster(report.managerId);
  if (registration?.name !== keyOf(cluster)) return [];
  return manager.listRuns(registration.id, { type: task.type, id: reported.id }, limit);
}

/** A request may give the id, since most clients cannot put the names `.` and `..` in a path. No name is a UUID. */
export const isMeant = (candidate: TaskName & { id?: string }, { type, name }: TaskName): boolean =>
  candidate.type === type && (candidate.name === name || candidate.id === name);

export const unknownTask = (cluster: ScyllaCluster, task: TaskName): NotFound =>
  new NotFound(`ScyllaCluster ${keyOf(cluster)} has no ${describeTask(task)}`);
