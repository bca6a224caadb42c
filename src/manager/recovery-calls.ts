import { formatTime, MINUTE_MS } from "../shared/time.ts";
import type { AnyType, ListedSnapshot, RestoreChanges, Task } from "../tasks/model.ts";
import { ManagerRefusal } from "./errors.ts";
import type { Session } from "./session.ts";
import { clusterPath, json, noBody } from "./session.ts";
import * as wire from "./snapshot-wire.ts";

export interface SnapshotFilter {
  /** As `provider:bucket`. */
  buckets: string[];
  /** Without it, every cluster's. */
  clusterId?: string;
  tag?: string;
  /** Both are inclusive. */
  since?: number;
  until?: number;
  /** Someone has asked for it, and will wait. Manager reads each node's manifest of each snapshot, one at a time. */
  mayTakeLong?: boolean;
}

const LONGEST_LISTING_MS = 10 * MINUTE_MS;

const queryOf = (parameters: Record<string, string | undefined>) =>
  new URLSearchParams(Object.entries(parameters).filter((entry): entry is [string, string] => entry[1] !== undefined));

/** The calls about snapshots and restores. Where the database or a bucket is at fault, each throws ManagerRefusal. */
export class RecoveryCalls {
  constructor(private readonly session: Session) {}

  /** Through the nodes of the cluster `viaId`. A missing bucket lists as empty. */
  async list(viaId: string, filter: SnapshotFilter): Promise<ListedSnapshot[]> {
    const [since, until] = [filter.since, filter.until].map((at) => (at === undefined ? at : formatTime(at)));
    const query = queryOf({
      locations: filter.buckets.join(","),
      query_cluster_id: filter.clusterId,
      snapshot_tag: filter.tag,
      min_date: since,
      max_date: until,
    });
    const timeoutMs = filter.mayTakeLong ? LONGEST_LISTING_MS : undefined;
    return this.#ask({ path: `${clusterPath(viaId)}/backups?${query}`, timeoutMs }, wire.readSnapshots);
  }

  /** From Manager 3.7. */
  readSchema(
    viaId: string,
    bucket: string,
    { tag, clusterId }: Pick<ListedSnapshot, "tag" | "clusterId">,
  ): Promise<wire.SchemaStatement[]> {
    const query = queryOf({ location: bucket, snapshot_tag: tag, query_cluster_id: clusterId });
    return this.#ask({ path: `${clusterPath(viaId)}/backups/schema?${query}` }, wire.readSchema);
  }

  /** The tables that match, and their size on disk, by the dry run of a backup. It needs a bucket that nodes can write to. */
  async measureTables(
    clusterId: string,
    bucket: string,
    keyspace?: string[],
  ): Promise<{ tables: string[]; size: number }> {
    const properties = { location: [bucket], keyspace, skip_schema: true };
    return this.tryBackup(clusterId, properties).catch((error) => {
      if (error instanceof ManagerRefusal && error.message.includes("no keyspace matched"))
        return { tables: [], size: 0 };
      throw error;
    });
  }

  tryBackup(clusterId: string, properties: Task["properties"]): Promise<{ tables: string[]; size: number }> {
    return this.#dryRun(clusterId, { type: "backup", properties }, wire.readBackupDryRun);
  }

  tryRestore(clusterId: string, properties: Task["properties"]): Promise<RestoreChanges> {
    return this.#dryRun(clusterId, { type: "restore", properties }, wire.readRestoreDryRun);
  }

  readSuspension(clusterId: string): Promise<wire.Suspension | undefined> {
    const path = `${clusterPath(clusterId)}/suspended/details`;
    return this.session.call({ method: "GET", path }, json(wire.readSuspension));
  }

  /** Stops every run. On a cluster that is suspended already, it changes nothing. */
  async suspendAllButRestores(clusterId: string): Promise<void> {
    const path = `${clusterPath(clusterId)}/suspended?allow_task_type=restore`;
    await this.session.call({ method: "PUT", path, body: true }, noBody);
  }

  /** The runs that the suspension stopped go on. With `makesUp`, so do those that fell due in it. */
  async resume(clusterId: string, { makesUp }: { makesUp: boolean }): Promise<void> {
    const path = `${clusterPath(clusterId)}/suspended?start_tasks=true&start_tasks_missed_activation=${makesUp}`;
    await this.session.call({ method: "PUT", path, body: false }, noBody);
  }

  #dryRun<Result>(
    clusterId: string,
    body: Pick<Task<AnyType>, "type" | "properties">,
    read: (body: unknown) => Result,
  ) {
    return this.#ask({ path: `${clusterPath(clusterId)}/tasks/${body.type}/target`, body }, read);
  }

  #ask<Result>(call: { path: string; body?: unknown; timeoutMs?: number }, read: (body: unknown) => Result) {
    const expectation = { ...json(read), isQuestion: true };
    return this.session.call({ method: "GET", fleetWide: true, ...call }, expectation) as Promise<Result>;
  }
}
