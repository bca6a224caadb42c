import { FAILSAFE_SCHEMA, load } from "js-yaml";
import type { ObjectName } from "../resources/names.ts";
import { keyOf } from "../resources/names.ts";
import type { Log } from "../shared/log.ts";
import { type KubernetesApi, KubernetesError, type ObjectMeta } from "./api.ts";
import { type Resource, resourcePath, Watcher } from "./watcher.ts";

const SECRETS: Resource = { root: "/api/v1", plural: "secrets" };
const OPERATOR_LABELS = "app.kubernetes.io/managed-by=scylla-operator";
const TOKEN_SUFFIX = "-auth-token";
const TOKEN_KEY = "auth-token.yaml";
const USE_LABEL = "scylla-task-sync.dev/use";

/** The Secret is missing, or is not as it should be. The message names it, and holds nothing of its data. */
export class SecretError extends Error {}

export interface SecretValues<Key extends string> {
  /** Changes with the data, and tells nothing about it. */
  version: string;
  /** In base64, as Kubernetes holds them. */
  data: Record<Key, string>;
}

interface RawSecret {
  metadata: ObjectMeta;
  data?: Record<string, string>;
}

const versionOf = ({ metadata }: RawSecret): string => `${metadata.uid}/${metadata.resourceVersion}`;

export const decodeSecret = (base64: string): string => Buffer.from(base64, "base64").toString();

export const clusterKeyOfToken = (secretKey: string): string => secretKey.slice(0, -TOKEN_SUFFIX.length);

export class Secrets {
  /** The version of each token Secret. Their data is never listed or kept. */
  readonly watcher: Watcher<RawSecret, string>;

  constructor(
    private readonly api: KubernetesApi,
    namespaces: string[],
    log: Log,
  ) {
    const trim = (raw: RawSecret) => (raw.metadata.name.endsWith(TOKEN_SUFFIX) ? versionOf(raw) : undefined);
    const options = { resource: SECRETS, namespaces, labelSelector: OPERATOR_LABELS, metadataOnly: true, trim };
    this.watcher = new Watcher(api, options, log);
  }

  /** Undefined where the watch cannot tell. */
  tokenVersion(cluster: ObjectName): string | undefined {
    return this.watcher.outageIn(cluster.namespace) ? undefined : this.watcher.items.get(keyOf(cluster) + TOKEN_SUFFIX);
  }

  async readToken({ namespace, name }: ObjectName): Promise<{ version: string; token: string }> {
    const secret = { namespace, name: name + TOKEN_SUFFIX };
    const { version, data } = pick(await this.#read(secret), [TOKEN_KEY]);
    const token = parseToken(decodeSecret(data[TOKEN_KEY]));
    if (!token) throw new SecretError(`Secret ${keyOf(secret)} has no YAML field auth_token in its key ${TOKEN_KEY}`);
    return { version, token };
  }

  /** Whoever can write a policy must not be able to send out any Secret of its namespace. */
  async readForPolicy<Key extends string>(name: ObjectName, keys: Key[]): Promise<SecretValues<Key>> {
    const secret = await this.#read(name);
    if (secret.metadata.labels?.[USE_LABEL] !== "true") {
      throw new SecretError(`Secret ${keyOf(name)} is not used, because it lacks the label ${USE_LABEL}: "true"`);
    }
    return pick(secret, keys);
  }

  async #read(name: ObjectName): Promise<RawSecret> {
    const secret = await this.api.find<RawSecret>(resourcePath(SECRETS, name.namespace, name.name)).catch((error) => {
      if (!(error instanceof KubernetesError)) throw error;
      throw new KubernetesError(`Secret ${keyOf(name)} cannot be read: ${error.message}`, error.status);
    });
    if (!secret) throw new SecretError(`Secret ${keyOf(name)} is not found`);
    return secret;
  }
}

function pick<Key extends string>(secret: RawSecret, keys: Key[]): SecretValues<Key> {
  const { namespace, name } = secret.metadata;
  const missing = keys.find((key) => !secret.data?.[key]);
  if (missing) throw new SecretError(`Secret ${namespace}/${name} has no value for the key ${missing}`);
  return { version: versionOf(secret), data: secret.data as Record<Key, string> };
}

function parseToken(yaml: string): string | undefined {
  try {
    // The failsafe schema keeps a token of digits a string.
    const token = (load(yaml, { schema: FAILSAFE_SCHEMA }) as { auth_token?: unknown } | undefined)?.auth_token;
    return typeof token === "string" ? token : undefined;
  } catch {
    // The parser's message would quote the token.
    return undefined;
  }
}
