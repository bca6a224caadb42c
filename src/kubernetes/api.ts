import { setTimeout as sleep } from "node:timers/promises";
import { type Dispatcher, Pool } from "undici";
import type { CredentialSource, Credentials } from "./credentials.ts";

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
  generation?: number;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

export interface ApiRequest {
  method?: "GET" | "POST" | "PATCH";
  path: string;
  /** A PATCH is a merge patch. */
  body?: unknown;
  accept?: string;
}

export const METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
export const METADATA_ONLY_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

const TIMEOUT_MS = 15_000;
const CREDENTIALS_LIFETIME_MS = 60_000;
const CONNECTIONS = 16;
const ATTEMPTS = 3;
const LONGEST_RETRY_AFTER_S = 5;

interface Connection extends Credentials {
  basePath: string;
  requests: Pool;
  /** Apart from the others, since each keeps its socket. */
  watches: Pool;
}

export class KubernetesApi {
  #connection: Connection | undefined;
  #renewal: Promise<Connection> | undefined;
  #renewAt = 0;

  constructor(private readonly readCredentials: CredentialSource) {}

  /** Sends nothing. */
  async checkCredentials(): Promise<void> {
    await this.#connect();
  }

  async request<Reply>(request: ApiRequest): Promise<Reply> {
    const { body } = await this.#send(request, "requests");
    try {
      return (await body.json()) as Reply;
    } catch {
      throw new KubernetesError("the Kubernetes API server's reply was cut short or is not JSON");
    }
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

  async stream(request: ApiRequest, signal: AbortSignal): Promise<Dispatcher.ResponseData["body"]> {
    return (await this.#send(request, "watches", signal)).body;
  }

  async #send(
    { method = "GET", path, body, accept = "application/json" }: ApiRequest,
    pool: "requests" | "watches",
    signal?: AbortSignal,
  ): Promise<Dispatcher.ResponseData> {
    for (let attempt = 1; ; attempt++) {
      const connection = await this.#connect();
      const headers: Record<string, string> = { ...connection.headers, accept, "user-agent": "scylla-task-sync" };
      if (body) headers["content-type"] = method === "PATCH" ? "application/merge-patch+json" : "application/json";
      const response = await connection[pool]
        .request({
          method,
          path: connection.basePath + path,
          headers,
          body: body ? JSON.stringify(body) : null,
          signal,
        })
        .catch((error) => {
          throw new KubernetesError(`the Kubernetes API server is unreachable (${error.code ?? error.name})`);
        });
      const { statusCode } = response;
      if (statusCode < 300) return response;

      const reply = (await response.body.json().catch(() => undefined)) as { message?: string } | undefined;
      if (statusCode === 401) this.#renewAt = 0;
      if (attempt === ATTEMPTS || (statusCode !== 401 && statusCode !== 429)) {
        const detail = reply?.message ? `: ${reply.message}` : "";
        throw new KubernetesError(`the Kubernetes API server answered ${statusCode}${detail}`, statusCode);
      }
      if (statusCode === 429) {
        await sleep(1000 * Math.min(Number(response.headers["retry-after"]) || 1, LONGEST_RETRY_AFTER_S));
      }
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
      for (const pool of old ? [old.requests, old.watches] : []) pool.close().catch(() => {});
      const { origin, pathname } = new URL(credentials.server);
      const options = { connect: credentials.tls, headersTimeout: TIMEOUT_MS, keepAliveTimeout: 60_000 };
      this.#connection = {
        ...credentials,
        basePath: pathname.replace(/\/$/, ""),
        requests: new Pool(origin, { ...options, connections: CONNECTIONS, bodyTimeout: TIMEOUT_MS }),
        watches: new Pool(origin, { ...options, bodyTimeout: 0 }),
      };
    }
    this.#renewAt = Date.now() + CREDENTIALS_LIFETIME_MS;
    return this.#connection;
  }
}
