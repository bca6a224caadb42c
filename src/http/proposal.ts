import type { Proposal } from "../sync/preview.ts";
import { entryFaults, policyFaults } from "../tasks/manifests/policy-schema.ts";
import { ManifestError, type Manifests, readManifests } from "../tasks/manifests.ts";
import { keyOf, type ObjectName, TASK_TYPES } from "../tasks/model.ts";
import { Problem } from "./problem.ts";

/** The ScyllaCluster, the policy or both that a body holds for a name. Other objects are passed over. */
export function readProposal(body: string, name: ObjectName): Proposal {
  let manifests: Manifests;
  try {
    manifests = readManifests(body, name.namespace);
  } catch (error) {
    throw error instanceof ManifestError ? new Problem(400, `line ${error.line}: ${error.message}`) : error;
  }
  // As with kubectl apply, the last one stands.
  const isIt = (object: ObjectName) => keyOf(object) === keyOf(name);
  const [cluster, policy] = [manifests.clusters.findLast(isIt), manifests.policies.findLast(isIt)];
  if (!cluster && !policy) throw new Problem(400, `the body has no ScyllaCluster or ScyllaTaskPolicy ${keyOf(name)}`);

  if (policy) {
    const [fault] = [
      ...policyFaults(policy.spec),
      ...TASK_TYPES.flatMap((type) => entryFaults(policy.spec, type).flat()),
    ];
    if (fault) throw new Problem(400, `line ${policy.lineOf(["spec", ...fault.path])}: ${fault.message}`);
  }
  return { cluster: cluster?.spec, policy: policy?.spec };
}
