import type { Field } from "../fields.ts";
import { digestOf, readField } from "../fields.ts";
import { LABEL, readList } from "../labels.ts";
import type { HeldTask } from "../model.ts";

/** What the spec and the policy last asked of a task. sctool, and a guard, make that differ from what Manager holds. */
export interface AppliedSpec {
  /** Of all that the ScyllaCluster says of the task but its name. */
  digest: string;
  count: number;
  /** 0 for none. */
  days: number;
}

export const writeAppliedSpec = ({ digest, count, days }: AppliedSpec): string => `${digest} ${count} ${days}`;

/** A task from format 1, or from the Operator, has no label for it, so what Manager holds stands in. */
export function appliedSpecOf(held: HeldTask): AppliedSpec {
  const { type, labels, properties } = held;
  const [recorded, count, days] = readList(labels[LABEL.appliedSpec]);
  if (recorded) return { digest: recorded, count: Number(count), days: Number(days) };

  const [replacedCount = properties.retention ?? 0, replacedBy = 0] = readList(labels[LABEL.replacedRetention]);
  const setBySpec = readList(labels[LABEL.optionalFields]);
  const read = (field: Field) => {
    if (field.name === "retention") return Number(replacedCount);
    return field.optional && !setBySpec.includes(field.name) ? undefined : readField(held, field);
  };
  return {
    digest: digestOf(type, read, labels[LABEL.startDate]),
    count: Number(replacedCount),
    days: Number(replacedBy),
  };
}
