import type { CallCounter } from "../queue/slots.ts";
import type { Kind } from "../resources/kind.ts";
import type { ObjectName } from "../resources/names.ts";

/** One call of a reconciler. */
export interface Turn {
  /** Someone is waiting for it, as after an edit. */
  urgent: boolean;
  /** How many turns in a row have ended in an outage for this object, in this replica. */
  outages: number;
  countCall: CallCounter;
}

export interface Result {
  requeueAfterMs?: number;
  /** The worker tries again soon, and less often each time. */
  isOutage?: boolean;
}

/** Brings the objects of one kind to what they ask for. It takes a cluster's claim for as long as it may write to it. */
export interface Controller {
  kind: Kind;
  reconcile(name: ObjectName, turn: Turn): Promise<Result>;
}
