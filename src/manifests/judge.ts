import { dirname } from "node:path";
import { MANAGER_TASK } from "../resources/manager-task.ts";
import { keyOf, type ObjectName } from "../resources/names.ts";
import { TASK_POLICY } from "../resources/policy.ts";
import { SCYLLA_CLUSTER } from "../resources/scylla-cluster.ts";
import type { TaskName } from "../resources/task-types.ts";
import { describeTask, listOf, TASK_TYPES, taskKey } from "../resources/task-types.ts";
import { addToGroup } from "../shared/grouping.ts";
import { type DesiredTask, desiredTasks, specError } from "../tasks/desired/desired-tasks.ts";
import { unmatchedEntries } from "../tasks/desired/rules.ts";
import { type CheckedTask, type FileProblem, type InFile, type Judgement, locate } from "./findings.ts";
import { judgeJob, type Neighbours } from "./judge-jobs.ts";
import { type JudgedManagerTask, judgeManagerTask } from "./judge-manager-tasks.ts";
import { describeCreation, errorOf, planCreation, refusalOf } from "./judge-tasks.ts";
import { lintMaxAge, lintRetentionDays, lintSchedules, type NewTask } from "./lint.ts";
import type { ClusterManifest, Manifests, PolicyManifest } from "./objects.ts";
import { entryProblems, judgeVerify, policyProblems } from "./policy-problems.ts";
import { everyEditRestarts } from "./restarts.ts";
import { unknownTaskFields } from "./unknown-fields.ts";
import { webhookRefusals } from "./webhook.ts";

export interface ManifestFile extends Manifests {
  file: string;
  errors: { line?: number; message: string }[];
}

interface JudgedPolicy extends InFile<PolicyManifest> {
  /** Entries that the API server would refuse. */
  refused: CheckedTask[];
  isJoined: boolean;
}

/** What the files hold for one ScyllaCluster. */
interface Family {
  cluster: InFile<ClusterManifest>;
  policy: JudgedPolicy | undefined;
  managerTasks: JudgedManagerTask[];
}

/** Files for several environments may repeat a name, so it is sought in its own file, its own folder, then anywhere. */
const scopesOf = (key: string, file: string): string[] => [`${key} file ${file}`, `${key} in ${dirname(file)}`, key];

/** What the service and the Operator would make of the files, if Manager held none of their tasks yet. */
export function judge(files: ManifestFile[], now: number): Judgement {
  const clusterScopes = new Set(
    files.flatMap(({ file, clusters }) => clusters.flatMap((cluster) => scopesOf(keyOf(cluster), file))),
  );
  const policies = files.flatMap(({ file, policies }) => policies.map((policy) => judgeEntries({ ...policy, file })));
  const policiesIn = groupByCluster(policies, keyOf, clusterScopes);
  const managerTasks = files.flatMap(({ file, managerTasks }) =>
    managerTasks.map((task) => judgeManagerTask({ ...task, file }, now)),
  );
  const managerTasksIn = groupByCluster(managerTasks, targetOf, clusterScopes);
  const clusterCount = files.reduce((count, { clusters }) => count + clusters.length, 0);
  const otherKinds = [
    ...managerTasks.map(() => MANAGER_TASK.kind),
    ...files.flatMap(({ jobs }) => jobs.map(({ kind }) => kind)),
  ];
  const judgement: Judgement = { checked: [], warnings: [], clusterCount, otherKinds };
  const familiesIn = new Map<string, Family>();

  for (const { file, clusters, errors, unrendered, warnings } of files) {
    for (const { line, message } of [...errors, ...unrendered]) {
      judgement.checked.push({ file, error: { file, line, message } });
    }
    for (const warning of warnings) judgement.warnings.push({ file, ...warning });
    for (const cluster of clusters) {
      const scopes = scopesOf(keyOf(cluster), file);
      const policy = scopes.map((scope) => policiesIn.get(scope)?.at(-1)).find(Boolean);
      const managerTasks = lastOfEachName(scopes.toReversed().flatMap((scope) => managerTasksIn.get(scope) ?? []));
      const family = { cluster: { ...cluster, file }, policy, managerTasks };
      for (const scope of scopes) familiesIn.set(scope, family);
      judgeCluster(family, now, judgement);
    }
  }

  for (const policy of policies) judgePolicy(policy, clusterScopes.has(keyOf(policy)), judgement);
  const alone = [...managerTasksIn].filter(([scope]) => !clusterScopes.has(scope));
  const warnings = alone.flatMap(([, tasks]) => lintSchedules(createdOf(lastOfEachName(tasks)), now));
  const jobs = files.flatMap(({ file, jobs }) =>
    jobs.map((job) => judgeJob({ ...job, file }, neighboursOf(file, familiesIn, policies), now)),
  );
  return {
    ...judgement,
    checked: [...judgement.checked, ...[...managerTasks, ...jobs].flatMap(({ checked }) => checked)],
    warnings: withoutRepeats([...judgement.warnings, ...warnings, ...jobs.flatMap((job) => job.warnings)]),
  };
}

function neighboursOf(file: string, familiesIn: Map<string, Family>, policies: JudgedPolicy[]): Neighbours {
  const familyOf = (name: ObjectName) =>
    scopesOf(keyOf(name), file)
      .map((scope) => familiesIn.get(scope))
      .find(Boolean);
  return {
    policyOf: (name) => familyOf(name)?.policy ?? policies.findLast((policy) => keyOf(policy) === keyOf(name)),
    backupsOf(name) {
      const family = familyOf(name);
      const others = family?.managerTasks.flatMap(({ desired }) => (desired?.type === "backup" ? desired : [])) ?? [];
      return family && [...new Set([...family.cluster.spec.backups, ...others].map((task) => String(task.name)))];
    },
  };
}

/** By the nearest scope that has their ScyllaCluster. Those with none are grouped by folder. */
function groupByCluster<Item extends { file: string }>(
  items: Item[],
  clusterOf: (item: Item) => string,
  clusterScopes: Set<string>,
): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const scopes = scopesOf(clusterOf(item), item.file);
    addToGroup(groups, scopes.find((scope) => clusterScopes.has(scope)) ?? scopes[1], item);
  }
  return groups;
}

const targetOf = ({ cluster, refersToDatacenter }: JudgedManagerTask): string =>
  `${cluster}${refersToDatacenter ? "" : " of another kind"}`;

const lastOfEachName = (tasks: JudgedManagerTask[]) => [...new Map(tasks.map((task) => [task.name, task])).values()];

const createdOf = (tasks: JudgedManagerTask[]): NewTask[] => tasks.flatMap(({ created }) => created ?? []);

/** A policy or a ScyllaDBManagerTask may join several clusters. */
const withoutRepeats = (warnings: FileProblem[]): FileProblem[] => [
  ...new Map(warnings.map((warning) => [JSON.stringify(warning), warning])).values(),
];

function judgeEntries(policy: InFile<PolicyManifest>): JudgedPolicy {
  const refused = TASK_TYPES.flatMap((type) =>
    entryProblems(policy.spec, type).flatMap((problems, index) => {
      const entry = policy.spec[listOf(type)]?.[index];
      const unknown = unknownTaskFields(entry, ["spec", listOf(type), index], type, TASK_POLICY.kind);
      const error = errorOf(policy, [...unknown, ...problems]);
      return error ? { file: policy.file, cluster: keyOf(policy), type, name: String(entry?.name), error } : [];
    }),
  );
  return { ...policy, refused, isJoined: false };
}

function judgePolicy(policy: JudgedPolicy, hasCluster: boolean, { checked, warnings }: Judgement): void {
  const verify = judgeVerify(policy.spec);
  for (const warning of verify.warnings) warnings.push(locate(policy, warning));
  for (const problem of [...policy.unknownFields, ...policyProblems(policy.spec), ...verify.errors]) {
    checked.push({ file: policy.file, cluster: keyOf(policy), error: locate(policy, problem) });
  }
  if (policy.isJoined) return;
  for (const task of policy.refused) checked.push(task);
  const reason = hasCluster
    ? "is replaced by another of that namespace and name"
    : "has no ScyllaCluster of that namespace and name in these files to check its task names against";
  warnings.push(locate(policy, { path: ["metadata", "name"], message: `ScyllaTaskPolicy ${keyOf(policy)} ${reason}` }));
}

function judgeCluster(family: Family, now: number, { checked, warnings }: Judgement): void {
  const { cluster, policy } = family;
  const subject = { file: cluster.file, cluster: keyOf(cluster) };
  if (policy) policy.isJoined = true;
  for (const problem of cluster.unknownFields) checked.push({ ...subject, error: locate(cluster, problem) });
  const tooLarge = specError(cluster.spec);
  if (tooLarge) {
    checked.push({ ...subject, error: locate(cluster, { path: ["spec"], message: tooLarge }) });
    return;
  }

  const desired = desiredTasks(cluster.spec, policy?.spec);
  const judged = judgeTasks(family, desired, now);
  for (const { outcome } of judged) checked.push({ ...subject, ...outcome });
  if (policy) for (const task of judgeUnmatched(policy, desired)) checked.push(task);
  const created = judged.flatMap(({ created }) => created ?? []);
  for (const warning of lintFamily(family, desired, created, now)) warnings.push(warning);
}

function judgeTasks({ cluster, policy }: Family, desired: DesiredTask[], now: number) {
  const refused = new Map(policy?.refused.map((task) => [taskKey(task as TaskName), { error: task.error }]));
  return planCreation(desired, now).map((step) => {
    const { type, name, write } = step;
    const path = step.desired?.source.path ?? [];
    const unknown = unknownTaskFields(step.desired?.spec, path, type, SCYLLA_CLUSTER.kind);
    const own = refusalOf(cluster, step, unknown);
    const refusal = own && !own.isErrorOfCreation ? own : (refused.get(taskKey(step)) ?? own);
    if (refusal || !write) return { outcome: { type, name, ...refusal } };
    const created: NewTask = {
      task: write.task,
      maxAge: step.desired?.rules.maxAge,
      at: (field, message) => locate(cluster, { path: [...path, field], message }),
    };
    return { outcome: { type, name, ...describeCreation(write.task, now) }, created };
  });
}

const judgeUnmatched = (policy: JudgedPolicy, tasks: TaskName[]): CheckedTask[] =>
  unmatchedEntries(policy.spec, tasks).map(({ type, name, ...problem }) => {
    return { file: policy.file, cluster: keyOf(policy), type, name, error: locate(policy, problem) };
  });

function lintFamily(family: Family, desired: DesiredTask[], created: NewTask[], now: number): FileProblem[] {
  const { cluster, policy, managerTasks } = family;
  const listed = new Set(desired.map(taskKey));
  const isNamesake = (task: JudgedManagerTask) => task.desired !== undefined && listed.has(taskKey(task.desired));
  const others = managerTasks.filter((task) => !isNamesake(task));
  return [
    ...(desired.length && everyEditRestarts(cluster.whole) ? [restartWarning(cluster)] : []),
    ...missingBackup(family, [...desired, ...others.flatMap((task) => task.desired ?? [])]),
    ...desired.flatMap((task) =>
      webhookRefusals(task.spec, "put the zone in timezone").map(({ field, message }) =>
        locate(cluster, { path: [...task.source.path, field], message: `${describeTask(task)}: ${message}` }),
      ),
    ),
    ...managerTasks.filter((task) => isNamesake(task) && !task.isDerived).map(namesakeWarning),
    ...lintSchedules([...created, ...createdOf(others)], now),
    ...(policy ? created.flatMap((task) => [...lintMaxAge(task, policy, now), ...lintRetentionDays(task, now)]) : []),
  ];
}

function namesakeWarning(task: JudgedManagerTask): FileProblem {
  const message =
    `${MANAGER_TASK.kind} "${task.name}" has the name of a ${task.desired?.type} in ScyllaCluster ${task.cluster}, ` +
    "and Manager holds one task of a name; rename or remove one of them";
  return locate(task, { path: ["metadata", "name"], message });
}

/** A schedule that is refused counts, since it has its own error. */
const isRecurring = ({ values, problems }: DesiredTask): boolean =>
  Boolean(values.cron || values.interval) || problems.some(({ field }) => field === "cron" || field === "interval");

function missingBackup({ cluster, policy }: Family, tasks: DesiredTask[]): FileProblem[] {
  if (policy?.spec.expect?.backup === false) return [];
  if (tasks.some((task) => task.type === "backup" && isRecurring(task))) return [];
  const message =
    `ScyllaCluster ${keyOf(cluster)} has no recurring backup in these files; add one with a cron or an interval, ` +
    "or give it a ScyllaTaskPolicy with expect: { backup: false }";
  return [locate(cluster, { path: ["spec", "backups"], message })];
}

function restartWarning(cluster: InFile<ClusterManifest>): FileProblem {
  const message =
    `under client-side apply, each edit of ScyllaCluster ${keyOf(cluster)} restarts its pods, even of a task, because the ` +
    "Operator copies last-applied-configuration to them; give spec.podMetadata.annotations an entry";
  return locate(cluster, { path: ["spec", "podMetadata"], message });
}
