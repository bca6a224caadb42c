import { Unavailable } from "../api-client.ts";
import { printLines } from "../api-output.ts";
import { awaitedOfOwner } from "./adoption.ts";
import { hashOfDatacenter, isAnnotated, isReconciled } from "./cluster-objects.ts";
import { type Context, poll, type Sighted, sight, staysStopped, waitUntil } from "./context.ts";
import { type Journal, type Noted, unpackId } from "./journal.ts";
import { note } from "./survey.ts";
import { nameIn } from "./switch.ts";

/** What has yet to happen before a comparison means anything. */
function awaited(context: Context, { staleHash }: Noted, sighted: Sighted): string | undefined {
  const { cluster, datacenter } = sighted;
  if (isAnnotated(cluster) === context.isBack) return "its annotation has been changed back";
  const hasSeenIt =
    !datacenter || (isReconciled(datacenter) && (!staleHash || hashOfDatacenter(sighted) !== staleHash));
  if (!isReconciled(cluster) || !hasSeenIt) return "the Operator has not looked at it yet";
  return awaitedOfOwner(context, sighted);
}

function differences(before: Noted, after: Noted): string[] {
  const lost = before.taskIds.filter((id) => !after.taskIds.includes(id));
  return [
    ...(before.managerId && before.managerId !== after.managerId
      ? [`its id in Manager was ${before.managerId}, and is now ${after.managerId ?? "gone"}`]
      : []),
    ...lost.map((id) => `the task ${unpackId(id)} is gone from Manager; save its snapshots within 30 days`),
    ...(before.pods === after.pods ? [] : ["its pod template has changed, so its pods restart"]),
  ];
}

function troublesOf(context: Context, noted: Noted, sighted: Sighted | undefined): string[] {
  if (!sighted) return ["it has been deleted"];
  const unfinished = noted.left ? `it was not moved: ${noted.left}` : awaited(context, noted, sighted);
  return [...(unfinished ? [unfinished] : []), ...(sighted.view ? differences(noted, note(context, sighted)) : [])];
}

/** The cluster once nothing is awaited, or at the deadline. An outage of the service or of Manager is waited out. */
async function sightWhenSettled(context: Context, noted: Noted, deadline: number): Promise<Sighted | undefined> {
  let last: Sighted | Unavailable | undefined;
  const noteOutage = (error: unknown) => {
    if (!(error instanceof Unavailable)) throw error;
    if (!(last instanceof Unavailable)) printLines([`Waiting out an outage: ${error.message}`]);
    return error;
  };
  await poll(context, deadline, async () => {
    if (staysStopped(context)) await context.operator.requireStopped();
    last = await sight(context, nameIn(noted)).catch(noteOutage);
    if (last instanceof Unavailable) return false;
    return !last || noted.left !== undefined || !awaited(context, noted, last);
  });
  if (last instanceof Unavailable) throw last;
  return last;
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
    const sighted = await sightWhenSettled(context, noted, deadline);
    const found = troublesOf(context, noted, sighted);
    troubles.push(...found.map((text) => `${noted.key}: ${text}`));
    if (sighted && !noted.left) moved.push(sighted);
    if (found.length === 0) printLines([`${noted.key}: same ids, same pod templates`]);
  }
  return { moved, troubles };
}
