import { backupDryRun } from "../backup/dry-run.ts";
import { ApiError, failure, invalid, notFound, parseRequest, quote, within } from "../errors.ts";
import { asUuid, NIL_UUID, parseBool, parseInteger, parseUuid } from "../go/scalars.ts";
import type { Manager, Registration } from "../manager.ts";
import { runProgress } from "../progress.ts";
import { restoreDryRun } from "../restore/wire.ts";
import { decodeTask, parseStatus, parseTaskType, type Task, wireRun, wireTask } from "../task.ts";
import { type ApiRequest, EMPTY, errorReply, type Handlers, json, parameter, type Reply } from "./reply.ts";

function decodeNewTask(manager: Manager, request: ApiRequest, { cluster }: Registration): Task {
  const sent = parseRequest(() => decodeTask(request.body, cluster.id, manager.conditions.release));
  if (sent.id !== NIL_UUID) throw invalid(`malformed request: unexpected ID ${quote(sent.id)}`);
  return sent;
}

/** The type in the body counts, and not that in the path. */
export function dryRunHandlers(manager: Manager, request: ApiRequest, registration: Registration): Handlers {
  const dryRun = ({ type, properties }: Task) => {
    if (type === "backup") return within("get backup target", () => backupDryRun(manager, registration, properties));
    if (type === "repair") throw new ApiError(501, "the simulator does not imitate the dry run of a repair");
    if (type !== "restore") throw invalid(`malformed request: invalid task type ${quote(type)}`);
    return within("get restore target, units and views", () => restoreDryRun(manager, registration, properties));
  };
  return { GET: () => json(dryRun(decodeNewTask(manager, request, registration))) };
}

export function tasksHandlers(manager: Manager, request: ApiRequest, registration: Registration): Handlers {
  const { release } = manager.conditions;
  return {
    GET: () => {
      const filter = {
        all: parameter(request, "all", parseBool) ?? false,
        type: parameter(request, "type", (type) => parseTaskType(type, release)),
        status: parameter(request, "status", parseStatus),
        short: parameter(request, "short", parseBool),
        id: release.taskIdFilter ? parameter(request, "task_id", parseUuid) : undefined,
      };
      const items = registration.tasks.list(filter, release);
      return json(items.length === 0 ? null : items);
    },
    POST: async () => {
      const sent = decodeNewTask(manager, request, registration);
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

/** Manager's handler reports the bad id, carries on without one, and reports that too. */
function malformedTaskId(): Reply {
  const first = errorReply(400, "malformed request: invalid task ID");
  const cause = "Invalid null value in condition for column id (potentially executed: false)";
  return { status: 400, text: `${first.text}${errorReply(500, `load task ${quote(NIL_UUID)}: ${cause}`).text}` };
}

export function routeTask(manager: Manager, request: ApiRequest, registration: Registration, segments: string[]) {
  const [typeText = "", idText, action, extra] = segments;
  if (idText === undefined || extra !== undefined) return undefined;
  const type = parseRequest(() => parseTaskType(typeText, manager.conditions.release));
  const id = asUuid(idText);
  if (!id) return { [request.method]: malformedTaskId };
  const task = registration.tasks.find(type, id);
  if (!task) throw notFound(`load task ${quote(id)}`);
  if (task.deleted && manager.conditions.release.deletedTasksFail) throw failure(`task ${quote(id)} is deleted`);
  return action
    ? runHandlers(manager, request, registration, task, action)
    : taskHandlers(manager, request, registration, task);
}
