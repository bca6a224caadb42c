import { setTimeout as sleep } from "node:timers/promises";
import type { ManagerClient } from "../manager/client.ts";
import type { Claim } from "../queue/ledger.ts";
import { describeTask, keyOf, type Run, type ScyllaCluster, type TaskType } from "../tasks/model.ts";
import { missedItsOnlyRun } from "../tasks/plan.ts";
import type { Report } from "../tasks/report.ts";
import { copyOf } from "../tasks/target.ts";
import type { Context } from "./context.ts";
import { makePlan } from "./observe.ts";
import { observeNow } from "./preview.ts";
import { Conflict, NotFound } from "./request-errors.ts";

export const TASK_ACTIONS = ["run", "pause", "resume"] as const;
export type TaskAction = (typeof TASK_ACTIONS)[number];

export interface TaskName {
  type: TaskType;
  name: string;
}

const CLAIM_PATIENCE_MS = 15_000;
const CLAIM_PAUSE_MS = 20;

const EVENTS = {
  run: { reason: "TaskStarted", verb: "started" },
  pause: { reason: "TaskPaused", verb: "paused" },
  resume: { reason: "TaskResumed", verb: "resumed" },
};

/** Does to a task what a user asks, under the same claim as a sync, so that the cluster gets one write at a time. */
export async function steer(
  context: Context,
  cluster: ScyllaCluster,
  { task, action, username }: { task: TaskName; action: TaskAction; username: string },
): Promise<void> {
  const observeOnly = context.operator.reasonToObserve(cluster);
  if (observeOnly) throw new Conflict(observeOnly);

  const claim = await waitForClaim(context, keyOf(cluster));
  try {
    const manager = context.newManagerClient((isWrite) => (isWrite ? claim.confirm() : undefined));
    await act(context, cluster, manager, task, action);
  } finally {
    await claim.release();
  }
  const { reason, verb } = EVENTS[action];
  const message = `${describeTask(task)} ${verb} by ${JSON.stringify(username)}`;
  context.log.info({ cluster: keyOf(cluster), reason }, message);
  context.events.record(cluster, { type: "Normal", reason, message });
}

async function act(
  context: Context,
  cluster: ScyllaCluster,
  manager: ManagerClient,
  task: TaskName,
  action: TaskAction,
): Promise<void> {
  const observation = await observeNow(context, cluster, manager);
  const { id } = observation.holdings;
  const { steps } = makePlan(context.instance, observation);
  const { held, wanted, wasSuspended } = steps.find((step) => step.wanted && isNamed(step, task)) ?? {};
  if (!wanted) throw unknownTask(cluster, task);
  if (!held) throw new Conflict(`${describeTask(task)} is not in Manager yet; its status says why`);

  if (action === "run") return manager.startTask(id, held);
  // The next sync would undo either one.
  if (wanted.rules.suspend || wasSuspended) {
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
  context: Context,
  { cluster, report }: { cluster: ScyllaCluster; report: Report },
  task: TaskName,
  limit: number,
): Promise<Run[]> {
  const reported = report.tasks.find((candidate) => isNamed(candidate, task));
  if (!reported) throw unknownTask(cluster, task);
  if (!report.managerId || !reported.id) return [];
  const manager = context.newManagerClient();
  // Ids can come from status, which the cluster's owner may write; they must not lead to another's history.
  const registration = await manager.findCluster(report.managerId);
  if (registration?.name !== keyOf(cluster)) return [];
  return manager.listRuns(registration.id, { type: task.type, id: reported.id }, limit);
}

export const isNamed = (candidate: TaskName, { type, name }: TaskName): boolean =>
  candidate.type === type && candidate.name === name;

export const unknownTask = (cluster: ScyllaCluster, task: TaskName): NotFound =>
  new NotFound(`ScyllaCluster ${keyOf(cluster)} has no ${describeTask(task)}`);

async function waitForClaim({ ledger }: Context, key: string): Promise<Claim> {
  for (const began = Date.now(); Date.now() - began < CLAIM_PATIENCE_MS; await sleep(CLAIM_PAUSE_MS)) {
    const claim = await ledger.claim(key);
    if (claim) return claim;
  }
  throw new Conflict(`a sync of ${key} is waiting for Manager; try again when it has ended`);
}
