import { isIP } from "node:net";
import { Redis, type RedisOptions } from "ioredis";

export interface RedisSettings {
  url: string;
  /** As it was given, with any white space around it. */
  password?: string;
  /** For a `rediss` URL. */
  tls?: { ca?: Buffer; cert?: Buffer; key?: Buffer; servername?: string };
  /** With these, the URL's host is the name under which they know the primary. */
  sentinel?: { addresses: { host: string; port: number }[]; username?: string; password?: string };
}

export class RedisUnavailable extends Error {}

export const RECONNECT_MS = 200;
const COMMAND_TIMEOUT_MS = 5000;
const SENTINEL_TIMEOUT_MS = 2000;
/** BullMQ asks for a job for up to ten seconds at a time, and gives up a second later. */
export const LONGEST_WAIT_FOR_JOB_MS = 12_000;

function routeOptions({ protocol, hostname }: URL, { tls: given, sentinel }: RedisSettings): RedisOptions {
  // Node sends no server name unless it is told to, and an address may not be one.
  const hostName = sentinel || isIP(hostname.replace(/^\[|\]$/g, "")) ? undefined : hostname;
  const tls = protocol === "rediss:" ? { ...given, servername: given?.servername ?? hostName } : undefined;
  if (!sentinel) return { tls };
  return {
    tls,
    name: hostname,
    sentinels: sentinel.addresses,
    sentinelUsername: sentinel.username,
    sentinelPassword: sentinel.password,
    sentinelTLS: tls,
    enableTLSForSentinelMode: tls !== undefined,
    sentinelCommandTimeout: SENTINEL_TIMEOUT_MS,
    sentinelRetryStrategy: () => RECONNECT_MS,
    sentinelReconnectStrategy: () => SENTINEL_TIMEOUT_MS,
    // After a planned failover, the old primary goes on taking writes for some seconds.
    failoverDetector: true,
    // The addresses of pods that are gone would pile up, and each would cost a timeout.
    updateSentinels: false,
  };
}

function connect(settings: RedisSettings, options: RedisOptions): Redis {
  const address = new URL(settings.url);
  const password = address.password ? "" : (settings.password ?? "");
  // As an option, it would lose to the empty password of a URL that names a user.
  address.password ||= encodeURIComponent(password.trim());
  const redis = new Redis(address.href, {
    retryStrategy: () => RECONNECT_MS,
    connectTimeout: COMMAND_TIMEOUT_MS,
    // A server that vanishes closes nothing, and TCP would take many minutes to give up on it.
    socketTimeout: COMMAND_TIMEOUT_MS,
    keepAlive: 5000,
    // It needs INFO. The heartbeat tells as well whether Redis takes writes.
    enableReadyCheck: false,
    // After a failover, the old primary answers writes with READONLY.
    reconnectOnError: ({ message }) => message.includes("READONLY"),
    ...routeOptions(address, settings),
    ...options,
  });
  if (password !== password.trim()) tryBothForms(redis, password);
  // The heartbeat reports an outage once; without a listener, ioredis prints each failed attempt.
  return redis.on("error", () => {});
}

/** A password file ends in a line feed, which some servers take as part of the password and others drop. */
function tryBothForms(redis: Redis, password: string): void {
  redis.on("error", ({ message }) => {
    if (!message.includes("WRONGPASS")) return;
    redis.options.password = redis.options.password === password ? password.trim() : password;
  });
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
  });

/** A worker's two connections. Their commands wait for Redis to come back, as BullMQ requires. */
export function connectPatiently(settings: RedisSettings): [commands: Redis, blocking: Redis] {
  const commands = connect(settings, { maxRetriesPerRequest: null });
  const blocking = connect(settings, { maxRetriesPerRequest: null, socketTimeout: LONGEST_WAIT_FOR_JOB_MS });
  // BullMQ waits for jobs on a duplicate, which would have the shorter timeout and none of our listeners.
  Object.assign(commands, { duplicate: () => blocking });
  return [commands, blocking];
}

/** Redis answered, and said no. */
export const isRefusal = (error: unknown): error is Error => error instanceof Error && error.name === "ReplyError";

export const ACL_REMEDY = "give its user the ACL in docs/redis.md";

const REMEDIES: [RegExp, string][] = [
  [/sentinels are unreachable/, "check the REDIS_SENTINEL settings, and that REDIS_URL's host is the primary's name"],
  [/WRONGPASS|NOAUTH/, "check REDIS_PASSWORD and the user in REDIS_URL"],
  [/altnames/, "set REDIS_TLS_SERVER_NAME to a name in the certificate"],
  [/certificate required/, "set REDIS_CERT_FILE and REDIS_KEY_FILE"],
  [/self.signed|unable to (verify|get)/, "set REDIS_CA_FILE to the authority that signed the certificate"],
  [/READONLY/, "REDIS_URL must lead to the primary"],
];

/** One text for one cause, however it showed, with the remedy where there is one. */
export function describeFailure(message: string): string {
  if (/^(Redis is unavailable: )?(Command timed out|Socket timeout|connect ETIMEDOUT)/.test(message)) {
    return "it does not answer";
  }
  // Redis 6 names the script and its line, and not the command.
  if (message.includes("executing the script can't run")) return `its ACL forbids a command (${ACL_REMEDY})`;
  const cause = message.replace(/^Redis is unavailable: /, "").replace(/\.? script: \w{40}.*/, "");
  const remedy = REMEDIES.find(([pattern]) => pattern.test(cause))?.[1];
  return remedy ? `${cause} (${remedy})` : cause;
}

/** ioredis's errors carry the command's arguments, and those of AUTH are a password. */
export function unavailable(error: unknown): never {
  const message = error instanceof Error ? error.message : String(error);
  throw new RedisUnavailable(
    `Redis is unavailable: ${message.replace(/^(Stream isn't writeable|Reached the max retries).*/, "not connected")}`,
  );
}
