import type { Sources } from "../controllers/cluster/cluster-plan.ts";
import { ClusterPlanner } from "../controllers/cluster/cluster-plan.ts";
import type { Directory } from "../controllers/cluster/directory.ts";
import { Blocked } from "../controllers/cluster/failure.ts";
import { describeLoginWrite, loginErrors, loginRenames } from "../controllers/cluster/logins.ts";
import type { Observation, Observer } from "../controllers/cluster/observe.ts";
import { NotFound } from "../controllers/cluster/request-errors.ts";
import { readStored } from "../controllers/cluster/state.ts";
import { isUnmanaged, UNMANAGED } from "../controllers/cluster/unmanaged.ts";
import type { Clusters } from "../kubernetes/clusters.ts";
import type { ClusterJobs } from "../kubernetes/jobs.ts";
import type { OperatorPresence } from "../kubernetes/operator.ts";
import { SecretError } from "../kubernetes/secrets.ts";
import type { NewManagerClient } from "../manager/client.ts";
import type { Proposal } from "../manifests/proposal.ts";
import { annotationsAfterApply, restartingFields } from "../manifests/restarts.ts";
import type { Claims } from "../queue/claims.ts";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import type { WholeCluster } from "../resources/pod-metadata.ts";
import { mappingAt } from "../resources/pod-metadata.ts";
import type { Policy, PolicySpec } from "../resources/policy.ts";
import type { ClusterSpec, ScyllaCluster } from "../resources/scylla-cluster.ts";
import { emptyStatus, isReleased, RELEASE_ANNOTATION } from "../resources/scylla-cluster.ts";
import { describeTask, ownsSnapshots } from "../resources/task-types.ts";
import { thenBreathe } from "../shared/breathing.ts";
import { unmatchedEntries } from "../tasks/desired/rules.ts";
import { LABEL } from "../tasks/labels.ts";
import { hasRun } from "../tasks/model.ts";
import { oldManagerError } from "../tasks/plan/registration.ts";
import type { Report } from "../tasks/status/report.ts";
import { listedTasks } from "../tasks/status/report.ts";
import { asHandOver, viewSteps } from "./plan-view.ts";
import type { PlanView, SyncOwner } from "./shapes.ts";

/** Stands for the uid of a ScyllaCluster that is yet to be applied. */
const FUTURE_UID = "(not yet known)";

export interface PreviewUses {
  instance: string;
  clusters: Clusters;
  operator: OperatorPresence;
  observer: Observer;
  directory: Directory;
  claims: Claims;
  jobs: ClusterJobs;
  newManagerClient: NewManagerClient;
}

/** What a sync would do now, or after a proposal was applied. Writes nothing. */
export async function preview(uses: PreviewUses, name: ObjectName, proposal: Proposal = {}): Promise<PlanView> {
  const cluster = await proposedCluster(uses.clusters, name, proposal.cluster);
  const effects = await sideEffects(uses, cluster, proposal.whole);
  const view = await previewOrBlocked(uses, cluster, proposal.policy);
  const { now, after } = effects.owner;
  const shown = now === "operator" ? asHandOver(view) : view;
  const lacksAnnotation =
    proposal.whole &&
    after === "service" &&
    uses.operator.reasonToObserve({
      releasedByOperator: isReleased(mappingAt(proposal.whole, "metadata", "annotations")),
    });
  return {
    ...shown,
    notices: [...shown.notices, ...(lacksAnnotation ? [NOT_COMMITTED] : [])],
    ...effects,
    error: now === after ? view.error : OWNER_CHANGES,
  };
}

const OWNER_CHANGES =
  `the manifest changes the annotation ${RELEASE_ANNOTATION}, and with it who syncs the tasks; that deletes them from ` +
  "Manager, unless it is done with `scylla-task-sync handover`";

const NOT_COMMITTED =
  `the manifest lacks the annotation ${RELEASE_ANNOTATION}; an apply leaves it in place, but a tool that replaces ` +
  "the object would remove it, so commit the lines that `scylla-task-sync handover` printed";

type Effects = Pick<PlanView, "owner" | "restarts">;
type TasksView = Omit<PlanView, keyof Effects>;

async function sideEffects(
  uses: PreviewUses,
  cluster: ScyllaCluster,
  file: WholeCluster | undefined,
): Promise<Effects> {
  const ownerIf = (releasedByOperator: boolean): SyncOwner =>
    uses.operator.reasonToObserve({ releasedByOperator }) ? "operator" : "service";
  const live = file && (await uses.clusters.readWhole(cluster));
  const after = ownerIf(file ? isReleased(annotationsAfterApply(live ?? {}, file)) : cluster.releasedByOperator);
  if (!live) return { owner: { now: after, after }, restarts: [] };
  return { owner: { now: ownerIf(cluster.releasedByOperator), after }, restarts: restartingFields(live, file) };
}

async function previewOrBlocked(uses: PreviewUses, cluster: ScyllaCluster, policy?: PolicySpec): Promise<TasksView> {
  try {
    return await previewCluster(uses, cluster, policy);
  } catch (error) {
    if (!(error instanceof Blocked)) throw error;
    return { ...nothingToDo(cluster), error: error.message };
  }
}

const nothingToDo = ({ namespace, name, status }: ScyllaCluster): TasksView => ({
  namespace,
  name,
  managerId: status.managerId ?? null,
  error: null,
  notices: [],
  registration: { action: "none", changes: [] },
  tasks: [],
  warnings: [],
  orphanedBackups: [],
});

async function previewCluster(uses: PreviewUses, cluster: ScyllaCluster, proposed?: PolicySpec): Promise<TasksView> {
  // The Secrets that a proposed policy names are never read: asking for a plan gives no right to learn of them.
  const sources = sourcesOf(uses);
  const current = await uses.observer.observeNow(cluster, sources.manager);
  const policy = proposed ? proposedPolicy(cluster, current.policy, proposed) : current.policy;
  if (isUnmanaged({ ...current, policy }, uses)) return { ...nothingToDo(cluster), notices: [UNMANAGED] };
  const planner = await plannerOf(uses, { ...current, policy });
  const plan = await planner.settle(sources);
  const view = () => thenBreathe(() => viewSteps(plan.steps, planner.facts, Date.now()));
  const firstView = await view();
  const steps = (await planner.answerQuestions(sources)) ? await view() : firstView;
  const { token, inManager, logins } = current;
  const held = inManager.registration;

  const changes = [
    ...(planner.planRegistration()?.changes ?? []),
    ...plan.logins.map(describeLoginWrite),
    ...loginRenames(current.policy?.spec, policy?.spec),
  ];
  const unmatched = unmatchedEntries(
    policy?.spec ?? {},
    plan.steps.filter(({ desired }) => desired),
  );
  const tooOld = held?.labels[LABEL.instance] ? undefined : oldManagerError(await sources.version());
  // The Operator makes the Secret of a cluster that is yet to be applied.
  const noToken = token instanceof SecretError && cluster.uid !== FUTURE_UID ? token.message : undefined;
  const action = changes.length ? "update" : "none";
  return {
    namespace: cluster.namespace,
    name: cluster.name,
    managerId: held?.id ?? null,
    error: tooOld ?? noToken ?? null,
    notices: [
      ...loginErrors(logins).map(({ message }) => message),
      ...unmatched.map((entry) => `the policy's ${describeTask(entry)} matches no task`),
    ],
    registration: { action: held ? action : "create", changes },
    ...steps,
  };
}

export const sourcesOf = (uses: PreviewUses): Sources => ({
  manager: uses.newManagerClient(),
  version: () => uses.directory.version(),
});

/** It knows what the next sync will, and asks for the hosts, since a new database changes every backup's step. */
export async function plannerOf({ instance, claims }: PreviewUses, observation: Observation): Promise<ClusterPlanner> {
  const [stored] = await claims.readReports([keyOf(observation.cluster)]).catch(() => []);
  const report = readStored<Report>(stored);
  const sightings = report?.uid === observation.cluster.uid ? listedTasks(report) : undefined;
  const planner = await thenBreathe(() => new ClusterPlanner(observation, { instance, now: Date.now, sightings }));
  if (observation.inManager.tasks.some((task) => ownsSnapshots(task) && hasRun(task))) planner.facts.askForHosts();
  return planner;
}

async function proposedCluster(clusters: Clusters, name: ObjectName, spec?: ClusterSpec): Promise<ScyllaCluster> {
  const live = await clusters.readLive(name);
  if (live) return { ...live, spec: spec ?? live.spec };
  if (!spec || !(await clusters.wasDeleted(name))) {
    throw new NotFound(`this service watches no ScyllaCluster ${keyOf(name)}`);
  }
  const status = emptyStatus();
  return {
    ...name,
    uid: FUTURE_UID,
    resourceVersion: "",
    createdAt: Date.now(),
    releasedByOperator: true,
    spec,
    status,
  };
}

const proposedPolicy = (name: ObjectName, current: Policy | undefined, spec: PolicySpec): Policy => ({
  ...(current ?? { ...name, uid: "", resourceVersion: "", generation: 0, status: {} }),
  spec,
});
