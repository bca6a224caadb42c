import { randomBytes } from "node:crypto";
import { listBackups } from "./backup-list.ts";
import { sleep } from "./clock.ts";
import { CREDENTIALS, decodeCluster, maskedCredentials, wireCluster } from "./cluster.ts";
import { ApiError, failure, HandlerCrash, invalid, notFound, parseRequest, quote, within, wrap } from "./errors.ts";
import { type Body, bodyJson } from "./go/json.ts";
import { asUuid, NIL_UUID, parseBool, parseInteger, parseUuid } from "./go/scalars.ts";
import type { Manager, Registration } from "./manager.ts";
import { runProgress } from "./progress.ts";
import { clusterStatus } from "./status.ts";
import { decodeTask, parseStatus, parseTaskType, type Task, wireRun, wireTask } from "./task.ts";

export interface ApiRequest {
  hasLeft(): boolean;
  method: string;
  /** Still percent-encoded, without the query. */
  pathname: string;
  query: URLSearchParams;
  body: Body;
}

export interface Reply {
  status: number;
  location?: string;
  /** Sent as JSON content. */
  text?: string;
}

type Handlers = Record<string, () => Reply | Promise<Reply>>;

export const API_PREFIX = "/api/v1";

const EMPTY: Reply = { status: 200 };

export const json = (value: unknown, status = 200): Reply => ({ status, text: `${JSON.stringify(value)}\n` });

export const errorReply = (status: number, message: string) =>
  json({ message, details: "", trace_id: randomBytes(16).toString("base64url") }, status);

/** The cluster's name or id in a path, decoded as Manager does it, and the segments after it. */
export function clusterInPath(pathname: string): { nameOrId: string; rest: string[] } | undefined {
  const [, encoded, rest = ""] = /^\/api\/v1\/cluster\/([^/]+)(.*)$/.exec(pathname) ?? [];
  if (!encoded) return undefined;
  const nameOrId = /[%+]/.test(encoded) ? new URLSearchParams(`n=${encoded.replaceAll("&", "%26")}`).get("n") : encoded;
  return { nameOrId: nameOrId ?? "", rest: rest.split("/").filter(Boolean) };
}

function parameter<T>({ query }: ApiRequest, name: string, parse: (text: string) => T): T | undefined {
  const text = query.get(name);
  return text ? parseRequest(() => parse(text)) : undefined;
}

const rethrowAs = (context: string) => (error: unknown) => Promise.reject(wrap(context, error));

function clustersHandlers(manager: Manager, request: ApiRequest): Handlers {
  const { release } = manager.conditions;
  return {
    GET: () =>
      json(
        manager.all().map(({ cluster, credentials }) => ({
          ...wireCluster(cluster, release),
          ...maskedCredentials(credentials, release),
        })),
      ),
    POST: async () => {
      const sent = parseRequest(() => decodeCluster(request.body, release));
      const id = await manager.putCluster(sent).catch(rethrowAs("create cluster"));
      return { status: 201, location: `${API_PREFIX}/cluster/${id}` };
    },
  };
}

function clusterHandlers(manager: Manager, request: ApiRequest, registration: Registration): Handlers {
  const { release } = manager.conditions;
  const { id } = registration.cluster;
  return {
    GET: () => json(wireCluster(registration.cluster, release)),
    PUT: async () => {
      const sent = parseRequest(() => decodeCluster(request.body, release));
      sent.cluster.id = id;
      await manager.putCluster(sent).catch(rethrowAs(`update cluster ${quote(id)}`));
      const echo = { ...wireCluster(sent.cluster, release), ...sent.credentials };
      return json({ ...echo, without_repair: sent.withoutRepair || undefined });
    },
    DELETE: () => {
      // A parameter that is false, or that this release does not know, leaves a plain deletion of the cluster.
      const keys = Object.entries(CREDENTIALS)
        .filter(([name]) => name !== "alternator_creds" || release.alternatorCredentials)
        .flatMap(([name, pair]) => (parameter(request, name, parseBool) ? pair : []));
      if (keys.length === 0) manager.deleteCluster(registration);
      for (const key of keys) delete registration.credentials[key];
      return EMPTY;
    },
  };
}

function tasksHandlers(manager: Manager, request: ApiRequest, registration: Registration): Handlers {
  const { release } = manager.conditions;
  return {
    GET: () => {
      const filter = {
        all: parameter(request, "all", parseBool) ?? false,
        type: parameter(request, "type", parseTaskType),
        status: parameter(request, "status", parseStatus),
        short: parameter(request, "short", parseBool),
        id: release.taskIdFilter ? parameter(request, "task_id", parseUuid) : undefined,
      };
      const items = registration.tasks.list(filter, release);
      return json(items.length === 0 ? null : items);
    },
    POST: async () => {
      const sent = parseRequest(() => decodeTask(request.body, registration.cluster.id, release));
      if (sent.id !== NIL_UUID) throw invalid(`malformed request: unexpected ID ${quote(sent.id)}`);
      const { type, id } = await manager.createTask(registration, sent, request.hasLeft);
      return { status: 201, location: request.pathname.replace(/tasks\/?$/, `task/${type}/${id}`) };
    },
  };
}

function taskHandlers(manager: Manager, request: ApiRequest, registration: Registration, task: Task): Handlers {
  const { release } = manager.conditions;
  return {
    GET: () => json(wireTask(task, release)),
    PUT: async () => {
      const decoded = parseRequest(() => decodeTask(request.body, task.clusterId, release));
      const sent = { ...decoded, id: task.id, type: task.type };
      await manager.updateTask(registration, task, sent, request.hasLeft);
      return json(wireTask(sent, release));
    },
    DELETE: () => {
      registration.tasks.delete(task);
      return EMPTY;
    },
  };
}

function runHandlers(manager: Manager, request: ApiRequest, { tasks }: Registration, task: Task, action: string) {
  const id = quote(task.id);
  const start = () => {
    const continues = parameter(request, "continue", (text) => within("parse continue param", () => parseBool(text)));
    within(`start task ${id}`, () => tasks.start(task, continues === false));
    return EMPTY;
  };
  const stop = () => {
    const disable = parameter(request, "disable", parseBool) ?? false;
    within(`stop task ${id}: update task ${id}`, () => tasks.stop(task, disable, manager.conditions.release));
    return EMPTY;
  };
  const history = () => {
    const limit = parameter(request, "limit", parseInteger) ?? 10;
    return json(task.runs.slice(0, limit > 0 ? limit : undefined).map((run) => wireRun(task, run)));
  };
  const progress = () => json(runProgress(task, action, manager.conditions.clock.now(), manager.conditions.release));
  const named = new Map<string, Handlers>([
    ["start", { PUT: start }],
    ["stop", { PUT: stop }],
    ["history", { GET: history }],
  ]);
  return named.get(action) ?? { GET: progress };
}

function suspendedHandlers(manager: Manager, request: ApiRequest, { tasks }: Registration): Handlers {
  return {
    GET: () => json(tasks.suspension !== undefined),
    PUT: () => {
      const suspend = parseRequest(() => bodyJson(request.body));
      if (typeof suspend !== "boolean") throw failure("parse body: json: expected true or false");
      if (suspend) {
        const allowed =
          manager.conditions.release.allowTaskType && parameter(request, "allow_task_type", parseTaskType);
        tasks.suspend(allowed || "", request.query.get("suspend_policy") === "fail_if_running_tasks");
      } else {
        tasks.resume(parameter(request, "start_tasks", parseBool) ?? false);
      }
      return EMPTY;
    },
  };
}

/** Manager's handler reports the bad id, carries on without one, and reports that too. */
function malformedTaskId(): Reply {
  const first = errorReply(400, "malformed request: invalid task ID");
  const cause = "Invalid null value in condition for column id (potentially executed: false)";
  return { status: 400, text: `${first.text}${errorReply(500, `load task ${quote(NIL_UUID)}: ${cause}`).text}` };
}

function routeTask(manager: Manager, request: ApiRequest, registration: Registration, segments: string[]) {
  const [typeText = "", idText, action, extra] = segments;
  if (idText === undefined || extra !== undefined) return undefined;
  const type = parseRequest(() => parseTaskType(typeText));
  const id = asUuid(idText);
  if (!id) return { [request.method]: malformedTaskId };
  const task = registration.tasks.find(type, id);
  if (!task) throw notFound(`load task ${quote(id)}`);
  if (task.deleted && manager.conditions.release.deletedTasksFail) throw failure(`task ${quote(id)} is deleted`);
  return action
    ? runHandlers(manager, request, registration, task, action)
    : taskHandlers(manager, request, registration, task);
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
  if (target.rest[0] === "task") return routeTask(manager, request, registration, target.rest.slice(1));
  const { suspension } = registration.tasks;
  const details = () => json({ allow_task_type: suspension?.allowedType || undefined, suspended: suspension && true });
  switch (target.rest.join("/")) {
    case "":
      return clusterHandlers(manager, request, registration);
    case "tasks":
      return tasksHandlers(manager, request, registration);
    case "backups":
      return { GET: () => json(listBackups(manager, registration, request.query)) };
    case "status":
      return { GET: () => json(clusterStatus(manager, registration)) };
    case "suspended":
      return suspendedHandlers(manager, request, registration);
    case "suspended/details":
      return release.allowTaskType ? { GET: details } : undefined;
    default:
      return undefined;
  }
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
