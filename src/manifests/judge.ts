import { taskBody } from "../manager/task-body.ts";
import { keyOf } from "../resources/names.ts";
import { emptyStatus } from "../resources/scylla-cluster.ts";
import type { TaskName, TaskType } from "../resources/task-types.ts";
import { listOf, TASK_TYPES, taskKey } from "../resources/task-types.ts";
import { formatTime } from "../shared/time.ts";
import { desiredTasks, specError } from "../tasks/desired/desired-tasks.ts";
import type { Problem } from "../tasks/desired/problems.ts";
import { describeProblems } from "../tasks/desired/problems.ts";
import { unmatchedEntries } from "../tasks/desired/rules.ts";
import { LABEL, withLabels } from "../tasks/labels.ts";
import type { Task } from "../tasks/model.ts";
import { Facts } from "../tasks/plan/facts.ts";
import { planTasks } from "../tasks/plan/plan.ts";
import type { Step } from "../tasks/plan/step.ts";
import { firstRuns } from "./forecast.ts";
import { lintCluster, lintPolicy, type NewTask } from "./lint.ts";
import type { ClusterManifest, Manifest, Manifests, PolicyManifest } from "./objects.ts";
import { entryProblems, policyProblems } from "./policy-problems.ts";

export interface FileProblem {
  file: string;
  line?: number;
  message: string;
}

/** One task, or a fault of something larger: then `type` and `name` are absent, and for a file `cluster` too. */
export interface CheckedTask {
  file: string;
  cluster?: string;
  type?: TaskType;
  name?: string;
  error?: FileProblem;
  nextRuns?: string[];
  request?: Record<string, unknown>;
}

export interface ManifestFile extends Manifests {
  file: string;
  errors: { line?: number; message: string }[];
}

export interface Judgement {
  checked: CheckedTask[];
  warnings: FileProblem[];
  clusterCount: number;
}

type InFile<Object> = Object & { file: string };

interface JudgedPolicy extends InFile<PolicyManifest> {
  /** Entries that the API server would refuse. */
  refused: CheckedTask[];
  isJoined: boolean;
}

const SHOWN_RUNS = 5;
const NO_OWNER = { instance: "", uid: "" };

const locate = ({ file, lineOf }: InFile<Manifest<unknown>>, { path, message }: Problem): FileProblem => ({
  file,
  line: lineOf(path),
  message,
});

/** What the service would make of the files, if Manager held none of their tasks yet. */
export function judge(files: ManifestFile[], now: number): Judgement {
  const clusterCount = files.reduce((count, { clusters }) => count + clusters.length, 0);
  const judgement: Judgement = { checked: [], warnings: [], clusterCount };
  const policies = files.flatMap(({ file, policies }) => policies.map((policy) => judgeEntries({ ...policy, file })));
  // Files for several environments may repeat a name. A policy beside its cluster wins; else the last, as on apply.
  const anywhere = new Map(policies.map((policy) => [keyOf(policy), policy]));
  const inFile = new Map(policies.map((policy) => [`${keyOf(policy)} ${policy.file}`, policy]));

  for (const { file, clusters, errors, warnings } of files) {
    for (const { line, message } of errors) judgement.checked.push({ file, error: { file, line, message } });
    for (const warning of warnings) judgement.warnings.push({ file, ...warning });
    for (const cluster of clusters) {
      const policy = inFile.get(`${keyOf(cluster)} ${file}`) ?? anywhere.get(keyOf(cluster));
      judgeCluster({ ...cluster, file }, policy, now, judgement);
    }
  }

  const clusterKeys = new Set(files.flatMap(({ clusters }) => clusters.map(keyOf)));
  for (const policy of policies) judgePolicy(policy, clusterKeys.has(keyOf(policy)), judgement);
  return judgement;
}

function judgeEntries(policy: InFile<PolicyManifest>): JudgedPolicy {
  const refused = TASK_TYPES.flatMap((type) =>
    entryProblems(policy.spec, type).flatMap((problems, index) => {
      if (!problems[0]) return [];
      const name = String(policy.spec[listOf(type)]?.[index]?.name);
      const error = locate(policy, { path: problems[0].path, message: describeProblems(problems) ?? "" });
      return { file: policy.file, cluster: keyOf(policy), type, name, error };
    }),
  );
  return { ...policy, refused, isJoined: false };
}

function judgePolicy(policy: JudgedPolicy, hasCluster: boolean, { checked, warnings }: Judgement): void {
  for (const problem of policyProblems(policy.spec)) {
    checked.push({ file: policy.file, cluster: keyOf(policy), error: locate(policy, problem) });
  }
  for (const problem of lintPolicy(policy.spec)) warnings.push(locate(policy, problem));
  if (policy.isJoined) return;
  for (const task of policy.refused) checked.push(task);
  const reason = hasCluster
    ? "is replaced by another of that namespace and name"
    : "has no ScyllaCluster of that namespace and name in these files, so its task names are not checked";
  warnings.push(locate(policy, { path: ["metadata", "name"], message: `ScyllaTaskPolicy ${keyOf(policy)} ${reason}` }));
}

function judgeCluster(
  cluster: InFile<ClusterManifest>,
  policy: JudgedPolicy | undefined,
  now: number,
  { checked, warnings }: Judgement,
): void {
  const subject = { file: cluster.file, cluster: keyOf(cluster) };
  if (policy) policy.isJoined = true;
  const tooLarge = specError(cluster.spec);
  if (tooLarge) {
    checked.push({ ...subject, error: locate(cluster, { path: ["spec"], message: tooLarge }) });
    return;
  }

  const desired = desiredTasks(cluster.spec, policy?.spec);
  const refused = new Map(policy?.refused.map((task) => [taskKey(task as TaskName), task.error]));
  const created: NewTask[] = [];
  for (const step of planTasks({
    desired,
    held: [],
    status: emptyStatus(),
    records: {},
    owner: NO_OWNER,
    now,
    facts: new Facts(),
  }).steps) {
    const { type, name, write } = step;
    const error = ownError(cluster, step) ?? refused.get(taskKey(step));
    checked.push({ ...subject, type, name, ...(write && !error ? describeCreation(write.task, now) : { error }) });
    if (write && !error) created.push({ task: write.task, path: step.desired?.source.path ?? [] });
  }

  if (policy) for (const task of judgeUnmatched(policy, desired)) checked.push(task);
  for (const problem of lintCluster(cluster, desired, created, now)) warnings.push(locate(cluster, problem));
}

/** A problem in the policy's entry alone is shown where the policy is. */
function ownError(cluster: InFile<ClusterManifest>, { desired, problems }: Step): FileProblem | undefined {
  const own = problems.find(({ inPolicy }) => !inPolicy);
  if (!own || !desired) return undefined;
  return locate(cluster, { path: [...desired.source.path, own.field], message: describeProblems(problems) ?? "" });
}

function describeCreation(task: Task, now: number): Pick<CheckedTask, "nextRuns" | "request"> {
  const labels = withLabels(task.labels, {
    [LABEL.ownerUid]: undefined,
    [LABEL.instance]: undefined,
    [LABEL.appliedSpec]: undefined,
  });
  const nextRuns = task.enabled ? firstRuns(task, now, SHOWN_RUNS).map(formatTime) : [];
  return { nextRuns, request: taskBody({ ...task, labels }, "create") };
}

const judgeUnmatched = (policy: JudgedPolicy, tasks: TaskName[]): CheckedTask[] =>
  unmatchedEntries(policy.spec, tasks).map(({ type, name, ...problem }) => {
    return { file: policy.file, cluster: keyOf(policy), type, name, error: locate(policy, problem) };
  });
