import { sleep } from "./clock.ts";
import type { ArmedFault, Faults } from "./faults.ts";
import { isObject, tryJson } from "./go/json.ts";
import { asUuid } from "./go/scalars.ts";
import type { Manager } from "./manager.ts";
import type { LoggedRequest, RequestLog } from "./request-log.ts";
import { API_PREFIX, type ApiRequest, errorReply, type Reply } from "./routes/reply.ts";
import { answer, clusterInPath } from "./routes/router.ts";

export interface Backend {
  manager: Manager;
  faults: Faults;
  log: RequestLog;
  /** Answers what is under `/_sim/`, free of faults, latency and logging. */
  control: (request: ApiRequest) => Promise<Reply>;
}

export interface Arrival {
  method: string;
  /** With the query. */
  path: string;
  bytes: Buffer;
  userAgent: string;
  startedAt: number;
}

/** The other end of a request: a socket, or a call in this process. */
export interface Caller {
  send(reply: Reply): void;
  drop(): void;
  /** Resolves when the caller has left or been dropped. */
  gone(): Promise<void>;
  hasLeft(): boolean;
  flood(bytes: number, entry: LoggedRequest): Promise<void>;
}

const GARBAGE = "<html><body>It works!</body></html>";
const HUGE_BYTES = 256 * 2 ** 20;

async function hang(caller: Caller, { releases }: ArmedFault): Promise<void> {
  releases.add(caller.drop);
  await caller.gone();
  releases.delete(caller.drop);
}

function identifyCluster(manager: Manager, { pathname, body }: ApiRequest) {
  const nameOrId = clusterInPath(pathname)?.nameOrId;
  if (nameOrId !== undefined) {
    const cluster = manager.matching(nameOrId)[0]?.cluster;
    if (cluster) return { clusterId: cluster.id, clusterName: cluster.name };
    return asUuid(nameOrId) ? { clusterId: nameOrId } : { clusterName: nameOrId };
  }
  if (pathname !== `${API_PREFIX}/clusters` || !isObject(body.json)) return {};
  const text = (value: unknown) => (typeof value === "string" ? value : undefined);
  return { clusterId: text(body.json.id), clusterName: text(body.json.name) };
}

async function respond(backend: Backend, request: ApiRequest, caller: Caller, entry: LoggedRequest) {
  const reply = (reply: Reply) => {
    entry.status = reply.status;
    entry.bytesOut = Buffer.byteLength(reply.text ?? "");
    caller.send(reply);
  };
  const act = async () => {
    const result = await answer(backend.manager, request);
    entry.clusterId ??= result.location?.split("/").at(-1);
    return result;
  };
  const armed = backend.faults.take(entry);
  if (!armed) return reply(await act());
  const { kind, status, message, body, ms, bytes } = armed.fault;
  entry.fault = kind;
  switch (kind) {
    case "hang":
      return hang(caller, armed);
    case "reset":
      return caller.drop();
    case "garbage":
      return reply({ status: status ?? 200, text: body ?? GARBAGE });
    case "status":
      return reply(errorReply(status ?? 503, message ?? "injected fault"));
    case "huge":
      entry.status = 200;
      return caller.flood(bytes ?? HUGE_BYTES, entry);
    case "lose-reply":
      entry.status = (await act()).status;
      return caller.drop();
    case "delay":
      await sleep(backend.manager.conditions.clock, ms ?? 1000);
      return reply(await act());
  }
}

/** Serves one request, from its bytes to its entry in the log. */
export async function exchange(backend: Backend, arrival: Arrival, caller: Caller): Promise<void> {
  const { method, path, bytes, userAgent, startedAt } = arrival;
  const [pathname = "", ...query] = path.split("?");
  const text = bytes.toString();
  const request: ApiRequest = {
    hasLeft: caller.hasLeft,
    method,
    pathname,
    query: new URLSearchParams(query.join("?")),
    body: { text, json: tryJson(text) },
  };
  if (pathname.startsWith("/_sim/")) return caller.send(await backend.control(request));
  const entry = backend.log.begin({
    method,
    path,
    ...identifyCluster(backend.manager, request),
    body: request.body.json === undefined ? text || undefined : request.body.json,
    startedAt,
    bytesIn: bytes.length,
    bytesOut: 0,
    userAgent,
  });
  await respond(backend, request, caller, entry);
  backend.log.end(entry);
}
