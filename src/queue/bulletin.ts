import { randomUUID } from "node:crypto";
import type { Redis } from "ioredis";

const LOOK_MS = 500;
const POST_LASTS_MS = 5000;

/** Passes a piece of news to the other replicas, if Redis is there. It is a key, so that the ACL needs no channels. */
export class Bulletin {
  #seen: string | undefined;

  constructor(
    private readonly redis: Redis,
    private readonly key: string,
  ) {}

  post(news: string): void {
    this.#seen = `${randomUUID()} ${news}`;
    this.redis.set(this.key, this.#seen, "PX", POST_LASTS_MS).catch(() => {});
  }

  /** Each post of another replica is heard once. */
  listen(hear: (news: string) => void): void {
    setInterval(async () => {
      const post = await this.redis.get(this.key).catch(() => null);
      if (!post || post === this.#seen) return;
      this.#seen = post;
      hear(post.slice(post.indexOf(" ") + 1));
    }, LOOK_MS).unref();
  }
}
