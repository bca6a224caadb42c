import { once } from "node:events";
import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Kube } from "../stack/kubernetes.ts";

const failure = (code: number, message: string) => ({ kind: "Status", status: "Failure", code, message });
const EXPIRED = `${JSON.stringify({ type: "ERROR", object: failure(410, "too old resource version") })}\n`;

/** Called once the server has acted. The reply waits for it, and is lost if it gives false. */
export type Gate = (request: IncomingMessage) => Promise<boolean> | boolean;

/** Stands in front of the local kube-apiserver, with its certificate, to cause what it cannot be made to do. */
export async function startApiProxy(kube: Kube, gate: Gate = () => true) {
  const [cert, key] = await Promise.all([readFile(kube.caFile), readFile(join(kube.dir, "apiserver.key"))]);
  const agent = new https.Agent({ ca: cert, keepAlive: true });
  const watches = new Map<ServerResponse, { path: string; isSilent: boolean }>();
  /** Collections whose watches get 410 until they are listed again. */
  const expired = new Set<string>();
  const answered = new Map<number, number>();
  let isThrottling = false;

  function begin(response: ServerResponse, status: number, headers: IncomingMessage["headers"] = {}) {
    answered.set(status, (answered.get(status) ?? 0) + 1);
    return response.writeHead(status, { "content-type": "application/json", ...headers });
  }

  function relay(request: IncomingMessage, response: ServerResponse) {
    const { pathname: path, searchParams, search } = new URL(request.url ?? "", kube.url);
    const isWatch = searchParams.has("watch");
    if (isThrottling) {
      return begin(response, 429, { "retry-after": "1" }).end(JSON.stringify(failure(429, "too many requests")));
    }
    if (isWatch && expired.has(path)) return begin(response, 200).write(EXPIRED);
    if (!isWatch) expired.delete(path);

    const watch = { path, isSilent: false };
    const drop = () => watch.isSilent || response.destroy();
    const { method, headers } = request;
    const upstream = https.request(kube.url + path + search, { method, headers, agent }, async (reply) => {
      reply.on("error", drop);
      if (!(await gate(request))) return drop();
      begin(response, reply.statusCode ?? 502, reply.headers).flushHeaders();
      if (!isWatch) return reply.pipe(response);
      watches.set(response, watch);
      return createInterface({ input: reply })
        .on("error", drop)
        .on("close", () => watch.isSilent || response.end())
        .on("line", (line) => watch.isSilent || response.write(`${line}\n`));
    });
    response.on("close", () => {
      watches.delete(response);
      if (isWatch || !response.writableFinished) upstream.destroy();
    });
    return request.pipe(upstream.on("error", drop));
  }

  const server = https.createServer({ cert, key, keepAliveTimeout: 0 }, relay);
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    timesAnswered: (status: number) => answered.get(status) ?? 0,

    /** The watches that are open now stay open, and carry nothing more. */
    silenceWatches() {
      for (const watch of watches.values()) watch.isSilent = true;
    },

    /** As after a compaction of etcd: only a new list helps. The client is left to hang up. */
    expireWatches() {
      for (const [response, watch] of watches) {
        watch.isSilent = true;
        expired.add(watch.path);
        if (!response.writableEnded) response.write(EXPIRED);
      }
    },

    /** Drops the watches, and answers 429 to everything until the returned function is called. */
    throttle() {
      isThrottling = true;
      for (const response of watches.keys()) response.destroy();
      return () => {
        isThrottling = false;
      };
    },

    close() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
}
