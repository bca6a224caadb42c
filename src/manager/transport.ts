import { unescape as percentDecode } from "node:querystring";
import { HttpClient, NoAnswer } from "../shared/http-client.ts";
import { ManagerOutage, ManagerTimeout } from "./errors.ts";

export interface ManagerSettings {
  url: string;
  tls: { ca?: Buffer; cert?: Buffer; key?: Buffer };
  writeTimeoutMs: number;
}

export type Method = "GET" | "POST" | "PUT" | "DELETE";

export interface Call {
  method: Method;
  path: string;
  body?: unknown;
  /** Its cost grows with the fleet, so it may take as long as a write, and be larger than other replies. */
  fleetWide?: boolean;
  /** It is sent after a read has hung, and must have failed by the time that read does. */
  isProbe?: boolean;
  timeoutMs?: number;
}

export interface Reply {
  status: number;
  text: string;
  location?: string;
}

export interface CallResult {
  method: Method;
  outcome: "ok" | "refused" | "outage";
  /** Absent for a call whose duration says nothing of Manager's load. */
  milliseconds?: number;
}

const LONGEST_READ_MS = 10_000;
const PROBE_SHARE = 0.7;
const MIB = 2 ** 20;
const MAX_REPLY_MIB = 8;
const MAX_FLEET_REPLY_MIB = 32;

export class ManagerTransport {
  readonly #http: HttpClient;
  readonly #headers: Record<string, string>;

  constructor(private readonly settings: ManagerSettings) {
    this.#http = new HttpClient(settings.url, { connect: settings.tls, keepAliveTimeout: 30_000 });
    this.#headers = { "content-type": "application/json", ...basicAuthorization(new URL(settings.url)) };
  }

  /** Resolves with any answer, and throws ManagerOutage where there is none. */
  async send({ method, path, body, fleetWide, isProbe, timeoutMs }: Call, signal?: AbortSignal): Promise<Reply> {
    const { writeTimeoutMs } = this.settings;
    const readTimeoutMs = Math.min(writeTimeoutMs / 2, LONGEST_READ_MS) * (isProbe ? PROBE_SHARE : 1);
    const maxMib = fleetWide ? MAX_FLEET_REPLY_MIB : MAX_REPLY_MIB;
    try {
      const { status, data, headers } = await this.#http.request<string>({
        method,
        url: path,
        headers: this.#headers,
        data: body === undefined ? undefined : JSON.stringify(body),
        timeout: timeoutMs ?? (method !== "GET" || fleetWide ? writeTimeoutMs : readTimeoutMs),
        maxContentLength: maxMib * MIB,
        signal,
      });
      return { status, text: data, location: headers.location };
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof NoAnswer)) throw error;
      if (error.code === "ETIMEDOUT") throw new ManagerTimeout("Manager is unavailable: it did not answer in time");
      if (error.code === "ETOOLARGE")
        throw new ManagerOutage(`Manager's reply is too large; the limit is ${maxMib} MiB`);
      throw new ManagerOutage(`Manager is unreachable (${error.code})`);
    }
  }
}

/** Manager has no users, but a proxy in front of it may. */
function basicAuthorization({ username, password }: URL): Record<string, string> {
  if (!username) return {};
  return { authorization: `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")}` };
}
