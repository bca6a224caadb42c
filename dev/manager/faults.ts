import { z } from "zod";
import type { LoggedRequest } from "./request-log.ts";

export const faultSchema = z.strictObject({
  kind: z.enum(["hang", "garbage", "lose-reply", "reset", "status", "huge", "delay"]),
  method: z.string().optional(),
  /** The source of a regular expression, tried on the path with and without its query. */
  path: z.string().optional(),
  /** A name or an id. */
  cluster: z.string().optional(),
  /** How many requests it strikes; by default all, until it is removed. */
  times: z.int().nonnegative().optional(),
  status: z.int().min(200).max(599).optional(),
  message: z.string().optional(),
  body: z.string().optional(),
  ms: z.number().nonnegative().optional(),
  bytes: z.int().nonnegative().optional(),
});

export type Fault = z.infer<typeof faultSchema>;

export interface ArmedFault {
  fault: Fault;
  path: RegExp | undefined;
  strikesLeft: number;
  /** Drops the connections that this fault keeps hanging. */
  releases: Set<() => void>;
}

function strikes({ fault, path, strikesLeft }: ArmedFault, request: LoggedRequest): boolean {
  return (
    strikesLeft > 0 &&
    (!fault.method || fault.method.toUpperCase() === request.method) &&
    (!fault.cluster || fault.cluster === request.clusterId || fault.cluster === request.clusterName) &&
    (!path || path.test(request.path) || path.test(request.path.replace(/\?.*/, "")))
  );
}

export class Faults {
  private readonly armed = new Set<ArmedFault>();

  add(input: Fault): () => void {
    const fault = faultSchema.parse(input);
    const armed: ArmedFault = {
      fault,
      path: fault.path === undefined ? undefined : new RegExp(fault.path),
      strikesLeft: fault.times ?? Number.POSITIVE_INFINITY,
      releases: new Set(),
    };
    this.armed.add(armed);
    return () => this.remove(armed);
  }

  clear(): void {
    for (const armed of this.armed) this.remove(armed);
  }

  /** Spends one strike of the oldest fault that matches. */
  take(request: LoggedRequest): ArmedFault | undefined {
    for (const armed of this.armed) {
      if (!strikes(armed, request)) continue;
      armed.strikesLeft--;
      return armed;
    }
    return undefined;
  }

  private remove(armed: ArmedFault): void {
    this.armed.delete(armed);
    for (const release of armed.releases) release();
  }
}
