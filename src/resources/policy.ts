import type { ObjectName, TaskSpec, TaskType } from "../tasks/model.ts";
import { LIST_OF, TASK_TYPES } from "../tasks/model.ts";

export interface PolicySpec {
  suspend?: boolean;
  cql?: { credentialsSecret?: string; tlsSecret?: string };
  backups?: TaskSpec[];
  repairs?: TaskSpec[];
}

export interface PolicyTaskStatus {
  name: string;
  id?: string;
  verdict: string;
  lastSuccess?: string;
  error?: string;
  notice?: string;
  /** The policy, and not an administrator, disabled the task. */
  suspended?: boolean;
}

export interface Condition {
  type: "Ready" | "Protected";
  status: "True" | "False";
  reason: string;
  message: string;
  observedGeneration: number;
  lastTransitionTime: string;
}

export interface PolicyStatus {
  observedGeneration?: number;
  managerId?: string;
  backups?: PolicyTaskStatus[];
  repairs?: PolicyTaskStatus[];
  conditions?: Condition[];
}

/** A ScyllaTaskPolicy: the companion of the ScyllaCluster with the same namespace and name. */
export interface Policy extends ObjectName {
  uid: string;
  resourceVersion: string;
  generation: number;
  spec: PolicySpec;
  status: PolicyStatus;
}

export const POLICY_FIELDS_OF: Record<TaskType, string[]> = {
  backup: ["name", "retentionDays", "window", "maxAge", "suspend"],
  repair: ["name", "window", "maxAge", "suspend"],
};

/** The policy's entries whose name no task of the spec has. */
export function unmatchedRules(
  policy: PolicySpec,
  tasks: { type: TaskType; name: string }[],
): { type: TaskType; name: string; rules: TaskSpec }[] {
  return TASK_TYPES.flatMap((type) => {
    const names = new Set(tasks.filter((task) => task.type === type).map(({ name }) => name));
    return (policy[LIST_OF[type]] ?? [])
      .map((rules) => ({ type, name: String(rules.name), rules }))
      .filter(({ name }) => !names.has(name));
  });
}
