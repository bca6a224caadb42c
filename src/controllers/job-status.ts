import type { EventRecorder } from "../kubernetes/events.ts";
import type { Jobs } from "../kubernetes/jobs.ts";
import type { ClusterEvent } from "../resources/event.ts";
import type { Job, JobStatus } from "../resources/job.ts";
import { hasEnded } from "../resources/job.ts";
import { keyOf } from "../resources/names.ts";
import { sameJson } from "../shared/json.ts";
import type { Log } from "../shared/log.ts";
import { clip } from "../shared/text.ts";
import { formatTime } from "../shared/time.ts";

type Progressing = JobStatus & { percent?: number; stage?: string };

const LONGEST_MESSAGE = 2000;

/** An object, and the one way to change its status. A write fails if the object has changed since it was read. */
export class JobWriter<Spec, Status extends Progressing> {
  constructor(
    public job: Job<Spec, Status>,
    private readonly objects: Jobs<Spec, Status>,
    private readonly uses: { events: EventRecorder; log: Log },
  ) {}

  get status(): Status {
    return this.job.status;
  }

  /** With `always`, it is written even if nothing changes, to prove that the object is still as it was read. */
  async update(changes: Partial<Status>, { always = false } = {}): Promise<void> {
    const before = this.status;
    const status = nextStatus(this.job, changes, Date.now());
    if (!always && sameJson(before, status)) return;
    this.job = await this.objects.writeStatus(this.job, status);
    const { phase = "", reason, message = "" } = status;
    if (phase === before.phase && reason === before.reason) return;
    if (phase === "Succeeded" && reason) return this.warn({ reason, message });
    const type = phase === "Failed" ? "Warning" : "Normal";
    this.#tell({ type, reason: phase === "Pending" ? (reason ?? phase) : phase, message });
  }

  warn({ reason, message }: { reason: string; message: string }): void {
    this.#tell({ type: "Warning", reason, message });
  }

  #tell(event: ClusterEvent): void {
    const { kind } = this.objects;
    const { phase, reason } = this.status;
    const fields = { kind: kind.kind, object: keyOf(this.job), phase, reason };
    this.uses.log[event.type === "Warning" ? "warn" : "info"](fields, event.message);
    this.uses.events.record(this.job, event, kind);
  }
}

export function nextStatus<Status extends Progressing>(
  { status: before, generation }: Job<unknown, Status>,
  changes: Partial<Status>,
  now: number,
): Status {
  const status = { ...before, ...changes, observedGeneration: generation };
  const time = formatTime(now);
  const marks = ({ phase, percent, stage, reason }: Progressing) => [
    phase,
    percent,
    stage,
    phase === "Pending" && reason,
  ];
  const { phase = "Pending", reason = phase } = status;
  const message = clip(status.message ?? "", LONGEST_MESSAGE);
  const condition = (type: string, holds: boolean) => {
    const value = holds ? "True" : "False";
    const unchanged = before.conditions?.find((old) => old.type === type && old.status === value);
    const lastTransitionTime = unchanged?.lastTransitionTime ?? formatTime(now - (now % 1000));
    return { type, status: value, reason, message, observedGeneration: generation, lastTransitionTime };
  };
  return {
    ...status,
    message,
    progressAt: sameJson(marks(before), marks(status)) ? before.progressAt : time,
    endedAt: hasEnded(status)
      ? (changes.endedAt ?? (before.phase === phase ? before.endedAt : undefined) ?? time)
      : undefined,
    conditions: [condition("Complete", phase === "Succeeded"), condition("Failed", phase === "Failed")],
  };
}
