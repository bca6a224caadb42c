import { withRedis } from "../../dev/soak/redis-faults.ts";
import { readStored } from "../../src/controllers/cluster/state.ts";

/** What the last sync of a cluster left in Redis for the next, such as the reason to hold a write back. */
export const storedState = (redis, key) =>
  withRedis(redis.url, async (client) => {
    const [name] = await client.keys(`*:memory:${key}`);
    return (name && readStored(await client.get(name))) || {};
  });
