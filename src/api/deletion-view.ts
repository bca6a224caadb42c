import { Conflict } from "../controllers/cluster/request-errors.ts";
import { findStep, objectionTo, unknownTask } from "../controllers/cluster/task-actions.ts";
import type { ScyllaCluster } from "../resources/scylla-cluster.ts";
import type { TaskName } from "../resources/task-types.ts";
import { describeTask } from "../resources/task-types.ts";
import { counted } from "../shared/text.ts";
import { DAY_MS } from "../shared/time.ts";
import type { HeldTask, Snapshot } from "../tasks/model.ts";
import { bucketsOf } from "../tasks/model.ts";
import type { Facts } from "../tasks/plan/facts.ts";
import { FALLBACK_DAYS, retentionOf } from "../tasks/plan/retention.ts";
import { bucketsInUse, countOf, snapshotsOf } from "./plan-view.ts";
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
  const plan = await planner.settle(sources);
  const step = findStep(plan, asked);
  if (!step) throw unknownTask(cluster, asked);
  const { held, type, name } = step;
  const objection = objectionTo("delete", step);
  if (objection || !held) throw new Conflict(`cannot delete ${describeTask(step)}: ${objection}`);

  const { facts } = planner;
  const read = () => [snapshotsOf(held, facts, bucketsInUse(plan.steps)), daysKeptOnceDeleted(held, facts)] as const;
  read();
  await planner.answerQuestions(sources);
  const [snapshots, days] = read();
  const isDue = ({ takenAt }: Snapshot) => takenAt < Date.now() - days * DAY_MS;
  const count = snapshots ? countOf(snapshots.values()) : null;
  const purgedAtOnce = snapshots ? countOf([...snapshots.values()].map((all) => all.filter(isDue))) : null;
  const buckets = snapshots?.size ? [...snapshots.keys()] : bucketsOf(held.properties);
  const what = `its ${count === null ? "snapshots" : counted(count, "snapshot")} in ${buckets.join(", ")}`;
  const soon =
    count === null
      ? "; they cannot be counted, as the bucket cannot be listed"
      : `, ${purgedAtOnce} of them at the next one`;
  const fate =
    days === Infinity
      ? "are never purged"
      : `are purged at ${days} days of age by any backup of this cluster to that bucket${soon}`;
  return {
    type,
    name,
    id: held.id,
    snapshots: count,
    purgedAtOnce,
    message: `once ${describeTask(step)} is deleted, ${what} ${fate}`,
  };
}

/** From 3.11, a deleted task with no count keeps its own age, and one with a count gets at least the fallback. */
function daysKeptOnceDeleted({ properties }: HeldTask, facts: Facts): number {
  const { count, days } = retentionOf(properties);
  if (!facts.keepsDisabledRetention()) return FALLBACK_DAYS;
  if (count === Infinity) return days;
  return days === Infinity ? FALLBACK_DAYS : Math.max(days, FALLBACK_DAYS);
}
