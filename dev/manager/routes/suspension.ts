import { failure, invalid, parseRequest, unmarked, within } from "../errors.ts";
import { bodyJson } from "../go/json.ts";
import { parseBool, printList } from "../go/scalars.ts";
import type { Manager, Registration } from "../manager.ts";
import { parseTaskType } from "../task.ts";
import { type ApiRequest, EMPTY, type Handlers, json, parameter } from "./reply.ts";

const POLICIES = ["stop_running_tasks", "fail_if_running_tasks"];

/** False also where the release does not know the parameter. */
const flag = (request: ApiRequest, name: string, isKnown = true) =>
  isKnown && parameter(request, name, (text) => within(`parse ${name}`, () => parseBool(text))) === true;

async function suspend(manager: Manager, request: ApiRequest, registration: Registration): Promise<void> {
  const { release } = manager.conditions;
  const policy = release.suspendOptions && request.query.get("suspend_policy");
  if (policy && !POLICIES.includes(policy)) {
    throw invalid(`malformed request: unknown 'suspend_policy'. Known suspend policies are: ${printList(POLICIES)}`);
  }
  const noContinue = flag(request, "no_continue", release.suspendOptions);
  const type = release.allowTaskType && request.query.get("allow_task_type");
  const allowedType = type ? within("suspend", () => unmarked(() => parseTaskType(type, release))) : "";
  const failIfRunning = policy === "fail_if_running_tasks";
  const changed = await registration.tasks.suspend({ allowedType, failIfRunning, noContinue });

  // Clearing the nodes' snapshots comes last, so the cluster is suspended even if it fails.
  const nodes = manager.nodesOf(registration);
  if (changed && noContinue && allowedType !== "backup" && nodes.mode === "unreachable") {
    throw failure(`suspend: cleanup backup tasks: get status: ${manager.refusal(nodes)}`);
  }
}

function resume(manager: Manager, request: ApiRequest, { tasks }: Registration): void {
  const { suspendOptions } = manager.conditions.release;
  tasks.resume({
    startInterrupted: flag(request, "start_tasks"),
    startMissed: flag(request, "start_tasks_missed_activation", suspendOptions),
    noContinue: flag(request, "no_continue", suspendOptions),
  });
}

export function suspendedHandlers(manager: Manager, request: ApiRequest, registration: Registration): Handlers {
  return {
    GET: () => json(registration.tasks.suspension !== undefined),
    PUT: async () => {
      const suspended = parseRequest(() => bodyJson(request.body));
      if (typeof suspended !== "boolean") throw failure("parse body: json: expected true or false");
      await (suspended ? suspend : resume)(manager, request, registration);
      return EMPTY;
    },
  };
}

export const suspensionDetails = ({ tasks: { suspension } }: Registration) => ({
  allow_task_type: suspension?.allowedType || undefined,
  suspended: suspension && true,
});
