import { BackupSteps } from "../controllers/backup/backup-steps.ts";
import { DrillSteps } from "../controllers/drill/drill-steps.ts";
import { Janitor } from "../controllers/drill/janitor.ts";
import { isAtRest as isDrillAtRest } from "../controllers/drill/phases.ts";
import { JobController } from "../controllers/job-controller.ts";
import type { JobKind } from "../controllers/job-runner.ts";
import { JobRunner } from "../controllers/job-runner.ts";
import { isAtRest } from "../controllers/restore/phases.ts";
import { RestoreSteps } from "../controllers/restore/restore-steps.ts";
import { Slots } from "../queue/slots.ts";
import { Throttle } from "../queue/throttle.ts";
import type { BackupSpec, BackupStatus } from "../resources/backup.ts";
import type { DrillSpec, DrillStatus } from "../resources/drill.ts";
import { sourceOf } from "../resources/drill.ts";
import type { Job, JobStatus } from "../resources/job.ts";
import { hasEnded } from "../resources/job.ts";
import { keyOf } from "../resources/names.ts";
import type { RestoreSpec, RestoreStatus } from "../resources/restore.ts";
import type { connect } from "./connections.ts";
import type { Settings } from "./settings.ts";

/** They have slots of their own, so that a slow bucket holds up no edit. */
const TURNS_AT_ONCE = 64;

/** The controllers of our own kinds. */
export function createJobRunners(parts: ReturnType<typeof connect>, { redis }: Settings) {
  const janitor = new Janitor(parts);
  const { jobs, syncs, queue, log } = parts;
  const slots = new Slots(new Throttle(TURNS_AT_ONCE));
  const runnerOf = <Spec, Status extends JobStatus>(kind: JobKind<Spec, Status>) =>
    new JobRunner(kind, { queue: queue.sibling(kind.objects.kind.plural), slots, redis, log });
  // The cluster's sync sees to what an object leaves when it ends or is deleted.
  const onChange = (before?: Job<{ cluster: string }, JobStatus>, after?: Job<unknown, JobStatus>) =>
    before && !hasEnded(before.status) && (before.uid !== after?.uid || hasEnded(after.status))
      ? syncs.sync(keyOf({ namespace: before.namespace, name: before.spec.cluster }))
      : undefined;
  return [
    runnerOf<BackupSpec, BackupStatus>({
      objects: jobs.backups,
      controller: new JobController(jobs.backups, parts, (turn) => new BackupSteps(turn)),
      isAtRest: ({ status }) => hasEnded(status) && status.reason !== "KeepDaysNotApplied",
      onChange,
    }),
    runnerOf<RestoreSpec, RestoreStatus>({
      objects: jobs.restores,
      controller: new JobController(jobs.restores, parts, (turn) => new RestoreSteps(turn)),
      isAtRest,
      onChange,
    }),
    runnerOf<DrillSpec, DrillStatus>({
      objects: jobs.drills,
      controller: new JobController(jobs.drills, parts, (turn) => new DrillSteps(turn, parts)),
      isAtRest: isDrillAtRest,
      onStart: (signal) => janitor.start(signal),
      async onChange(before, after) {
        if (before?.status.scratch && before.uid !== after?.uid) void janitor.tidy(before.namespace);
        const isNews = before?.generation !== after?.generation || before?.status.phase !== after?.status.phase;
        // The first sweep shows those that the first list brings.
        if (!isNews || !jobs.drills.watcher.hasListed) return;
        for (const drill of [before, after]) if (drill) await syncs.sync(keyOf(sourceOf(drill)));
      },
    }),
  ];
}
