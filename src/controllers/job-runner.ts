import type { Jobs } from "../kubernetes/jobs.ts";
import type { KeyQueue } from "../queue/key-queue.ts";
import type { RedisSettings } from "../queue/redis.ts";
import type { Slots } from "../queue/slots.ts";
import type { Job, JobStatus } from "../resources/job.ts";
import type { Log } from "../shared/log.ts";
import { SECOND_MS } from "../shared/time.ts";
import type { Controller } from "./controller.ts";
import { ControllerWorker } from "./worker.ts";

/** It makes up for jobs that Redis has lost or did not take. */
const SWEEP_MS = 15 * SECOND_MS;

export interface JobKind<Spec, Status extends JobStatus> {
  objects: Jobs<Spec, Status>;
  controller: Controller;
  /** Nothing more is to be done for it until its spec changes. */
  isAtRest(job: Job<Spec, Status>): boolean;
  onStart?(signal: AbortSignal): void;
  /** For each change of an object, its status too. `after` is absent once it is deleted. */
  onChange?(before: Job<Spec, Status> | undefined, after: Job<Spec, Status> | undefined): Promise<unknown> | undefined;
}

/** Watches one kind, and runs its controller. Its workers start with the first object, so an unused kind costs a watch. */
export class JobRunner<Spec, Status extends JobStatus> {
  readonly #worker: ControllerWorker;
  #hasWorkers = false;

  constructor(
    private readonly kind: JobKind<Spec, Status>,
    private readonly uses: { queue: KeyQueue; slots: Slots; redis: RedisSettings; log: Log },
  ) {
    this.#worker = new ControllerWorker(kind.controller, { ...uses, onReconciled: () => {} });
  }

  async start(signal: AbortSignal): Promise<void> {
    const { objects, onChange } = this.kind;
    objects.watcher.onChange = (key, before, after) => {
      if (signal.aborted) return;
      const isEdit = after && (before?.uid !== after.uid || before.generation !== after.generation);
      if (after && !this.#isDone(after)) this.#startWorkers();
      if (isEdit && !this.#isDone(after)) this.uses.queue.addUrgent(key).catch(() => {});
      onChange?.(before, after)?.catch(() => {});
    };
    const timer = setInterval(() => this.sweep(), SWEEP_MS).unref();
    signal.addEventListener("abort", () => clearInterval(timer));
    await objects.watcher.start(signal);
    this.kind.onStart?.(signal);
  }

  sweep(): void {
    const keys = [...this.kind.objects.watcher.items].flatMap(([key, job]) => (this.#isDone(job) ? [] : key));
    if (keys.length) this.#startWorkers();
    this.uses.queue.addBackground(keys, "sweep").catch(() => {});
  }

  /** Lets running turns finish. */
  stop(): Promise<void> {
    this.uses.queue.drain().catch(() => {});
    return this.#worker.finish();
  }

  #isDone(job: Job<Spec, Status>): boolean {
    return job.status.observedGeneration === job.generation && this.kind.isAtRest(job);
  }

  #startWorkers(): void {
    if (this.#hasWorkers) return;
    this.#hasWorkers = true;
    const { queue, slots, redis } = this.uses;
    for (const lane of ["urgent", "background"] as const)
      queue.startWorker(lane, redis, () => slots.backgroundLimit, this.#worker.handle);
  }
}
