import { STATUS_CODES } from "node:http";
import type { ErrorRequestHandler } from "express";
import { Blocked } from "../controllers/cluster/failure.ts";
import { Conflict, NotFound } from "../controllers/cluster/request-errors.ts";
import { KubernetesError } from "../kubernetes/api.ts";
import { ManagerOutage, ManagerRefusal } from "../manager/errors.ts";
import { ClaimLost, ClaimTaken } from "../queue/claims.ts";
import { RedisUnavailable } from "../queue/redis.ts";
import { type Log, messageOf } from "../shared/log.ts";
import { Setback, Waiting } from "../snapshots/setbacks.ts";
import { StillWaiting } from "./fleet.ts";

/** An answer in the form of RFC 9457. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    detail: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(detail);
  }
}

function asHttpError(error: unknown): HttpError | undefined {
  if (error instanceof HttpError) return error;
  if (error instanceof NotFound) return new HttpError(404, error.message);
  if (error instanceof Conflict || error instanceof Blocked || error instanceof ClaimTaken || error instanceof Setback)
    return new HttpError(409, error.message);
  if (error instanceof ManagerRefusal) return new HttpError(409, `Manager refused: ${error.message}`);
  if (error instanceof ManagerOutage) return new HttpError(502, error.message);
  if (error instanceof StillWaiting) return new HttpError(504, error.message);
  if (error instanceof KubernetesError || error instanceof RedisUnavailable || error instanceof ClaimLost) {
    return new HttpError(503, error.message, { "Retry-After": "5" });
  }
  // Express's own, such as for a body that is too large or a path that is not percent-encoded.
  const { status, limit } = Object(error);
  if (status === 413) return new HttpError(413, `the body is too large; the limit is ${limit / 2 ** 20} MiB`);
  return status >= 400 && status < 500 ? new HttpError(status, messageOf(error)) : undefined;
}

const explain = (error: unknown) =>
  error instanceof Setback && { reason: error.reason, wouldWait: error instanceof Waiting };

export const sendErrors =
  (log: Log): ErrorRequestHandler =>
  (error, request, response, _next) => {
    const known = asHttpError(error);
    if (!known) log.error({ path: request.path, error: messageOf(error), stack: error?.stack }, "a request failed");
    const { status, message, headers } = known ?? new HttpError(500, "the service's log has the cause");
    response
      .status(status)
      .set(headers)
      .type("application/problem+json")
      .json({ type: "about:blank", title: STATUS_CODES[status], status, detail: message, ...explain(error) });
  };
