import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { Client } from "undici";
import { bodyOf } from "../dev/stack/api-client.ts";
import type { Kube } from "../dev/stack/kubernetes.ts";
import type { FleetCluster, FleetTask } from "./fleet.ts";

interface Entry {
  name: string;
  id?: string;
  error?: string;
  retention?: number;
  /** Only a policy's status has it. */
  verdict?: string;
}

export interface Status {
  managerId?: string;
  backups?: Entry[];
  repairs?: Entry[];
  /** These are a restore's. */
  phase?: string;
  percent?: number;
  stage?: string;
  message?: string;
}

export const ALL_CLUSTERS = "/apis/scylla.scylladb.com/v1/scyllaclusters";

const showsTasks = (tasks: FleetTask[], entries: Entry[] = []) =>
  tasks.every(({ name, retention }) =>
    entries.some((entry) => entry.name === name && entry.id && !entry.error && entry.retention === retention),
  );

/** One watch on all objects of one kind, from the moment it starts. */
export class StatusWatch {
  readonly statuses = new Map<string, Status>();
  private readonly listeners = new Set<(key: string) => void>();
  private client: Client | undefined;

  constructor(private readonly collection: string) {}

  /** `onFailure` is called if the watch cannot go on, and when it is closed. */
  async start(kube: Kube, onFailure: (error: Error) => void): Promise<void> {
    const { resourceVersion } = bodyOf(await kube.request("GET", `${this.collection}?limit=1`)).metadata;
    this.client = new Client(kube.url, { connect: { ca: await readFile(kube.caFile) }, bodyTimeout: 0 });
    this.follow(this.client, kube.adminToken, resourceVersion).catch(onFailure);
  }

  async close(): Promise<void> {
    await this.client?.destroy();
  }

  isInSync({ key, backups, repairs }: FleetCluster): boolean {
    const status = this.statuses.get(key);
    return !!status?.managerId && showsTasks(backups, status.backups) && showsTasks(repairs, status.repairs);
  }

  /** Resolves with the time at which the last of the clusters showed its spec. */
  whenInSync(clusters: FleetCluster[]): Promise<number> {
    return this.when(clusters, (_, cluster) => this.isInSync(cluster));
  }

  /** Resolves with the time at which the last of the clusters had such a status. */
  when<Cluster extends { key: string }>(
    clusters: Cluster[],
    shows: (status: Status, cluster: Cluster) => boolean,
  ): Promise<number> {
    const isShown = (cluster: Cluster) => shows(this.statuses.get(cluster.key) ?? {}, cluster);
    const pending = new Map(clusters.filter((cluster) => !isShown(cluster)).map((c) => [c.key, c]));
    return new Promise((resolve) => {
      const listener = (key?: string) => {
        const cluster = pending.get(key ?? "");
        if (cluster && isShown(cluster)) pending.delete(cluster.key);
        if (pending.size > 0) return;
        this.listeners.delete(listener);
        resolve(performance.now());
      };
      this.listeners.add(listener);
      listener();
    });
  }

  /** The API server ends a watch that falls behind, so each one takes up where the last stopped. */
  private async follow(client: Client, token: string, from: string): Promise<never> {
    for (let resourceVersion = from; ; ) {
      const { statusCode, body } = await client.request({
        method: "GET",
        path: `${this.collection}?watch=1&resourceVersion=${resourceVersion}`,
        headers: { authorization: `Bearer ${token}` },
      });
      if (statusCode !== 200) throw new Error(`the watch on status was refused: ${await body.text()}`);
      for await (const line of createInterface({ input: body })) {
        const { type, object } = JSON.parse(line);
        if (type === "ERROR") throw new Error(`the watch on status broke: ${object.message}`);
        const key = `${object.metadata.namespace}/${object.metadata.name}`;
        resourceVersion = object.metadata.resourceVersion;
        this.statuses.set(key, object.status ?? {});
        for (const listener of this.listeners) listener(key);
      }
    }
  }
}
