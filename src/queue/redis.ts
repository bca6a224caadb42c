import { Redis, type RedisOptions } from "ioredis";

export interface RedisSettings {
  url: string;
  password?: string;
}

export class RedisUnavailable extends Error {}

export const RECONNECT_MS = 200;
const COMMAND_TIMEOUT_MS = 5000;

function connect({ url, password }: RedisSettings, options: RedisOptions): Redis {
  const address = new URL(url);
  // As an option, it would lose to the empty password of a URL that names a user.
  address.password ||= encodeURIComponent(password ?? "");
  const redis = new Redis(address.href, {
    retryStrategy: () => RECONNECT_MS,
    connectTimeout: COMMAND_TIMEOUT_MS,
    keepAlive: 5000,
    // After a failover, the old primary answers writes with READONLY.
    reconnectOnError: ({ message }) => message.startsWith("READONLY"),
    ...options,
  });
  // The heartbeat reports an outage once; without a listener, ioredis prints each failed attempt.
  return redis.on("error", () => {});
}

/** Its commands fail at once while Redis is away, and are never sent late. */
export const connectFailingFast = (settings: RedisSettings, connectionName: string): Redis =>
  connect(settings, {
    connectionName,
    enableAutoPipelining: true,
    enableOfflineQueue: false,
    maxRetriesPerRequest: 0,
    autoResendUnfulfilledCommands: false,
    commandTimeout: COMMAND_TIMEOUT_MS,
    socketTimeout: COMMAND_TIMEOUT_MS,
  });

/** Its commands wait for Redis to come back, as BullMQ's workers require. */
export const connectPatiently = (settings: RedisSettings): Redis => connect(settings, { maxRetriesPerRequest: null });

/** ioredis's errors carry the command's arguments, and those of AUTH are a password. */
export function unavailable(error: unknown): never {
  throw new RedisUnavailable(`Redis is unavailable: ${error instanceof Error ? error.message : error}`);
}
