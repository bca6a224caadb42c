import * as z from "zod/mini";
import type { Job } from "./job.ts";
import { amount, jobColumns, jobSpec, jobStatusFields, ownKind, shortText, textList } from "./job.ts";
import { MAX_VALUE_LENGTH } from "./limits.ts";
import type { ObjectName } from "./names.ts";
import { CQL } from "./policy.ts";
import { SOURCE_CLUSTER } from "./restore.ts";
import { described, flag, text, time } from "./schema.ts";

export const RESTORE_DRILL = ownKind("ScyllaRestoreDrill");

/** On all that a drill makes. Its value is the scratch cluster's name, so a copy under another name is not the drill's. */
export const SCRATCH_LABEL = "scylla-task-sync.dev/scratch";

export const SCRATCH_NAME = /^drill-[0-9a-f]{12}$/;

export const DRILL_DEFAULTS = { timeout: "6h", keepOnFailure: "24h" };

export const DRILL_SPEC = jobSpec(
  "All but from can be changed.",
  z.strictObject({
    from: described(
      "Whose latest snapshot to restore.",
      z.strictObject(
        { ...z.partial(z.object(SOURCE_CLUSTER)).shape, cluster: SOURCE_CLUSTER.cluster },
        "is not a mapping; expected the form { namespace: prod, cluster: db }",
      ),
    ),
    template: described(
      "The scratch cluster.",
      z.strictObject(
        {
          spec: described(
            "A ScyllaCluster's spec, with no backups or repairs.",
            z.looseObject({}, "is not a mapping; expected a ScyllaCluster's spec"),
          ),
          cql: z.optional(
            described("How Manager connects to it, as in a ScyllaTaskPolicy.", z.partial(z.strictObject(CQL))),
          ),
        },
        "is not a mapping; expected spec in it",
      ),
    ),
    ...z.partial(
      z.object({
        cron: shortText("When to run, such as 0 9 * * 1. Without it, the drill runs once.", MAX_VALUE_LENGTH),
        timezone: shortText("The cron's time zone, such as Europe/Warsaw. UTC unless set."),
        keyspace: textList("Patterns of the tables to load. Without it, all."),
        suspend: flag("Begin no more runs."),
        timeout: shortText(`How long a run may take in all; ${DRILL_DEFAULTS.timeout} unless set.`),
        keepOnFailure: shortText(
          `How long the cluster of a failed run is kept to be looked at; ${DRILL_DEFAULTS.keepOnFailure} unless set.`,
        ),
      }),
    ).shape,
  }),
  // Its history is of one source, and would pass for another's.
  { rules: [], mutable: ["template", "cron", "timezone", "keyspace", "suspend", "timeout", "keepOnFailure"] },
);

const result = z.object({
  result: described(
    "Failed: the latest snapshot did not restore, or not whole. NoCluster: the drill got no cluster to restore into, which says nothing of the snapshot.",
    z.enum(["Succeeded", "Failed", "NoCluster"]),
  ),
  startedAt: time("When the run began."),
  endedAt: time("When its result was known."),
  snapshotTag: z.optional(text("The snapshot that was tried.")),
  seconds: z.optional(amount("How long the restore itself took.")),
  generation: z.optional(amount("The generation of the drill when the run ended.")),
  message: text("The result, for people."),
});

const status = described(
  "The present run, and the results of earlier ones.",
  z.partial(
    z.object({
      ...jobStatusFields(["Pending", "Provisioning", "Restoring", "Succeeded", "Failed"]),
      snapshotTag: text("The snapshot of the present or the last run."),
      percent: amount("How much of the restore is done, from 0 to 100."),
      scratch: described(
        "The scratch cluster, from before it is made until nothing of it is left.",
        z.object({
          name: text("Its name, which is random."),
          uid: z.optional(text("Its uid, once it has been made.")),
        }),
      ),
      lastSuccess: time("When a run last succeeded."),
      nextRun: time("When the next run is due."),
      history: described("The last 100 runs, newest first.", z.array(result)),
    }),
  ),
);

export const DRILL_SCHEMA = described(
  "Rehearses a restore: it makes a scratch ScyllaCluster, restores the latest snapshot into it, and removes it.",
  z.object({ spec: DRILL_SPEC, status: z.optional(status) }),
);

export const DRILL_COLUMNS = [
  { name: "Source", type: "string", jsonPath: ".spec.from.cluster" },
  ...jobColumns,
  { name: "Last success", type: "date", jsonPath: ".status.lastSuccess" },
];

export type DrillSpec = z.infer<typeof DRILL_SPEC>;
export type DrillStatus = z.infer<typeof status>;
export type DrillResult = z.infer<typeof result>;
export type Drill = Job<DrillSpec, DrillStatus>;

export const sourceOf = ({ namespace, spec: { from } }: Drill): ObjectName => ({
  namespace: from.namespace ?? namespace,
  name: from.cluster,
});
