import {
  CQL_FIELDS,
  EXPECT_FIELDS,
  POLICY_SPEC_FIELDS,
  type PolicySpec,
  RULES_OF,
  TASK_POLICY,
} from "../resources/policy.ts";
import { SCYLLA_CLUSTER } from "../resources/scylla-cluster.ts";
import type { TaskType } from "../resources/task-types.ts";
import { describeTask, listOf, perType, TASK_LISTS, TASK_TYPE, TASK_TYPES } from "../resources/task-types.ts";
import { addToGroup } from "../shared/grouping.ts";
import type { Mapping, Path } from "../shared/json.ts";
import { isMapping } from "../shared/json.ts";
import { formatTime, MINUTE_MS, SECOND_MS } from "../shared/time.ts";
import type { DesiredTask } from "../tasks/desired/desired-tasks.ts";
import type { Problem } from "../tasks/desired/problems.ts";
import { runsOnce, type Task } from "../tasks/model.ts";
import { formatInterval } from "../values/duration.ts";
import { quote } from "../values/value-error.ts";
import { earlyRuns, longGap } from "./forecast.ts";
import type { ClusterManifest } from "./objects.ts";

/** A task as it would be created, and where it is in its object. */
export interface NewTask {
  task: Task;
  path: Path;
}

/** The fields that an entry of each type has in one kind. */
interface EntryFields {
  kind: string;
  fields: Record<TaskType, string[]>;
}

const IN_CLUSTER: EntryFields = {
  kind: SCYLLA_CLUSTER.kind,
  fields: perType((type) => ["name", "startDate", ...TASK_TYPE[type].fields]),
};
const IN_POLICY: EntryFields = {
  kind: TASK_POLICY.kind,
  fields: perType((type) => ["name", ...Object.keys(RULES_OF[type])]),
};

export function lintCluster(
  { strayLists }: ClusterManifest,
  desired: DesiredTask[],
  created: NewTask[],
  now: number,
): Problem[] {
  const running = (type: TaskType) => created.filter(({ task }) => task.type === type && task.enabled);
  const lists = TASK_LISTS.map((list) => `spec.${list}`).join(" and ");
  return [
    ...strayLists.map((path) => ({ path, message: `${path.join(".")} is not read; tasks belong in ${lists}` })),
    ...desired.flatMap(({ type, spec, source }) => unknownEntryFields(spec, source.path, type, IN_CLUSTER, IN_POLICY)),
    ...TASK_TYPES.flatMap((type) => collisions(running(type), now)),
    ...repairGaps(running("repair"), now),
  ];
}

export function lintPolicy(spec: PolicySpec): Problem[] {
  return [
    ...unknownFields(spec, ["spec"], POLICY_SPEC_FIELDS),
    ...unknownFields(spec.expect, ["spec", "expect"], EXPECT_FIELDS),
    ...unknownFields(spec.cql, ["spec", "cql"], CQL_FIELDS),
    ...TASK_TYPES.flatMap((type) =>
      (spec[listOf(type)] ?? []).flatMap((entry, index) =>
        unknownEntryFields(entry, ["spec", listOf(type), index], type, IN_POLICY, IN_CLUSTER),
      ),
    ),
  ];
}

function unknownEntryFields(entry: Mapping, path: Path, type: TaskType, own: EntryFields, other: EntryFields) {
  return unknownFields(entry, path, own.fields[type], (field) => {
    const otherTypes = TASK_TYPES.filter((otherType) => own.fields[otherType].includes(field));
    if (otherTypes.length) return `it is for ${otherTypes.map(listOf).join(" and ")} only`;
    return other.fields[type].includes(field) ? `it belongs in the ${other.kind}` : undefined;
  });
}

function unknownFields(
  object: unknown,
  path: Path,
  known: readonly string[],
  homeOf?: (field: string) => string | undefined,
): Problem[] {
  return Object.keys(isMapping(object) ? object : {})
    .filter((field) => !known.includes(field))
    .map((field) => {
      const meant = nearest(field, known);
      const hint = homeOf?.(field) ?? (meant ? `did you mean ${meant}?` : `expected one of ${known.join(", ")}`);
      return { path: [...path, field], message: `unknown field ${quote(field)}; ${hint}` };
    });
}

const MAX_TYPOS = 2;

function nearest(field: string, known: readonly string[]): string | undefined {
  const typed = field.toLowerCase().replace(/[-_]/g, "");
  return known
    .filter((name) => Math.abs(name.length - typed.length) <= MAX_TYPOS)
    .map((name) => ({ name, typos: editDistance(typed, name.toLowerCase()) }))
    .filter(({ name, typos }) => typos <= Math.min(MAX_TYPOS, name.length / 2))
    .sort((a, b) => a.typos - b.typos)[0]?.name;
}

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (const [done, letter] of [...from].entries()) {
    const next = [done + 1];
    for (let at = 0; at < to.length; at++) {
      const [replace = 0, remove = 0, insert = 0] = [row[at], row[at + 1], next[at]];
      next.push(Math.min(replace + (letter === to[at] ? 0 : 1), remove + 1, insert + 1));
    }
    row = next;
  }
  return row[to.length] ?? 0;
}

const pathOf = ({ task, path }: NewTask): Path => [...path, task.cron ? "cron" : "interval"];

/** Manager runs one task of a type at a time in a cluster. How long a run takes is unknown, so starts are compared. */
function collisions(tasks: NewTask[], now: number): Problem[] {
  if (tasks.length < 2) return [];
  const firstAt = new Map<number, Task>();
  return tasks.flatMap((entry) => {
    const { task } = entry;
    let message: string | undefined;
    for (const at of earlyRuns(task, now)) {
      const minute = Math.floor(at / MINUTE_MS);
      const other = firstAt.get(minute);
      if (!other) firstAt.set(minute, task);
      else if (other !== task) {
        message ??=
          `${describeTask(task)} collides with ${describeTask(other)}: both start at ${formatTime(at)}, and Manager ` +
          `runs one ${task.type} at a time, so one of them fails and is left to its retries`;
      }
    }
    return message ? { path: pathOf(entry), message } : [];
  });
}

const WHOLE_CLUSTER = JSON.stringify([null, null, null]);

/** Repairs of the same data count together, and frequent ones of the whole cluster cover all others. */
function repairGaps(repairs: NewTask[], now: number): Problem[] {
  const byScope = new Map<string, NewTask[]>();
  for (const repair of repairs.filter(({ task }) => !runsOnce(task))) {
    const { dc, keyspace, host } = repair.task.properties;
    const scope = JSON.stringify([dc, keyspace, host].map((filter) => (String(filter) === "*" ? null : filter)));
    addToGroup(byScope, scope, repair);
  }
  const gapOf = (group: NewTask[]) =>
    longGap(
      group.map(({ task }) => task),
      now,
    );
  const whole = byScope.get(WHOLE_CLUSTER);
  if (whole && gapOf(whole) === 0) return [];

  return [...byScope.values()].flatMap((group) => {
    const gap = gapOf(group);
    if (gap === 0) return [];
    return group.map((repair) => ({
      path: pathOf(repair),
      message:
        `${describeTask(repair.task)} leaves up to ${formatInterval(Math.ceil(gap / SECOND_MS))} between repairs, ` +
        "more than the default gc_grace_seconds of 10 days, so deleted data can come back",
    }));
  });
}
