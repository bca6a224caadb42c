import type { ManagerClient } from "../manager/client.ts";
import type { AnyTask, Run } from "../tasks/model.ts";
import type { Report } from "../tasks/status/report.ts";
import type { Validation } from "../tasks/status/validation-reports.ts";
import type { Holdings } from "./holdings.ts";

const RUNS_SEARCHED = 50;

/** It got as far as comparing the manifests with the files. */
export const isConclusive = ({ status, cause = "" }: Run) =>
  status === "DONE" || (status === "ERROR" && /^(broken snapshots|orphaned files)/.test(cause));

export const lastEndOf = ({ runs }: AnyTask): number => Math.max(runs.lastSuccess ?? 0, runs.lastError ?? 0);

/** What a validation found last. A later run that could not look changes nothing of that. */
export async function readValidation(
  manager: ManagerClient,
  clusterId: string,
  task: AnyTask,
  report: Report | undefined,
): Promise<Validation> {
  const known = report?.tasks.find(({ id }) => id === task.id)?.validation;
  const asOf = lastEndOf(task);
  if (known?.asOf === asOf) return known;
  const history = asOf ? await manager.listRuns(clusterId, task, RUNS_SEARCHED) : [];
  const ended = history.filter(({ status }) => status === "DONE" || status === "ERROR");
  const run = ended.find(isConclusive);
  const { findings = { manifests: 0, brokenTags: [], orphanedFiles: 0 } } =
    (run && (await manager.readRun(clusterId, task, run.id))) ?? {};
  const [latest] = ended;
  return {
    asOf,
    found: run && { ...findings, at: run.endedAt ?? asOf },
    failure: latest && latest !== run ? (latest.cause ?? "Manager gives no cause") : undefined,
  };
}

/** By any validation of the cluster, whoever made it. */
export async function readBrokenTags(manager: ManagerClient, { id, tasks, report }: Holdings): Promise<Set<string>> {
  const validations = tasks.filter(({ type }) => type === "validation");
  const read = (task: AnyTask) => readValidation(manager, id, task, report);
  return new Set((await Promise.all(validations.map(read))).flatMap(({ found }) => found?.brokenTags ?? []));
}
