import type { Condition, Policy, PolicyStatus, PolicyTaskStatus } from "../../resources/policy.ts";
import type { TaskType } from "../../resources/task-types.ts";
import { describeTask, perList } from "../../resources/task-types.ts";
import { formatTime } from "../../shared/time.ts";
import { describeProblems } from "../desired/problems.ts";
import { unmatchedEntries } from "../desired/rules.ts";
import { judgeCluster, verdictOf } from "./judge.ts";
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
    ...perList((_, type) => entries(type)),
    conditions: [
      condition(policy, "Ready", report ? readiness(report, unmatched) : NO_CLUSTER, now),
      condition(policy, "Protected", report ? protection(report, now) : NO_CLUSTER, now),
    ],
  };
}

function readiness(report: Report, unmatched: { message: string }[]): Cause {
  const noticed = (reason: Notice["reason"]) => report.notices.filter((notice) => notice.reason === reason);
  const notInSync = listedTasks(report).filter((task) => !isInSync(task));
  const causes = {
    OperatorActive: noticed("OperatorActive"),
    ClusterError: report.error ? [report.error] : [],
    CqlError: noticed("CqlError"),
    TaskError: notInSync.map((task) => ({ message: `${describeTask(task)}: ${task.error?.message}` })),
    UnknownTask: unmatched,
  };
  const [reason, found = []] = Object.entries(causes).find(([, found]) => found.length) ?? [];
  if (!reason) return { status: "True", reason: "InSync", message: "Manager holds what is specified" };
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
