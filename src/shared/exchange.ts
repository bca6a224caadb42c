import type { Dispatcher } from "undici";

export interface Exchange {
  method: string;
  path: string;
  headers: Record<string, string>;
  body?: string;
  /** For all of it: the wait for a connection, and a reply that trickles in, count too. */
  timeoutMs: number;
  maxBytes?: number;
}

export interface Answer {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  text: string;
}

/** `code` is ETIMEDOUT, ETOOLARGE, or the network's own. */
export class NoAnswer extends Error {
  constructor(readonly code: string) {
    super(code);
  }
}

/** One HTTP request. undici's `request()` would make a stream and an abort signal for each, which costs as much again. */
export function exchange(pool: Dispatcher, { timeoutMs, maxBytes = Infinity, ...request }: Exchange): Promise<Answer> {
  return new Promise((resolve, reject) => {
    let abort: (reason: Error) => void = () => {};
    let failure: NoAnswer | undefined;
    const fail = (code: string) => {
      if (failure) return;
      failure = new NoAnswer(code);
      clearTimeout(timer);
      reject(failure);
      abort(failure);
    };
    const timer = setTimeout(fail, timeoutMs, "ETIMEDOUT");
    const answer: Answer = { status: 0, headers: {}, text: "" };
    const chunks: Buffer[] = [];
    let bytes = 0;
    pool.dispatch(
      { ...request, headersTimeout: 0, bodyTimeout: 0 },
      {
        onRequestStart(controller) {
          abort = (reason) => controller.abort(reason);
          // The caller has given up, so a write must not go out now.
          if (failure) abort(failure);
        },
        onResponseStart(_controller, status, headers) {
          Object.assign(answer, { status, headers });
        },
        onResponseData(_controller, chunk) {
          bytes += chunk.length;
          if (bytes > maxBytes) fail("ETOOLARGE");
          else chunks.push(chunk);
        },
        onResponseEnd() {
          clearTimeout(timer);
          resolve({ ...answer, text: Buffer.concat(chunks).toString() });
        },
        onResponseError: (_controller, error: NodeJS.ErrnoException) => fail(error.code ?? error.name),
      },
    );
  });
}
