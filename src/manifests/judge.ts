import { taskBody } from "../manager/task-body.ts";
import { unmatchedRules } from "../resources/policy.ts";
import { describeProblems, desiredTasks, specError } from "../tasks/desired/desired-tasks.ts";
import { LABEL, withLabels } from "../tasks/labels.ts";
import { clip } from "../tasks/limits.ts";
import { describeTask, formatTime, keyOf, LIST_OF, TASK_TYPES, type TaskType, taskKey } from "../tasks/model.ts";
import { planTasks } from "../tasks/plan/plan.ts";
import { firstRuns } from "./forecast.ts";
import { lintCluster, lintPolicy, type NewTask } from "./lint.ts";
import type { Path } from "./manifest-error.ts";
import type { ClusterManifest, Manifest, Manifests, PolicyManifest } from "./objects.ts";
import { entryProblems, type Problem, policyProblems } from "./policy-problems.ts";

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
  const policies = files.flatMap(({ file, policies }) => policies.map((policy) => judgePolicy({ ...policy, file })));
  // Files for several environments may repeat a name. A policy beside its cluster wins; else the last, as on apply.
  const anywhere = new Map(policies.map((policy) => [keyOf(policy), policy]));
  const inFile = new Map(policies.map((policy) => [`${keyOf(policy)} ${policy.file}`, policy]));

  for (const { file, clusters, errors, warnings } of files) {
    for (const { line, message } of errors) judgement.checked.push({ file, error: { file, line, message } });
    for (const warning of warnings) judgement.warnings.push({ file, ...warning });
    for (const cluster of clusters) {
      const policy = inFile.get(`${keyOf(cluster)} ${file}`) ?? anywhere.get(keyOf(cluster));
      if (policy) policy.isJoined = true;
      judgeCluster({ ...cluster, file }, policy, now, judgement);
    }
  }

  const clusterKeys = new Set(files.flatMap(({ clusters }) => clusters.map(keyOf)));
  for (const policy of policies) {
    const warn = (problem: Problem) => judgement.warnings.push(locate(policy, problem));
    for (const problem of policyProblems(policy.spec)) {
      const error = locate(policy, { ...problem, path: ["spec", ...problem.path] });
      judgement.checked.push({ file: policy.file, cluster: keyOf(policy), error });
    }
    for (const problem of lintPolicy(policy.spec)) warn(problem);
    if (policy.isJoined) continue;
    for (const task of policy.refused) judgement.checked.push(task);
    const reason = clusterKeys.has(keyOf(policy))
      ? "is replaced by another of that namespace and name"
      : "has no ScyllaCluster of that namespace and name in these files, so its task names are not checked";
    warn({ path: ["metadata", "name"], message: `ScyllaTaskPolicy ${keyOf(policy)} ${reason}` });
  }
  return judgement;
}

function judgePolicy(policy: InFile<PolicyManifest>): JudgedPolicy {
  const refused = TASK_TYPES.flatMap((type) =>
    entryProblems(policy.spec, type).flatMap((problems, index) => {
      if (!problems[0]) return [];
      const name = String(policy.spec[LIST_OF[type]]?.[index]?.name);
      const message = clip(problems.map((problem) => problem.message).join("; "));
      const error = locate(policy, { path: ["spec", ...problems[0].path], message });
      return { file: policy.file, cluster: keyOf(policy), type, name, error };
    }),
  );
  return { ...policy, refused, isJoined: false };
}

function judgeCluster(
  cluster: InFile<ClusterManifest>,
  policy: JudgedPolicy | undefined,
  now: number,
  { checked, warnings }: Judgement,
): void {
  const subject = { file: cluster.file, cluster: keyOf(cluster) };
  const tooLarge = specError(cluster.spec);
  if (tooLarge) {
    checked.push({ ...subject, error: locate(cluster, { path: ["spec"], message: tooLarge }) });
    return;
  }

  const tasks = desiredTasks(cluster.spec, policy?.spec);
  const status = { managerId: undefined, backups: [], repairs: [] };
  const steps = planTasks({ desired: tasks, held: [], status, owner: NO_OWNER, now });
  const refused = new Map(policy?.refused.map((task) => [taskKey(task as Required<CheckedTask>), task]));
  const created: NewTask[] = [];
  for (const { type, name, desired, problems, write } of steps) {
    const index = desired?.index ?? 0;
    const own = problems.find(({ inPolicy }) => !inPolicy);
    const path: Path = ["spec", LIST_OF[type], index, own?.field ?? "name"];
    const error = own
      ? locate(cluster, { path, message: describeProblems(problems) ?? "" })
      : refused.get(taskKey({ type, name }))?.error;
    if (error || !write) {
      checked.push({ ...subject, type, name, error });
      continue;
    }
    const labels = withLabels(write.task.labels, { [LABEL.ownerUid]: undefined, [LABEL.instance]: undefined });
    const task = { ...write.task, labels };
    const nextRuns = task.enabled ? firstRuns(task, now, SHOWN_RUNS).map(formatTime) : [];
    checked.push({ ...subject, type, name, nextRuns, request: taskBody(task, "create") });
    created.push({ task, index });
  }

  if (policy) for (const task of unmatchedEntries(policy, tasks)) checked.push(task);
  for (const problem of lintCluster(cluster, created, now)) warnings.push(locate(cluster, problem));
}

function unmatchedEntries(policy: JudgedPolicy, tasks: { type: TaskType; name: string }[]): CheckedTask[] {
  return unmatchedRules(policy.spec, tasks).map(({ type, name, rules }) => {
    const list = LIST_OF[type];
    const path = ["spec", list, policy.spec[list]?.indexOf(rules) ?? 0, "name"];
    const message = `the ScyllaCluster has no ${describeTask({ type, name })} in spec.${list}`;
    return { file: policy.file, cluster: keyOf(policy), type, name, error: locate(policy, { path, message }) };
  });
}
