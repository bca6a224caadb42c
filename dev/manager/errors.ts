/** A refusal that Manager reports as `{message, details, trace_id}`. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Input that crashes Manager's handler: 500 with no body. */
export class HandlerCrash extends Error {}

export const invalid = (message: string) => new ApiError(400, message);

/** Manager answers 500 to whatever it did not mark as a validation error, bad input included. */
export const failure = (message: string) => new ApiError(500, message);

export const notFound = (what: string) => new ApiError(404, `get resource: ${what}: not found`);

export function wrap(context: string, error: unknown): unknown {
  return error instanceof ApiError ? new ApiError(error.status, `${context}: ${error.message}`) : error;
}

/** Runs `action`, and puts `context` before the message of its refusal. */
export function within<T>(context: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw wrap(context, error);
  }
}

/** Runs a decoder whose refusals Manager does not mark as bad input. */
export function unmarked<T>(action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw error instanceof ApiError ? failure(error.message) : error;
  }
}

export const parseRequest = <T>(parse: () => T): T => within("malformed request", parse);

export const quote = (text: string) => JSON.stringify(text);
