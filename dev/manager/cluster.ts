import { createSecureContext } from "node:tls";
import { invalid } from "./errors.ts";
import { type Body, bodyJson, Struct } from "./go/json.ts";
import { asUuid, NIL_UUID, parseUuid } from "./go/scalars.ts";
import type { Release } from "./version.ts";

/** Kept apart from the cluster, in pairs, by the query parameter that deletes them. */
export const CREDENTIALS = {
  cql_creds: ["username", "password"],
  alternator_creds: ["alternator_access_key_id", "alternator_secret_access_key"],
  ssl_user_cert: ["ssl_user_cert_file", "ssl_user_key_file"],
} as const;

/** The certificate and its key are PEM in base64, as on the wire. */
export type Credentials = Partial<Record<(typeof CREDENTIALS)[keyof typeof CREDENTIALS][number], string>>;

export interface Cluster {
  id: string;
  name: string;
  labels: Record<string, string> | null;
  host: string;
  port?: number;
  auth_token: string;
  force_tls_disabled: boolean;
  force_non_ssl_session_port: boolean;
}

export interface ClusterRequest {
  cluster: Cluster;
  credentials: Credentials;
  withoutRepair: boolean;
}

function decodeCredentials(fields: Struct, release: Release): Credentials {
  const credentials: Credentials = {};
  for (const key of Object.values(CREDENTIALS).flat()) {
    if (key.startsWith("alternator") && !release.alternatorCredentials) continue;
    const isBytes = key.startsWith("ssl");
    const value = fields.string(key, isBytes ? "[]uint8" : "string");
    if (!value) continue;
    if (isBytes) checkBase64(value.replace(/[\r\n]/g, ""));
    credentials[key] = value;
  }
  return credentials;
}

function checkBase64(text: string): void {
  const good = /^(?:[A-Za-z\d+/]{4})*(?:[A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?/.exec(text)?.[0].length;
  if (good !== text.length) throw invalid(`illegal base64 data at input byte ${good}`);
}

export function decodeCluster(body: Body, release: Release): ClusterRequest {
  const fields = new Struct(bodyJson(body), "cluster.Cluster");
  return {
    cluster: {
      id: parseUuid(fields.string("id") ?? NIL_UUID),
      name: fields.string("name") ?? "",
      labels: (release.labels && fields.stringMap("labels")) || null,
      host: fields.string("host") ?? "",
      port: fields.integer("port") || undefined,
      auth_token: fields.string("auth_token") ?? "",
      force_tls_disabled: release.hostAndTlsFlags && fields.bool("force_tls_disabled"),
      force_non_ssl_session_port: release.hostAndTlsFlags && fields.bool("force_non_ssl_session_port"),
    },
    credentials: decodeCredentials(fields, release),
    withoutRepair: fields.bool("without_repair"),
  };
}

function keyPairProblem(certBase64: string, keyBase64 = ""): string | undefined {
  const [cert, key] = [certBase64, keyBase64].map((text) => Buffer.from(text, "base64"));
  if (!cert?.includes("-----BEGIN")) return "failed to find any PEM data in certificate input";
  if (!key?.includes("-----BEGIN")) return "failed to find any PEM data in key input";
  try {
    createSecureContext({ cert, key });
    return undefined;
  } catch {
    return "private key does not match public key";
  }
}

export function validateCluster({ cluster, credentials }: ClusterRequest): void {
  const problems = asUuid(cluster.name) ? ["name cannot be an UUID"] : [];
  const needBoth = (kind: keyof typeof CREDENTIALS, firstName: string, secondName: string) => {
    const [first, second] = CREDENTIALS[kind].map((key) => key in credentials);
    if (first !== second) problems.push(`missing ${first ? secondName : firstName}`);
  };
  needBoth("cql_creds", "user", "password");
  needBoth("alternator_creds", "alternator access key ID", "alternator secret access key");
  needBoth("ssl_user_cert", "SSL user cert", "SSL user key");
  const { ssl_user_cert_file: cert, ssl_user_key_file: key } = credentials;
  const keyPair = cert && keyPairProblem(cert, key);
  if (keyPair) problems.push(`invalid SSL user key pair: tls: ${keyPair}`);
  if (problems.length > 0) throw invalid(`invalid cluster: ${problems.join("; ")}`);
}

export function wireCluster(cluster: Cluster, release: Release): Partial<Cluster> {
  if (release.labels) return cluster;
  const unlabelled = { ...cluster, labels: undefined };
  if (release.hostAndTlsFlags) return unlabelled;
  return { ...unlabelled, host: "", force_tls_disabled: undefined, force_non_ssl_session_port: undefined };
}

/** The list shows that there are passwords, but nothing of a client certificate. */
export function maskedCredentials(credentials: Credentials, release: Release): Credentials {
  const keys = release.credentialsListed ? Object.keys(credentials) : [];
  return Object.fromEntries(keys.filter((key) => !key.startsWith("ssl")).map((key) => [key, "set"]));
}
