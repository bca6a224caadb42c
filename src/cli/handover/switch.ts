import type { ObjectName } from "../../resources/names.ts";
import { parseKey } from "../../resources/names.ts";
import { messageOf } from "../../shared/log.ts";
import { clip } from "../../shared/text.ts";
import { Unavailable } from "../api-client.ts";
import { printLines } from "../api-output.ts";
import { objectionsTo } from "./checks.ts";
import { isAnnotated, readObjects } from "./cluster-objects.ts";
import { detachFromOperator, setAnnotation, setRegistering } from "./cluster-writes.ts";
import { type Context, handoverPath, sight, waitUntil } from "./context.ts";
import type { Journal, Noted } from "./journal.ts";
import { Writer } from "./kubernetes.ts";

const GONE = "it has been deleted";

export function nameIn({ key }: Noted): ObjectName {
  const name = parseKey(key);
  if (!name) throw new Error(`the recorded hand-over names no ScyllaCluster as ${JSON.stringify(key)}`);
  return name;
}

const whileStopped = ({ api, operator }: Context) => new Writer(api, { beforeWrite: () => operator.requireStopped() });

async function stop(context: Context, journal: Journal): Promise<void> {
  const { operator } = context;
  printLines([`Stopping ${operator.key}`]);
  await operator.record(journal, 0);
  await waitUntil(context, "its pods are gone and its Lease is free", () => operator.isStopped());
}

/** Things may have changed since the first check. An outage is thrown, since it says nothing about the cluster. */
async function lateObjection(context: Context, name: ObjectName): Promise<string | undefined> {
  try {
    const sighted = await sight(context, name);
    return sighted ? (await objectionsTo(context, sighted))[0] : GONE;
  } catch (error) {
    if (error instanceof Unavailable) throw error;
    return messageOf(error);
  }
}

/** Returns why the cluster stays where it was, if it does. It is left whole if this throws Unavailable. */
async function moveOne(context: Context, name: ObjectName, isResumed: boolean): Promise<string | undefined> {
  const { api, client, operator, isBack } = context;
  const writer = whileStopped(context);
  const objects = await readObjects(api, name);
  if (!objects) return GONE;
  if (!isBack) return void (await detachFromOperator(writer, objects));

  // Going back begins with the annotation, so a cluster that still has it is untouched.
  const objection = isResumed && isAnnotated(objects.cluster) && (await lateObjection(context, name));
  if (objection) return objection;
  await setAnnotation(writer, objects, false);
  await operator.requireStopped();
  try {
    await client.call("POST", handoverPath(name));
  } catch (error) {
    // One cluster must not keep the Operator from all the others, so the service takes it again.
    const halfDone = await readObjects(api, name);
    if (halfDone) await detachFromOperator(writer, halfDone);
    if (error instanceof Unavailable) throw error;
    return `its tasks could not be released: ${messageOf(error)}`;
  }
  return void (await setRegistering(writer, objects, true));
}

async function checkAndMove(context: Context, journal: Journal, noted: Noted): Promise<string | undefined> {
  const isResumed = journal.isHalfDone;
  if (!isResumed) {
    const objection = await lateObjection(context, nameIn(noted));
    if (objection) return objection;
    context.interruption.throwIfAborted();
    journal.isHalfDone = true;
    await context.operator.record(journal);
  }
  printLines([`Moving ${noted.key} (${journal.finished + 1} of ${journal.clusters.length})`]);
  return moveOne(context, nameIn(noted), isResumed);
}

/** It goes on with its other work until the next run. Where nothing has been moved, nothing is left to finish. */
async function startAfterFailure({ operator }: Context, journal: Journal): Promise<void> {
  if (journal.isHalfDone) return;
  // This fails if someone else has changed it meanwhile. The first failure is the one to report.
  await operator.record(journal.finished ? journal : undefined, journal.replicas).catch(() => {});
}

/** Operator 1.18 or later, either way. It is started only once no cluster is half done. */
async function switchWithOperator(context: Context, journal: Journal): Promise<void> {
  const { operator } = context;
  try {
    await stop(context, journal);
    for (const noted of journal.clusters.slice(journal.finished)) {
      const left = await checkAndMove(context, journal, noted);
      noted.left = left && clip(left, 300);
      journal.finished++;
      journal.isHalfDone = false;
    }
  } catch (error) {
    if (error instanceof Unavailable) journal.isHalfDone = false;
    await startAfterFailure(context, journal);
    throw error;
  }
  await operator.requireStopped();
  printLines([`Starting ${operator.key}`]);
  await operator.record({ ...journal, step: "compare" }, journal.replicas);
}

/** The annotation means nothing up to 1.17. It is set so that a later upgrade of the Operator takes nothing back. */
async function annotateAll(context: Context, journal: Journal, writer: Writer): Promise<void> {
  for (const [index, noted] of journal.clusters.entries()) {
    printLines([`Moving ${noted.key} (${index + 1} of ${journal.clusters.length})`]);
    const objects = await readObjects(context.api, nameIn(noted));
    if (objects) await setAnnotation(writer, objects, !context.isBack);
    else noted.left = GONE;
  }
}

async function takeFromController(context: Context, journal: Journal): Promise<void> {
  await stop(context, journal);
  await annotateAll(context, journal, whileStopped(context));
  await context.operator.record({ ...journal, step: "compare" });
}

/** The service would put its label back, so the tasks are released only once the controller's Lease has stopped it. */
async function returnToController(context: Context, journal: Journal): Promise<void> {
  const { api, client, operator } = context;
  printLines([`Starting ${operator.key}`]);
  await operator.record(journal, journal.replicas);
  await waitUntil(context, "it holds its Lease, and the service only observes", async () => {
    if (!(await operator.holdsLease())) return false;
    for (const noted of journal.clusters) {
      const view = (await sight(context, nameIn(noted)))?.view;
      if (view) return view.observeOnly;
    }
    return true;
  });
  await annotateAll(context, journal, new Writer(api));
  for (const noted of journal.clusters) if (!noted.left) await client.call("POST", handoverPath(nameIn(noted)));
  await operator.record({ ...journal, step: "compare" });
}

/** Every write may be made twice, so this also goes on from where an earlier run ended. */
export function switchOver(context: Context, journal: Journal): Promise<void> {
  if (context.operator.kind === "operator") return switchWithOperator(context, journal);
  return context.isBack ? returnToController(context, journal) : takeFromController(context, journal);
}
