import type { IncomingMessage, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { type Backend, type Caller, exchange } from "./exchange.ts";
import type { LoggedRequest } from "./request-log.ts";

export interface CallResult {
  status: number;
  /** Empty if there is no body. */
  text: string;
  location: string | undefined;
}

const FILLER = '{"id":"00000000-0000-0000-0000-000000000000","name":"filler"},'.repeat(1024);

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

export function serveHttp(backend: Backend, incoming: IncomingMessage, response: ServerResponse): void {
  const startedAt = performance.now();
  const caller: Caller = {
    send({ status, location, text = "" }) {
      response.statusCode = status;
      if (location) response.setHeader("Location", location);
      if (text !== "") response.setHeader("Content-Type", "application/json");
      response.end(text);
    },
    drop: () => void response.destroy(),
    gone: () => new Promise((resolve) => response.once("close", resolve)),
    hasLeft: () => response.destroyed,
    flood: (bytes, entry) => flood(response, bytes, entry),
  };
  const chunks: Buffer[] = [];
  incoming.on("data", (chunk) => chunks.push(chunk));
  incoming.on("end", () => {
    // A client that takes the simulator for a proxy sends the whole URL. Nothing is ever forwarded.
    const path = (incoming.url ?? "").replace(/^https?:\/\/[^/]*/, "");
    const userAgent = incoming.headers["user-agent"] ?? "";
    const arrival = { method: incoming.method ?? "", path, bytes: Buffer.concat(chunks), userAgent, startedAt };
    void exchange(backend, arrival, caller);
  });
}

/** Settles after the request's entry in the log is complete, and rejects where a connection would drop. */
export async function serveCall(backend: Backend, method: string, path: string, body: unknown): Promise<CallResult> {
  let result: CallResult | undefined;
  let onDrop: (() => void) | undefined;
  const caller: Caller = {
    send({ status, location, text = "" }) {
      result = { status, text, location };
    },
    drop: () => onDrop?.(),
    gone: () =>
      new Promise((resolve) => {
        onDrop = resolve;
      }),
    hasLeft: () => false,
    async flood(bytes, entry) {
      // With no stream to cut off, the start of the array is as unreadable as all of it.
      const text = `[${FILLER}`.slice(0, bytes);
      entry.bytesOut = text.length;
      caller.send({ status: 200, text });
    },
  };
  const bytes = Buffer.from(typeof body === "string" ? body : (JSON.stringify(body) ?? ""));
  await exchange(backend, { method, path, bytes, userAgent: "", startedAt: performance.now() }, caller);
  if (!result) throw Object.assign(new Error(`${method} ${path}: connection reset`), { code: "ECONNRESET" });
  return result;
}
