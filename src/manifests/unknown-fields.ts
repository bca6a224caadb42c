import { MANAGER_TASK, OPTION_FIELDS } from "../resources/manager-task.ts";
import { CQL_FIELDS, EXPECT_FIELDS, POLICY_SPEC_FIELDS, RULES_OF, TASK_POLICY } from "../resources/policy.ts";
import { SCYLLA_CLUSTER } from "../resources/scylla-cluster.ts";
import type { TaskType } from "../resources/task-types.ts";
import { listOf, perType, TASK_LISTS, TASK_TYPE, TASK_TYPES } from "../resources/task-types.ts";
import type { Mapping, Path } from "../shared/json.ts";
import { isMapping } from "../shared/json.ts";
import { memoise } from "../shared/memoise.ts";
import { clip } from "../shared/text.ts";
import type { Problem } from "../tasks/desired/problems.ts";
import { quote } from "../values/value-error.ts";
import { nearest } from "./spelling.ts";

// Fields that the API server would refuse or drop.

/** The fields that a task has in each kind. */
const TASK_FIELDS = {
  [SCYLLA_CLUSTER.kind]: perType((type) => ["name", "startDate", ...TASK_TYPE[type].fields]),
  [TASK_POLICY.kind]: perType((type) => ["name", ...Object.keys(RULES_OF[type])]),
  [MANAGER_TASK.kind]: OPTION_FIELDS,
};
const OBJECT_FIELDS = ["apiVersion", "kind", "metadata", "spec", "status"];

export function unknownTaskFields(task: unknown, path: Path, type: TaskType, kind: keyof typeof TASK_FIELDS) {
  return unknownFields(task, path, TASK_FIELDS[kind][type], (field) => {
    const otherTypes = TASK_TYPES.filter((other) => TASK_FIELDS[kind][other].includes(field));
    if (otherTypes.length) return `it is for ${otherTypes.map(listOf).join(" and ")} only`;
    const home = Object.entries(TASK_FIELDS).find(([, fields]) => fields[type].includes(field))?.[0];
    if (home && kind === MANAGER_TASK.kind) return `a ${kind} does not have it, only a ${home}`;
    return home && `it belongs in the ${home}`;
  });
}

/** But for those in its entries. */
export const unknownPolicyFields = (object: Mapping, spec: Mapping): Problem[] => [
  ...unknownFields(object, [], OBJECT_FIELDS, inSpec(POLICY_SPEC_FIELDS)),
  ...unknownFields(spec, ["spec"], POLICY_SPEC_FIELDS),
  ...unknownFields(spec.expect, ["spec", "expect"], EXPECT_FIELDS),
  ...unknownFields(spec.cql, ["spec", "cql"], CQL_FIELDS),
  ...unknownFields(spec.verify, ["spec", "verify"], ["cron", "timezone"]),
];

/** But for those in its spec. */
export const unknownJobFields = (object: Mapping): Problem[] =>
  unknownFields(object, [], OBJECT_FIELDS, (field) =>
    nearest(field, OBJECT_FIELDS) ? undefined : "is it meant for spec?",
  );

const MANAGER_TASK_SPEC_FIELDS = ["scyllaDBClusterRef", "type", ...TASK_TYPES];

/** But for those in its options. */
export const unknownManagerTaskFields = (object: Mapping, spec: Mapping): Problem[] => [
  ...unknownFields(object, [], OBJECT_FIELDS, inSpec(MANAGER_TASK_SPEC_FIELDS)),
  ...unknownFields(spec, ["spec"], MANAGER_TASK_SPEC_FIELDS),
  ...unknownFields(spec.scyllaDBClusterRef, ["spec", "scyllaDBClusterRef"], ["kind", "name"]),
];

const inSpec = (fields: string[]) => (field: string) => (fields.includes(field) ? "it belongs in spec" : undefined);

const keysOf = (value: unknown): string[] => (isMapping(value) ? Object.keys(value) : []);

function unknownFields(
  object: unknown,
  path: Path,
  known: readonly string[],
  homeOf?: (field: string) => string | undefined,
): Problem[] {
  return keysOf(object)
    .filter((field) => !known.includes(field))
    .map((field) => {
      const hint = homeOf?.(field) ?? spellingHint(field, known);
      return { path: [...path, field], message: `unknown field ${quote(field)}; ${hint}` };
    });
}

export function spellingHint(field: string, known: readonly string[]): string {
  const meant = nearest(field, known);
  return meant ? `did you mean ${meant}?` : `expected one of ${known.join(", ")}`;
}

const isListLike = memoise(
  1000,
  (key: string) =>
    TASK_TYPES.some((type) => key.toLowerCase().startsWith(type)) || nearest(key, TASK_LISTS) !== undefined,
);

/** Fields of a ScyllaCluster that look meant for `spec.backups` or `spec.repairs`, and are not those. */
export function strayLists(object: Mapping, spec: Mapping): Problem[] {
  const racks = isMapping(spec.datacenter) ? spec.datacenter.racks : undefined;
  const places: [Path, unknown][] = [
    [[], object],
    [["spec"], spec],
    [["spec", "datacenter"], spec.datacenter],
    ...(Array.isArray(racks) ? racks : []).map((rack, at): [Path, unknown] => [
      ["spec", "datacenter", "racks", at],
      rack,
    ]),
  ];
  const lists = TASK_LISTS.map((list) => `spec.${list}`).join(" and ");
  return places.flatMap(([above, place]) =>
    keysOf(place)
      .filter((key) => isListLike(key) && !(place === spec && TASK_LISTS.some((list) => list === key)))
      .map((key) => [...above, key])
      .map((path) => ({ path, message: `${clip(path.join("."), 100)} is not read; tasks belong in ${lists}` })),
  );
}
