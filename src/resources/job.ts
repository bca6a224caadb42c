import * as z from "zod/mini";
import type { Kind } from "./kind.ts";
import type { ObjectName } from "./names.ts";
import type { CelRule } from "./schema.ts";
import { conditions, described, generation, matching, text, time } from "./schema.ts";

// What ScyllaBackup, ScyllaRestore and ScyllaRestoreDrill have in common: work that is asked for, and ends.

export const ownKind = <const Name extends string>(kind: Name) =>
  ({ group: "scylla-task-sync.dev", version: "v1alpha1", kind, plural: `${kind.toLowerCase()}s` }) satisfies Kind;

export const objectName = (description: string) =>
  matching(
    description,
    253,
    [/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/],
    "must be the name of a Kubernetes object, such as db",
  );

export const namespaceName = (description: string) =>
  matching(description, 63, [/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/], "must be the name of a namespace, such as prod");

export const shortText = (description: string, maxLength = 128) =>
  described(
    description,
    z
      .string("is not a string; expected it in quotes")
      .check(z.minLength(1, "is empty"), z.maxLength(maxLength, `is too long; the limit is ${maxLength} characters`)),
  );

const MOST_ITEMS = 100;

export const textList = (description: string) =>
  described(
    description,
    z
      .array(shortText("One item."), 'is not a list; expected the form ["a", "b"]')
      .check(
        z.minLength(1, "is empty; expected at least one value, or no list at all"),
        z.maxLength(MOST_ITEMS, `is too long; the limit is ${MOST_ITEMS} items`),
      ),
  );

/** A rule about several fields, once for the API server and once for files that it has not seen. */
export interface SpecRule<Spec> extends CelRule {
  field: keyof Spec & string;
  holds(spec: Spec): boolean;
}

/** The API server keeps a misspelt field of such a spec, so that the service can refuse it and not act without it. */
export function jobSpec<Schema extends z.ZodMiniObject>(
  description: string,
  schema: Schema,
  { rules, mutable }: { rules: SpecRule<z.infer<Schema>>[]; mutable: (keyof z.infer<Schema>)[] },
): Schema {
  const fixed = Object.keys(schema.shape).filter((field) => !mutable.includes(field));
  const immutable = fixed.map((field) => ({
    rule: `has(self.${field}) == has(oldSelf.${field}) && (!has(self.${field}) || self.${field} == oldSelf.${field})`,
    message: `${field} cannot be changed; make an object with another name`,
  }));
  const checks = rules.map(({ field, holds, message }) =>
    z.refine<z.infer<Schema>>(holds, { error: message, path: [field] }),
  );
  const inCel = rules.map(({ field, rule, message }) => ({ rule, message: `${field} ${message}` }));
  return described(description, schema.check(...checks), { rules: [...inCel, ...immutable] });
}

export const jobStatusFields = <const Phase extends string>(phases: readonly [Phase, ...Phase[]]) => ({
  phase: described("How far the work has come.", z.enum(phases)),
  reason: text("Why it waits or has failed, as one word for programs."),
  message: text("What is happening, or has happened, for people."),
  observedGeneration: generation("The generation of this object that the status describes."),
  startedAt: time("When the work began, after any wait."),
  endedAt: time("When it succeeded or failed."),
  progressAt: time("When the phase or the progress last changed."),
  conditions: conditions("Complete and Failed, as a Job has them."),
});

export const amount = (description: string) => described(description, z.int(), { format: "int64" });

export const jobColumns = [
  { name: "Phase", type: "string", jsonPath: ".status.phase" },
  { name: "Snapshot", type: "string", jsonPath: ".status.snapshotTag" },
  { name: "Percent", type: "integer", jsonPath: ".status.percent" },
  { name: "Message", type: "string", jsonPath: ".status.message", priority: 1 },
];

export const CLUSTER_COLUMN = { name: "Cluster", type: "string", jsonPath: ".spec.cluster" };

export type JobStatus = Partial<z.infer<z.ZodMiniObject<ReturnType<typeof jobStatusFields<string>>>>>;

export interface Job<Spec, Status extends JobStatus> extends ObjectName {
  uid: string;
  resourceVersion: string;
  generation: number;
  createdAt: number;
  labels?: Record<string, string>;
  spec: Spec;
  status: Status;
}

export const hasEnded = ({ phase }: JobStatus): boolean =>
  phase === "Succeeded" || phase === "Failed" || phase === "Checked";
