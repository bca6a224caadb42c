import * as z from "zod/mini";
import type { ListedSnapshot, RestoreChanges, RunProgress } from "../tasks/model.ts";
import { timeOfTag } from "../values/tag.ts";
import { asRun, id, runSchema, text } from "./wire.ts";

// Listings, dry runs and progress. As in wire.ts, each reader throws on a reply of another shape.

const amount = z.nullish(z.number());
const listOf = <Item extends z.ZodMiniType>(item: Item) => z.nullish(z.array(item));

const units = listOf(z.object({ keyspace: z.string(), tables: listOf(z.string()) }));

const tablesOf = (listed: z.infer<typeof units>): string[] =>
  (listed ?? []).flatMap(({ keyspace, tables }) => (tables ?? []).map((table) => `${keyspace}.${table}`)).sort();

const listingSchema = listOf(
  z.object({
    cluster_id: id,
    task_id: id,
    units,
    snapshot_info: listOf(z.object({ snapshot_tag: z.string(), nodes: amount, size: amount })),
  }),
);

export const readSnapshots = (body: unknown): ListedSnapshot[] =>
  (listingSchema.parse(body) ?? []).flatMap((item) => {
    const ofTask = { clusterId: item.cluster_id, taskId: item.task_id, tables: tablesOf(item.units) };
    return (item.snapshot_info ?? []).map(({ snapshot_tag: tag, nodes, size }) => {
      return { ...ofTask, tag, takenAt: timeOfTag(tag), nodes: nodes ?? 0, size: size ?? 0 };
    });
  });

export interface SchemaStatement {
  keyspace: string;
  /** Such as `keyspace`, `table`, `view` or `index`. */
  type: string;
  name: string;
  cql: string;
}

const schemaSchema = z.object({ schema: listOf(z.object({ keyspace: text, type: text, name: text, cql_stmt: text })) });

/** Roles and service levels have no keyspace. They are left out: a role's statement holds its password's hash. */
export const readSchema = (body: unknown): SchemaStatement[] =>
  (schemaSchema.parse(body).schema ?? []).flatMap(({ keyspace, type, name, cql_stmt }) =>
    keyspace ? { keyspace, type: type ?? "", name: name ?? "", cql: cql_stmt ?? "" } : [],
  );

export function readBackupDryRun(body: unknown): { tables: string[]; size: number } {
  const target = z.object({ units, Size: z.number() }).parse(body);
  return { tables: tablesOf(target.units), size: target.Size };
}

const restoredUnits = listOf(
  z.object({ keyspace: z.string(), tables: listOf(z.object({ table: z.string(), tombstone_gc: text })) }),
);
const views = listOf(z.object({ create_stmt: text }));

const changesOf = (keyspaces: z.infer<typeof restoredUnits>, dropped: z.infer<typeof views>): RestoreChanges => ({
  views: (dropped ?? []).flatMap(({ create_stmt }) => create_stmt || []),
  tombstoneModes: (keyspaces ?? []).flatMap(({ keyspace, tables }) =>
    (tables ?? []).flatMap(({ table, tombstone_gc: mode }) => (mode ? { keyspace, table, mode } : [])),
  ),
});

export function readRestoreDryRun(body: unknown): RestoreChanges {
  const { Units, Views } = z.object({ Units: restoredUnits, Views: views, Size: z.number() }).parse(body);
  return changesOf(Units, Views);
}

const progressSchema = z.object({
  run: runSchema,
  progress: z.nullish(
    z.union([
      // A validation has an item for each node.
      z.array(z.object({ manifests: amount, broken_snapshots: listOf(z.string()), orphaned_files: amount })),
      // A backup and a restore count bytes, and a repair token ranges.
      z.object({
        snapshot_tag: text,
        stage: text,
        size: amount,
        uploaded: amount,
        skipped: amount,
        restored: amount,
        token_ranges: amount,
        success: amount,
        keyspaces: restoredUnits,
        views,
      }),
    ]),
  ),
});

const sum = (amounts: (number | null | undefined)[]) => amounts.reduce<number>((total, one) => total + (one ?? 0), 0);

export function readProgress(body: unknown): RunProgress {
  const { run, progress } = progressSchema.parse(body);
  if (!progress) return asRun(run);
  if (Array.isArray(progress)) {
    const findings = {
      manifests: sum(progress.map(({ manifests }) => manifests)),
      brokenTags: [...new Set(progress.flatMap(({ broken_snapshots }) => broken_snapshots ?? []))].sort(),
      orphanedFiles: sum(progress.map(({ orphaned_files }) => orphaned_files)),
    };
    return { ...asRun(run), findings };
  }
  const { snapshot_tag: tag, uploaded, skipped, restored, success } = progress;
  const total = progress.size || progress.token_ranges;
  return {
    ...asRun(run),
    percent: total ? Math.min(100, Math.floor((100 * sum([uploaded, skipped, restored, success])) / total)) : undefined,
    snapshotTag: tag || undefined,
    snapshotAt: tag ? timeOfTag(tag) : undefined,
    stage: progress.stage || undefined,
    changes: progress.keyspaces ? changesOf(progress.keyspaces, progress.views) : undefined,
  };
}

export interface Suspension {
  /** The type of task that may run all the same. */
  allows?: string;
}

export function readSuspension(body: unknown): Suspension | undefined {
  const details = z.object({ suspended: z.nullish(z.boolean()), allow_task_type: text }).parse(body);
  return details.suspended ? { allows: details.allow_task_type || undefined } : undefined;
}
