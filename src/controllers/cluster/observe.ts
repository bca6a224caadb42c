import { KubernetesError } from "../../kubernetes/api.ts";
import { SecretError } from "../../kubernetes/secrets.ts";
import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import type { Policy } from "../../resources/policy.ts";
import type { ScyllaCluster } from "../../resources/scylla-cluster.ts";
import { listOf, TASK_TYPES, taskKey } from "../../resources/task-types.ts";
import { desiredTasks, specError } from "../../tasks/desired/desired-tasks.ts";
import { isOwnedBy, LABEL, type Owner, readList, showsPolicy } from "../../tasks/labels.ts";
import type { Registration } from "../../tasks/model.ts";
import type { Change } from "../../tasks/plan/diff.ts";
import { changesManager, planTasks, type Step } from "../../tasks/plan/plan.ts";
import { desiredRegistration, foreignOwnerError, registrationChanges } from "../../tasks/plan/registration.ts";
import type { Context } from "./context.ts";
import { type CqlSecrets, type CqlWrite, planCql, readCqlSecrets } from "./cql.ts";
import { Blocked } from "./failure.ts";
import type { HeldCluster } from "./lookup.ts";
import type { Token } from "./tokens.ts";

/** Everything that a plan is made from. */
export interface Observation {
  cluster: ScyllaCluster;
  policy: Policy | undefined;
  inManager: HeldCluster;
  token: Token | SecretError;
  cql: CqlSecrets;
}

export interface Plan {
  owner: Owner;
  /** Absent where the registration is as it should be, and where there is no token to write it with. */
  registration?: { desired: Registration; changes: Change[] };
  cql: CqlWrite[];
  steps: Step[];
}

/** `live` asks for more than the watch has seen; a policy that the watch may have missed is read live regardless. */
export async function readPolicy(context: Context, cluster: ObjectName, live: boolean): Promise<Policy | undefined> {
  const { watcher } = context.policies;
  const cached = watcher.items.get(keyOf(cluster));
  return watcher.outage || (live && cached) ? readLivePolicy(context, cluster) : cached;
}

export async function readLivePolicy(context: Context, cluster: ObjectName): Promise<Policy | undefined> {
  try {
    return await context.policies.readLive(cluster);
  } catch (error) {
    if (!(error instanceof KubernetesError)) throw error;
    throw new KubernetesError(`nothing is changed while the ScyllaTaskPolicy cannot be read: ${error.message}`);
  }
}

export async function observe(
  context: Context,
  cluster: ScyllaCluster,
  sources: { policy: Promise<Policy | undefined>; findHeld(): Promise<HeldCluster> },
): Promise<Observation> {
  const tooLarge = specError(cluster.spec);
  if (tooLarge) throw new Blocked(tooLarge);

  const readToken = (heldByManager?: string) =>
    context.tokens.read(cluster, heldByManager).catch((error) => {
      if (error instanceof SecretError) return error;
      throw error;
    });
  const [inManager, knownPolicy, firstToken] = await Promise.all([
    sources.findHeld(),
    sources.policy,
    context.tokens.hasRead(cluster) ? undefined : readToken(),
  ]);
  const { registration, tasks } = inManager;
  // Undoing a policy's work takes more than the watch's word that it is gone.
  const hadPolicy = !knownPolicy && ((registration && showsPolicy(registration)) || tasks.some(showsPolicy));
  const policy = hadPolicy ? await readLivePolicy(context, cluster) : knownPolicy;
  const [token, cql] = await Promise.all([
    firstToken ?? readToken(registration?.token),
    readCqlSecrets(context.secrets, policy),
  ]);
  return { cluster, policy, inManager, token, cql };
}

export function makePlan(
  instance: string,
  { cluster, policy, inManager, token, cql }: Observation,
  hints: { knownIds?: string[]; credentialsLost?: boolean } = {},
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
    now: Date.now(),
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
