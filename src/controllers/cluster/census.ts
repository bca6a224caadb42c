import type { Clusters } from "../../kubernetes/clusters.ts";
import type { ListedCluster } from "../../manager/wire.ts";
import type { Claims } from "../../queue/claims.ts";
import type { KeyQueue } from "../../queue/key-queue.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf, parseKey } from "../../resources/names.ts";
import { type Log, messageOf } from "../../shared/log.ts";
import { LABEL } from "../../tasks/labels.ts";
import { isScratchRegistration } from "./deletion.ts";
import type { Directory } from "./directory.ts";
import { lostLogins } from "./logins.ts";
import type { Observer } from "./observe.ts";
import { type ClusterState, REQUEST, readStored } from "./state.ts";

export interface CensusUses {
  instance: string;
  drillNamespaces: string[];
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
      await this.#compare([]);
      throw error;
    });
    await this.#compare(listed);
    await this.#queueStrays(listed);
  }

  async #compare(listed: ListedCluster[]): Promise<void> {
    const byId = new Map(listed.map((item) => [item.registration.id, item]));
    const all = [...this.uses.clusters.watcher.items.values()];
    for (let from = 0; from < all.length; from += BATCH_SIZE) {
      const batch = all.slice(from, from + BATCH_SIZE);
      const states = await this.uses.claims.readStates(batch.map(keyOf));
      await Promise.all(
        batch.map((cluster, index) => {
          const state = readStored<ClusterState>(states[index]) ?? {};
          return this.#compareOne(cluster, state, byId.get(state.registrationId ?? cluster.status.managerId ?? ""));
        }),
      );
    }
  }

  /** Has a registration read again that the listing does not bear out, and credentials sent again that it lacks. */
  async #compareOne(cluster: ObjectName, { remembered, lent }: ClusterState, listed: ListedCluster | undefined) {
    const { instance, observer, claims, queue } = this.uses;
    const key = keyOf(cluster);
    if (remembered && !observer.confirms(cluster, remembered, listed?.registration))
      await claims.addRequest(key, REQUEST.reread);
    if (!listed || !(lent || listed.registration.labels[LABEL.instance] === instance)) return;
    for (const part of lostLogins(lent ?? listed.registration, listed.secrets)) {
      await claims.addRequest(key, REQUEST.loginLost + part);
      await queue.addRetry(key, 0);
    }
  }

  async #queueStrays(listed: ListedCluster[]): Promise<void> {
    const { instance, clusters, queue } = this.uses;
    const strays = listed.flatMap(({ registration }) => {
      const { name: key, labels } = registration;
      const name = parseKey(key);
      const isOwn = labels[LABEL.instance] === instance || isScratchRegistration(registration, this.uses);
      const isOurs = isOwn && name && clusters.watchesNamespace(name.namespace);
      return isOurs && !clusters.watcher.items.has(key) ? key : [];
    });
    await queue.addBackground(strays, "sweep");
  }
}
