import type { Redis } from "ioredis";
import { parseJson } from "../shared/json.ts";

const MOST_BYTES = 2 ** 21;

/** Values that all replicas share, and that cost only time to work out again. So a failure of Redis is a miss. */
export class SharedCache {
  constructor(
    private readonly redis: Redis,
    private readonly prefix: string,
  ) {}

  async read<Value>(key: string): Promise<Value | undefined> {
    const text = await this.redis.get(`${this.prefix}:${key}`).catch(() => null);
    return text ? parseJson<Value>(text) : undefined;
  }

  async write(key: string, value: unknown, lastsMs: number): Promise<void> {
    const text = JSON.stringify(value);
    if (text.length <= MOST_BYTES) await this.redis.set(`${this.prefix}:${key}`, text, "PX", lastsMs).catch(() => {});
  }
}
