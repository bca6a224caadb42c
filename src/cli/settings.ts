import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import { createSecureContext } from "node:tls";
import type { ListenSettings } from "../api/server.ts";
import type { Selection } from "../kubernetes/clusters.ts";
import { parseSelector } from "../kubernetes/selector.ts";
import type { ManagerSettings } from "../manager/transport.ts";
import type { RedisSettings } from "../queue/redis.ts";
import { messageOf } from "../shared/log.ts";
import { parseInterval } from "../values/duration.ts";

export interface Settings {
  kubeconfig: string | undefined;
  manager: ManagerSettings;
  managerNamespace: string;
  redis: RedisSettings;
  listen: ListenSettings;
  resyncIntervalMs: number;
  concurrency: number;
  selection: Selection;
  /** Where a drill may make and remove ScyllaClusters. */
  drillNamespaces: string[];
  instance: string | undefined;
  onDelete: "pause" | "deregister";
  logLevel: string;
}

/** Its message names the variable. It never repeats a URL, which may hold a password. */
export class SettingError extends Error {}

const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "fatal", "silent"];
const NAMESPACE = /^[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?$/;
const LONGEST_DURATION_MS = 7 * 24 * 3_600_000;

export function readSettings(env: NodeJS.ProcessEnv): Settings {
  /** An empty variable is an unset one, as Compose and Helm leave them. */
  const optional = <Value>(name: string, parse: (text: string) => Value, fallback = ""): Value | undefined => {
    const text = env[name]?.trim() || fallback;
    try {
      return text ? parse(text) : undefined;
    } catch (error) {
      throw new SettingError(`${name}: ${messageOf(error)}`);
    }
  };
  const setting = <Value>(name: string, fallback: string, parse: (text: string) => Value) =>
    optional(name, parse, fallback) as Value;
  const keyPair = (certName: string, keyName: string) => {
    const [cert, key] = [optional(certName, pemFile), optional(keyName, pemFile)];
    if (!cert !== !key)
      throw new SettingError(`${cert ? keyName : certName}: must be set, since ${cert ? certName : keyName} is`);
    optional(certName, () => createSecureContext({ cert, key }));
    return { cert, key };
  };

  const redis = (): RedisSettings => {
    const url = setting("REDIS_URL", "redis://127.0.0.1:6379", redisUrl);
    const tls = {
      ca: optional("REDIS_CA_FILE", pemFile),
      servername: optional("REDIS_TLS_SERVER_NAME", serverName),
      ...keyPair("REDIS_CERT_FILE", "REDIS_KEY_FILE"),
    };
    if (Object.values(tls).some(Boolean) && !url.startsWith("rediss:"))
      throw new SettingError("REDIS_URL: must begin with rediss://, since a TLS setting for Redis is given");
    const addresses = optional("REDIS_SENTINELS", sentinelAddresses);
    if (addresses && (!env.REDIS_URL?.trim() || new URL(url).port))
      throw new SettingError("REDIS_URL: with REDIS_SENTINELS, expected the primary's name, as in redis://mymaster");
    const sentinel = addresses && {
      addresses,
      username: optional("REDIS_SENTINEL_USERNAME", String),
      password: optional("REDIS_SENTINEL_PASSWORD", String),
    };
    return { url, password: optional("REDIS_PASSWORD", () => env.REDIS_PASSWORD), tls, sentinel };
  };

  const watched = optional("WATCH_NAMESPACES", namespaces) ?? [];
  const drillNamespaces = optional("DRILL_NAMESPACES", namespaces) ?? [];
  const unwatched = watched.length ? drillNamespaces.find((name) => !watched.includes(name)) : undefined;
  if (unwatched) throw new SettingError(`DRILL_NAMESPACES: ${unwatched} must be in WATCH_NAMESPACES too`);
  const servesTls = keyPair("TLS_CERT_FILE", "TLS_KEY_FILE").cert !== undefined;
  const managerAt = setting("MANAGER_URL", "http://scylla-manager.scylla-manager.svc/api/v1", managerUrl);
  return {
    kubeconfig: optional("KUBECONFIG", String),
    manager: {
      url: managerAt,
      tls: { ca: optional("MANAGER_CA_FILE", pemFile), ...keyPair("MANAGER_CERT_FILE", "MANAGER_KEY_FILE") },
      writeTimeoutMs: setting("MANAGER_TIMEOUT", "2m", duration),
    },
    managerNamespace: setting("MANAGER_NAMESPACE", namespaceOfService(managerAt) ?? "scylla-manager", namespace),
    redis: redis(),
    listen: {
      host: setting("HOST", "127.0.0.1", String),
      port: setting("PORT", "8080", (text) => integer(text, 0, 65_535)),
      tls: servesTls
        ? { certFile: setting("TLS_CERT_FILE", "", String), keyFile: setting("TLS_KEY_FILE", "", String) }
        : undefined,
    },
    resyncIntervalMs: setting("RESYNC_INTERVAL", "1m", duration),
    concurrency: setting("CONCURRENCY", "128", (text) => integer(text, 1, 1024)),
    selection: {
      namespaces: watched,
      labelSelector: optional("LABEL_SELECTOR", (text) => parseSelector(text) && text) ?? "",
    },
    drillNamespaces,
    instance: optional("INSTANCE_ID", instanceId),
    onDelete: setting("ON_DELETE", "pause", (text) => oneOf(text, ["pause", "deregister"] as const)),
    logLevel: setting("LOG_LEVEL", "info", (text) => oneOf(text.toLowerCase(), LOG_LEVELS)),
  };
}

function refuse(text: string, expected: string): never {
  throw new Error(`${JSON.stringify(text)} is not valid; expected ${expected}`);
}

function url(text: string, ...protocols: string[]): URL {
  const parsed = URL.canParse(text) ? new URL(text) : undefined;
  if (parsed?.hostname && protocols.includes(parsed.protocol)) return parsed;
  throw new Error(`expected a URL that begins with ${protocols.join("// or ")}//`);
}

function redisUrl(text: string): string {
  const { href, username, password, pathname, hash } = url(text, "redis:", "rediss:");
  try {
    decodeURIComponent(`${username}:${password}`);
    if (/^\/?\d*$/.test(pathname) && !hash) return href;
  } catch {
    // A stray % has the same remedy as a / or a # that cut the URL in the wrong place.
  }
  throw new Error(
    "expected redis://user:password@host:port/number; percent-encode the password, or use REDIS_PASSWORD",
  );
}

function sentinelAddresses(text: string): { host: string; port: number }[] {
  return text.split(/[\s,]+/).map((address) => {
    const [, name, ipv6, port = "26379"] = /^(?:([\w.-]+)|\[([\da-f:]+)\])(?::(\d+))?$/i.exec(address) ?? [];
    const host = name ?? ipv6;
    // The text is not repeated, since a URL put here by mistake may hold a password.
    if (!host) throw new Error("expected host:port of each Sentinel, separated by commas");
    return { host, port: integer(port, 1, 65_535) };
  });
}

function serverName(text: string): string {
  return /^[\w.-]+$/.test(text) && !isIP(text) ? text : refuse(text, "a host name");
}

function managerUrl(text: string): string {
  const parsed = url(text, "http:", "https:");
  if (parsed.search || parsed.hash) throw new Error("expected a URL with no query, such as http://manager:5080/api/v1");
  // Manager serves nothing that we use outside this path.
  if (parsed.pathname === "/") parsed.pathname = "/api/v1";
  return parsed.href.replace(/\/+$/, "");
}

function duration(text: string): number {
  const expected = "a duration from 1s to 7d, such as 30s, 2m or 1h";
  try {
    const milliseconds = parseInterval(text) * 1000;
    if (milliseconds > 0 && milliseconds <= LONGEST_DURATION_MS) return milliseconds;
  } catch {
    // The parser's advice is about task intervals.
  }
  return refuse(text, expected);
}

function integer(text: string, min: number, max: number): number {
  const value = Number(text);
  return /^\d+$/.test(text) && value >= min && value <= max
    ? value
    : refuse(text, `a whole number from ${min} to ${max}`);
}

function oneOf<Choice extends string>(text: string, choices: readonly Choice[]): Choice {
  return choices.find((choice) => choice === text) ?? refuse(text, `one of ${choices.join(", ")}`);
}

function namespaceOfService(address: string): string | undefined {
  return /^[^.]+\.([^.]+)\.svc(?:\.|$)/.exec(new URL(address).hostname)?.[1];
}

function namespace(text: string): string {
  return NAMESPACE.test(text) ? text : refuse(text, "the name of a namespace");
}

function namespaces(text: string): string[] {
  const names = [...new Set(text.split(/[\s,]+/).filter(Boolean))].sort();
  const isValid = names.length > 0 && names.every((name) => NAMESPACE.test(name));
  return isValid ? names : refuse(text, "names of namespaces, separated by commas");
}

function instanceId(text: string): string {
  return /^[\w.-]{1,63}$/.test(text) ? text : refuse(text, "up to 63 letters, digits, dots, dashes and underscores");
}

function pemFile(path: string): Buffer {
  const content = readFileSync(path);
  if (!content.includes("-----BEGIN ")) throw new Error(`${path} is not a PEM file`);
  return content;
}
