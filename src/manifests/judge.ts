import { taskBody } from "../manager/task-body.ts";
import { unmatchedRules } from "../resources/policy.ts";
import { describeProblems, readTasks, specError } from "../tasks/desired/desired-tasks.ts";
import { LABEL, withLabels } from "../tasks/labels.ts";
import { clip } from "../tasks/limits.ts";
import { describeTask, formatTime, keyOf, LIST_OF, TASK_TYPES, type TaskType, taskKey } from "../tasks/model.ts";
import { planTasks } from "../tasks/plan/plan.ts";
import { firstRuns } from "./forecast.ts";
import { lintCluster, lintPolicy, type NewTask } from "./lint.ts";
import type { Path } from "./manifest-error.ts";
import type { ClusterManifest, Manifest, Manifests, PolicyManifest } from "./objects.ts";
import { entryFaults, type Fault, policyFaults } from "./policy-problems.ts";

export interface Finding {
  file: string;
  line?: number;
  message: string;
}

/** One task, or a fault of something larger: then `type` and `name` are absent, and for a file `cluster` too. */
export interface Outcome {
  file: string;
  cluster?: string;
  type?: TaskType;
  name?: string;
  error?: Finding;
  nextRuns?: string[];
  request?: Record<string, unknown>;
}

export interface ManifestFile extends Manifests {
  file: string;
  errors: { line?: number; message: string }[];
}

export interface Judgement {
  outcomes: Outcome[];
  warnings: Finding[];
  clusterCount: number;
}

type InFile<Object> = Object & { file: string };

interface JudgedPolicy extends InFile<PolicyManifest> {
  /** Entries that the API server would refuse. */
  refused: Outcome[];
  isJoined: boolean;
}

const SHOWN_RUNS = 5;
const NO_OWNER = { instance: "", uid: "" };

const locate = ({ file, lineOf }: InFile<Manifest<unknown>>, { path, message }: Fault): Finding => ({
  file,
  line: lineOf(path),
  message,
});

/** What the service would make of the files, if Manager held none of their tasks yet. */
export function judge(files: ManifestFile[], now: number): Judgement {
  const clusterCount = files.reduce((count, { clusters }) => count + clusters.length, 0);
  const judgement: Judgement = { outcomes: [], warnings: [], clusterCount };
  const policies = files.flatMap(({ file, policies }) => policies.map((policy) => judgePolicy({ ...policy, file })));
  // Files for several environments may repeat a name. A policy beside its cluster wins; else the last, as on apply.
  const anywhere = new Map(policies.map((policy) => [keyOf(policy), policy]));
  const inFile = new Map(policies.map((policy) => [`${keyOf(policy)} ${policy.file}`, policy]));

  for (const { file, clusters, errors, remarks } of files) {
    for (const { line, message } of errors) judgement.outcomes.push({ file, error: { file, line, message } });
    for (const remark of remarks) judgement.warnings.push({ file, ...remark });
    for (const cluster of clusters) {
      const policy = inFile.get(`${keyOf(cluster)} ${file}`) ?? anywhere.get(keyOf(cluster));
      if (policy) policy.isJoined = true;
      judgeCluster({ ...cluster, file }, policy, now, judgement);
    }
  }

  const clusterKeys = new Set(files.flatMap(({ clusters }) => clusters.map(keyOf)));
  for (const policy of policies) {
    const warn = (fault: Fault) => judgement.warnings.push(locate(policy, fault));
    for (const fault of policyFaults(policy.spec)) {
      const error = locate(policy, { ...fault, path: ["spec", ...fault.path] });
      judgement.outcomes.push({ file: policy.file, cluster: keyOf(policy), error });
    }
    for (const fault of lintPolicy(policy.spec)) warn(fault);
    if (policy.isJoined) continue;
    for (const outcome of policy.refused) judgement.outcomes.push(outcome);
    const reason = clusterKeys.has(keyOf(policy))
      ? "is replaced by another of that namespace and name"
      : "has no ScyllaCluster of that namespace and name in these files, so its task names are not checked";
    warn({ path: ["metadata", "name"], message: `ScyllaTaskPolicy ${keyOf(policy)} ${reason}` });
  }
  return judgement;
}

function judgePolicy(policy: InFile<PolicyManifest>): JudgedPolicy {
  const refused = TASK_TYPES.flatMap((type) =>
    entryFaults(policy.spec, type).flatMap((faults, index) => {
      if (!faults[0]) return [];
      const name = String(policy.spec[LIST_OF[type]]?.[index]?.name);
      const message = clip(faults.map((fault) => fault.message).join("; "));
      const error = locate(policy, { path: ["spec", ...faults[0].path], message });
      return { file: policy.file, cluster: keyOf(policy), type, name, error };
    }),
  );
  return { ...policy, refused, isJoined: false };
}

function judgeCluster(
  cluster: InFile<ClusterManifest>,
  policy: JudgedPolicy | undefined,
  now: number,
  { outcomes, warnings }: Judgement,
): void {
  const subject = { file: cluster.file, cluster: keyOf(cluster) };
  const tooLarge = specError(cluster.spec);
  if (tooLarge) {
    outcomes.push({ ...subject, error: locate(cluster, { path: ["spec"], message: tooLarge }) });
    return;
  }

  const tasks = readTasks(cluster.spec, policy?.spec);
  const status = { managerId: undefined, backups: [], repairs: [] };
  const steps = planTasks({ wanted: tasks, held: [], status, owner: NO_OWNER, now });
  const refused = new Map(policy?.refused.map((outcome) => [taskKey(outcome as Required<Outcome>), outcome]));
  const created: NewTask[] = [];
  for (const { type, name, wanted, problems, write } of steps) {
    const index = wanted?.index ?? 0;
    const own = problems.find(({ inPolicy }) => !inPolicy);
    const path: Path = ["spec", LIST_OF[type], index, own?.field ?? "name"];
    const error = own
      ? locate(cluster, { path, message: describeProblems(problems) ?? "" })
      : refused.get(taskKey({ type, name }))?.error;
    if (error || !write) {
      outcomes.push({ ...subject, type, name, error });
      continue;
    }
    const labels = withLabels(write.task.labels, { [LABEL.ownerUid]: undefined, [LABEL.instance]: undefined });
    const task = { ...write.task, labels };
    const nextRuns = task.enabled ? firstRuns(task, now, SHOWN_RUNS).map(formatTime) : [];
    outcomes.push({ ...subject, type, name, nextRuns, request: taskBody(task, "create") });
    created.push({ task, index });
  }

  if (policy) for (const outcome of unmatchedEntries(policy, tasks)) outcomes.push(outcome);
  for (const fault of lintCluster(cluster, created, now)) warnings.push(locate(cluster, fault));
}

function unmatchedEntries(policy: JudgedPolicy, tasks: { type: TaskType; name: string }[]): Outcome[] {
  return unmatchedRules(policy.spec, tasks).map(({ type, name, rules }) => {
    const list = LIST_OF[type];
    const path = ["spec", list, policy.spec[list]?.indexOf(rules) ?? 0, "name"];
    const message = `the ScyllaCluster has no ${describeTask({ type, name })} in spec.${list}`;
    return { file: policy.file, cluster: keyOf(policy), type, name, error: locate(policy, { path, message }) };
  });
}
