import type { BackupView, RestoreView, Verdict } from "../../../../api/shapes.ts";
import { Cql } from "../../../components/cql.tsx";
import { Badge } from "../../../components/verdicts.tsx";
import { Button, Fact, Moment, Progress, RelativeTime } from "../../../components/widgets.tsx";
import { formatSize } from "../../../count.ts";
import { formatSpan } from "../../../time.ts";
import { RestoreChecks } from "./restore-checks.tsx";
import type { Job } from "./use-jobs.ts";
import { type RestoreActs, undoOf, verbToGoOn } from "./use-restore-acts.ts";

interface Look {
  label: string;
  verdict: Verdict;
}

const LOOKS: Record<NonNullable<Job["status"]["phase"]>, Look> = {
  Pending: { label: "pending", verdict: "pending" },
  Checked: { label: "checked", verdict: "pending" },
  Running: { label: "running", verdict: "running" },
  RestoringSchema: { label: "restoring schema", verdict: "running" },
  RestoringTables: { label: "restoring tables", verdict: "running" },
  Succeeded: { label: "succeeded", verdict: "ok" },
  Failed: { label: "failed", verdict: "failed" },
};

function lookOf({ ended, status: { phase = "Pending", reason } }: Job): Look {
  if (reason === "Abandoned") return { label: "abandoned", verdict: "retired" };
  // It was told to go on, and the service has yet to see that.
  return phase === "Failed" && !ended ? LOOKS.Pending : LOOKS[phase];
}

/** No further attempt can mend these. */
const FINAL_REASONS = ["Abandoned", "InvalidSpec", "NameUsed", "TaskLost"];

interface JobRowProps {
  job: Job;
  /** It is the restore that the cluster has not finished. */
  isOpen: boolean;
  isStale: boolean;
  acts: RestoreActs;
}

export function JobRow({ job, isOpen, isStale, acts }: JobRowProps) {
  const { kind, name, status } = job;
  const isOld = isStale || status.reason === "ManagerUnavailable";
  const look = lookOf(job);
  return (
    <li class="job" data-old={isOld}>
      <div class="about">
        <h3>{name}</h3>
        <p>
          <Badge {...look} isOld={isOld && !job.ended} />
          <span class="dim">{kind}</span>
        </p>
      </div>
      <div class="story">
        <p class="message" role="status" data-verdict={look.verdict}>
          {status.message ?? "waiting for the service to take it up"}
        </p>
        {look.verdict === "running" && <Progress label={`Progress of ${kind} "${name}"`} percent={status.percent} />}
        <Facts job={job} />
        {job.kind === "restore" && <RestoreDetails restore={job} />}
      </div>
      {job.kind === "restore" && look.verdict === "failed" && <Buttons restore={job} isOpen={isOpen} acts={acts} />}
    </li>
  );
}

function Facts({ job }: { job: Job }) {
  const { snapshotTag, size, startedAt, endedAt, progressAt } = job.status;
  return (
    <dl class="facts">
      {snapshotTag && (
        <Fact term="Snapshot">
          <code>{snapshotTag}</code>
          {job.kind === "restore" && job.status.sourceCluster && ` of ${job.status.sourceCluster}`}
          {size !== undefined && `, ${formatSize(size)}`}
        </Fact>
      )}
      {job.ended && endedAt ? (
        <Fact term="Ended">
          <Moment time={endedAt} />
          {startedAt && `, after ${formatSpan(Date.parse(endedAt) - Date.parse(startedAt))}`}
        </Fact>
      ) : (
        <Fact term={startedAt ? "Started" : "Asked for"}>
          <Moment time={startedAt ?? job.createdAt} />
        </Fact>
      )}
      {!job.ended && startedAt && progressAt && (
        <Fact term="Last progress">
          <RelativeTime time={progressAt} />
        </Fact>
      )}
      {job.kind === "backup" && <Keeping backup={job} />}
    </dl>
  );
}

const Keeping = ({ backup: { status } }: { backup: BackupView }) =>
  status.phase === "Succeeded" ? (
    <Fact term="May be purged">{status.keptUntil ? <Moment time={status.keptUntil} /> : "never"}</Fact>
  ) : null;

function RestoreDetails({ restore: { name, status } }: { restore: RestoreView }) {
  return (
    <>
      {status.checks && (
        <details>
          <summary>Tables and checks</summary>
          <RestoreChecks status={status} />
        </details>
      )}
      {status.reason === "Abandoned" && status.undo?.length ? (
        <details>
          <summary>CQL that puts back the views and tombstone_gc</summary>
          <Cql {...undoOf(name, status.undo)} />
        </details>
      ) : null}
    </>
  );
}

function Buttons({ restore, isOpen, acts }: Pick<JobRowProps, "isOpen" | "acts"> & { restore: RestoreView }) {
  const subject = `restore "${restore.name}"`;
  return (
    <div class="acts">
      {!FINAL_REASONS.includes(restore.status.reason ?? "") && (
        <Button
          label={verbToGoOn(restore)}
          subject={subject}
          whyOff={acts.whyNotContinue}
          onPress={() => acts.onContinue(restore)}
        />
      )}
      {isOpen && (
        <Button
          label="Abandon"
          subject={subject}
          whyOff={acts.whyNotAbandon}
          onPress={() => acts.onAbandon(restore.name)}
        />
      )}
    </div>
  );
}
