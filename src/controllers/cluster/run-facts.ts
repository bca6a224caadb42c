import type { ManagerClient } from "../../manager/client.ts";
import { ManagerOutage, ManagerReadFailure } from "../../manager/errors.ts";
import { ownsSnapshots } from "../../resources/task-types.ts";
import type { AnyTask, HeldTask, RunProgress } from "../../tasks/model.ts";
import { isFailing, isUnderWay, runsOnce } from "../../tasks/model.ts";
import { retirementOf } from "../../tasks/plan/retirement.ts";
import type { Report, TaskReport } from "../../tasks/status/report.ts";
import type { RunFacts } from "../../tasks/status/run-reports.ts";
import { NOT_LISTED_YET, needsProof } from "./snapshot-proof.ts";

/** Enough to get past the retries of several days. Beyond them, a backup's age is taken from the end of its run. */
const RUNS_SEARCHED = 50;

/** What the last report has that still holds. */
export function recallRuns(tasks: AnyTask[], earlier: Report | undefined): Map<string, RunFacts> {
  const known = new Map(earlier?.tasks.map((task) => [task.id, task]));
  return new Map(
    tasks.map((task) => {
      const { id, runs } = task;
      const before: Partial<TaskReport> = known.get(id) ?? {};
      const isSameSuccess = runs.lastSuccess !== undefined && before.lastSuccess === runs.lastSuccess;
      const hasTag = isSameSuccess && !before.isRetired && !before.isAgeAssumed;
      const isListed = needsProof(task) && before.listing?.ofSuccess === runs.lastSuccess;
      const facts: RunFacts = {
        cause: before.lastError === runs.lastError ? before.cause : undefined,
        ...(hasTag && { snapshotAt: before.goodAt, snapshotTag: before.snapshotTag }),
        ...(isListed
          ? { listing: before.listing, doubt: before.doubt }
          : needsProof(task) && { doubt: NOT_LISTED_YET }),
        validation: before.validation,
      };
      return [id, facts];
    }),
  );
}

/** Asks Manager only about a run that is news. One that cannot be read is asked about at the next sync, and fails nothing. */
export async function readRunFacts(
  manager: ManagerClient,
  clusterId: string,
  tasks: HeldTask[],
  earlier: Report | undefined,
): Promise<Map<string, RunFacts>> {
  const all = recallRuns(tasks, earlier);
  for (const task of tasks) {
    try {
      if (!retirementOf(task)) await complete(all.get(task.id) ?? {}, task, manager, clusterId);
    } catch (error) {
      if (!(error instanceof ManagerOutage)) throw error;
      // Manager has a word on this task alone. Any other failure would be met again for each.
      if (!(error instanceof ManagerReadFailure)) break;
    }
  }
  return all;
}

async function complete(facts: RunFacts, task: HeldTask, manager: ManagerClient, clusterId: string): Promise<void> {
  const { status, lastSuccess } = task.runs;
  const lacksTag = ownsSnapshots(task) && lastSuccess !== undefined && facts.snapshotAt === undefined;
  const lacksCause = isFailing(task.runs) && !facts.cause;
  // Any other run that is under way is judged by when it was due.
  const lacksStart = runsOnce(task) && isUnderWay(task);
  const needsHistory = lacksCause || lacksStart || (lacksTag && status !== "DONE");
  const history = needsHistory ? await manager.listRuns(clusterId, task, RUNS_SEARCHED) : [];
  if (lacksCause) facts.cause = history.find((run) => run.status === "ERROR")?.cause ?? "Manager gives no cause";
  if (lacksStart) facts.runningSince = history[0]?.startedAt;
  const runId = status === "DONE" ? "latest" : history.find((run) => run.status === "DONE")?.id;
  if (!lacksTag) return;
  const run = runId ? await manager.readRun(clusterId, task, runId) : undefined;
  facts.snapshotAt = snapshotTimeOf(run, lastSuccess);
  facts.snapshotTag = run?.status === "DONE" ? run.snapshotTag : undefined;
}

function snapshotTimeOf(run: RunProgress | undefined, endedAt: number): number | undefined {
  // Another run may have begun since the list.
  if (run && run.status !== "DONE") return undefined;
  return Math.min(run?.snapshotAt ?? run?.startedAt ?? endedAt, endedAt);
}
