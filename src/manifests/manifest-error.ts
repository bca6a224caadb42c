/** Text that kubectl or the API server would refuse. Lines count from 1. */
export class ManifestError extends Error {
  override readonly name = "ManifestError";

  constructor(
    message: string,
    readonly line: number,
  ) {
    super(message);
  }
}

export interface LineProblem {
  line: number;
  message: string;
}
