import type { Redis } from "ioredis";
import { ACL_REMEDY, isRefusal } from "./redis.ts";

/** What the service sends, and what its scripts and BullMQ's call. */
export const NEEDED_COMMANDS = `bzpopmin del eval evalsha exists get hdel hexists hget hgetall hincrby hmget hmset hset
  incr lindex llen lpos lpush lrange lrem ltrim mget persist pexpire pttl rpop rpoplpush sadd scan scard set sismember
  smembers srem xadd xtrim zadd zcard zcount zpopmin zrange zrangebyscore zrem zremrangebyrank zremrangebyscore
  zrevrange zrevrangebyscore zscore`.split(/\s+/);

export const OLDEST_VERSION = "6.2";

// KEYS: two of different slots, which a cluster refuses. ARGV: commands. Returns those that this user may not run.
// acl_check_cmd, new in Redis 7, runs nothing but insists on a number of arguments that suits the command.
const FORBIDDEN = `
local forbidden, key = {}, KEYS[1]
if not redis.acl_check_cmd then return forbidden end
for _, command in ipairs(ARGV) do
  local suits, allowed
  for count = 4, 1, -1 do
    suits, allowed = pcall(redis.acl_check_cmd, command, unpack({ key, key, key, key }, 1, count))
    if suits then break end
  end
  if not (suits and allowed) then table.insert(forbidden, command) end
end
return forbidden`;

const CLUSTER = "Redis runs in cluster mode, which is not supported; use a single primary, with or without Sentinel";

export interface Fitness {
  /** Why the service cannot work with this Redis, and what to do. */
  flaw: string | undefined;
  /** Without INFO, the version and the eviction policy are not known. */
  hasInfo: boolean;
}

/** Writes nothing. Throws if Redis is away, or cannot tell just now. */
export async function checkRedis(redis: Redis, prefix: string): Promise<Fitness> {
  const info = await redis.info().catch((error) => {
    if (isRefusal(error) && /NOPERM|unknown command/.test(error.message)) return "";
    throw error;
  });
  return { flaw: flawInInfo(info) ?? (await flawInAccess(redis, prefix).catch(flawInRefusal)), hasInfo: info !== "" };
}

function flawInInfo(info: string): string | undefined {
  const field = (name: string) => new RegExp(`^${name}:(\\S+)`, "m").exec(info)?.[1];
  const mode = field("(?:redis|server)_mode");
  if (mode === "cluster") return CLUSTER;
  if (mode === "sentinel") {
    return "this is a Sentinel; put its address in REDIS_SENTINELS, and the primary's name in place of the URL's host";
  }
  const version = field("redis_version") ?? OLDEST_VERSION;
  if (Number.parseFloat(version) < Number(OLDEST_VERSION)) {
    return `Redis ${version} is too old; use ${OLDEST_VERSION} or later`;
  }
  // Claims expire, so the volatile policies would drop them too.
  const policy = field("maxmemory_policy") ?? "noeviction";
  if (policy === "noeviction" || field("maxmemory") === "0") return undefined;
  return `Redis's maxmemory-policy is ${policy}, so it may drop jobs and claims; set it to noeviction`;
}

async function flawInAccess(redis: Redis, prefix: string): Promise<string | undefined> {
  // When its own SELECT fails, ioredis carries on in database 0.
  if (redis.options.db) await redis.select(redis.options.db);
  const forbidden = (await redis.eval(FORBIDDEN, 2, `${prefix}:{a}`, `${prefix}:{b}`, ...NEEDED_COMMANDS)) as string[];
  return forbidden.length ? `Redis does not allow ${forbidden.join(", ").toUpperCase()}; ${ACL_REMEDY}` : undefined;
}

function flawInRefusal(error: unknown): string {
  const message = isRefusal(error) ? error.message : "";
  if (/CROSSSLOT|MOVED|CLUSTERDOWN|cluster mode/.test(message)) return CLUSTER;
  if (message.includes("NOPERM")) return `${message}; ${ACL_REMEDY}`;
  if (message.includes("unknown command")) return "this server runs no scripts; use a Redis primary that allows EVAL";
  if (message.includes("DB index")) return "Redis has no database of that number; use a lower one";
  throw error;
}
