import { setTimeout as sleep } from "node:timers/promises";
import { parseJson } from "../shared/json.ts";
import { clip } from "../shared/text.ts";
import type { Breaker } from "./breaker.ts";
import { ManagerOutage, ManagerReadFailure, ManagerRefusal } from "./errors.ts";
import { redact } from "./redaction.ts";
import type { Call, CallResult, ManagerTransport, Reply } from "./transport.ts";

export interface ClientHooks {
  /** Runs before each call, and may hold it back or throw. A signal that it returns ends the call with its reason. */
  beforeCall?(isWrite: boolean): Promise<AbortSignal | undefined>;
  afterCall?(result: CallResult): void;
  /** Nobody is waiting for this work, so it gives up at once while Manager is known to be down. */
  failsFast?: boolean;
}

interface Expectation<Result> {
  read(reply: Reply): Result;
  /** An error of Manager's that is an answer, and no fault. */
  tolerate?(status: number, message: string): boolean;
  /** It is a read that Manager puts to the database or a bucket, so an error is a refusal, and no sign of an outage. */
  isQuestion?: boolean;
}

export const json = <Result>(read: (body: unknown) => Result): Expectation<Result> => ({
  read: ({ text }) => read(JSON.parse(text)),
});

export const noBody: Expectation<void> = {
  read({ text }) {
    if (text.trim() !== "") throw new Error("a body where there should be none");
  },
};

const OUTAGE_STATUSES = [408, 429, 502, 503, 504];
/** Manager may still be at work on a write whose reply was lost. A list made at once would miss it, and it be made twice. */
const SETTLING_MS = 1000;
const SLOW_READ_MS = 1000;
/** Of a message, no more is searched for secrets, or shown. */
const LONGEST_MESSAGE = 20_000;

export const clusterPath = (idOrName: string) => `/cluster/${encodeURIComponent(idOrName)}`;

/** The calls of one piece of work. It blots out, in Manager's messages, each secret that has passed through it. */
export class Session {
  constructor(
    private readonly transport: ManagerTransport,
    private readonly hooks: ClientHooks = {},
    private readonly breaker?: Breaker,
    private readonly secrets = new Set<string>(),
  ) {}

  withHooks(hooks: ClientHooks): Session {
    return new Session(this.transport, { ...this.hooks, ...hooks }, this.breaker, this.secrets);
  }

  async call<Result>(call: Call, expectation: Expectation<Result>): Promise<Result | undefined> {
    const { method, fleetWide } = call;
    const { hooks, breaker } = this;
    const isWrite = method !== "GET";
    await breaker?.admit(!hooks.failsFast);
    const signal = (await hooks.beforeCall?.(isWrite)) ?? (isWrite ? undefined : breaker?.signal);
    const began = performance.now();
    const slow = breaker && !isWrite ? setTimeout(breaker.suspect, SLOW_READ_MS) : undefined;
    let outcome: CallResult["outcome"] = "ok";
    try {
      return this.#interpret(isWrite, await this.transport.send(call, signal), expectation);
    } catch (error) {
      outcome = error instanceof ManagerRefusal ? "refused" : "outage";
      if (outcome === "outage") breaker?.suspect();
      if (outcome === "outage" && isWrite) await sleep(SETTLING_MS);
      throw error;
    } finally {
      clearTimeout(slow);
      const timed = outcome === "ok" && !fleetWide;
      hooks.afterCall?.({ method, outcome, milliseconds: timed ? performance.now() - began : undefined });
    }
  }

  #interpret<Result>(
    isWrite: boolean,
    reply: Reply,
    { read, tolerate, isQuestion }: Expectation<Result>,
  ): Result | undefined {
    const { status } = reply;
    if (status >= 200 && status < 300) {
      try {
        return read(reply);
      } catch {
        // A parser's message may quote the reply, and a reply may hold a token.
        throw new ManagerOutage("Manager's reply is not what its API sends; check that MANAGER_URL leads to it");
      }
    }
    const message = errorMessage(reply.text);
    if (tolerate?.(status, message)) return undefined;
    if (status < 400 || OUTAGE_STATUSES.includes(status)) {
      throw new ManagerOutage(`Manager is unavailable (HTTP ${status})`);
    }
    const cause = this.redact(message) || `HTTP ${status} with no message`;
    throw isWrite || isQuestion
      ? new ManagerRefusal(cause)
      : new ManagerReadFailure(`Manager cannot be read: ${cause}`);
  }

  hide(...secrets: (string | undefined)[]): void {
    for (const secret of secrets) if (secret) this.secrets.add(secret);
  }

  redact(message: string): string {
    const text = redact(message.slice(0, LONGEST_MESSAGE), this.secrets);
    return clip(text.replace(/\s+/g, " ").trim(), 500);
  }
}

/** Without the trace id, which would change on each try. */
function errorMessage(text: string): string {
  const message = parseJson<{ message?: unknown }>(text)?.message;
  return typeof message === "string" ? message : "";
}
