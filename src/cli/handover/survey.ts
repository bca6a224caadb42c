import { CLUSTERS } from "../../kubernetes/clusters.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import { describeTask } from "../../resources/task-types.ts";
import { messageOf } from "../../shared/log.ts";
import { Unavailable } from "../api-client.ts";
import { printLines } from "../api-output.ts";
import { isAlreadyThere, isKeptOutOfManager, objectionsTo, WATCH_IT, warningsOf } from "./checks.ts";
import { type Cluster, hashOfDatacenter, isAnnotated, nameOf } from "./cluster-objects.ts";
import { type Context, type Sighted, sight } from "./context.ts";
import { type Noted, packId } from "./journal.ts";
import { list } from "./kubernetes.ts";
import { digestOfPods } from "./pods.ts";

export interface Survey {
  moving: Sighted[];
  /** Those that are where they should be already. */
  arrived: Sighted[];
  /** How many were skipped because the service does not know them. */
  unwatched: number;
  objections: string[];
}

export const note = ({ isBack }: Context, sighted: Sighted): Noted => ({
  key: keyOf(nameOf(sighted.cluster)),
  managerId: sighted.view?.managerId ?? null,
  taskIds: sighted.view?.tasks.map(({ id }) => packId(id)) ?? [],
  pods: digestOfPods(sighted),
  staleHash: isAnnotated(sighted.cluster) === isBack ? hashOfDatacenter(sighted) : undefined,
});

function reasonToSkip({ operator }: Context, sighted: Sighted, isNamed: boolean): string | undefined {
  if (operator.kind === "controller") return undefined;
  if (!sighted.view) return isNamed ? undefined : "the service does not watch it";
  return isKeptOutOfManager(sighted) ? "it has no tasks, and its annotation keeps it out of Manager" : undefined;
}

async function surveyOne(context: Context, name: ObjectName, isNamed: boolean, found: Survey): Promise<void> {
  const key = keyOf(name);
  const sighted = await sight(context, name);
  if (!sighted) throw new Error("there is no such ScyllaCluster");
  const skip = reasonToSkip(context, sighted, isNamed);
  if (skip && !sighted.view) found.unwatched++;
  if (skip) return printLines([`${key}: skipped, since ${skip}`]);
  if (sighted.view && isAlreadyThere(context, sighted)) {
    found.arrived.push(sighted);
    return printLines([`${key}: is already the ${context.isBack ? "Operator" : "service"}'s`]);
  }
  found.moving.push(sighted);
  found.objections.push(...(await objectionsTo(context, sighted)).map((text) => `${key}: ${text}`));
  printLines([
    `${key}: cluster ${sighted.view?.managerId ?? "not in Manager"}`,
    ...(sighted.view?.tasks ?? []).map((task) => `  ${describeTask(task)} ${task.id}`),
    ...(await warningsOf(context, sighted)).map((text) => `  warning: ${text}`),
  ]);
}

/** Checks one cluster or all, and prints their ids. Writes nothing. */
export async function survey(context: Context, only: ObjectName | undefined): Promise<Survey> {
  const names = only ? [only] : (await list<Cluster>(context.api, CLUSTERS)).map(nameOf);
  const found: Survey = { moving: [], arrived: [], unwatched: 0, objections: [] };
  for (const name of names) {
    context.interruption.throwIfAborted();
    await surveyOne(context, name, only !== undefined, found).catch((error) => {
      if (error instanceof Unavailable) throw error;
      found.objections.push(`${keyOf(name)}: ${messageOf(error)}`);
    });
  }
  if (names.length === 0) found.objections.push("there is no ScyllaCluster");
  else if (found.unwatched === names.length) found.objections.push(`the service watches none of them; ${WATCH_IT}`);
  return found;
}
