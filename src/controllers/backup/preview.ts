import type { ManagerClient } from "../../manager/client.ts";
import { ManagerError } from "../../manager/errors.ts";
import type { BackupSpec } from "../../resources/backup.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { locate } from "../../snapshots/holdings.ts";
import { asSetback, Impossible, Waiting } from "../../snapshots/setbacks.ts";
import type { DatabaseNode, Task } from "../../tasks/model.ts";
import { tableFilter, unmatchedGlob } from "../../values/globs.ts";
import type { JobUses } from "../job-controller.ts";
import { backupProperties } from "./properties.ts";

/** Manager takes a list in which only some patterns match, so a misspelt one would leave its part out. */
export async function requireMatches(
  manager: ManagerClient,
  clusterId: string,
  properties: Task["properties"],
  { keyspace = [], dc = [] }: BackupSpec,
  nodes: DatabaseNode[],
): Promise<void> {
  const datacenters = [...new Set(nodes.map((node) => node.dc))];
  const unknown = unmatchedGlob(dc, datacenters);
  if (unknown)
    throw new Impossible("UnknownDatacenter", `${JSON.stringify(unknown)} matches none of ${datacenters.join(", ")}`);
  const { tables } = await manager.recovery.tryBackup(clusterId, properties);
  const unmatched = unmatchedGlob(keyspace, tables, tableFilter);
  if (unmatched)
    throw new Impossible("NoTable", `no table that would be backed up matches ${JSON.stringify(unmatched)}`);
}

/** A dry run with no object. Throws what would make the backup fail, and returns what it would wait for before that is known. */
export async function previewBackup(
  uses: JobUses,
  cluster: ScyllaCluster,
  spec: BackupSpec,
): Promise<string | undefined> {
  const manager = uses.newManagerClient({ failsFast: true });
  try {
    const { id, tasks } = await locate(uses, manager, cluster);
    const properties = backupProperties(spec, tasks);
    const { nodes } = await manager.readDatabase(id);
    if (nodes.length === 0) return "Manager cannot reach the database";
    await requireMatches(manager, id, properties, spec, nodes);
    return undefined;
  } catch (error) {
    const setback = asSetback(error);
    if (setback instanceof Waiting || setback instanceof ManagerError) return setback.message;
    throw setback;
  }
}
