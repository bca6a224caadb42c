import { useRef } from "preact/hooks";
import type { ClusterView } from "../../../../api/shapes.ts";
import { HOUR_MS } from "../../../../shared/time.ts";
import { Callout } from "../../../components/widgets.tsx";
import type { Feed } from "../../../hooks/use-polling.ts";
import { now } from "../../../time.ts";
import { JobRow } from "./job-row.tsx";
import { allOf, type Job, type Jobs } from "./use-jobs.ts";
import type { RestoreActs } from "./use-restore-acts.ts";

const MOST_RECENT = 3;

const identityOf = ({ kind, name }: Job) => `${kind}/${name}`;

interface JobSectionProps {
  cluster: ClusterView;
  feed: Feed<Jobs>;
  acts: RestoreActs;
}

export function JobSection({ cluster, feed, acts }: JobSectionProps) {
  const jobs = allOf(feed.data);
  const isOpen = (job: Job) => job.kind === "restore" && job.name === cluster.restore?.name;
  const recent = jobs.filter(({ status }) => now() - Date.parse(status.endedAt ?? "") < HOUR_MS).slice(0, MOST_RECENT);
  // One that has been in view stays there, so that its result does not fold away.
  const inView = useRef(new Set<string>()).current;
  for (const job of jobs) if (!job.ended || isOpen(job) || recent.includes(job)) inView.add(identityOf(job));
  const earlier = jobs.filter((job) => !inView.has(identityOf(job)));

  const listOf = (some: Job[]) => (
    <ul>
      {some.map((job) => (
        <JobRow key={identityOf(job)} job={job} isOpen={isOpen(job)} isStale={feed.isStale} acts={acts} />
      ))}
    </ul>
  );
  if (jobs.length === 0 && !feed.error) return null;
  return (
    <section class="card jobs" aria-label="Restores and one-off backups">
      <div class="toolbar">
        <h2>Restores and one-off backups</h2>
      </div>
      {feed.error && (
        <Callout kind="trouble">{`They cannot be read: ${feed.error}. What was under way does not depend on this page.`}</Callout>
      )}
      {listOf(jobs.filter((job) => inView.has(identityOf(job))))}
      {earlier.length > 0 && (
        <details class="earlier">
          <summary>{`${earlier.length} that ended earlier`}</summary>
          {listOf(earlier)}
        </details>
      )}
    </section>
  );
}
