import { once } from "node:events";
import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import type { Proposal } from "../manifests/proposal.ts";
import type { ObjectName } from "../resources/names.ts";
import { HttpError } from "./http-error.ts";
import type { Answer, Asked } from "./proposal-thread.ts";

/** Kubernetes stores no object over 1.5 MiB. */
export const MAX_BODY_BYTES = 2 * 2 ** 20;
const THREAD_HEAP_MIB = 96;
const IDLE_MS = 10_000;

/** Parses bodies on a thread of its own, one at a time: the largest take the parser most of a second. */
export class ProposalReader {
  readonly #inTurn = pLimit(1);
  #thread: Worker | undefined;
  #idle: NodeJS.Timeout | undefined;

  async read(body: Uint8Array = new Uint8Array(), name: ObjectName): Promise<Proposal> {
    const answer = await this.#inTurn(() => this.#ask({ body, name, maxLength: MAX_BODY_BYTES }));
    if ("problem" in answer) throw new HttpError(answer.status, answer.problem);
    return JSON.parse(answer.proposal);
  }

  async #ask(asked: Asked): Promise<Answer> {
    clearTimeout(this.#idle);
    this.#thread ??= new Worker(new URL("./proposal-thread.js", import.meta.url), {
      resourceLimits: { maxOldGenerationSizeMb: THREAD_HEAP_MIB },
    });
    try {
      this.#thread.postMessage(asked);
      return (await once(this.#thread, "message"))[0];
    } catch (error) {
      this.#end();
      if (Object(error).code !== "ERR_WORKER_OUT_OF_MEMORY") throw error;
      return { status: 413, problem: `the body takes too much memory to read; the limit is ${THREAD_HEAP_MIB} MiB` };
    } finally {
      this.#idle = setTimeout(() => this.#end(), IDLE_MS).unref();
    }
  }

  #end(): void {
    void this.#thread?.terminate();
    this.#thread = undefined;
  }
}
