import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, expect, onTestFinished, vi } from "vitest";
import { startRedis } from "../../dev/stack/redis.ts";
import { KeyQueue } from "../../src/queue/key-queue.ts";
import { connectFailingFast } from "../../src/queue/redis.ts";
import { Slots } from "../../src/queue/slots.ts";
import { Throttle } from "../../src/queue/throttle.ts";

export const spyLog = () => ({ debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() });

export const newSlots = () => new Slots(new Throttle(16));

/** One Redis for a test file. */
export function useRedis() {
  const server = {};
  beforeAll(async () => void Object.assign(server, await startRedis()));
  afterAll(() => server.close?.());
  return server;
}

/** A connection as the service makes it, which ends with the test. */
export async function connect({ url }, name) {
  const redis = connectFailingFast({ url }, name);
  onTestFinished(() => redis.disconnect());
  await new Promise((resolve) => redis.once("ready", resolve));
  return redis;
}

/** Whoever awaits `passed` is held until `open` is called, or the test ends. */
export function gate() {
  let open;
  const passed = new Promise((resolve) => {
    open = resolve;
  });
  onTestFinished(() => open());
  return { passed, open };
}

/** Call it before `gate`: cleanups run in reverse, and a queue drains only when its jobs can end. */
export async function openQueue(server, { prefix = randomUUID(), name = "widgets" } = {}) {
  const redis = await connect(server, prefix);
  const queue = new KeyQueue(redis, prefix, name, spyLog());
  onTestFinished(() => queue.drain());

  /** The key of each job that Redis holds, whether it is delayed, due or running. */
  const jobs = async () => {
    const hashes = (await redis.keys(`${prefix}:${name}.*`)).filter((key) => /:\d+$/.test(key));
    return (await Promise.all(hashes.map((hash) => redis.hget(hash, "name")))).sort();
  };

  return {
    redis,
    prefix,
    queue,
    jobs,
    emptied: () => expect.poll(jobs).toEqual([]),
    work(handle, { lanes = ["urgent", "background"], concurrency = 1 } = {}) {
      for (const lane of lanes) queue.startWorker(lane, { url: server.url }, () => concurrency, handle);
    },
  };
}
