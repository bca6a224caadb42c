import { useEffect } from "preact/hooks";
import type { ClusterView, RunView, TaskView } from "../../../api/shapes.ts";
import { SECOND_MS } from "../../../shared/time.ts";
import type { Feed } from "../../hooks/use-polling.ts";
import { kindOf } from "./lanes.ts";
import type { Histories } from "./use-histories.ts";

/** A sync that takes longer is left to the usual refresh. */
const PATIENCE_MS = 10 * SECOND_MS;

/** Reading a run that is news makes the service sync. This asks for the outcome soon, so badges agree with histories. */
export function useCatchUp({ data, hurry }: Feed<ClusterView>, { historyOf }: Histories): void {
  useEffect(() => {
    const isBehind = data?.tasks.some((task) => {
      const { runs: [latest] = [], readAt = 0 } = historyOf(task) ?? {};
      return latest && Date.now() - readAt < PATIENCE_MS && isNews(latest, task);
    });
    if (isBehind) hurry();
  }, [data, historyOf, hurry]);
}

function isNews(run: RunView, { verdict, lastSuccess, lastFailure }: TaskView): boolean {
  const kind = kindOf(run);
  if (kind === "running") return ["ok", "pending", "paused"].includes(verdict);
  if (kind === "stopped") return verdict === "running" && run.status !== "WAITING";
  const known = kind === "success" ? lastSuccess : lastFailure;
  return !known || Date.parse(run.endedAt ?? "") > Date.parse(known) + SECOND_MS;
}
