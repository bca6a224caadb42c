import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import type { WholeCluster } from "../resources/pod-metadata.ts";
import type { PolicySpec } from "../resources/policy.ts";
import type { ClusterSpec } from "../resources/scylla-cluster.ts";
import { TASK_TYPES } from "../resources/task-types.ts";
import { ManifestError, type Manifests } from "./objects.ts";
import { entryProblems, policyProblems } from "./policy-problems.ts";

/** What applying manifests would replace. */
export interface Proposal {
  cluster?: ClusterSpec;
  /** The ScyllaCluster as it is written, with its labels and annotations. */
  whole?: WholeCluster;
  policy?: PolicySpec;
}

/** Undefined if they hold nothing of that name. Throws ManifestError for a policy that its CRD would refuse. */
export function proposalFor(manifests: Manifests, name: ObjectName): Proposal | undefined {
  // As with kubectl apply, the last one stands.
  const isIt = (object: ObjectName) => keyOf(object) === keyOf(name);
  const [cluster, policy] = [manifests.clusters.findLast(isIt), manifests.policies.findLast(isIt)];
  if (policy) {
    const [problem] = [
      ...policyProblems(policy.spec),
      ...TASK_TYPES.flatMap((type) => entryProblems(policy.spec, type).flat()),
    ];
    if (problem) throw new ManifestError(problem.message, policy.lineOf(problem.path));
  }
  return cluster || policy ? { cluster: cluster?.spec, whole: cluster?.whole, policy: policy?.spec } : undefined;
}
