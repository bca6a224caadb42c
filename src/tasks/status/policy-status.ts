import type { Condition, Policy, PolicySpec, PolicyStatus, PolicyTaskStatus } from "../../resources/policy.ts";
import type { TaskType } from "../../resources/task-types.ts";
import { describeTask, perList, TASK_LISTS } from "../../resources/task-types.ts";
import { formatTime } from "../../shared/time.ts";
import { describeProblems } from "../desired/problems.ts";
import { unmatchedEntries } from "../desired/rules.ts";
import { judgeDrills } from "./drills.ts";
import { judgeCluster, verdictOf } from "./judge.ts";
import { proofOf } from "./proof.ts";
import type { Notice, Report, TaskReport } from "./report.ts";
import { isInSync, listedTasks } from "./report.ts";

type Cause = Pick<Condition, "status" | "reason" | "message">;

const NO_CLUSTER: Cause = {
  status: "False",
  reason: "NoScyllaCluster",
  message: "no ScyllaCluster that this service watches has this namespace and name",
};

/** `report` is undefined where the policy has no ScyllaCluster. */
export function renderPolicyStatus(policy: Policy, report: Report | undefined, now: number): PolicyStatus {
  const tasks = listedTasks(report);
  const unmatched = unmatchedEntries(policy.spec, tasks);
  const entries = (type: TaskType): PolicyTaskStatus[] | undefined => {
    const list = [
      ...tasks.filter((task) => task.type === type).map((task) => renderTask(task, now)),
      ...unmatched
        .filter((entry) => entry.type === type)
        .map(({ name, message }) => ({ name, verdict: "error", error: message })),
    ];
    return list.length ? list : undefined;
  };
  return {
    observedGeneration: policy.generation,
    managerId: report?.managerId,
    proof: report && renderProof(report, now),
    ...perList((_, type) => entries(type)),
    conditions: [
      condition(policy, "Ready", report ? readiness(policy.spec, report, unmatched) : NO_CLUSTER, now),
      condition(policy, "Protected", report ? protection(report, now) : NO_CLUSTER, now),
    ],
  };
}

/** All else needs the service to write the tasks. */
const APPLIES_BESIDE_OPERATOR = ["name", "maxAge"];

function fieldsAwaitingHandOver(spec: PolicySpec): { message: string }[] {
  const ofTasks = TASK_LISTS.flatMap((list) =>
    (spec[list] ?? []).flatMap((entry, index) =>
      Object.entries(entry).flatMap(([field, value]) =>
        value === false || APPLIES_BESIDE_OPERATOR.includes(field) ? [] : `${list}[${index}].${field}`,
      ),
    ),
  );
  const fields = [...(spec.suspend ? ["suspend"] : []), ...(spec.cql?.tlsSecret ? ["cql.tlsSecret"] : []), ...ofTasks];
  return fields.map((field) => ({
    message: `${field} has no effect while Scylla Operator syncs the cluster; it needs a hand-over`,
  }));
}

function readiness(spec: PolicySpec, report: Report, unmatched: { message: string }[]): Cause {
  const noticed = (reason: Notice["reason"]) => report.notices.filter((notice) => notice.reason === reason);
  const notInSync = listedTasks(report).filter((task) => !isInSync(task));
  const causes = {
    OperatorActive: report.observeOnly ? fieldsAwaitingHandOver(spec) : [],
    ClusterError: report.error ? [report.error] : [],
    CqlError: noticed("CqlError"),
    AlternatorError: noticed("AlternatorError"),
    VerifyError: noticed("VerifyError"),
    TaskError: notInSync.map((task) => ({ message: `${describeTask(task)}: ${task.error?.message}` })),
    UnknownTask: unmatched,
  };
  const [reason, found = []] = Object.entries(causes).find(([, found]) => found.length) ?? [];
  const message = report.observeOnly
    ? "the policy is in force, and Scylla Operator syncs the tasks"
    : "Manager holds what is specified";
  if (!reason) return { status: "True", reason: "InSync", message };
  return { status: "False", reason, message: describeProblems(found) ?? "" };
}

function protection(report: Report, now: number): Cause {
  const { state, reasons } = judgeCluster(report, now).protection;
  const [first] = reasons;
  if (!first)
    return {
      status: "True",
      reason: "ObjectivesMet",
      message: "a recurring backup has a snapshot within its deadline",
    };
  return {
    status: state === "unknown" ? "Unknown" : "False",
    reason: first.reason,
    message: describeProblems(reasons) ?? "",
  };
}

const showTime = (at: number | undefined) => (at === undefined ? undefined : formatTime(at));

function renderProof(report: Report, now: number): PolicyStatus["proof"] {
  const { listedAt, validatedAt, restoredAt, restoreSeconds } = proofOf(report);
  const times = { listedAt: showTime(listedAt), validatedAt: showTime(validatedAt), restoredAt: showTime(restoredAt) };
  const proof = { ...times, restoreSeconds, drill: judgeDrills(report.drills, now)?.state };
  return Object.values(proof).some(Boolean) ? proof : undefined;
}

const renderTask = (task: TaskReport, now: number): PolicyTaskStatus => ({
  name: task.name,
  id: task.id,
  verdict: verdictOf(task, now),
  lastSuccess: showTime(task.lastSuccess),
  deadline: showTime(task.deadline),
  error: task.error?.message,
  notice: task.notice,
  suspended: task.suspended || undefined,
});

function condition(policy: Policy, type: string, cause: Cause, now: number): Condition {
  const unchanged = policy.status.conditions?.find((old) => old.type === type && old.status === cause.status);
  const lastTransitionTime = unchanged?.lastTransitionTime ?? formatTime(now - (now % 1000));
  return { type, ...cause, observedGeneration: policy.generation, lastTransitionTime };
}
