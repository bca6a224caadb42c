import { Axios, type AxiosResponse, type InternalAxiosRequestConfig } from "axios";
import { type Dispatcher, Pool } from "undici";

/** Holds nothing of the request. `code` is ETIMEDOUT, ETOOLARGE, or the network's own. */
export class NoAnswer extends Error {
  constructor(
    readonly code: string,
    message = code,
  ) {
    super(message);
  }
}

type Answer = Pick<AxiosResponse, "status" | "data"> & { headers: Dispatcher.ResponseData["headers"] };

/**
 * axios for one server. It resolves with any status, and with the body as text or, for `responseType: "stream"`, as a
 * stream. Unlike axios's own adapter, this one heeds no proxy variable and follows no redirect, either of which could
 * take a token elsewhere. It also sends a path as it is given, and takes far less CPU.
 */
export class HttpClient extends Axios {
  #pool: Pool;
  readonly #newPool: () => Pool;

  constructor(baseUrl: string | URL, options: Pool.Options) {
    const { origin, pathname } = new URL(baseUrl);
    const basePath = pathname.replace(/\/+$/, "");
    super({
      adapter: async (config) => {
        const request = {
          method: (config.method ?? "get").toUpperCase(),
          path: basePath + config.url,
          headers: { "user-agent": "scylla-task-sync", ...config.headers.toJSON(true) },
          body: config.data,
        };
        const read = config.responseType === "stream" ? openStream : readText;
        return { ...(await read(this.#pool, request, config)), statusText: "", config } as AxiosResponse;
      },
    });
    this.#newPool = () => new Pool(origin, { headersTimeout: 0, bodyTimeout: 0, ...options });
    this.#pool = this.#newPool();
  }

  /** Later requests get new connections. Those that are under way may finish, or else fail with the code given. */
  reconnect(failureCode?: string): void {
    const old = this.#pool;
    this.#pool = this.#newPool();
    (failureCode ? old.destroy(new NoAnswer(failureCode)) : old.close()).catch(() => {});
  }

  /** Requests that are under way may finish. */
  close(): Promise<void> {
    return this.#pool.close();
  }
}

const noAnswerFrom = (error: NodeJS.ErrnoException) => new NoAnswer(error.code ?? error.name, error.message);

/** `timeout` is for the headers only. */
async function openStream(
  pool: Pool,
  request: Dispatcher.DispatchOptions,
  { timeout, signal }: InternalAxiosRequestConfig,
): Promise<Answer> {
  const { statusCode, headers, body } = await pool
    .request({ ...request, headersTimeout: timeout, signal })
    .catch((error) => Promise.reject(noAnswerFrom(error)));
  return { status: statusCode, headers, data: body };
}

/**
 * `timeout` is for all of it: the wait for a connection, and a reply that trickles in, count too. undici's `request()`
 * would make a stream and an abort signal for each, which costs as much again.
 */
function readText(
  pool: Pool,
  request: Dispatcher.DispatchOptions,
  { timeout, signal, maxContentLength = Infinity }: InternalAxiosRequestConfig,
): Promise<Answer> {
  let onAbort = () => {};
  return new Promise<Answer>((resolve, reject) => {
    let abort: (reason: Error) => void = () => {};
    let failure: NoAnswer | undefined;
    const fail = (reason: NoAnswer) => {
      if (failure) return;
      failure = reason;
      clearTimeout(timer);
      reject(failure);
      abort(failure);
    };
    const timer = timeout ? setTimeout(() => fail(new NoAnswer("ETIMEDOUT")), timeout) : undefined;
    onAbort = () => fail(new NoAnswer("ECANCELED"));
    signal?.addEventListener?.("abort", onAbort);
    const head = { status: 0, headers: {} };
    const chunks: Buffer[] = [];
    let bytes = 0;
    pool.dispatch(request, {
      onRequestStart(controller) {
        abort = (reason) => controller.abort(reason);
        // The caller has given up, so a write must not go out now.
        if (failure) abort(failure);
      },
      onResponseStart(_controller, status, headers) {
        Object.assign(head, { status, headers });
      },
      onResponseData(_controller, chunk) {
        bytes += chunk.length;
        if (bytes > maxContentLength) fail(new NoAnswer("ETOOLARGE"));
        else chunks.push(chunk);
      },
      onResponseEnd() {
        clearTimeout(timer);
        resolve({ ...head, data: Buffer.concat(chunks).toString() });
      },
      onResponseError: (_controller, error) => fail(noAnswerFrom(error)),
    });
  }).finally(() => signal?.removeEventListener?.("abort", onAbort));
}
