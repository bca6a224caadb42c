import { X509Certificate } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import type { RequestOptions } from "node:https";
import { isIPv6 } from "node:net";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import tls, { type PeerCertificate } from "node:tls";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { load, YAMLException } from "js-yaml";

export interface Credentials {
  server: string;
  tls: Pick<RequestOptions, "ca" | "cert" | "key" | "servername" | "rejectUnauthorized" | "checkServerIdentity">;
  headers: Record<string, string>;
}

export type CredentialSource = () => Promise<Credentials>;

const SERVICE_ACCOUNT_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token";

export function loadKubeconfig(kubeconfig: string | undefined): KubeConfig {
  const config = new KubeConfig();
  if (!kubeconfig && existsSync(SERVICE_ACCOUNT_TOKEN)) config.loadFromCluster();
  else {
    const files = (kubeconfig ?? join(homedir(), ".kube", "config")).split(delimiter).filter(Boolean);
    for (const file of files) config.mergeConfig(readKubeconfig(file), Boolean(config.currentContext));
  }
  return config;
}

/** Each call reads the files afresh, since tokens and certificates rotate. */
export async function readCredentials(kubeconfig: string | undefined): Promise<Credentials> {
  const config = loadKubeconfig(kubeconfig);
  const cluster = config.getCurrentCluster();
  if (!cluster) throw new Error("the kubeconfig has no current context with a cluster");
  if (cluster.proxyUrl) throw new Error("the kubeconfig's proxy-url is not supported; use kubectl proxy instead");

  const options: RequestOptions = { headers: {} };
  await config.applyToHTTPSOptions(options);
  const { ca, cert, key, servername, rejectUnauthorized } = options;
  const headers = Object.entries(options.headers ?? {}).map(([name, value]) => [name.toLowerCase(), `${value}`.trim()]);
  return {
    server: cluster.server,
    tls: { ca, cert, key, servername, rejectUnauthorized: rejectUnauthorized ?? true, checkServerIdentity },
    headers: Object.fromEntries(headers),
  };
}

/** An IPv6 pod knows the API server by its address, which Node.js 22.23 and 24.17 fail to find in a certificate. */
function checkServerIdentity(host: string, certificate: PeerCertificate): Error | undefined {
  if (isIPv6(host) && new X509Certificate(certificate.raw).checkIP(host)) return undefined;
  return tls.checkServerIdentity(host, certificate);
}

function readKubeconfig(file: string): KubeConfig {
  let document: { users?: { user?: Record<string, unknown> }[] };
  try {
    document = load(readFileSync(file, "utf8")) ?? {};
  } catch (error) {
    // The parser's own message quotes the lines around the fault, which may hold a token.
    throw error instanceof YAMLException ? new Error(`${file}, line ${error.mark.line + 1}: ${error.reason}`) : error;
  }
  // The library ignores kubectl's `tokenFile`.
  for (const { user } of document.users ?? []) {
    if (typeof user?.tokenFile === "string") user.token = readFileSync(resolve(dirname(file), user.tokenFile), "utf8");
  }
  const config = new KubeConfig();
  config.loadFromString(JSON.stringify(document));
  config.makePathsAbsolute(dirname(file));
  return config;
}
