import { type ClusterView, isTrouble, TASK_TYPES, type TaskType, type TaskView } from "../../../api/shapes.ts";
import { MEANING, worstFirst } from "../../components/verdicts.tsx";
import { isOwn, mention } from "../../tasks.ts";

export const isCutOff = ({ errorReason }: ClusterView): boolean => errorReason === "ManagerUnavailable";

/** What a row says of its cluster, backups first. An outage of Manager is left to the banner. */
export function troublesOf(cluster: ClusterView): string[] {
  const { protection, error, notices } = cluster;
  const gaps = protection.state === "unprotected" ? protection.reasons.slice(0, 2).map(({ message }) => message) : [];
  const ofTasks = TASK_TYPES.map((type) => worstTrouble(cluster, type));
  const troubles = [...gaps, ...ofTasks, isCutOff(cluster) ? undefined : error].flatMap((line) => line ?? []);
  return troubles.length ? [...new Set(troubles)] : notices.slice(0, 1);
}

function worstTrouble({ tasks, error, protection }: ClusterView, type: TaskType): string | undefined {
  const counts = (task: TaskView) => task.type === type && (isOwn(task) || (task.recurring && !task.disabled));
  const isToldAsGap = type === "backup" && protection.state === "unprotected";
  const describe = (task: TaskView) => {
    if (task.error && task.error !== error) return task.error;
    const isTold = task.verdict === "error" || (task.verdict === "overdue" && isToldAsGap);
    return isTrouble(task.verdict) && !isTold ? MEANING[task.verdict] : undefined;
  };
  const worst = worstFirst(tasks.filter(counts)).find(describe);
  return worst && `${mention(worst)}: ${describe(worst)}`;
}
