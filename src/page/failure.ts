/** A request that failed, with a message that was written for the user. */
export class RequestFailure extends Error {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

/** Any other error is in a browser's or a library's words, which tell the user nothing. */
export const describeFailure = (error: unknown): string =>
  error instanceof RequestFailure ? error.message : "the page cannot read the service's answer; try reloading it";

export const isForbidden = (error: unknown): boolean => error instanceof RequestFailure && error.status === 403;
