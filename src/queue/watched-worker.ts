import { setTimeout as sleep } from "node:timers/promises";
import { type Job, RedisConnection, Worker, type WorkerOptions } from "bullmq";
import type { Redis } from "ioredis";
import type { QueueHealth } from "./queue-health.ts";
import {
  connectPatiently,
  describeFailure,
  LONGEST_WAIT_FOR_JOB_MS,
  RECONNECT_MS,
  type RedisSettings,
} from "./redis.ts";
import { OLDEST_VERSION } from "./redis-check.ts";

// BullMQ's version check needs INFO, and one failure of it ends a worker for good. Without the check BullMQ assumes
// this version; with its own default, it would round each delay up to a whole second.
RedisConnection.minimumVersion = `${OLDEST_VERSION}.0`;

const LONGEST_SILENCE_MS = LONGEST_WAIT_FOR_JOB_MS + 3000;

/** A BullMQ worker that knows whether it takes jobs. An idle one asks Redis for a job anyway, and that is the proof. */
export class WatchedWorker extends Worker {
  readonly #connections: Redis[];
  readonly #health: QueueHealth;
  #connectionError = "not connected";
  #progressAt: number | undefined;
  #jobs = 0;

  constructor(
    name: string,
    process: (job: Job, token?: string) => Promise<void>,
    { redis, health, ...options }: Omit<WorkerOptions, "connection"> & { redis: RedisSettings; health: QueueHealth },
  ) {
    const connections = connectPatiently(redis);
    super(name, process, { ...options, connection: connections[0], skipVersionCheck: true });
    this.#connections = connections;
    this.#health = health;
    for (const connection of connections) {
      connection.on("error", ({ message }) => {
        this.#connectionError = describeFailure(message);
      });
      connection.on("ready", () => this.#progressAt !== undefined && this.#noteProgress());
    }
    this.on("error", health.noteError).on("closed", () => connections[0].disconnect());
    health.watch(this);
  }

  whyStuck(): string | undefined {
    if (this.#connections.some(({ status }) => status !== "ready")) return this.#connectionError;
    if (this.#progressAt === undefined) return "a worker has not begun to ask for jobs";
    const isSilent = this.#jobs < this.concurrency && performance.now() - this.#progressAt > LONGEST_SILENCE_MS;
    return isSilent ? "a worker with room has stopped asking for jobs" : undefined;
  }

  /** Commands that await a reply are sent again. */
  reconnect(): void {
    for (const { status, stream } of this.#connections) if (status === "ready") stream.destroy();
  }

  protected override async callProcessJob(job: Job, token: string, signal?: AbortSignal): Promise<unknown> {
    this.#jobs++;
    try {
      return await super.callProcessJob(job, token, signal);
    } finally {
      this.#jobs--;
      this.#noteProgress();
    }
  }

  protected override async moveToActive(token: string, name?: string): Promise<Job> {
    try {
      const job = await this.#health.guard(() => super.moveToActive(token, name));
      this.#noteProgress();
      return job;
    } catch (error) {
      // BullMQ would ask again at once, for as long as Redis refuses.
      await sleep(RECONNECT_MS);
      throw error;
    }
  }

  /** A worker that is woken again and again for jobs that are not yet due goes back to waiting, and asks for none. */
  protected override getBlockTimeout(blockUntil: number): number {
    this.#noteProgress();
    return super.getBlockTimeout(blockUntil);
  }

  #noteProgress(): void {
    this.#progressAt = performance.now();
  }
}
