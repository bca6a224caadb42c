import { POLICY_FIELDS_OF, type PolicySpec } from "../resources/policy.ts";
import { addToGroup } from "../shared/grouping.ts";
import { MINUTE_MS, SECOND_MS } from "../shared/time.ts";
import { FIELDS_OF } from "../tasks/fields.ts";
import { describeTask, formatTime, LIST_OF, runsOnce, TASK_TYPES, type Task, type TaskType } from "../tasks/model.ts";
import { formatInterval } from "../values/duration.ts";
import { quote } from "../values/value-error.ts";
import { earlyRuns, longGap } from "./forecast.ts";
import { isMapping, type Path } from "./manifest-error.ts";
import type { ClusterManifest } from "./objects.ts";
import { CQL_FIELDS, type Problem } from "./policy-problems.ts";

/** A task as it would be created, and its position among those of its type. */
export interface NewTask {
  task: Task;
  index: number;
}

const fieldNames = (type: TaskType) => ["name", "startDate", ...FIELDS_OF[type].map(({ name }) => name)];
const TASK_FIELDS_OF = { backup: fieldNames("backup"), repair: fieldNames("repair") };

/** Paths start at the top of the object. */
export function lintCluster({ spec, strayLists }: ClusterManifest, tasks: NewTask[], now: number): Problem[] {
  const running = (type: TaskType) => tasks.filter(({ task }) => task.type === type && task.enabled);
  return [
    ...strayLists.map((path) => ({
      path,
      message: `${path.join(".")} is not read; tasks belong in spec.backups and spec.repairs`,
    })),
    ...TASK_TYPES.flatMap((type) => [
      ...unknownEntryFields(spec, type, TASK_FIELDS_OF, { fields: POLICY_FIELDS_OF, kind: "ScyllaTaskPolicy" }),
      ...collisions(running(type), now),
    ]),
    ...repairGaps(running("repair"), now),
  ];
}

export function lintPolicy(spec: PolicySpec): Problem[] {
  return [
    ...unknownFields(spec, ["spec"], ["suspend", "cql", "backups", "repairs"]),
    ...unknownFields(spec.cql, ["spec", "cql"], CQL_FIELDS),
    ...TASK_TYPES.flatMap((type) =>
      unknownEntryFields(spec, type, POLICY_FIELDS_OF, { fields: TASK_FIELDS_OF, kind: "ScyllaCluster" }),
    ),
  ];
}

type FieldsOf = Record<TaskType, string[]>;

function unknownEntryFields(
  spec: PolicySpec,
  type: TaskType,
  own: FieldsOf,
  other: { fields: FieldsOf; kind: string },
) {
  const otherType = type === "backup" ? "repair" : "backup";
  const homeOf = (field: string) => {
    if (own[otherType].includes(field)) return `it is for ${LIST_OF[otherType]} only`;
    return other.fields[type].includes(field) ? `it belongs in the ${other.kind}` : undefined;
  };
  return (spec[LIST_OF[type]] ?? []).flatMap((entry, index) =>
    unknownFields(entry, ["spec", LIST_OF[type], index], own[type], homeOf),
  );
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

const pathOf = ({ task, index }: NewTask): Path => ["spec", LIST_OF[task.type], index, task.cron ? "cron" : "interval"];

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
