import { type ClusterView, isTrouble, SHOWN_TYPES, type ShownType, type TaskView } from "../../../api/shapes.ts";
import { MEANING, worstFirst } from "../../components/verdicts.tsx";
import { DRILL_LOOKS, describeDrill } from "../../drills.ts";
import { isOwn, mention } from "../../tasks.ts";

export const isCutOff = ({ errorReason }: ClusterView): boolean => errorReason === "ManagerUnavailable";

/** What a row says of its cluster, backups first. An outage of Manager is left to the banner. */
export function troublesOf(cluster: ClusterView): string[] {
  const {
    protection,
    error,
    notices,
    restore,
    proof: { drill },
  } = cluster;
  if (cluster.scratch) return ["a drill has made it to try a restore in, and will remove it"];
  const half = restore?.halfRestored
    ? `half restored: the restore "${restore.name}" has stopped; continue or abandon it`
    : undefined;
  const gaps = protection.reasons
    .filter(({ reason }) => reason !== "NotKnown")
    .slice(0, 2)
    .map(({ message }) => message);
  const ofDrill = drill && isTrouble(DRILL_LOOKS[drill.state].verdict) ? describeDrill(drill) : undefined;
  const ofTasks = SHOWN_TYPES.map((type) => worstTrouble(cluster, type));
  const troubles = [half, ...gaps, ...ofTasks, ofDrill, isCutOff(cluster) ? undefined : error].flatMap(
    (line) => line ?? [],
  );
  return troubles.length ? [...new Set(troubles)] : notices.slice(0, 1);
}

function worstTrouble({ tasks, error, protection }: ClusterView, type: ShownType): string | undefined {
  const counts = (task: TaskView) => task.type === type && (isOwn(task) || (task.recurring && !task.disabled));
  const isToldAsGap = type === "backup" && protection.state === "unprotected";
  const describe = (task: TaskView) => {
    if (isToldAsGap && task.error?.startsWith("last run succeeded, but")) return undefined;
    if (task.error && task.error !== error) return task.error;
    const isTold = task.verdict === "error" || (task.verdict === "overdue" && isToldAsGap);
    return isTrouble(task.verdict) && !isTold ? MEANING[task.verdict] : undefined;
  };
  const worst = worstFirst(tasks.filter(counts)).find(describe);
  return worst && `${mention(worst)}: ${describe(worst)}`;
}
