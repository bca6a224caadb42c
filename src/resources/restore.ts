import * as z from "zod/mini";
import type { Job } from "./job.ts";
import {
  amount,
  CLUSTER_COLUMN,
  jobColumns,
  jobSpec,
  jobStatusFields,
  namespaceName,
  objectName,
  ownKind,
  shortText,
  textList,
} from "./job.ts";
import { MAX_VALUE_LENGTH } from "./limits.ts";
import { count, described, flag, matching, text, time } from "./schema.ts";

export const SCYLLA_RESTORE = ownKind("ScyllaRestore");

const MOST_DATACENTERS = 32;

/** The part of `from` that names a ScyllaCluster. */
export const SOURCE_CLUSTER = {
  cluster: objectName("The ScyllaCluster whose snapshots to use. It need not exist any more."),
  namespace: namespaceName("Its namespace, if that is another. Its policy must then list this one in allowRestoreTo."),
  backup: shortText("Only the snapshots of the backup with this name.", MAX_VALUE_LENGTH),
};

const from = described(
  "Whose snapshots to use. Without it, the target's own.",
  z.partial(
    z.strictObject(
      {
        ...SOURCE_CLUSTER,
        location: textList("The buckets to look in, as provider:bucket, in place of a cluster."),
        clusterId: matching(
          "With location: the id under which the snapshots are filed.",
          36,
          [/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/],
          "must be a cluster's id in Manager, as `snapshots --location` shows it",
        ),
      },
      "is not a mapping; expected the form { cluster: db }",
    ),
  ),
);

export const RESTORE_SPEC = jobSpec(
  "Only dryRun, attempt, rateLimit, parallel and batchSize can be changed.",
  z.strictObject({
    cluster: objectName("The ScyllaCluster to restore into, in this namespace. It need not exist yet."),
    ...z.partial(
      z.object({
        from,
        snapshot: matching(
          "A snapshot's tag, or latest, which is the default.",
          32,
          [/^(latest|sm_\d{14}UTC)$/],
          "must be latest or a tag, such as sm_20270115030000UTC",
        ),
        before: shortText("Narrows latest to the snapshots taken before this time, such as 2027-01-15T09:00:00Z.", 64),
        keyspace: textList("Patterns of the tables to load, such as shop or shop.orders. Without it, all."),
        into: described(
          "EmptyCluster, the default, makes the schema and then loads the tables. ExistingTables only loads them.",
          z.enum(["EmptyCluster", "ExistingTables"], "is not known; expected EmptyCluster or ExistingTables"),
        ),
        merge: flag("With ExistingTables: go on though the tables hold data. Newer writes and deletions win."),
        allowIncomplete: flag("Go on though the snapshot is known to lack a node."),
        dcMapping: described(
          "With ExistingTables: the target's datacenter for each of the source's. Those left out are not loaded.",
          z.record(
            z.string(),
            shortText("A datacenter of the target."),
            "is not a mapping; expected the form { dc1: east }",
          ),
          { maxProperties: MOST_DATACENTERS },
        ),
        dryRun: flag("Check, and stop. Status then shows what would be restored."),
        attempt: count("Raise it to go on after Failed. It is 1 unless set."),
        rateLimit: textList(
          "MiB a second for each node, as [dc:]number. A change applies from the next step or attempt.",
        ),
        parallel: count("How many nodes load at once; 0 is all. A change applies from the next step or attempt."),
        batchSize: count("How many files a node loads at once. A change applies from the next step or attempt."),
      }),
    ).shape,
  }),
  {
    mutable: ["dryRun", "attempt", "rateLimit", "parallel", "batchSize"],
    rules: [
      {
        field: "keyspace",
        rule: "!has(self.into) || self.into != 'ExistingTables' || has(self.keyspace)",
        holds: ({ into, keyspace }) => into !== "ExistingTables" || keyspace !== undefined,
        message: "is needed with ExistingTables, to say which tables to load",
      },
      {
        field: "snapshot",
        rule: "!has(self.into) || self.into != 'ExistingTables' || has(self.before) || (has(self.snapshot) && self.snapshot != 'latest')",
        holds: (spec) => spec.into !== "ExistingTables" || spec.before !== undefined || tagOf(spec) !== undefined,
        message: "must be a tag with ExistingTables, or before must be set, since the latest may hold the damage",
      },
      {
        field: "before",
        rule: "!has(self.before) || !has(self.snapshot) || self.snapshot == 'latest'",
        holds: (spec) => spec.before === undefined || tagOf(spec) === undefined,
        message: "cannot be combined with a tag; remove one of the two",
      },
      {
        field: "merge",
        rule: "!has(self.merge) || !self.merge || (has(self.into) && self.into == 'ExistingTables')",
        holds: ({ merge, into }) => !merge || into === "ExistingTables",
        message: "goes only with ExistingTables",
      },
      {
        field: "dcMapping",
        rule: "!has(self.dcMapping) || (has(self.into) && self.into == 'ExistingTables')",
        holds: ({ dcMapping, into }) => !dcMapping || into === "ExistingTables",
        message: "goes only with ExistingTables, since Manager does not rename datacenters in a schema",
      },
      {
        field: "from",
        rule: "!has(self.from) || (has(self.from.location) ? !has(self.from.cluster) && !has(self.from.__namespace__) && !has(self.from.backup) : !has(self.from.clusterId))",
        holds: ({ from: { location, clusterId, cluster, namespace, backup } = {} }) =>
          location ? !cluster && !namespace && !backup : !clusterId,
        message: "takes either cluster, namespace and backup, or location and clusterId",
      },
    ],
  },
);

export const tagOf = ({ snapshot }: { snapshot?: string }): string | undefined =>
  snapshot === "latest" ? undefined : snapshot;

/** How the caveats begin that a restore's checks and its result share. Drills and the report go by them. */
export const PASSED_OVER = "a newer snapshot was passed over";
export const INCOMPLETE = "rows may be missing";
export const LEFT_EMPTY = "left empty, since the snapshot lacks them or keyspace leaves them out";

const status = described(
  "How far the restore has come.",
  z.partial(
    z.object({
      ...jobStatusFields(["Pending", "Checked", "RestoringSchema", "RestoringTables", "Succeeded", "Failed"]),
      percent: amount("How much is done, from 0 to 100."),
      stage: text("Manager's stage of loading the tables. After DATA it repairs them, and makes their views again."),
      attempt: amount("The attempt that the status describes."),
      snapshotTag: text("The snapshot that was chosen. It never changes."),
      unfitNewer: text("What is wrong with a newer snapshot, which would otherwise have been the latest."),
      takenAt: time("When the snapshot was taken."),
      location: described("The buckets that hold it.", z.array(z.string())),
      sourceClusterId: text("The id under which the snapshot is filed."),
      sourceCluster: text("The ScyllaCluster that it is of, as namespace/name, where that is known."),
      size: amount("Its size in bytes, with all tables and replicas."),
      tables: described("The first 100 of the tables to load.", z.array(z.string())),
      tableCount: amount("How many tables there are to load."),
      checks: described("What was checked, and what could not be.", z.array(z.string())),
      undo: described(
        "The CQL that puts back by hand what an unfinished restore leaves changed, if that is under 200 KiB.",
        z.array(z.string()),
      ),
      managerId: text("The target's id in Manager."),
      taskId: text("The id of the task in Manager that runs, or ran last."),
    }),
  ),
);

export const RESTORE_SCHEMA = described(
  "One restore of a snapshot into a ScyllaCluster. Deleting the object stops it.",
  z.object({ spec: RESTORE_SPEC, status: z.optional(status) }),
);

export const RESTORE_COLUMNS = [CLUSTER_COLUMN, ...jobColumns];

export type RestoreSpec = z.infer<typeof RESTORE_SPEC>;
export type RestoreStatus = z.infer<typeof status>;
export type Restore = Job<RestoreSpec, RestoreStatus>;
