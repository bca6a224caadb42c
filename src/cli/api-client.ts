import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { ClusterView } from "../api/shapes.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import { HttpClient } from "../shared/http-client.ts";
import { messageOf } from "../shared/log.ts";
import { DAY_MS } from "../shared/time.ts";
import { parseInterval } from "../values/duration.ts";
import { type ApiOptions, chooseServer, chooseToken } from "./api-options.ts";

interface CallOptions {
  query?: Record<string, string | undefined>;
  body?: unknown;
}

const ATTEMPTS_WHEN_LIMITED = 5;
const RATE_LIMIT_PAUSE_MS = 1000;

export const clusterPath = (cluster: ObjectName): string => `/v1/clusters/${keyOf(cluster)}`;

/** The service, or something that it needs, is down for now. */
export class Unavailable extends Error {}

/** The service knows no such cluster or task. */
export class NotFound extends Error {}

/** A backup or a restore cannot be done or, with `wouldWait`, not yet. */
export class Refused extends Error {
  constructor(
    readonly detail: string,
    readonly wouldWait: boolean,
  ) {
    super(detail);
  }
}

/** For a `catch` that takes a refusal as an answer. */
export function asRefused(error: unknown): Refused {
  if (error instanceof Refused) return error;
  throw error;
}

function errorFor(status: number, body: string): Error {
  const { title, detail, wouldWait } = JSON.parse(body);
  if (wouldWait !== undefined) return new Refused(detail, wouldWait);
  const Kind = status >= 502 || status === 429 ? Unavailable : status === 404 ? NotFound : Error;
  return new Kind(`${title}: ${detail}`);
}

export class ApiClient {
  private constructor(
    private readonly server: URL,
    private token: string,
    private readonly readToken: () => Promise<string>,
    private readonly http: HttpClient,
    private readonly timeoutMs: number,
  ) {}

  static async open(options: ApiOptions): Promise<ApiClient> {
    const server = chooseServer(options);
    const timeoutMs = readTimeout(options.requestTimeout, "--request-timeout");
    const ca = options.certificateAuthority ? readAuthority(options.certificateAuthority) : undefined;
    const http = new HttpClient(server, { connect: { ca, timeout: 0 } });
    const readToken = () => chooseToken(server, options);
    return new ApiClient(server, await readToken(), readToken, http, timeoutMs);
  }

  async call<Reply>(method: "GET" | "POST" | "DELETE", path: string, call: CallOptions = {}): Promise<Reply> {
    for (let attempt = 1; ; attempt++) {
      const { status, type, body } = await this.#send(method, path, call).catch((error) => {
        throw new Unavailable(`no answer from ${this.server.origin}: ${this.#explain(error)}`);
      });
      if (status < 300 && type === "application/json") return JSON.parse(body);
      if (type !== "application/problem+json") throw this.#strangeAnswer(status);
      if (status === 401 && attempt === 1 && (await this.#renewToken())) continue;
      if (status !== 429 || attempt === ATTEMPTS_WHEN_LIMITED) throw errorFor(status, body);
      await sleep(RATE_LIMIT_PAUSE_MS);
    }
  }

  /** Every page. Namespaces that the service cannot list are added to `unlisted`. */
  async listClusters(query: CallOptions["query"], unlisted = new Set<string>()): Promise<ClusterView[]> {
    const clusters: ClusterView[] = [];
    let next: string | undefined;
    do {
      const page = await this.call<{ items: ClusterView[]; continue: string | null; unlistedNamespaces?: string[] }>(
        "GET",
        "/v1/clusters",
        {
          query: { ...query, limit: "1000", continue: next },
        },
      );
      clusters.push(...page.items);
      for (const namespace of page.unlistedNamespaces ?? []) unlisted.add(namespace);
      next = page.continue ?? undefined;
    } while (next);
    return clusters;
  }

  /** A restore can outlast the token that a kubeconfig's plugin gives. Returns whether there is a new one. */
  async #renewToken(): Promise<boolean> {
    const expired = this.token;
    this.token = await this.readToken().catch(() => expired);
    return this.token !== expired;
  }

  /** While the service restarts, a proxy before it answers in its place. */
  #strangeAnswer(status: number): Error {
    const message = `${this.server.origin} answered ${status}, and not as scylla-task-sync does; check --server`;
    return status >= 502 ? new Unavailable(message) : new Error(message);
  }

  async #send(method: string, path: string, { query = {}, body }: CallOptions) {
    const search = new URLSearchParams(
      Object.entries(query).flatMap(([key, value]) => (value ? [[key, value] as [string, string]] : [])),
    );
    const { status, headers, data } = await this.http.request<string>({
      method,
      url: search.size ? `${path}?${search}` : path,
      headers: { authorization: `Bearer ${this.token}`, "content-type": "application/json" },
      data: JSON.stringify(body),
      timeout: this.timeoutMs,
    });
    return { status, type: String(headers["content-type"]).split(";")[0], body: data };
  }

  #explain(error: NodeJS.ErrnoException): string {
    const { code = "" } = error;
    if (code === "ETIMEDOUT") return `none came in ${this.timeoutMs / 1000} s`;
    if (code === "ECONNREFUSED") return "the connection was refused; start kubectl port-forward, or pass --server";
    return messageOf(error) + (/SELF_SIGNED|UNABLE_TO/.test(code) ? "; pass --certificate-authority" : "");
  }
}

function readAuthority(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw new Error(`--certificate-authority: ${messageOf(error)}`);
  }
}

export function readTimeout(duration: string, flag: string): number {
  try {
    const milliseconds = parseInterval(duration) * 1000;
    if (milliseconds > 0 && milliseconds <= DAY_MS) return milliseconds;
  } catch {
    // The parser's advice is about task intervals.
  }
  throw new Error(`${flag} ${JSON.stringify(duration)} is not valid; expected 1s to 1d, such as 30s`);
}
