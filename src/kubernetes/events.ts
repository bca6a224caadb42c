import { createHash, randomUUID } from "node:crypto";
import type { ClusterEvent } from "../resources/event.ts";
import type { Kind } from "../resources/kind.ts";
import { apiVersionOf } from "../resources/kind.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import { SCYLLA_CLUSTER } from "../resources/scylla-cluster.ts";
import { type Log, messageOf } from "../shared/log.ts";
import { clip } from "../shared/text.ts";
import { hasStatus, type KubernetesApi, METADATA_ONLY } from "./api.ts";
import { resourcePath } from "./watcher.ts";

interface Pending extends ClusterEvent, ObjectName {
  kind: Kind;
  uid: string;
  at: number;
}

const MAX_PENDING = 20_000;
const MAX_MESSAGE_LENGTH = 1024;

/** Sends Events one at a time, behind the syncs. They are a courtesy: one that fails is logged and dropped. */
export class EventRecorder {
  readonly #pending: Pending[] = [];
  #sending: Promise<void> | undefined;

  constructor(
    private readonly api: KubernetesApi,
    private readonly waitForLull: () => Promise<void>,
    private readonly log: Log,
  ) {}

  record(
    { namespace, name, uid }: ObjectName & { uid: string },
    event: ClusterEvent,
    kind: Kind = SCYLLA_CLUSTER,
  ): void {
    if (this.#pending.length >= MAX_PENDING) return;
    const message = clip(event.message, MAX_MESSAGE_LENGTH);
    this.#pending.push({ ...event, message, kind, namespace, name, uid, at: Date.now() });
    this.#sending ??= this.#sendAll();
  }

  async flush(): Promise<void> {
    await this.#sending;
  }

  async #sendAll(): Promise<void> {
    for (let event = this.#pending.shift(); event; event = this.#pending.shift()) {
      await this.waitForLull();
      try {
        await this.#send(event);
      } catch (error) {
        if (!hasStatus(error, 409))
          this.log.warn(
            { cluster: keyOf(event), error: messageOf(error) },
            "Kubernetes did not accept an Event, so it is only in this log",
          );
      }
    }
    this.#sending = undefined;
  }

  async #send({ kind, namespace, name, uid, type, reason, message, once, at }: Pending): Promise<void> {
    const identity = once ? `${uid}\n${reason}\n${message}` : randomUUID();
    const suffix = createHash("sha256").update(identity).digest("hex").slice(0, 16);
    const time = new Date(at).toISOString();
    await this.api.request({
      method: "POST",
      path: resourcePath({ root: "/api/v1", plural: "events" }, namespace),
      accept: METADATA_ONLY,
      body: {
        metadata: { name: `${name.slice(0, 200).replace(/[-.]+$/, "")}.${suffix}` },
        involvedObject: { apiVersion: apiVersionOf(kind), kind: kind.kind, namespace, name, uid },
        source: { component: "scylla-task-sync" },
        type,
        reason,
        message,
        count: 1,
        firstTimestamp: time,
        lastTimestamp: time,
      },
    });
  }
}
