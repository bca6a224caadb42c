import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { AxiosRequestConfig } from "axios";
import { HttpClient, NoAnswer } from "../shared/http-client.ts";
import { parseJson } from "../shared/json.ts";
import type { CredentialSource, Credentials } from "./credentials.ts";
import { type WatchStream, WatchTransport } from "./watch-transport.ts";

/** Holds a status and a message only, so that no token or Secret can travel with it. */
export class KubernetesError extends Error {
  /** `status` is 0 where there was no answer. */
  constructor(
    message: string,
    readonly status = 0,
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof KubernetesError && error.status === status;

export interface ObjectMeta {
  namespace?: string;
  name: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
  generation?: number;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

export interface ApiRequest {
  method?: "GET" | "POST" | "PATCH" | "DELETE";
  path: string;
  /** A PATCH is a merge patch. */
  body?: unknown;
  accept?: string;
  headers?: Record<string, string>;
}

export const METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
export const METADATA_ONLY_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

const TIMEOUT_MS = 15_000;
const CREDENTIALS_LIFETIME_MS = 60_000;
const CONNECTIONS = 16;
const ATTEMPTS = 3;
const LONGEST_RETRY_AFTER_S = 5;
/** A silence takes this long to find, so what is found sooner after a drop is the same one. */
const DROP_GAP_MS = 10_000;
const DROPPED = "ECONNABORTED";

interface Connection extends Credentials {
  requests: HttpClient;
  watches: WatchTransport;
}

interface Answer {
  status: number;
  headers: Record<string, unknown>;
  data: unknown;
}

export class KubernetesApi {
  #connection: Connection | undefined;
  #renewal: Promise<Connection> | undefined;
  #renewAt = 0;
  #droppedAt = -Infinity;

  constructor(private readonly readCredentials: CredentialSource) {}

  /** The same server, with no identity. A client certificate would count before any token that a request brings. */
  anonymous(): KubernetesApi {
    return new KubernetesApi(async () => {
      const { server, tls } = await this.readCredentials();
      return { server, tls: { ...tls, cert: undefined, key: undefined }, headers: {} };
    });
  }

  /** Sends nothing. */
  async checkCredentials(): Promise<void> {
    await this.#connect();
  }

  async request<Reply>({ method = "GET", path, body, accept, headers: own }: ApiRequest): Promise<Reply> {
    const contentType = method === "PATCH" ? "application/merge-patch+json" : "application/json";
    const data = await this.#withRetries<string>(({ requests, headers }) =>
      sendOnPool(requests, {
        method,
        url: path,
        headers: { ...headers, ...own, accept: accept ?? "application/json", "content-type": contentType },
        data: body ? JSON.stringify(body) : undefined,
        timeout: TIMEOUT_MS,
      }),
    );
    const reply = parseJson<Reply>(data);
    if (!reply) throw new KubernetesError("the Kubernetes API server's reply is not JSON");
    return reply;
  }

  /** Undefined for a 404, and for nothing else. */
  async find<Reply>(path: string, accept?: string): Promise<Reply | undefined> {
    try {
      return await this.request<Reply>({ path, accept });
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  stream({ path, accept = "application/json" }: ApiRequest, signal: AbortSignal): Promise<WatchStream> {
    return this.#withRetries<WatchStream>(async ({ watches, headers }) => {
      const reply = await watches.open({ path, headers: { ...headers, accept }, signal });
      return reply.status < 300 ? reply : { ...reply, data: await text(reply.data.events) };
    });
  }

  /** For when a watch has gone silent. The other connections went the same way, and each would take a timeout to tell. */
  dropConnections(): void {
    if (performance.now() - this.#droppedAt < DROP_GAP_MS) return;
    this.#droppedAt = performance.now();
    this.#connection?.requests.reconnect(DROPPED);
    this.#connection?.watches.reconnect();
  }

  /** `send` must give the body of a failure as text. */
  async #withRetries<Body>(send: (connection: Connection) => Promise<Answer>): Promise<Body> {
    for (let attempt = 1; ; attempt++) {
      const { status, headers, data } = await send(await this.#connect()).catch((error) => {
        throw new KubernetesError(`the Kubernetes API server is unreachable (${error.code ?? error.name})`);
      });
      if (status < 300) return data as Body;

      if (status === 401) this.#renewAt = 0;
      if (attempt === ATTEMPTS || (status !== 401 && status !== 429)) {
        const message = parseJson<{ message?: string }>(data as string)?.message;
        throw new KubernetesError(
          `the Kubernetes API server answered ${status}${message ? `: ${message}` : ""}`,
          status,
        );
      }
      if (status === 429) await sleep(1000 * Math.min(Number(headers["retry-after"]) || 1, LONGEST_RETRY_AFTER_S));
    }
  }

  #connect(): Connection | Promise<Connection> {
    if (this.#connection && Date.now() < this.#renewAt) return this.#connection;
    this.#renewal ??= this.#renew().finally(() => {
      this.#renewal = undefined;
    });
    return this.#renewal;
  }

  async #renew(): Promise<Connection> {
    const credentials = await this.readCredentials().catch((error) => {
      throw new KubernetesError(`the Kubernetes credentials cannot be read: ${error.message}`);
    });
    const old = this.#connection;
    const identity = ({ server, tls }: Credentials) => JSON.stringify([server, tls]);
    if (old && identity(old) === identity(credentials)) this.#connection = { ...old, ...credentials };
    else {
      for (const client of old ? [old.requests, old.watches] : []) client.close().catch(() => {});
      const options = { connect: credentials.tls, keepAliveTimeout: 60_000, connections: CONNECTIONS };
      this.#connection = {
        ...credentials,
        requests: new HttpClient(credentials.server, options),
        watches: new WatchTransport(credentials),
      };
    }
    this.#renewAt = Date.now() + CREDENTIALS_LIFETIME_MS;
    return this.#connection;
  }
}

async function sendOnPool(client: HttpClient, request: AxiosRequestConfig): Promise<Answer> {
  try {
    return await client.request(request);
  } catch (error) {
    const code = error instanceof NoAnswer ? error.code : undefined;
    if (code === DROPPED && request.method === "GET") return client.request(request);
    // The request may only have been slow, so others that are under way are left to finish.
    if (code === "ETIMEDOUT") client.reconnect();
    throw error;
  }
}
