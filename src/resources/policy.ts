import * as z from "zod/mini";
import { amount, namespaceName, ownKind, shortText } from "./job.ts";
import { MAX_TASKS, MAX_VALUE_LENGTH } from "./limits.ts";
import type { ObjectName } from "./names.ts";
import { conditions, count, described, flag, generation, matching, text, time } from "./schema.ts";
import type { TaskList, TaskType } from "./task-types.ts";
import { ownsSnapshots, perList, perType } from "./task-types.ts";

// The one schema of a ScyllaTaskPolicy. The types, the planner's reading and `check` come from it, and
// `npm run generate` writes the CRD. Nothing has a default: a field that was never set is told from one that was.

export const TASK_POLICY = { ...ownKind("ScyllaTaskPolicy"), plural: "scyllataskpolicies" };

const secretName = (description: string) =>
  matching(
    description,
    253,
    [/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/],
    "must be the name of a Secret in this namespace, such as db-manager",
  );

export const CQL = {
  credentialsSecret: secretName("The name of a Secret with the keys username and password."),
  tlsSecret: secretName("The name of a kubernetes.io/tls Secret with a client certificate. Turns TLS on."),
};

const ALTERNATOR = {
  credentialsSecret: secretName("The name of a Secret with the keys accessKeyId and secretAccessKey."),
};

const EXPECT = {
  backup: flag("With false, having no recent snapshot is no trouble."),
  repair: flag("With false, having no recent repair raises no alert."),
};

const WINDOW_PAIRS = 21;
// CEL has no range of numbers before Kubernetes 1.32.
const PAIR_STARTS = Array.from({ length: WINDOW_PAIRS }, (_, pair) => 2 * pair);
const eachPair = (rule: string) => `[${PAIR_STARTS.join(", ")}].all(i, i + 1 >= size(self) || ${rule})`;

const window = described(
  `When the task may run, in its time zone, as up to ${WINDOW_PAIRS} pairs of begin and end. An empty list means at any time.`,
  z
    .array(
      matching(
        "A time as H:MM for every day, or as Day-H:MM, such as 22:00 or Sat-0:00.",
        32,
        [/^((sun|mon|tue|wed|thu|fri|sat)-)?([01]?\d|2[0-3]):[0-5]\d$/i],
        "must be one time as [Day-]H:MM, such as 22:00 or Sat-0:00",
      ),
    )
    .check(z.maxLength(2 * WINDOW_PAIRS, `is too long; the limit is ${2 * WINDOW_PAIRS} times`)),
  {
    // Outside the API server, the window's parser refuses the same. A test holds the two together.
    rules: [
      { rule: "size(self) % 2 == 0", message: 'must be pairs of begin and end, such as ["22:00", "6:00"]' },
      {
        rule: eachPair("self[i].contains('-') == self[i + 1].contains('-')"),
        message: "must name a day on both sides of a pair, or on neither",
      },
      {
        rule: eachPair(
          String.raw`self[i].find(r'[12]?\d:.*') != self[i + 1].find(r'[12]?\d:.*') || ` +
            "self[i].lowerAscii().find('.*-') != self[i + 1].lowerAscii().find('.*-')",
        ),
        message: "must not have a pair that ends as it begins",
      },
    ],
  },
);

const TASK_RULES = {
  window,
  maxAge: matching(
    "The task is overdue once its last success is older than this, such as 26h or 9d.",
    100,
    // The digits allowed keep every total a whole number of seconds, within what Manager can hold.
    [/^(\d{1,4}(\.\d\d?)?d|\d{1,5}(\.\d\d?)?h|\d{1,6}(\.\d)?m|\d{1,9}s){1,8}$/, /[1-9]/],
    "must be a duration above zero, as numbers with units (d, h, m, s), such as 26h, 9d or 1d12h",
  ),
  suspend: flag("Stops the task and keeps it from running."),
};

const SNAPSHOT_RULES = {
  allowPurge: flag("Apply the retention to the letter, with no guard, whatever snapshots that purges."),
  retentionDays: count(
    "Keep snapshots for this many days, in place of the ScyllaCluster's count. Removing the field keeps the age in " +
      "force; 0 means keep by count again.",
  ),
};

/** What a policy may ask of one task. */
export type TaskRules = Partial<z.infer<z.ZodMiniObject<typeof TASK_RULES & typeof SNAPSHOT_RULES>>>;
export type PolicyEntry = TaskRules & { name: string };

export const RULES_OF = perType((type): Partial<Record<keyof TaskRules, z.ZodMiniType>> => {
  return ownsSnapshots({ type }) ? { ...SNAPSHOT_RULES, ...TASK_RULES } : TASK_RULES;
});

function entries(list: TaskList, type: TaskType) {
  const name = described(
    `The name of a task in the ScyllaCluster's spec.${list}.`,
    z.string().check(z.minLength(1), z.maxLength(MAX_VALUE_LENGTH)),
  );
  const entry = z.object({ name, ...z.partial(z.object(RULES_OF[type])).shape }) as z.ZodMiniType<PolicyEntry>;
  return described(`Rules for the ScyllaCluster's ${list}, by name.`, z.array(entry).check(z.maxLength(MAX_TASKS)), {
    keyedBy: "name",
  });
}

/** The parts of the spec that belong to no single task. */
export const CLUSTER_RULES = z.partial(
  z.object({
    suspend: flag("Stops every task of the ScyllaCluster and keeps them from running."),
    expect: described(
      "What the cluster should have. Set one to false for a cluster that needs none, such as a scratch cluster.",
      z.partial(z.object(EXPECT, `is not a mapping; expected ${Object.keys(EXPECT).join(" or ")} in it`)),
    ),
    verify: described(
      "When Manager checks that every file of the cluster's snapshots is still in the bucket.",
      z.object(
        {
          cron: shortText("A cron expression, such as 0 12 * * 6.", MAX_VALUE_LENGTH),
          timezone: z.optional(shortText("The cron's time zone, such as Europe/Warsaw. UTC unless set.")),
        },
        "is not a mapping; expected cron in it",
      ),
    ),
    allowRestoreTo: described(
      "The other namespaces in which a ScyllaRestore or a drill may name this cluster as its source.",
      z.array(namespaceName("A namespace."), 'is not a list; expected the form ["drills"]').check(z.maxLength(100)),
    ),
    cql: described(
      "How Manager connects over CQL. Each Secret must be in this namespace, and be labelled scylla-task-sync.dev/use=true.",
      z.partial(z.object(CQL, `is not a mapping; expected ${Object.keys(CQL).join(" or ")} in it`)),
    ),
    alternator: described(
      "How Manager 3.7 or later logs in to Alternator, where that enforces authorization. The Secret is labelled as for cql.",
      z.partial(z.object(ALTERNATOR, "is not a mapping; expected credentialsSecret in it")),
    ),
  }),
);

const spec = described(
  "What is set here is kept in force. What was never set is left as found in Manager.",
  z.object({ ...CLUSTER_RULES.shape, ...perList((list, type) => z.optional(entries(list, type))) }),
);

const taskStatus = z.object({
  name: text("The task's name."),
  id: z.optional(text("The task's id in Manager.")),
  verdict: text("One of ok, pending, running, paused, failed, overdue and error."),
  lastSuccess: z.optional(time("When a run last succeeded.")),
  deadline: z.optional(time("When the task becomes overdue, unless a run succeeds.")),
  error: z.optional(text("Why the task is not as specified, or why it does not run.")),
  notice: z.optional(text("Worth knowing, though nothing is broken.")),
  suspended: z.optional(flag("This policy, and not an administrator, stopped the task.")),
});

const status = described(
  "What scylla-task-sync found at its latest sync.",
  z.partial(
    z.object({
      observedGeneration: generation("The generation of this policy that the status describes."),
      managerId: text("The cluster's id in Manager."),
      proof: described(
        "When each level of proof was last had.",
        z.partial(
          z.object({
            listedAt: time("A snapshot was seen in the bucket, with every node."),
            validatedAt: time("A validation found every file."),
            restoredAt: time("One of its snapshots was restored, by a drill or in earnest."),
            restoreSeconds: amount("How long that restore took."),
            drill: text("The state of its drills: ok, pending, failed, overdue or noCluster."),
          }),
        ),
      ),
      // Not keyed by name: a ScyllaCluster may hold twins, and each gets its error here.
      ...perList((list) =>
        described(`The ScyllaCluster's ${list}, then this policy's entries that match none.`, z.array(taskStatus)),
      ),
      conditions: conditions(
        "Ready says that Manager holds what is specified; Protected, that a recurring backup has a recent snapshot.",
      ),
    }),
  ),
);

export const POLICY_SCHEMA = described(
  "What a ScyllaCluster cannot say of its backups and repairs. It applies to the ScyllaCluster with the same " +
    "namespace and name.",
  z.partial(z.object({ spec, status })),
);

export const POLICY_COLUMNS = [
  { name: "Ready", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
  { name: "Protected", type: "string", jsonPath: '.status.conditions[?(@.type=="Protected")].status' },
  { name: "Suspended", type: "boolean", jsonPath: ".spec.suspend" },
];

export const POLICY_SPEC_FIELDS = Object.keys(spec.shape);
export const EXPECT_FIELDS = Object.keys(EXPECT);
export const CQL_FIELDS = Object.keys(CQL) as (keyof typeof CQL)[];

export type PolicySpec = z.infer<typeof spec>;
export type PolicyStatus = z.infer<typeof status>;
export type PolicyTaskStatus = z.infer<typeof taskStatus>;
export type Condition = NonNullable<PolicyStatus["conditions"]>[number];

/** The companion of the ScyllaCluster with the same namespace and name. */
export interface Policy extends ObjectName {
  uid: string;
  resourceVersion: string;
  generation: number;
  spec: PolicySpec;
  status: PolicyStatus;
}
