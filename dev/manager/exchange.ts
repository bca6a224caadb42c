import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { sleep } from "./clock.ts";
import type { ArmedFault, Faults } from "./faults.ts";
import { isObject, tryJson } from "./go/json.ts";
import { asUuid } from "./go/scalars.ts";
import type { Manager } from "./manager.ts";
import type { LoggedRequest, RequestLog } from "./request-log.ts";
import { API_PREFIX, type ApiRequest, answer, clusterInPath, errorReply, type Reply } from "./routes.ts";

export interface Backend {
  manager: Manager;
  faults: Faults;
  log: RequestLog;
  /** Answers what is under `/_sim/`, free of faults, latency and logging. */
  control: (request: ApiRequest) => Reply;
}

const GARBAGE = "<html><body>It works!</body></html>";
const HUGE_BYTES = 256 * 2 ** 20;
const FILLER = '{"id":"00000000-0000-0000-0000-000000000000","name":"filler"},'.repeat(1024);

/** Returns the bytes of the body. */
function send(response: ServerResponse, { status, location, text = "" }: Reply): number {
  const length = Buffer.byteLength(text);
  response.statusCode = status;
  if (location) response.setHeader("Location", location);
  if (length > 0) response.setHeader("Content-Type", "application/json");
  response.end(text);
  return length;
}

/** Streams an array that never closes, with no length given ahead, for as long as the client reads. */
async function flood(response: ServerResponse, bytes: number, entry: LoggedRequest): Promise<void> {
  function* chunks() {
    while (entry.bytesOut < bytes) {
      const chunk = (entry.bytesOut === 0 ? "[" : FILLER).slice(0, bytes - entry.bytesOut);
      entry.bytesOut += chunk.length;
      yield chunk;
    }
  }
  response.writeHead(200, { "Content-Type": "application/json" });
  // A client that hangs up is what this fault hopes for.
  await pipeline(chunks, response).catch(() => undefined);
}

async function hang(response: ServerResponse, { releases }: ArmedFault): Promise<void> {
  const release = () => response.destroy();
  releases.add(release);
  await new Promise((resolve) => response.once("close", resolve));
  releases.delete(release);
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

async function respond(backend: Backend, request: ApiRequest, response: ServerResponse, entry: LoggedRequest) {
  const reply = (reply: Reply) => {
    entry.status = reply.status;
    entry.bytesOut = send(response, reply);
  };
  const act = async () => {
    const result = await answer(backend.manager, request);
    entry.clusterId ??= result.location?.split("/").at(-1);
    return result;
  };
  const armed = backend.faults.take(entry);
  if (!armed) return reply(await act());
  const { kind, status, message, body, ms, bytes } = armed.fault;
  switch (kind) {
    case "hang":
      return hang(response, armed);
    case "reset":
      return void response.destroy();
    case "garbage":
      return reply({ status: status ?? 200, text: body ?? GARBAGE });
    case "status":
      return reply(errorReply(status ?? 503, message ?? "injected fault"));
    case "huge":
      entry.status = 200;
      return flood(response, bytes ?? HUGE_BYTES, entry);
    case "lose-reply":
      entry.status = (await act()).status;
      return void response.destroy();
    case "delay":
      await sleep(backend.manager.conditions.clock, ms ?? 1000);
      return reply(await act());
  }
}

/** Serves one request, from its bytes to its entry in the log. */
export function exchange(backend: Backend, incoming: IncomingMessage, response: ServerResponse): void {
  const startedAt = performance.now();
  const chunks: Buffer[] = [];
  incoming.on("data", (chunk) => chunks.push(chunk));
  incoming.on("end", async () => {
    // A client that takes the simulator for a proxy sends the whole URL. Nothing is ever forwarded.
    const path = (incoming.url ?? "").replace(/^https?:\/\/[^/]*/, "");
    const [pathname = "", ...query] = path.split("?");
    const bytes = Buffer.concat(chunks);
    const text = bytes.toString();
    const request: ApiRequest = {
      method: incoming.method ?? "",
      pathname,
      query: new URLSearchParams(query.join("?")),
      body: { text, json: tryJson(text) },
    };
    if (pathname.startsWith("/_sim/")) {
      send(response, backend.control(request));
      return;
    }
    const entry = backend.log.begin({
      method: request.method,
      path,
      ...identifyCluster(backend.manager, request),
      body: request.body.json === undefined ? text || undefined : request.body.json,
      startedAt,
      bytesIn: bytes.length,
      bytesOut: 0,
      userAgent: incoming.headers["user-agent"] ?? "",
    });
    await respond(backend, request, response, entry);
    backend.log.end(entry);
  });
}
