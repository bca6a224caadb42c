import type { ManagerClient } from "../../manager/client.ts";
import { ManagerRefusal } from "../../manager/errors.ts";
import type { RestoreSpec, RestoreStatus } from "../../resources/restore.ts";
import { INCOMPLETE, LEFT_EMPTY, PASSED_OVER } from "../../resources/restore.ts";
import { counted, someOf } from "../../shared/text.ts";
import { formatTime } from "../../shared/time.ts";
import type { KnownSnapshot } from "../../snapshots/describe.ts";
import type { Target } from "../../snapshots/holdings.ts";
import { Impossible } from "../../snapshots/setbacks.ts";
import { keyspacesOf, userTables } from "../../snapshots/tables.ts";
import { layoutOf } from "../../tasks/layouts.ts";
import type { DatabaseStatus, Task } from "../../tasks/model.ts";
import type { RestoreStep } from "../../tasks/restores.ts";
import { undoStatements } from "../../tasks/restores.ts";
import { isAtLeast } from "../../values/version.ts";
import type { JobUses } from "../job-controller.ts";
import { makesSchema, requireFit } from "./choice.ts";
import { describeKeeping } from "./pinning.ts";
import { checkDatacenters, checkVersions, tablesLeftEmpty } from "./schema-checks.ts";
import type { Chosen } from "./source.ts";

const MOST_TABLES_SHOWN = 100;
const MOST_UNDO_BYTES = 200 * 1024;

/** The tables are named one by one, so that Manager loads just those that were checked, and none of ScyllaDB's own. */
export function restoreProperties(
  step: RestoreStep,
  { buckets, tag }: KnownSnapshot,
  tables: string[],
  spec: RestoreSpec,
): Task["properties"] {
  const snapshot = { location: buckets, snapshot_tag: tag };
  if (step === "schema") return { ...snapshot, restore_schema: true };
  const pace = { rate_limit: spec.rateLimit, parallel: spec.parallel, batch_size: spec.batchSize };
  return { ...snapshot, restore_tables: true, keyspace: tables, dc_mapping: spec.dcMapping, ...pace };
}

export const choiceStatus = ({ snapshot, sourceKey, unfitNewer }: Chosen): RestoreStatus => ({
  ...(unfitNewer && { unfitNewer }),
  snapshotTag: snapshot.tag,
  takenAt: formatTime(snapshot.takenAt),
  location: snapshot.buckets,
  sourceClusterId: snapshot.clusterId,
  sourceCluster: sourceKey,
  size: snapshot.size,
});

/** Manager itself would load into whatever is there. */
export async function requireEmpty(
  manager: ManagerClient,
  targetId: string,
  step: RestoreStep,
  { buckets: [bucket = ""] }: KnownSnapshot,
  tables: string[],
  spec: RestoreSpec,
): Promise<string> {
  const found = await manager.recovery.measureTables(targetId, bucket, step === "tables" ? tables : undefined);
  if (step === "schema") {
    const keyspaces = keyspacesOf(userTables(found.tables));
    if (keyspaces.length === 0) return "the target has no keyspace";
    throw new Impossible(
      "NotEmpty",
      `the target is not empty: it has the keyspace ${someOf(keyspaces)}; drop that, or restore into ExistingTables`,
    );
  }
  if (found.size === 0) return "the tables take up no disk; rows that are only in memory cannot be seen";
  if (spec.merge)
    return "the tables hold data, and the snapshot is merged into it: newer writes and deletions win, so this is no rollback";
  const remedy = makesSchema(spec) ? "stop what writes to them, and truncate them" : "truncate them, or set merge";
  throw new Impossible(
    "NotEmpty",
    `the tables to load (${someOf(tables)}) hold ${found.size} bytes on disk; ${remedy}`,
  );
}

/** Manager's own dry run. Returns what would have to be put back by hand, if the restore were given up half-way. */
export async function tryStep(
  manager: ManagerClient,
  targetId: string,
  properties: Task["properties"],
): Promise<string[] | undefined> {
  const changes = await manager.recovery.tryRestore(targetId, properties).catch((error) => {
    const table =
      error instanceof ManagerRefusal &&
      /table (\S+), which is a part of restored backup, is missing/.exec(error.message)?.[1];
    if (!table) throw error;
    const remedy = `create it first; \`scylla-task-sync snapshots CLUSTER --schema ${properties.snapshot_tag}\` has its CQL`;
    throw new Impossible("NoTable", `the target has no table ${table}; ${remedy}`);
  });
  const undo = properties.restore_tables ? undoStatements(changes) : undefined;
  return undo && Buffer.byteLength(undo.join()) <= MOST_UNDO_BYTES ? undo : undefined;
}

export interface Checking {
  uses: JobUses;
  manager: ManagerClient;
  target: Target;
  database: DatabaseStatus;
  spec: RestoreSpec;
}

/** All that can be known before anything is changed. Throws Impossible, or returns what status shows of it. */
export async function checkRestore(checking: Checking, chosen: Chosen): Promise<RestoreStatus> {
  const { uses, manager, target, database, spec } = checking;
  const { snapshot } = chosen;
  const tables = requireFit(snapshot, spec);
  const step = makesSchema(spec) ? "schema" : "tables";
  const checks = [
    `${counted(database.nodes.length, "node")} up, and answering CQL`,
    describeNodes(snapshot),
    ...[chosen.unfitNewer, chosen.passedOver].flatMap((cause) => (cause ? `${PASSED_OVER}: ${cause}` : [])),
    ...(snapshot.isHalfRestored ? ["the snapshot was taken while its cluster was half restored"] : []),
    checkVersions(snapshot.version, layoutOf(database.nodes, 0).version),
    await requireEmpty(manager, target.id, step, snapshot, tables, spec),
  ];
  await tryStep(manager, target.id, restoreProperties(step, snapshot, tables, spec));
  checks.push("Manager's dry run passed", ...(await checkSchema(checking, snapshot, tables)));
  checks.push(await describeKeeping(uses, manager, target.id, chosen));
  return { ...choiceStatus(chosen), tables: tables.slice(0, MOST_TABLES_SHOWN), tableCount: tables.length, checks };
}

function describeNodes({ nodes, expectedNodes, presentNodes = 0 }: KnownSnapshot): string {
  if (expectedNodes === undefined && nodes < presentNodes)
    return `${INCOMPLETE}: the snapshot has ${counted(nodes, "node")}, and its cluster has ${presentNodes} now`;
  if (expectedNodes === undefined)
    return `the snapshot has ${counted(nodes, "node")}; how many its cluster had then is not known`;
  if (nodes < expectedNodes) return `${INCOMPLETE}: the snapshot has ${nodes} of ${expectedNodes} nodes`;
  return `the snapshot has ${nodes} of ${counted(nodes, "node")}`;
}

async function checkSchema(
  { uses, manager, target, database, spec }: Checking,
  snapshot: KnownSnapshot,
  tables: string[],
): Promise<string[]> {
  if (!makesSchema(spec) && !spec.dcMapping) return [];
  if (isAtLeast(await uses.directory.version(), 3, 7, 0) === false)
    return ["not checked, before Manager 3.7: the datacenters that the schema names"];
  const schema = await manager.recovery.readSchema(target.id, snapshot.buckets[0] ?? "", snapshot);
  const empty = makesSchema(spec) ? tablesLeftEmpty(schema, tables) : [];
  const targetDcs = [...new Set(database.nodes.map(({ dc }) => dc))];
  return [
    ...checkDatacenters(schema, tables, spec, targetDcs),
    ...(empty.length ? [`${LEFT_EMPTY}: ${someOf(empty)}`] : []),
  ];
}
