import { SecretError } from "../kubernetes/secrets.ts";
import { webhookRefusals } from "../manifests/webhook.ts";
import type { ScyllaCluster } from "../resources/scylla-cluster.ts";
import { describeTask } from "../resources/task-types.ts";
import { describeProblems } from "../tasks/desired/problems.ts";
import type { Owner } from "../tasks/labels.ts";
import { isOwnedBy, LABEL } from "../tasks/labels.ts";
import type { HeldTask } from "../tasks/model.ts";
import type { Successor } from "../tasks/plan/handover.ts";
import { assessAdoption, assessReturn } from "../tasks/plan/handover.ts";
import { oldManagerError } from "../tasks/plan/registration.ts";
import type { Step } from "../tasks/plan/step.ts";
import type { PreviewUses } from "./preview.ts";
import { plannerOf, sourcesOf } from "./preview.ts";
import type { HandoverView } from "./shapes.ts";

const HOSTS_UNKNOWN = "Manager cannot reach the database, and would refuse every write to its tasks";

/** What Manager holds for a cluster now, and what stands in the way of giving it to a successor. Writes nothing. */
export async function viewHandover(uses: PreviewUses, cluster: ScyllaCluster, to: Successor): Promise<HandoverView> {
  const sources = sourcesOf(uses);
  const observation = await uses.observer.observeNow(cluster, sources.manager);
  const { registration, tasks } = observation.inManager;
  const planner = await plannerOf(uses, observation);
  planner.facts.askForHosts();
  const { steps } = await planner.settle(sources);

  const holding = { steps, tasks, registration, uid: cluster.uid };
  const { objections, warnings } = to === "service" ? assessAdoption(holding) : assessReturn(holding, to);
  const obstacles = [
    oldManagerError(await sources.version()),
    observation.token instanceof SecretError ? observation.token.message : undefined,
    registration && !planner.facts.database?.hostIds.length ? HOSTS_UNKNOWN : undefined,
    ...(to === "operator" ? steps.map(refusalByWebhook) : []),
  ];
  const listed = new Set(steps.map(({ desired, held }) => desired && held?.id));
  return {
    namespace: cluster.namespace,
    name: cluster.name,
    uid: cluster.uid,
    managerId: registration?.id ?? null,
    observeOnly: uses.operator.reasonToObserve(cluster) !== undefined,
    tasks: tasks.map((task) => {
      const { type, name, id } = task;
      return { type, name, id, inSpec: listed.has(id), owner: ownerOf(task, planner.owner) };
    }),
    objections: [...obstacles.filter((text) => text !== undefined), ...objections],
    warnings,
  };
}

function ownerOf({ labels }: HeldTask, us: Owner): HandoverView["tasks"][number]["owner"] {
  if (isOwnedBy(labels, us)) return "service";
  return LABEL.ownerUid in labels ? "other" : null;
}

function refusalByWebhook(step: Step): string | undefined {
  const problems = step.desired && describeProblems(webhookRefusals(step.desired.spec, "move the zone to timezone"));
  return problems && `${describeTask(step)}: ${problems}`;
}
