import { ownsSnapshots } from "../../resources/task-types.ts";
import { addToGroup } from "../../shared/grouping.ts";
import { DAY_MS, formatTime } from "../../shared/time.ts";
import type { HeldTask } from "../model.ts";
import { bucketsOf, runsOnce } from "../model.ts";
import type { TaskReport } from "./report.ts";

/** Age keeps no minimum, and any backup's run purges for all. So a backup can lose its last snapshot before its deadline. */
export function withExpiry(reports: TaskReport[], held: HeldTask[]): TaskReport[] {
  const purgers = new Map<string, string[]>();
  for (const task of held.filter((task) => ownsSnapshots(task) && task.enabled && !runsOnce(task)))
    for (const bucket of bucketsOf(task.properties)) addToGroup(purgers, bucket, task.id);
  const isExposed = ({ id, properties }: HeldTask) =>
    bucketsOf(properties).some((bucket) => purgers.get(bucket)?.some((other) => other !== id));
  const exposed = new Set<string | undefined>(held.filter(isExposed).map(({ id }) => id));

  return reports.map((report) => {
    const { id, goodAt, keeps, coversUntil, deadline = Infinity, notice } = report;
    const purgedAt = (goodAt ?? Infinity) + (keeps?.days ?? Infinity) * DAY_MS;
    if (!exposed.has(id) || coversUntil === undefined || purgedAt >= deadline) return report;
    const risk = `unless it runs again, another backup's run purges its last snapshot by age after ${formatTime(purgedAt)}`;
    return {
      ...report,
      deadline: purgedAt,
      coversUntil: Math.min(coversUntil, purgedAt),
      notice: notice ? `${notice}. Also, ${risk}` : risk,
    };
  });
}
