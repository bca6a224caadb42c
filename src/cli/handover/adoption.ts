import { describeTask, listOf, TASK_TYPES } from "../../resources/task-types.ts";
import { type Cluster, MANAGED_HASH } from "./cluster-objects.ts";
import type { Context, Sighted } from "./context.ts";

/**
 * The old controller rewrites no task that still has its hash, so Manager may show no trace of its sync. But it copies
 * each task's labels to status, where the service puts none.
 */
function awaitedOfController({ spec, status }: Cluster): string | undefined {
  for (const type of TASK_TYPES) {
    for (const { name } of spec[listOf(type)] ?? []) {
      const entry = status?.[listOf(type)]?.find((entry) => entry.name === name);
      if (entry?.error || !entry?.labels?.[MANAGED_HASH])
        return `the controller has not synced ${describeTask({ type, name: String(name) })}: ${entry?.error ?? "see its log"}`;
    }
  }
  return undefined;
}

/** What the new owner has yet to do before a cluster counts as its own. */
export function awaitedOfOwner({ operator, isBack }: Context, sighted: Sighted): string | undefined {
  const { cluster, registrations, view } = sighted;
  if (!view) return "the service no longer watches it";
  const isOwner = (name: string) => view.tasks.every(({ inSpec, owner }) => !inSpec || owner === name);
  if (isBack && operator.kind === "controller") return awaitedOfController(cluster);
  if (isBack)
    return isOwner("other") ? undefined : "the Operator has not adopted its tasks; see its ScyllaDBManagerTasks";
  if (registrations.length) return "the Operator still has a ScyllaDBManagerClusterRegistration for it";
  const isAdopted = !view.observeOnly && isOwner("service");
  return isAdopted ? undefined : "the service has not adopted its tasks; see `scylla-task-sync status`";
}
