import * as z from "zod/mini";
import type { Job } from "./job.ts";
import {
  amount,
  CLUSTER_COLUMN,
  jobColumns,
  jobSpec,
  jobStatusFields,
  objectName,
  ownKind,
  shortText,
  textList,
} from "./job.ts";
import { MAX_VALUE_LENGTH } from "./limits.ts";
import { described, text, time } from "./schema.ts";

export const SCYLLA_BACKUP = ownKind("ScyllaBackup");

export const DEFAULT_KEEP_DAYS = 30;
/** Manager turns an age into nanoseconds, which overflow after 292 years. */
const MOST_KEEP_DAYS = 36_500;
const NOT_DAYS = `is not a number of days; expected a whole number from 0 to ${MOST_KEEP_DAYS}, without quotes`;

export const BACKUP_SPEC = jobSpec(
  "Only keepDays can be changed.",
  z.strictObject({
    cluster: objectName("The ScyllaCluster to back up, in this namespace."),
    like: z.optional(
      shortText(
        "The backup of that cluster whose location and options to use. It may be left out if there is only one.",
        MAX_VALUE_LENGTH,
      ),
    ),
    location: z.optional(textList("Where to put the snapshot, as [dc:]provider:bucket, in place of like.")),
    keyspace: z.optional(textList("Patterns of the tables to take, such as shop or !shop.cache.")),
    dc: z.optional(textList("Patterns of the datacenters to take.")),
    keepDays: z.optional(
      described(
        `How long to keep the snapshot: ${DEFAULT_KEEP_DAYS} days unless set, and for good with 0.`,
        z.int(NOT_DAYS).check(z.gte(0, NOT_DAYS), z.lte(MOST_KEEP_DAYS, NOT_DAYS)),
        { format: "int32" },
      ),
    ),
  }),
  {
    mutable: ["keepDays"],
    rules: [
      {
        field: "location",
        rule: "!has(self.like) || !has(self.location)",
        holds: ({ like, location }) => !like || !location,
        message: "cannot be combined with like; remove one of the two",
      },
    ],
  },
);

const status = described(
  "How far the backup has come.",
  z.partial(
    z.object({
      ...jobStatusFields(["Pending", "Running", "Succeeded", "Failed"]),
      percent: amount("How much is done, from 0 to 100."),
      snapshotTag: text("The snapshot's tag, by which a restore can name it."),
      location: described("The buckets that hold it.", z.array(z.string())),
      size: amount("Its size in bytes, with all replicas."),
      nodes: amount("How many nodes it has."),
      expectedNodes: amount("How many nodes its datacenters had when the run began."),
      keptUntil: time("When it may be purged. Absent if it is kept for good."),
      managerId: text("The cluster's id in Manager."),
      taskId: text("The id of the backup's own task in Manager."),
    }),
  ),
);

export const BACKUP_SCHEMA = described(
  "One fresh snapshot of a ScyllaCluster, taken now. Deleting the object stops a run, and purges nothing.",
  z.object({ spec: BACKUP_SPEC, status: z.optional(status) }),
);

export const BACKUP_COLUMNS = [CLUSTER_COLUMN, ...jobColumns];

export type BackupSpec = z.infer<typeof BACKUP_SPEC>;
export type BackupStatus = z.infer<typeof status>;
export type Backup = Job<BackupSpec, BackupStatus>;
