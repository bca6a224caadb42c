import { setTimeout as sleep } from "node:timers/promises";
import type { HandoverView } from "../../api/shapes.ts";
import type { KubernetesApi } from "../../kubernetes/api.ts";
import type { ObjectName } from "../../resources/names.ts";
import { type ApiClient, clusterPath, NotFound } from "../api-client.ts";
import { printLines } from "../api-output.ts";
import { type ClusterObjects, readObjects } from "./cluster-objects.ts";
import type { OperatorDeployment } from "./operator-deployment.ts";

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 1000;

/** What every part of a hand-over works with. */
export interface Context {
  api: KubernetesApi;
  client: ApiClient;
  operator: OperatorDeployment;
  isBack: boolean;
  /** For each wait. */
  timeoutMs: number;
  /** Asks for an end at the next point at which no cluster is half done. */
  interruption: AbortSignal;
}

export interface Sighted extends ClusterObjects {
  /** Undefined for a cluster that the service does not watch. */
  view: HandoverView | undefined;
}

/** Taking over from the old controller is the one hand-over that does not end with its Deployment running. */
export const staysStopped = ({ operator, isBack }: Context): boolean => operator.kind === "controller" && !isBack;

export const handoverPath = (name: ObjectName): string => `${clusterPath(name)}/handover`;

/** A cluster as Kubernetes and Manager have it now. Undefined if it is gone. */
export async function sight(
  { api, client, operator, isBack }: Context,
  name: ObjectName,
): Promise<Sighted | undefined> {
  const query = { to: isBack ? operator.kind : "service" };
  const [objects, view] = await Promise.all([
    readObjects(api, name),
    client.call<HandoverView>("GET", handoverPath(name), { query }).catch((error) => {
      if (error instanceof NotFound) return undefined;
      throw error;
    }),
  ]);
  if (objects && view && view.uid !== objects.cluster.metadata.uid)
    throw new Error("the service and the kubeconfig are not of the same Kubernetes cluster; check --server");
  return objects && { ...objects, view };
}

/** False if the time ran out. */
export async function poll(
  { interruption }: Context,
  deadline: number,
  isDone: () => Promise<boolean>,
): Promise<boolean> {
  for (let pause = FIRST_PAUSE_MS; !(await isDone()); pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    interruption.throwIfAborted();
    if (Date.now() > deadline) return false;
    await sleep(pause);
  }
  return true;
}

export async function waitUntil(context: Context, what: string, isDone: () => Promise<boolean>): Promise<void> {
  const { timeoutMs } = context;
  printLines([`Waiting until ${what}`]);
  if (!(await poll(context, Date.now() + timeoutMs, isDone)))
    throw new Error(`it took over ${timeoutMs / 1000} s until ${what}`);
}
