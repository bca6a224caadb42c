import { ManagerRefusal } from "../manager/errors.ts";

/** `reason` is one word for programs, and the message is for people. */
export abstract class Setback extends Error {
  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

/** The work goes on by itself once this has passed. */
export class Waiting extends Setback {}

/** The work cannot go on until someone acts. */
export class Impossible extends Setback {}

export const suspended = (): Waiting =>
  new Waiting("Suspended", "waiting for the cluster, which is suspended in Manager; `sctool resume` lifts that");

/** Any other error stays as it is. */
export function asSetback(error: unknown): unknown {
  if (!(error instanceof ManagerRefusal)) return error;
  if (error.message.includes("cluster is suspended")) return suspended();
  // A node may go down between the look at them and the call.
  if (/any of cluster's known hosts|unavailable nodes/.test(error.message))
    return new Waiting("NodesDown", `waiting for the nodes; Manager says: ${error.message}`);
  return new Impossible("Refused", `Manager refused: ${error.message}`);
}
