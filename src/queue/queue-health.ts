import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import type { Log } from "../shared/log.ts";
import { describeFailure, isRefusal } from "./redis.ts";
import { checkRedis } from "./redis-check.ts";

/** Its message says why, and what to do. */
export class RedisUnfit extends Error {}

interface Watched {
  whyStuck(): string | undefined;
  reconnect(): void;
}

const FIRST_CHECK_RETRY_MS = 100;
const LOOK_MS = 1000;
const LOOKS_PER_CHECK = 5;
/** Longer than the pause between a worker's checks for stalled jobs, so that a lasting refusal shows no gaps. */
const REFUSAL_LASTS_MS = 2500;

/** Whether this replica's jobs can be queued and are taken. The heartbeat of Claims only shows that Redis answers. */
export class QueueHealth {
  /** Jobs may have been lost. */
  onRecovery: () => void = () => {};
  readonly #workers: Watched[] = [];
  readonly #logged = new Set<string>();
  #flaw: string | undefined;
  #refusal: { cause: string; at: number } | undefined;
  #lastSeen: string | undefined;
  #mayHaveLostJobs = false;

  constructor(
    private readonly redis: Redis,
    private readonly prefix: string,
    private readonly log: Log,
  ) {}

  get outage(): string | undefined {
    const isRefused = this.#refusal && performance.now() - this.#refusal.at < REFUSAL_LASTS_MS;
    const refusal = isRefused ? this.#refusal?.cause : undefined;
    return this.#flaw ?? refusal ?? this.#workers.map((worker) => worker.whyStuck()).find(Boolean);
  }

  /** Waits for Redis, and throws RedisUnfit if it will not do. `isRedisAway` keeps one outage from being logged twice. */
  async start(signal: AbortSignal, isRedisAway: () => boolean): Promise<void> {
    let fitness = await this.#check();
    for (; !fitness; fitness = await this.#check()) await sleep(FIRST_CHECK_RETRY_MS);
    if (fitness.flaw) throw new RedisUnfit(fitness.flaw);
    if (!fitness.hasInfo) this.log.info({}, "Redis does not allow INFO; make sure its maxmemory-policy is noeviction");
    // The heartbeat is the first to find that Redis has vanished or moved, and the workers' connections share its fate.
    this.redis.on("close", () => {
      for (const worker of this.#workers) worker.reconnect();
    });
    void this.#keepLooking(signal, isRedisAway);
  }

  watch(worker: Watched): void {
    this.#workers.push(worker);
  }

  /** Runs a command that moves jobs, unless Redis is known to be unfit: a script that fails halfway is not undone. */
  async guard<Result>(command: () => Promise<Result>): Promise<Result> {
    if (this.#flaw) throw new RedisUnfit(this.#flaw);
    try {
      return await command();
    } catch (error) {
      this.noteError(error);
      throw error;
    }
  }

  noteError = (error: unknown): void => {
    // A refused password is a failure to connect, and ends with it.
    if (!isRefusal(error) || error.message.includes("WRONGPASS")) return;
    this.#refusal = { cause: describeFailure(error.message), at: performance.now() };
    this.#mayHaveLostJobs = true;
  };

  async #keepLooking(signal: AbortSignal, isRedisAway: () => boolean): Promise<void> {
    for (let looks = 1; ; looks++) {
      await sleep(LOOK_MS, undefined, { ref: false });
      if (signal.aborted) return;
      if (this.outage || looks % LOOKS_PER_CHECK === 0) await this.#checkAgain();
      if (!isRedisAway() || this.#flaw) await this.#look().catch(() => {});
    }
  }

  async #checkAgain(): Promise<void> {
    const fitness = await this.#check();
    if (!fitness || fitness.flaw === this.#flaw) return;
    this.#flaw = fitness.flaw;
    this.#refusal = undefined;
    this.#mayHaveLostJobs = true;
    // Now too, since this process may be restarted before Redis is mended.
    await this.#forgetQueuedKeys().catch(() => {});
  }

  async #look(): Promise<void> {
    const { outage } = this;
    // What is gone by the next look, such as a reconnection, is not worth a line.
    if (outage && outage === this.#lastSeen && !this.#logged.has(outage)) {
      this.#logged.add(outage);
      this.log.warn({ error: `Redis: ${outage}` }, "this replica cannot take jobs; syncs wait for it");
    }
    this.#lastSeen = outage;
    if (outage) return;
    if (this.#logged.size) this.log.info({}, "this replica takes jobs again");
    this.#logged.clear();
    if (!this.#mayHaveLostJobs) return;
    await this.#forgetQueuedKeys();
    this.#mayHaveLostJobs = false;
    this.onRecovery();
  }

  /** A script that failed halfway may have marked a key as queued with no job, and BullMQ would never queue it again. */
  async #forgetQueuedKeys(): Promise<void> {
    for await (const marks of this.redis.scanStream({ match: `${this.prefix}:*:de:*`, count: 1000 })) {
      if (marks.length) await this.redis.del(marks);
    }
  }

  #check = () => checkRedis(this.redis, this.prefix).catch(() => undefined);
}
