import { SecretError } from "../../kubernetes/secrets.ts";
import type { Policy } from "../../resources/policy.ts";
import { listOf, TASK_TYPES, taskKey } from "../../resources/task-types.ts";
import { desiredTasks } from "../../tasks/desired/desired-tasks.ts";
import type { Owner } from "../../tasks/labels.ts";
import { isOwnedBy, LABEL, readList } from "../../tasks/labels.ts";
import type { Registration } from "../../tasks/model.ts";
import type { Change } from "../../tasks/plan/diff.ts";
import type { Step } from "../../tasks/plan/plan.ts";
import { changesManager, planTasks } from "../../tasks/plan/plan.ts";
import { desiredRegistration, foreignOwnerError, registrationChanges } from "../../tasks/plan/registration.ts";
import type { CqlWrite } from "./cql.ts";
import { planCql } from "./cql.ts";
import { Blocked } from "./failure.ts";
import type { Observation } from "./observe.ts";

export interface Plan {
  owner: Owner;
  /** Absent where the registration is as it should be, and where there is no token to write it with. */
  registration?: { desired: Registration; changes: Change[] };
  cql: CqlWrite[];
  steps: Step[];
}

export function makePlan(
  instance: string,
  { cluster, policy, inManager, token, cql }: Observation,
  hints: { now: number; knownIds?: string[]; credentialsLost?: boolean },
): Plan {
  const { id, registration: held, tasks } = inManager;
  const foreign = held && foreignOwnerError(held, instance);
  if (foreign) throw new Blocked(foreign);

  const owner = { instance, uid: cluster.uid };
  const steps = planTasks({
    desired: desiredTasks(cluster.spec, policy?.spec),
    held: tasks,
    status: cluster.status,
    owner,
    now: hints.now,
    suspendAll: policy?.spec.suspend,
    suspended: suspendedTasks(held, policy),
    knownIds: hints.knownIds,
  });
  const plan: Plan = { owner, steps, cql: planCql(cql, held, hints.credentialsLost === true) };
  if (token instanceof SecretError) return plan;
  const desired = desiredRegistration(cluster, { id, token: token.token, owner, held });
  const changes = registrationChanges(held, desired);
  return changes.length ? { ...plan, registration: { desired, changes } } : plan;
}

/** The label outlives the policy. Its status stands in where Manager, before 3.7, took no label with the database down. */
export function suspendedTasks(held: Registration | undefined, policy: Policy | undefined): Set<string> {
  const inStatus = TASK_TYPES.flatMap((type) =>
    (policy?.status[listOf(type)] ?? [])
      .filter(({ suspended }) => suspended)
      .map(({ name }) => taskKey({ type, name })),
  );
  return new Set([...readList(held?.labels[LABEL.suspendedTasks]), ...inStatus]);
}

export const isRegistered = ({ inManager }: Observation, { owner }: Plan): boolean =>
  inManager.registration !== undefined && isOwnedBy(inManager.registration.labels, owner);

export const hasWrites = ({ registration, cql, steps }: Plan): boolean =>
  registration !== undefined || cql.length > 0 || steps.some(changesManager);
