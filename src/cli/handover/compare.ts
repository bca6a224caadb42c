import { printLines } from "../api-output.ts";
import { hashOfDatacenter, isAnnotated, isReconciled } from "./cluster-objects.ts";
import { type Context, poll, type Sighted, sight, waitUntil } from "./context.ts";
import type { Journal, Noted } from "./journal.ts";
import { note } from "./survey.ts";
import { nameIn } from "./switch.ts";

/** What has yet to happen before a comparison means anything. */
function awaited({ operator, isBack }: Context, { staleHash }: Noted, sighted: Sighted): string | undefined {
  const { cluster, datacenter, registrations, view } = sighted;
  if (isAnnotated(cluster) === isBack) return "its annotation has been changed back";
  const hasSeenIt =
    !datacenter || (isReconciled(datacenter) && (!staleHash || hashOfDatacenter(sighted) !== staleHash));
  if (!isReconciled(cluster) || !hasSeenIt) return "the Operator has not looked at it yet";
  if (!view) return "the service no longer watches it";
  const owners = view.tasks.filter(({ inSpec }) => inSpec).map(({ owner }) => owner);
  if (isBack) {
    const isAdopted = operator.kind === "controller" || owners.every((owner) => owner === "other");
    return isAdopted ? undefined : "the Operator has not adopted its tasks; see its ScyllaDBManagerTasks";
  }
  if (registrations.length) return "the Operator still has a ScyllaDBManagerClusterRegistration for it";
  const isAdopted = !view.observeOnly && owners.every((owner) => owner === "service");
  return isAdopted ? undefined : "the service has not adopted its tasks; see `scylla-task-sync status`";
}

function differences(before: Noted, after: Noted): string[] {
  const lost = before.taskIds.filter((id) => !after.taskIds.includes(id));
  return [
    ...(before.managerId && before.managerId !== after.managerId
      ? [`its id in Manager was ${before.managerId}, and is now ${after.managerId ?? "gone"}`]
      : []),
    ...lost.map((id) => `the task whose id began with ${id} is gone from Manager; save its snapshots within 30 days`),
    ...(before.pods === after.pods ? [] : ["its pod template has changed, so its pods restart"]),
  ];
}

function troublesOf(context: Context, noted: Noted, sighted: Sighted | undefined): string[] {
  if (!sighted) return ["it has been deleted"];
  const unfinished = noted.left ? `it was not moved: ${noted.left}` : awaited(context, noted, sighted);
  return [...(unfinished ? [unfinished] : []), ...(sighted.view ? differences(noted, note(context, sighted)) : [])];
}

/** Waits for both sides to act, and holds each cluster against what was noted. */
export async function compare(context: Context, journal: Journal): Promise<{ moved: Sighted[]; troubles: string[] }> {
  const { operator, timeoutMs } = context;
  if (operator.kind === "operator") await waitUntil(context, "it holds its Lease again", () => operator.holdsLease());
  printLines([`Waiting until the ${context.isBack ? "Operator" : "service"} has taken over, to compare`]);
  const deadline = Date.now() + timeoutMs;
  const moved: Sighted[] = [];
  const troubles: string[] = [];
  for (const noted of journal.clusters) {
    let sighted: Sighted | undefined;
    await poll(deadline, async () => {
      sighted = await sight(context, nameIn(noted));
      return !sighted || noted.left !== undefined || !awaited(context, noted, sighted);
    });
    const found = troublesOf(context, noted, sighted);
    troubles.push(...found.map((text) => `${noted.key}: ${text}`));
    if (sighted && !noted.left) moved.push(sighted);
    if (found.length === 0) printLines([`${noted.key}: same ids, same pod templates`]);
  }
  return { moved, troubles };
}
