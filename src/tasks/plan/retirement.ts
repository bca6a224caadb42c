import { formatTime } from "../../shared/time.ts";
import { LABEL, otherOwner, readList, withLabels, writeList } from "../labels.ts";
import type { HeldTask, Task } from "../model.ts";
import { copyOf } from "../model.ts";

// A retired backup carries `owner` in place of `instance`, so that the release before this format leaves it alone.

const RETIRED_OWNER = "RetiredBackup";

export interface Retirement {
  at: number;
  /** The name that it had in the spec. */
  name: string;
  /** By an administrator, which lasts into the task that takes its place. */
  wasPaused: boolean;
  isOfEarlierDatabase: boolean;
}

export function retirementOf({ labels }: Task): Retirement | undefined {
  if (otherOwner(labels) !== RETIRED_OWNER) return undefined;
  const [at = "", name = "", ...flags] = readList(labels[LABEL.retired]);
  return {
    at: Date.parse(at) || 0,
    name,
    wasPaused: flags.includes("paused"),
    isOfEarlierDatabase: flags.includes("earlier-database"),
  };
}

/** Whether the ScyllaCluster's controller may ever write to it. */
export const isGovernable = (task: Task): boolean => (otherOwner(task.labels) ?? RETIRED_OWNER) === RETIRED_OWNER;

/** `isInTheWay` where a task of the spec needs that name. */
export function retire(held: HeldTask, retirement: Retirement, isInTheWay: boolean): Task {
  const { at, name, wasPaused, isOfEarlierDatabase } = retirement;
  const flags = [...(wasPaused ? ["paused"] : []), ...(isOfEarlierDatabase ? ["earlier-database"] : [])];
  return {
    ...copyOf(held),
    name: isInTheWay || isOfEarlierDatabase ? `${name}-retired-${held.id.slice(0, 8)}` : held.name,
    labels: withLabels(held.labels, {
      [LABEL.instance]: undefined,
      [LABEL.owner]: RETIRED_OWNER,
      [LABEL.retired]: writeList([formatTime(at), name, ...flags]),
    }),
  };
}
