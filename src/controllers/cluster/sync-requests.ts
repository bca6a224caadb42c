import { randomUUID } from "node:crypto";
import type { Claims } from "../../queue/claims.ts";
import type { KeyQueue } from "../../queue/key-queue.ts";
import type { ClusterSyncs } from "../../snapshots/holdings.ts";
import type { Report } from "../../tasks/status/report.ts";
import { REQUEST, readStored } from "./state.ts";

export class SyncRequests implements ClusterSyncs {
  constructor(
    private readonly claims: Claims,
    private readonly queue: KeyQueue,
  ) {}

  async reportOf(key: string): Promise<Report | undefined> {
    return readStored<Report>((await this.claims.readReports([key]))[0]);
  }

  sync(key: string): Promise<void> {
    return this.queue.addUrgent(key);
  }

  /** Returns the request, which stays open until a sync that began after it has ended. */
  async resync(key: string): Promise<string> {
    const request = `${REQUEST.resync}/${randomUUID()}`;
    await this.#ask(key, request);
    return request;
  }

  pin(key: string, targetId: string): Promise<void> {
    return this.#ask(key, REQUEST.pin + targetId);
  }

  async #ask(key: string, request: string): Promise<void> {
    await this.claims.addRequest(key, request);
    await this.sync(key);
  }
}
