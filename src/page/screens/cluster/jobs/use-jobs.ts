import { useCallback, useEffect } from "preact/hooks";
import type { BackupView, JobList, RestoreView } from "../../../../api/shapes.ts";
import { type Feed, usePolling } from "../../../hooks/use-polling.ts";
import { useSession } from "../../../hooks/use-session.ts";

export interface Jobs {
  backups: JobList<BackupView>;
  restores: JobList<RestoreView>;
}

export type Job = ({ kind: "backup" } & BackupView) | ({ kind: "restore" } & RestoreView);

/** Newest first. */
export const allOf = (jobs: Jobs | undefined): Job[] =>
  [
    ...(jobs?.backups.items ?? []).map((job) => ({ ...job, kind: "backup" as const })),
    ...(jobs?.restores.items ?? []).map((job) => ({ ...job, kind: "restore" as const })),
  ].sort((a, b) => b.createdAt.localeCompare(a.createdAt));

/** Changes when one ends, or goes on again. */
export const endingsOf = (jobs: Jobs | undefined): string =>
  allOf(jobs)
    .flatMap(({ kind, name, ended, status }) => (ended ? `${kind}/${name}/${status.endedAt}` : []))
    .join();

/** A cluster's ScyllaBackups and ScyllaRestores. The service has them in memory, so one under way is followed closely. */
export function useJobs(clusterKey: string): Feed<Jobs> {
  const { api } = useSession();
  const feed = usePolling(
    useCallback(async () => {
      const [backups, restores] = await Promise.all([api.backups(clusterKey), api.restores(clusterKey)]);
      return { backups, restores };
    }, [api, clusterKey]),
  );
  const { data, hurry } = feed;
  useEffect(() => {
    if (allOf(data).some(({ ended }) => !ended)) hurry();
  }, [data, hurry]);
  return feed;
}

export function whyNotCreate({ data, error }: Feed<Jobs>, plural: keyof Jobs): string | undefined {
  const kinds = plural === "backups" ? "ScyllaBackups" : "ScyllaRestores";
  if (!data) return error ? `The ${kinds} cannot be read: ${error}.` : `The ${kinds} are being read.`;
  return data[plural].mayCreate ? undefined : `Your token may not create ${kinds} in this namespace.`;
}
