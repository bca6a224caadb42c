import type { Kind } from "./kind.ts";
import type { TaskType } from "./task-types.ts";
import { perType, TASK_TYPE } from "./task-types.ts";

/** One backup or repair, which Scylla Operator itself sends to Manager. */
export const MANAGER_TASK = {
  group: "scylla.scylladb.com",
  version: "v1alpha1",
  kind: "ScyllaDBManagerTask",
  plural: "scylladbmanagertasks",
} as const satisfies Kind;

/** The values of `spec.type`. A task's options are in `spec.backup` or `spec.repair`. */
export const TYPE_NAMES: Record<TaskType, string> = { backup: "Backup", repair: "Repair" };

/** The Operator makes one of these for each ScyllaCluster, under the same name. */
export const DATACENTER_KIND = "ScyllaDBDatacenter";
export const TARGET_KINDS = [DATACENTER_KIND, "ScyllaDBCluster"];

export const OPTION_FIELDS = perType((type): string[] => [
  "startDate",
  ...TASK_TYPE[type].fields.filter((field) => field !== "timezone" && field !== "interval"),
]);

const ANNOTATION_PREFIX = "internal.scylla-operator.scylladb.com/scylladb-manager-task-";

/** The annotations in which the Operator carries fields of a ScyllaCluster's task, spelled as they are there. */
export const OVERRIDE_ANNOTATIONS = {
  name: `${ANNOTATION_PREFIX}name-override`,
  interval: `${ANNOTATION_PREFIX}schedule-interval-override`,
  startDate: `${ANNOTATION_PREFIX}schedule-start-date-override`,
  timezone: `${ANNOTATION_PREFIX}schedule-timezone-override`,
  intensity: `${ANNOTATION_PREFIX}repair-intensity-override`,
  smallTableThreshold: `${ANNOTATION_PREFIX}repair-small-table-threshold-override`,
};

/** With this annotation, the Operator's webhook passes over the field. */
export const noValidateAnnotation = (type: TaskType, field: string): string =>
  `${ANNOTATION_PREFIX}${type}-${field.replace(/[A-Z]/g, "-$&").toLowerCase()}-no-validate`;
