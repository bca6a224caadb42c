import type { Context } from "../controllers/cluster/context.ts";
import { cqlErrors, describeCqlWrite } from "../controllers/cluster/cql.ts";
import { Blocked } from "../controllers/cluster/failure.ts";
import { Lookup } from "../controllers/cluster/lookup.ts";
import { makePlan, type Observation, observe, readLivePolicy } from "../controllers/cluster/observe.ts";
import { SecretError } from "../kubernetes/secrets.ts";
import type { ManagerClient } from "../manager/client.ts";
import type { Proposal } from "../manifests/proposal.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import { CQL_FIELDS, type Policy, type PolicySpec } from "../resources/policy.ts";
import type { ClusterSpec, ScyllaCluster } from "../resources/scylla-cluster.ts";
import { emptyStatus } from "../resources/scylla-cluster.ts";
import { describeTask } from "../resources/task-types.ts";
import { specError } from "../tasks/desired/desired-tasks.ts";
import { unmatchedEntries } from "../tasks/desired/rules.ts";
import { LABEL } from "../tasks/labels.ts";
import type { Change } from "../tasks/plan/diff.ts";
import { viewSteps } from "./plan-view.ts";
import { NotFound } from "./request-errors.ts";
import type { PlanView } from "./shapes.ts";

/** Stands for the uid of a ScyllaCluster that is yet to be applied. */
const FUTURE_UID = "(not yet known)";

/** A sync's reads, outside any sync. */
export function observeNow(context: Context, cluster: ScyllaCluster, manager: ManagerClient): Promise<Observation> {
  const lookup = new Lookup(context, manager, keyOf(cluster));
  const findHeld = () => lookup.find({ recordedId: cluster.status.managerId });
  return observe(context, cluster, { policy: readLivePolicy(context, cluster), findHeld });
}

/** What a sync would do now, or after a proposal was applied. Writes nothing. */
export async function preview(context: Context, name: ObjectName, proposal: Proposal = {}): Promise<PlanView> {
  const cluster = await proposedCluster(context, name, proposal.cluster);
  const observeOnly = context.operator.reasonToObserve(cluster);
  const nothing: PlanView = {
    namespace: cluster.namespace,
    name: cluster.name,
    managerId: cluster.status.managerId ?? null,
    error: observeOnly ?? specError(cluster.spec) ?? null,
    notices: [],
    registration: { action: "none", changes: [] },
    tasks: [],
    orphanedBackups: [],
  };
  try {
    // The Secrets that a proposed policy names are never read: asking for a plan gives no right to learn of them.
    const current = await observeNow(context, cluster, context.newManagerClient());
    const policy = proposal.policy ? proposedPolicy(name, current.policy, proposal.policy) : current.policy;
    const plan = makePlan(context.instance, { ...current, policy });
    const { token, inManager, cql } = current;
    const held = inManager.registration;

    const changes = [
      ...(plan.registration?.changes ?? []),
      ...plan.cql.map(describeCqlWrite),
      ...cqlRenames(current.policy?.spec, policy?.spec),
    ];
    const unmatched = unmatchedEntries(
      policy?.spec ?? {},
      plan.steps.filter(({ desired }) => desired),
    );
    const tooOld = held?.labels[LABEL.instance] ? undefined : await context.directory.versionError();
    // The Operator makes the Secret of a cluster that is yet to be applied.
    const noToken = token instanceof SecretError && cluster.uid !== FUTURE_UID ? token.message : undefined;
    return {
      ...nothing,
      managerId: held?.id ?? null,
      error: observeOnly ?? tooOld ?? noToken ?? null,
      notices: [...cqlErrors(cql), ...unmatched.map((rule) => `the policy's ${describeTask(rule)} matches no task`)],
      registration: { action: held ? (changes.length ? "update" : "none") : "create", changes },
      ...viewSteps(plan.steps),
    };
  } catch (error) {
    if (error instanceof Blocked) return { ...nothing, error: error.message };
    throw error;
  }
}

async function proposedCluster(context: Context, name: ObjectName, spec?: ClusterSpec): Promise<ScyllaCluster> {
  const live = await context.clusters.readLive(name);
  if (live) return { ...live, spec: spec ?? live.spec };
  if (!spec || !(await context.clusters.wasDeleted(name))) {
    throw new NotFound(`this service watches no ScyllaCluster ${keyOf(name)}`);
  }
  const status = emptyStatus();
  return { ...name, uid: FUTURE_UID, resourceVersion: "", releasedByOperator: true, spec, status };
}

const proposedPolicy = (name: ObjectName, current: Policy | undefined, spec: PolicySpec): Policy => ({
  ...(current ?? { ...name, uid: "", resourceVersion: "", generation: 0, status: {} }),
  spec,
});

const cqlRenames = (current: PolicySpec | undefined, proposed: PolicySpec | undefined): Change[] =>
  CQL_FIELDS.map((field) => ({
    field: `cql.${field}`,
    from: current?.cql?.[field],
    to: proposed?.cql?.[field],
  })).filter(({ from, to }) => from !== to);
