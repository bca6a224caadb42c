import http from "node:http";
import https from "node:https";
import axios, { type AxiosInstance, isAxiosError } from "axios";
import { ManagerOutage } from "./errors.ts";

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
const MIB = 2 ** 20;
const MAX_REPLY_MIB = 8;
const MAX_FLEET_REPLY_MIB = 32;

export class ManagerTransport {
  readonly #axios: AxiosInstance;

  constructor(private readonly settings: ManagerSettings) {
    const agent = { keepAlive: true, timeout: 30_000 };
    this.#axios = axios.create({
      baseURL: settings.url,
      httpAgent: new http.Agent(agent),
      httpsAgent: new https.Agent({ ...agent, ...settings.tls }),
      // Bodies hold tokens: neither a proxy from the environment nor a redirect may take them elsewhere.
      proxy: false,
      maxRedirects: 0,
      responseType: "text",
      transformRequest: [],
      transformResponse: [],
      validateStatus: null,
      headers: { "User-Agent": "scylla-task-sync", "Content-Type": "application/json" },
    });
  }

  /** Resolves with any answer, and throws ManagerOutage where there is none. */
  async send({ method, path, body, fleetWide }: Call): Promise<Reply> {
    const { writeTimeoutMs } = this.settings;
    const timeoutMs = method !== "GET" || fleetWide ? writeTimeoutMs : Math.min(writeTimeoutMs / 2, LONGEST_READ_MS);
    const maxMib = fleetWide ? MAX_FLEET_REPLY_MIB : MAX_REPLY_MIB;
    // axios's own timeout lets a reply that trickles in go on for ever.
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), timeoutMs);
    try {
      const { status, data, headers } = await this.#axios.request<string>({
        method,
        url: path,
        data: body === undefined ? undefined : JSON.stringify(body),
        maxContentLength: maxMib * MIB,
        signal: deadline.signal,
      });
      return { status, text: data, location: headers.location };
    } catch (error) {
      if (!isAxiosError(error)) throw error;
      if (deadline.signal.aborted) throw new ManagerOutage("Manager is unavailable: it did not answer in time");
      if (error.message.startsWith("maxContentLength")) {
        throw new ManagerOutage(`Manager's reply is too large; the limit is ${maxMib} MiB`);
      }
      throw new ManagerOutage(`Manager is unreachable (${error.code ?? "no reply"})`);
    } finally {
      clearTimeout(timer);
    }
  }
}
