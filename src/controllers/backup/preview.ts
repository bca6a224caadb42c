import type { ManagerClient } from "../../manager/client.ts";
import { ManagerError } from "../../manager/errors.ts";
import type { BackupSpec } from "../../resources/backup.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { locate } from "../../snapshots/holdings.ts";
import { asSetback, Impossible, Waiting } from "../../snapshots/setbacks.ts";
import type { Task } from "../../tasks/model.ts";
import { tableFilter } from "../../values/globs.ts";
import type { JobUses } from "../job-controller.ts";
import { backupProperties } from "./properties.ts";

/** Manager takes a list in which only some patterns match, so a misspelt one would leave its tables out. */
export async function requireTables(
  manager: ManagerClient,
  clusterId: string,
  properties: Task["properties"],
  patterns: string[] = [],
): Promise<void> {
  const { tables } = await manager.recovery.tryBackup(clusterId, properties);
  const unmatched = patterns.find((pattern) => !pattern.startsWith("!") && !tables.some(tableFilter([pattern])));
  if (unmatched)
    throw new Impossible("NoTable", `no table that would be backed up matches ${JSON.stringify(unmatched)}`);
}

/** A dry run with no object. Throws what would make the backup fail, and passes what it would wait for. */
export async function previewBackup(uses: JobUses, cluster: ScyllaCluster, spec: BackupSpec): Promise<void> {
  const manager = uses.newManagerClient({ failsFast: true });
  try {
    const { id, tasks } = await locate(uses, manager, cluster);
    const properties = backupProperties(spec, tasks);
    if ((await manager.readDatabase(id)).nodes.length) await requireTables(manager, id, properties, spec.keyspace);
  } catch (error) {
    const setback = asSetback(error);
    if (!(setback instanceof Waiting || setback instanceof ManagerError)) throw setback;
  }
}
