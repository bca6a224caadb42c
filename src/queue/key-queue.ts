import { DelayedError, type Job, type JobsOptions, Queue } from "bullmq";
import type { Redis } from "ioredis";
import { type Log, messageOf } from "../shared/log.ts";
import { CLAIM_LASTS_MS } from "./claims.ts";
import { QueueHealth } from "./queue-health.ts";
import { RECONNECT_MS, type RedisSettings, unavailable } from "./redis.ts";
import { WatchedWorker } from "./watched-worker.ts";

/** "busy": the key cannot be worked on just now, and is offered again in a moment. */
export type Handler = (key: string, urgent: boolean) => Promise<"done" | "busy">;

const BACKGROUND_PRIORITY = { behind: 1, sweep: 2 };
const BATCH_SIZE = 100;
const BUSY_DELAY_MS = 250;
const STALLED_CHECK_MS = 2000;

/**
 * Two BullMQ queues whose jobs are named for a key and carry nothing else. Edits have a queue to themselves, so that
 * they never wait for a worker that background jobs have filled. A key waits at most once in each.
 */
export class KeyQueue {
  readonly #urgent: Queue;
  readonly #background: Queue;
  #workers: WatchedWorker[] = [];

  constructor(
    private readonly connection: Redis,
    private readonly prefix: string,
    private readonly name: string,
    private readonly log: Log,
    readonly health = new QueueHealth(connection, prefix, log),
  ) {
    const open = (lane: string) =>
      new Queue(`${name}.${lane}`, {
        connection,
        prefix,
        defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
        // If its one try failed, every later call would fail too. QueueHealth checks the version.
        skipVersionCheck: true,
        streams: { events: { maxLen: 100 } },
      }).on("error", () => {});
    this.#urgent = open("urgent");
    this.#background = open("background");
  }

  /** For another kind's keys. */
  sibling(name: string): KeyQueue {
    return new KeyQueue(this.connection, this.prefix, name, this.log, this.health);
  }

  /** If the key is being worked on, it is worked on once more. */
  async addUrgent(key: string): Promise<void> {
    await this.health
      .guard(() => this.#urgent.add(key, null, { deduplication: { id: key, keepLastIfActive: true } }))
      .catch(unavailable);
  }

  async addBackground(keys: string[], rank: keyof typeof BACKGROUND_PRIORITY): Promise<void> {
    const options = (key: string): JobsOptions => ({ priority: BACKGROUND_PRIORITY[rank], deduplication: { id: key } });
    for (let from = 0; from < keys.length; from += BATCH_SIZE) {
      const jobs = keys.slice(from, from + BATCH_SIZE).map((key) => ({ name: key, data: null, opts: options(key) }));
      await this.health.guard(() => this.#background.addBulk(jobs)).catch(unavailable);
    }
  }

  /** A job of its own, since one that waited under the key's id would swallow what came meanwhile. */
  async addRetry(key: string, delayMs: number): Promise<void> {
    const deduplication = { id: `retry/${key}`, replace: true, keepLastIfActive: true };
    const options = { delay: Math.max(1, Math.ceil(delayMs)), priority: BACKGROUND_PRIORITY.behind, deduplication };
    await this.health.guard(() => this.#background.add(key, null, options)).catch(unavailable);
  }

  /** Jobs that are due and not yet begun. */
  async depth(): Promise<number> {
    const count = (queue: Queue) => queue.getJobCountByTypes("waiting", "prioritized");
    const [urgent, background] = await Promise.all([count(this.#urgent), count(this.#background)]).catch(unavailable);
    return urgent + background;
  }

  startWorker(lane: "urgent" | "background", redis: RedisSettings, concurrency: () => number, handle: Handler): void {
    const process = async (job: Job, token?: string) => {
      const result = await handle(job.name, lane === "urgent");
      worker.concurrency = concurrency();
      if (result === "done") return;
      await job.moveToDelayed(Date.now() + BUSY_DELAY_MS, token);
      throw new DelayedError();
    };
    const worker: WatchedWorker = new WatchedWorker(`${this.name}.${lane}`, process, {
      redis,
      health: this.health,
      prefix: this.prefix,
      concurrency: concurrency(),
      // With the defaults, a killed replica's jobs would wait for up to a minute, and be dropped the second time.
      lockDuration: CLAIM_LASTS_MS,
      stalledInterval: STALLED_CHECK_MS,
      maxStalledCount: 1000,
      runRetryDelay: RECONNECT_MS,
    });
    worker.on("error", (error) => this.log.debug({ error: messageOf(error) }, "queue error"));
    this.#workers.push(worker);
  }

  /** Takes no more jobs. Resolves when those that were taken are finished, which needs Redis. */
  async drain(): Promise<void> {
    await Promise.all(this.#workers.map((worker) => worker.close()));
  }
}
