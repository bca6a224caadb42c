import { sleep } from "../clock.ts";
import { ApiError, HandlerCrash, notFound, quote, within } from "../errors.ts";
import type { Manager, Registration } from "../manager.ts";
import { clusterStatus } from "../status.ts";
import { routeBackups } from "./backups.ts";
import { clusterHandlers, clustersHandlers } from "./clusters.ts";
import { API_PREFIX, type ApiRequest, errorReply, type Handlers, json, type Reply } from "./reply.ts";
import { suspendedHandlers, suspensionDetails } from "./suspension.ts";
import { dryRunHandlers, routeTask, tasksHandlers } from "./tasks.ts";

/** The cluster's name or id in a path, decoded as Manager does it, and the segments after it. */
export function clusterInPath(pathname: string): { nameOrId: string; rest: string[] } | undefined {
  const [, encoded, rest = ""] = /^\/api\/v1\/cluster\/([^/]+)(.*)$/.exec(pathname) ?? [];
  if (!encoded) return undefined;
  const nameOrId = /[%+]/.test(encoded) ? new URLSearchParams(`n=${encoded.replaceAll("&", "%26")}`).get("n") : encoded;
  return { nameOrId: nameOrId ?? "", rest: rest.split("/").filter(Boolean) };
}

function routeCluster(
  manager: Manager,
  request: ApiRequest,
  registration: Registration,
  segments: string[],
): Handlers | undefined {
  const [first, ...rest] = segments;
  if (first === "task") return routeTask(manager, request, registration, rest);
  if (first === "backups") return routeBackups(manager, request, registration, rest.join("/"));
  if (first === "tasks" && rest.length === 2 && rest[1] === "target")
    return dryRunHandlers(manager, request, registration);
  switch (segments.join("/")) {
    case "":
      return clusterHandlers(manager, request, registration);
    case "tasks":
      return tasksHandlers(manager, request, registration);
    case "status":
      return { GET: () => json(clusterStatus(manager, registration)) };
    case "suspended":
      return suspendedHandlers(manager, request, registration);
    case "suspended/details":
      return manager.conditions.release.allowTaskType
        ? { GET: () => json(suspensionDetails(registration)) }
        : undefined;
    default:
      return undefined;
  }
}

function route(manager: Manager, request: ApiRequest): Handlers | undefined {
  const { release } = manager.conditions;
  const target = clusterInPath(request.pathname);
  if (!target) {
    const path = request.pathname.replace(/\/$/, "");
    if (path === "/ping") return { GET: () => ({ status: 204 }) };
    if (path === "/version" || path === `${API_PREFIX}/version`)
      return { GET: () => json({ version: release.version }) };
    return path === `${API_PREFIX}/clusters` ? clustersHandlers(manager, request) : undefined;
  }
  const context = `load cluster ${quote(target.nameOrId)}`;
  const registration = within(context, () => manager.find(target.nameOrId));
  if (!registration) throw notFound(context);
  return routeCluster(manager, request, registration, target.rest);
}

/** Creates and updates call every node and take the write latency. The rest only touch the database. */
const callsNodes = ({ method, pathname }: ApiRequest) =>
  (method === "POST" || method === "PUT") && !/\/(start|stop|suspended)$/.test(pathname);

export async function answer(manager: Manager, request: ApiRequest): Promise<Reply> {
  const { clock, latency } = manager.conditions;
  if (latency.read > 0 && !callsNodes(request)) await sleep(clock, latency.read);
  try {
    const handlers = route(manager, request);
    if (!handlers) return errorReply(404, `find endpoint for path ${request.pathname} - make sure api-url is correct`);
    return (await handlers[request.method]?.()) ?? { status: 405 };
  } catch (error) {
    if (error instanceof HandlerCrash) return { status: 500 };
    if (error instanceof ApiError) return errorReply(error.status, error.message);
    throw error;
  }
}
