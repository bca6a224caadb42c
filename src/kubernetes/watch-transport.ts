import { once } from "node:events";
import http2 from "node:http2";
import { isIP } from "node:net";
import type { Readable } from "node:stream";
import tls from "node:tls";
import { HttpClient, NoAnswer } from "../shared/http-client.ts";
import type { Credentials } from "./credentials.ts";

export interface WatchStream {
  events: Readable;
  /** The server ends the watch after this long. One that outlasts it has gone silent. */
  seconds: number;
}

interface WatchRequest {
  /** With a query. */
  path: string;
  headers: Record<string, string>;
  signal: AbortSignal;
}

interface WatchReply {
  status: number;
  headers: Record<string, unknown>;
  data: WatchStream;
}

/** No longer, because only its end shows a lost right, or a stream that died behind a proxy that answers the pings. */
const PINGED_SECONDS = 100;
/** Bookmarks come once a minute at best, so without pings a watch's end is its only timely sign of life. */
const UNPINGED_SECONDS = 25;
const PING_MS = 10_000;

/**
 * Opens watches over HTTP/2, whose pings prove a connection alive at no request's cost, or else over HTTP/1.1. Each
 * has a connection of its own, so that none waits for the server's limit on streams, or behind another's backlog.
 */
export class WatchTransport {
  readonly #url: URL;
  readonly #http1: HttpClient;
  #mayOfferHttp2: boolean;

  constructor(private readonly target: Pick<Credentials, "server" | "tls">) {
    this.#url = new URL(target.server);
    this.#http1 = new HttpClient(target.server, { connect: target.tls, keepAliveTimeout: 60_000 });
    this.#mayOfferHttp2 = this.#url.protocol === "https:";
  }

  /** It waits for an answer until `signal` says otherwise. */
  async open(request: WatchRequest): Promise<WatchReply> {
    const socket = this.#mayOfferHttp2 && (await this.#shakeHands(request.signal));
    if (!socket) return this.#openUnpinged(request);
    if (socket.alpnProtocol === "h2") return this.#openPinged(socket, request);
    socket.destroy();
    this.#mayOfferHttp2 = false;
    return this.#openUnpinged(request);
  }

  /** The next watch gets no connection that has lain idle. */
  reconnect(): void {
    this.#http1.reconnect();
  }

  /** Watches that are open may finish. */
  close(): Promise<void> {
    return this.#http1.close();
  }

  async #shakeHands(signal: AbortSignal): Promise<tls.TLSSocket> {
    const host = this.#url.hostname.replace(/^\[|\]$/g, "");
    const socket = tls.connect({
      ...this.target.tls,
      host,
      port: Number(this.#url.port || 443),
      servername: this.target.tls.servername ?? (isIP(host) ? undefined : host),
      ALPNProtocols: ["h2", "http/1.1"],
    });
    try {
      await once(socket, "secureConnect", { signal });
      return socket;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  }

  async #openPinged(socket: tls.TLSSocket, { path, headers, signal }: WatchRequest): Promise<WatchReply> {
    // The stream is given the session's errors too.
    const session = http2.connect(this.#url.origin, { createConnection: () => socket }).on("error", () => {});
    const target = `${this.#url.pathname.replace(/\/+$/, "")}${path}&timeoutSeconds=${PINGED_SECONDS}`;
    const events = session.request({ ":path": target, "user-agent": "scylla-task-sync", ...headers }, { signal });
    const pings = keepPinging(session);
    return new Promise((resolve, reject) => {
      events.on("error", reject).on("close", () => {
        clearInterval(pings);
        session.destroy();
        socket.destroy();
        reject(new NoAnswer("ECONNRESET"));
      });
      events.on("response", (reply) =>
        resolve({ status: Number(reply[":status"]), headers: reply, data: { events, seconds: PINGED_SECONDS } }),
      );
    });
  }

  async #openUnpinged({ path, headers, signal }: WatchRequest): Promise<WatchReply> {
    const url = `${path}&timeoutSeconds=${UNPINGED_SECONDS}`;
    const reply = await this.#http1.request<Readable>({ url, headers, responseType: "stream", signal });
    return { ...reply, data: { events: reply.data, seconds: UNPINGED_SECONDS } };
  }
}

/** Ends the session if a ping is still unanswered when the next is due. */
function keepPinging(session: http2.ClientHttp2Session): NodeJS.Timeout {
  let isAnswered = true;
  return setInterval(() => {
    if (session.destroyed) return;
    if (!isAnswered) return session.destroy(new NoAnswer("ETIMEDOUT", "the watch went silent"));
    isAnswered = false;
    session.ping((error) => {
      isAnswered = !error;
    });
  }, PING_MS).unref();
}
