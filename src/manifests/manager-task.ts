import {
  DATACENTER_KIND,
  MANAGER_TASK,
  noValidateAnnotation,
  OPTION_FIELDS,
  OVERRIDE_ANNOTATIONS,
  TARGET_KINDS,
  TYPE_NAMES,
} from "../resources/manager-task.ts";
import { keyOf } from "../resources/names.ts";
import type { TaskSpec } from "../resources/scylla-cluster.ts";
import { SCYLLA_CLUSTER } from "../resources/scylla-cluster.ts";
import type { TaskType } from "../resources/task-types.ts";
import { perList, TASK_TYPES } from "../resources/task-types.ts";
import type { Mapping, Path } from "../shared/json.ts";
import { isMapping } from "../shared/json.ts";
import { type DesiredTask, desiredTasks } from "../tasks/desired/desired-tasks.ts";
import type { Problem, TaskProblem } from "../tasks/desired/problems.ts";
import { fieldReader, taskProblem } from "../tasks/desired/problems.ts";
import { asText } from "../tasks/fields.ts";
import { parseQuantity } from "../values/size.ts";
import { parseStartDate } from "../values/start-date.ts";
import { ValueError } from "../values/value-error.ts";
import type { ManagerTaskManifest } from "./objects.ts";
import { unknownTaskFields } from "./unknown-fields.ts";
import { isSubdomain, listRefusals, webhookRefusals } from "./webhook.ts";

/** A ScyllaDBManagerTask, in the terms of a ScyllaCluster's task. */
export interface ManagerTask {
  /** `namespace/name` of what it refers to. */
  cluster?: string;
  /** A ScyllaDBCluster is never a ScyllaCluster, whatever its name. */
  refersToDatacenter: boolean;
  /** The Operator made it from a task of a ScyllaCluster. */
  isDerived: boolean;
  /** Absent if its type or its options cannot be told. */
  desired?: DesiredTask;
  /** Those that are not in `desired`. */
  problems: Problem[];
}

const mappingOf = (value: unknown): Mapping => (isMapping(value) ? value : {});

export function readManagerTask(manifest: ManagerTaskManifest): ManagerTask {
  const { namespace, spec, metadata } = manifest;
  const problems = [...manifest.unknownFields];
  const refuse = (path: Path, message: string) => problems.push({ path, message: `${path.join(".")} ${message}` });

  const { kind, name } = mappingOf(spec.scyllaDBClusterRef);
  if (!TARGET_KINDS.some((known) => known === kind)) {
    const hint = `for a ${SCYLLA_CLUSTER.kind}, write ${DATACENTER_KIND} and its name`;
    refuse(["spec", "scyllaDBClusterRef", "kind"], `must be ${TARGET_KINDS.join(" or ")}; ${hint}`);
  }
  if (!isSubdomain(name)) refuse(["spec", "scyllaDBClusterRef", "name"], "must be the name of a cluster");

  const type = TASK_TYPES.find((candidate) => TYPE_NAMES[candidate] === spec.type);
  if (!type) refuse(["spec", "type"], `must be ${Object.values(TYPE_NAMES).join(" or ")}`);
  else if (!isMapping(spec[type])) refuse(["spec", type], `must be a mapping, since the type is ${spec.type}`);
  for (const other of TASK_TYPES.filter((other) => type && other !== type && spec[other] !== undefined)) {
    refuse(["spec", other], `must be left out, since the type is ${spec.type}`);
  }

  const options = type && spec[type];
  const unknown = type ? unknownTaskFields(options, ["spec", type], type, MANAGER_TASK.kind) : [];
  return {
    cluster: isSubdomain(name) ? keyOf({ namespace, name }) : undefined,
    refersToDatacenter: kind === DATACENTER_KIND,
    isDerived: [metadata.ownerReferences].flat().some((owner) => mappingOf(owner).kind === SCYLLA_CLUSTER.kind),
    desired: type && isMapping(options) ? readOptions(type, options, manifest) : undefined,
    problems: [...problems, ...unknown],
  };
}

/** For the options that a ScyllaCluster spells in another way. */
const RESPELL: Partial<Record<string, (value: unknown) => string>> = {
  intensity(value) {
    if (Number.isSafeInteger(value)) return String(value);
    throw new ValueError("is not a whole number; expected one such as 1, without quotes");
  },
  smallTableThreshold: (value) => `${parseQuantity(typeof value === "number" ? String(value) : asText(value))}B`,
  startDate(value) {
    const text = asText(value);
    if (/^\d/.test(text) && parseStartDate(text)) return text;
    throw new ValueError("is not a time; expected RFC 3339 with a zone, such as 2030-01-31T03:00:00Z");
  },
};

function readOptions(type: TaskType, options: Mapping, { name, metadata }: ManagerTaskManifest): DesiredTask {
  const annotations = mappingOf(metadata.annotations);
  const problems: TaskProblem[] = [];
  const read = fieldReader(options, problems, false);
  const spec: TaskSpec = { name };
  for (const field of OPTION_FIELDS[type]) spec[field] = read(field, RESPELL[field] ?? ((value) => value));
  for (const [field, annotation] of Object.entries(OVERRIDE_ANNOTATIONS)) {
    if (annotations[annotation] === undefined) continue;
    if (annotation.includes("-repair-") && options[field] !== undefined) {
      problems.push(taskProblem(field, options[field], `cannot be combined with the annotation ${annotation}`));
    }
    spec[field] = annotations[annotation];
  }

  const [desired] = desiredTasks(perList((_, listed) => (listed === type ? [spec] : []))) as [DesiredTask];
  const lists = Object.keys(desired.values).filter(
    (field) => Array.isArray(spec[field]) && !(noValidateAnnotation(type, field) in annotations),
  );
  return {
    ...desired,
    // Unlike this service, the Operator leaves its retries to a repair that fails fast.
    values: { ...desired.values, numRetries: desired.problems.length ? undefined : spec.numRetries },
    source: { kind: MANAGER_TASK.kind, path: ["spec", type] },
    problems: [
      ...problems,
      ...desired.problems,
      ...webhookRefusals(spec, "write the time in UTC, with no zone"),
      ...lists.flatMap((field) => listRefusals(field, spec[field] as string[])),
    ],
  };
}
