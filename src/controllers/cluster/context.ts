import type { Clusters } from "../../kubernetes/clusters.ts";
import type { EventRecorder } from "../../kubernetes/events.ts";
import type { OperatorPresence } from "../../kubernetes/operator.ts";
import type { Policies } from "../../kubernetes/policies.ts";
import type { Secrets } from "../../kubernetes/secrets.ts";
import type { ClientHooks, ManagerClient } from "../../manager/client.ts";
import type { Claims } from "../../queue/claims.ts";
import type { KeyQueue } from "../../queue/key-queue.ts";
import type { Slots } from "../../queue/slots.ts";
import type { Log } from "../../shared/log.ts";
import type { Directory } from "./directory.ts";
import type { Tokens } from "./tokens.ts";

/** What a sync works with. One per process. */
export interface Context {
  instance: string;
  onDelete: "pause" | "deregister";
  clusters: Clusters;
  policies: Policies;
  secrets: Secrets;
  tokens: Tokens;
  operator: OperatorPresence;
  events: EventRecorder;
  directory: Directory;
  queue: KeyQueue;
  claims: Claims;
  slots: Slots;
  log: Log;
  newManagerClient(hooks?: ClientHooks): ManagerClient;
}
