import type { Clusters } from "../../kubernetes/clusters.ts";
import type { ListedCluster } from "../../manager/wire.ts";
import type { Claims } from "../../queue/claims.ts";
import type { KeyQueue } from "../../queue/key-queue.ts";
import { parseKey } from "../../resources/names.ts";
import { type Log, messageOf } from "../../shared/log.ts";
import { LABEL } from "../../tasks/labels.ts";
import type { Directory } from "./directory.ts";
import { lostLogins } from "./logins.ts";
import type { Observer } from "./observe.ts";
import { type ClusterState, REQUEST, readStored } from "./state.ts";

export interface CensusUses {
  instance: string;
  clusters: Clusters;
  directory: Directory;
  observer: Observer;
  claims: Claims;
  queue: KeyQueue;
  log: Log;
}

const RETRY_MS = 10_000;
const BATCH_SIZE = 250;

/** Lists Manager's clusters, to find those that have changed there and those whose ScyllaCluster is gone. */
export class Census {
  #running: Promise<void> | undefined;
  #retry: NodeJS.Timeout | undefined;

  constructor(private readonly uses: CensusUses) {}

  take(): Promise<void> {
    clearTimeout(this.#retry);
    this.#running ??= this.#review()
      .catch((error) => {
        this.uses.log.warn(
          { error: messageOf(error) },
          "cannot list Manager's clusters, so deleted ScyllaClusters are not found yet; trying again",
        );
        this.#retry = setTimeout(() => this.take(), RETRY_MS).unref();
      })
      .finally(() => {
        this.#running = undefined;
      });
    return this.#running;
  }

  async #review(): Promise<void> {
    const listed = await this.uses.directory.refresh().catch(async (error) => {
      await this.#checkRemembered([]);
      throw error;
    });
    await this.#checkRemembered(listed);
    await this.#queueStrays(listed);
  }

  /** Has each registration read again that the listing does not bear out. */
  async #checkRemembered(listed: ListedCluster[]): Promise<void> {
    const { clusters, observer, claims } = this.uses;
    const byId = new Map(listed.map(({ registration }) => [registration.id, registration]));
    const all = [...clusters.watcher.items];
    for (let from = 0; from < all.length; from += BATCH_SIZE) {
      const batch = all.slice(from, from + BATCH_SIZE);
      const states = await claims.readStates(batch.map(([key]) => key));
      const outdated = batch.filter(([, cluster], index) => {
        const remembered = readStored<ClusterState>(states[index])?.remembered;
        return remembered && !observer.confirms(cluster, remembered, byId.get(remembered.registration.id));
      });
      await Promise.all(outdated.map(([key]) => claims.addRequest(key, REQUEST.reread)));
    }
  }

  async #queueStrays(listed: ListedCluster[]): Promise<void> {
    const { instance, clusters, claims, queue } = this.uses;
    const keys: string[] = [];
    for (const { registration, secrets } of listed) {
      const { name: key, labels } = registration;
      const name = parseKey(key);
      if (labels[LABEL.instance] !== instance || !name || !clusters.watchesNamespace(name.namespace)) continue;
      if (!clusters.watcher.items.has(key)) {
        keys.push(key);
        continue;
      }
      for (const part of lostLogins(registration, secrets)) {
        await claims.addRequest(key, REQUEST.loginLost + part);
        await queue.addRetry(key, 0);
      }
    }
    await queue.addBackground(keys, "sweep");
  }
}
