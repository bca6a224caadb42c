import { Conflict, findStep, objectionTo, unknownTask } from "../controllers/cluster/task-actions.ts";
import type { ScyllaCluster } from "../resources/scylla-cluster.ts";
import type { TaskName } from "../resources/task-types.ts";
import { describeTask } from "../resources/task-types.ts";
import { counted } from "../shared/text.ts";
import { DAY_MS } from "../shared/time.ts";
import type { HeldTask } from "../tasks/model.ts";
import { bucketsOf } from "../tasks/model.ts";
import type { Facts } from "../tasks/plan/facts.ts";
import { FALLBACK_DAYS, retentionOf } from "../tasks/plan/retention.ts";
import { snapshotsOf } from "./plan-view.ts";
import type { PreviewUses } from "./preview.ts";
import { plannerOf, sourcesOf } from "./preview.ts";
import type { DeletionView } from "./shapes.ts";

/** What Manager may purge once a retired backup is deleted. Writes nothing. */
export async function previewDeletion(
  uses: PreviewUses,
  cluster: ScyllaCluster,
  asked: TaskName,
): Promise<Omit<DeletionView, "deleted">> {
  const sources = sourcesOf(uses);
  const planner = await plannerOf(uses, await uses.observer.observeNow(cluster, sources.manager));
  const step = findStep(await planner.settle(sources), asked);
  if (!step) throw unknownTask(cluster, asked);
  const { held, type, name } = step;
  const objection = objectionTo("delete", step);
  if (objection || !held) throw new Conflict(`cannot delete ${describeTask(step)}: ${objection}`);

  const { facts } = planner;
  const read = () => [snapshotsOf(held, facts), daysKeptOnceDeleted(held, facts)] as const;
  read();
  await planner.answerQuestions(sources);
  const [snapshots, days] = read();
  const purgedAtOnce = snapshots?.filter(({ takenAt }) => takenAt < Date.now() - days * DAY_MS).length ?? null;
  const what = `${snapshots ? `its ${counted(snapshots.length, "snapshot")}` : "its snapshots"} in ${bucketsOf(held.properties).join(", ")}`;
  const soon =
    purgedAtOnce === null
      ? "the bucket cannot be listed, so they are not counted"
      : `${purgedAtOnce} of them at the next one`;
  const fate =
    days === Infinity
      ? "are never purged"
      : `are purged at ${days} days of age by any backup of this cluster to that bucket, ${soon}`;
  const message = `once ${describeTask(step)} is deleted, ${what} ${fate}`;
  return { type, name, id: held.id, snapshots: snapshots?.length ?? null, purgedAtOnce, message };
}

/** From 3.11, a deleted task with no count keeps its own age, and one with a count gets at least the fallback. */
function daysKeptOnceDeleted({ properties }: HeldTask, facts: Facts): number {
  const { count, days } = retentionOf(properties);
  if (!facts.keepsDisabledRetention()) return FALLBACK_DAYS;
  if (count === Infinity) return days;
  return days === Infinity ? FALLBACK_DAYS : Math.max(days, FALLBACK_DAYS);
}
