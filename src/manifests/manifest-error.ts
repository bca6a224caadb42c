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

/** Keys and list positions, from the top of an object. */
export type Path = (string | number)[];

export type Mapping = Record<string, unknown>;

export const isMapping = (value: unknown): value is Mapping =>
  typeof value === "object" && value !== null && !Array.isArray(value);
