import { Redis } from "ioredis";

export async function withRedis<Result>(url: string, use: (redis: Redis) => Promise<Result>): Promise<Result> {
  const redis = new Redis(url);
  try {
    return await use(redis);
  } finally {
    redis.disconnect();
  }
}

export const flushRedis = (url: string) => withRedis(url, (redis) => redis.flushall());

/** Stops the process of the local stack's Redis, with its connections open, until the returned function is called. */
export async function freezeRedis(url: string): Promise<() => void> {
  const pid = Number(/process_id:(\d+)/.exec(await withRedis(url, (redis) => redis.info("server")))?.[1]);
  process.kill(pid, "SIGSTOP");
  return () => void process.kill(pid, "SIGCONT");
}
