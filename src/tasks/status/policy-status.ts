import type { Condition, Policy, PolicyStatus, PolicyTaskStatus } from "../../resources/policy.ts";
import type { TaskType } from "../../resources/task-types.ts";
import { describeTask, perList } from "../../resources/task-types.ts";
import { clip } from "../../shared/text.ts";
import { formatTime } from "../../shared/time.ts";
import { unmatchedEntries } from "../desired/rules.ts";
import type { Notice, Report, TaskReport } from "./report.ts";
import { listedTasks } from "./report.ts";

interface Cause {
  reason: string;
  message: string;
}

/** `report` is undefined where the policy has no ScyllaCluster. */
export function renderPolicyStatus(policy: Policy, report: Report | undefined, now: number): PolicyStatus {
  const tasks = listedTasks(report);
  const unmatched = unmatchedEntries(policy.spec, tasks).map(({ type, name, entry, message }) => {
    return { type, name, hasObjective: entry.maxAge !== undefined, error: message };
  });
  const entries = (type: TaskType): PolicyTaskStatus[] | undefined => {
    const list = [
      ...tasks.filter((task) => task.type === type).map(renderTask),
      ...unmatched.filter((rule) => rule.type === type).map(({ name, error }) => ({ name, verdict: "error", error })),
    ];
    return list.length ? list : undefined;
  };

  const noCluster = report ? undefined : "no ScyllaCluster that this service watches has this namespace and name";
  const noticed = (reason: Notice["reason"]) =>
    (report?.notices ?? []).filter((notice) => notice.reason === reason).map(({ message }) => message);
  const notInSync = tasks.filter(({ verdict }) => verdict === "error");
  const notReady = firstCause({
    NoScyllaCluster: [noCluster],
    OperatorActive: noticed("OperatorActive"),
    ClusterError: [report?.error],
    CqlError: noticed("CqlError"),
    TaskError: notInSync.map((task) => `${describeTask(task)}: ${task.error?.message}`),
    UnknownTask: unmatched.map(({ error }) => error),
  });

  const objectives = tasks.filter(({ maxAgeSeconds }) => maxAgeSeconds !== undefined);
  const isStale = ({ verdict, lastSuccess = now, maxAgeSeconds = Infinity }: TaskReport) =>
    verdict === "overdue" || now - lastSuccess > maxAgeSeconds * 1000;
  const unprotected = firstCause({
    NoScyllaCluster: [noCluster],
    Overdue: tasks.filter(isStale).map((task) => `${describeTask(task)} is overdue`),
    UnknownTask: unmatched.filter(({ hasObjective }) => hasObjective).map(({ error }) => error),
    NoSuccessYet: objectives
      .filter(({ lastSuccess }) => lastSuccess === undefined)
      .map((task) => `${describeTask(task)} has not succeeded yet`),
  });
  const protectedAs = objectives.length
    ? { reason: "ObjectivesMet", message: "every task with a maxAge has succeeded within it" }
    : { reason: "NoObjectives", message: "no task has a maxAge, and none is overdue" };

  return {
    observedGeneration: policy.generation,
    managerId: report?.managerId,
    ...perList((_, type) => entries(type)),
    conditions: [
      condition(policy, "Ready", notReady, { reason: "InSync", message: "Manager holds what is specified" }, now),
      condition(policy, "Protected", unprotected, protectedAs, now),
    ],
  };
}

const renderTask = ({ name, id, verdict, lastSuccess, error, notice, suspended }: TaskReport): PolicyTaskStatus => ({
  name,
  id,
  verdict,
  lastSuccess: lastSuccess === undefined ? undefined : formatTime(lastSuccess),
  error: error?.message,
  notice,
  suspended: suspended || undefined,
});

function firstCause(messagesByReason: Record<string, (string | undefined)[]>): Cause | undefined {
  for (const [reason, messages] of Object.entries(messagesByReason)) {
    const message = messages.filter(Boolean).join("; ");
    if (message) return { reason, message: clip(message) };
  }
  return undefined;
}

function condition(
  policy: Policy,
  type: Condition["type"],
  failure: Cause | undefined,
  success: Cause,
  now: number,
): Condition {
  const status = failure ? "False" : "True";
  const unchanged = policy.status.conditions?.find((old) => old.type === type && old.status === status);
  const lastTransitionTime = unchanged?.lastTransitionTime ?? formatTime(now - (now % 1000));
  return { type, status, ...(failure ?? success), observedGeneration: policy.generation, lastTransitionTime };
}
