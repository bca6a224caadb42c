import { Router } from "express";
import type { User } from "../kubernetes/access.ts";
import { keyOf, type ObjectName, parseKey } from "../resources/names.ts";
import { judgeCluster, verdictOf } from "../tasks/status/judge.ts";
import type { Report } from "../tasks/status/report.ts";
import type { Protection, Verdict } from "../tasks/status/verdicts.ts";
import { PROTECTION_STATES, VERDICTS } from "../tasks/status/verdicts.ts";
import { type Auth, forbidden } from "./auth.ts";
import { clusterView } from "./cluster-view.ts";
import type { Fleet, Reported } from "./fleet.ts";
import { HttpError } from "./http-error.ts";
import { choiceParameter, countParameter, textParameter } from "./parameters.ts";
import type { Service } from "./service.ts";
import type { ClusterView } from "./shapes.ts";
import { requireStarted } from "./started.ts";
import { Turns } from "./turns.ts";

/** A page ends early once it has this many, so that its size is bounded whatever the clusters hold. */
const TASKS_PER_PAGE = 5000;

export function fleetRoutes(service: Service, auth: Auth): Router {
  const router = Router();
  const listers = new Turns(2, "listings for one user");

  router.get("/v1/clusters", async (request, response) => {
    const user = await auth.identify(request);
    const namespace = textParameter(request, "namespace");
    const verdict = choiceParameter(request, "verdict", VERDICTS);
    const protection = choiceParameter(request, "protection", PROTECTION_STATES);
    const limit = countParameter(request, "limit", { min: 1, max: 1000, default: 100 });
    const runCount = countParameter(request, "nextRuns", { min: 0, max: 10, default: 5 });
    const after = readContinue(textParameter(request, "continue"));
    const { fleet } = requireStarted(service);
    const { includes, unlisted } = await scopeOf(fleet, auth, user, namespace);

    const reported = fleet.list((cluster, key) => key > after && includes(cluster));
    const page = await listers.take(user.username, () => readPage(reported, { verdict, protection, limit, runCount }));
    response.json({ ...page, unlistedNamespaces: unlisted.length ? unlisted : undefined });
  });

  router.post("/v1/resync", async (request, response) => {
    const user = await auth.identify(request);
    const namespace = textParameter(request, "namespace");
    const { fleet } = requireStarted(service);
    if (namespace) await auth.require(user, "patch", namespace);
    const namespaces = namespace ? new Set([namespace]) : await auth.namespacesFor(user, "patch", fleet.namespaces());
    if (namespaces?.size === 0) throw forbidden(user, "patch the ScyllaClusters of any namespace that has some");
    response.status(202).json({ queued: await fleet.resyncAll(namespaces) });
  });

  return router;
}

/** The clusters that the user may list, in one namespace or in all, and the namespaces of theirs that the service cannot. */
export async function scopeOf(fleet: Fleet, auth: Auth, user: User, namespace: string | undefined) {
  if (namespace) await auth.require(user, "list", namespace);
  const unlisted = fleet.unlistedNamespaces();
  const visible = namespace
    ? new Set([namespace])
    : await auth.namespacesFor(user, "list", [...fleet.namespaces(), ...unlisted]);
  const includes = (cluster: { namespace: string }) => visible?.has(cluster.namespace) ?? true;
  return { includes, unlisted: unlisted.filter((name) => includes({ namespace: name })) };
}

interface Filter {
  verdict: Verdict | undefined;
  protection: Protection["state"] | undefined;
}

function matches(report: Report, { verdict, protection }: Filter, now: number): boolean {
  if (!verdict && !protection) return true;
  const judged = judgeCluster(report, now);
  if (protection && judged.protection.state !== protection) return false;
  return !verdict || judged.verdict === verdict || report.tasks.some((task) => verdictOf(task, now) === verdict);
}

async function readPage(
  reported: AsyncIterable<Reported>,
  { limit, runCount, ...filter }: Filter & { limit: number; runCount: number },
) {
  const now = Date.now();
  const items: ClusterView[] = [];
  let taskCount = 0;
  for await (const { cluster, report } of reported) {
    if (!matches(report, filter, now)) continue;
    const last = items.at(-1);
    if (last && (items.length === limit || taskCount >= TASKS_PER_PAGE)) {
      return { items, continue: continueAfter(last) };
    }
    items.push(await clusterView(cluster, report, now, runCount));
    taskCount += report.tasks.length;
  }
  return { items, continue: null };
}

/** The key of the last cluster that the caller was shown, so any replica can go on from it. */
export const continueAfter = (last: ObjectName): string => Buffer.from(keyOf(last)).toString("base64url");

export function readContinue(token: string | undefined): string {
  const key = Buffer.from(token ?? "", "base64url").toString();
  if (token && !parseKey(key))
    throw new HttpError(400, "continue is not valid; expected the value from the page before");
  return key;
}
