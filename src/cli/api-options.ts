import type { Kind } from "../resources/kind.ts";
import type { ObjectName } from "../resources/names.ts";
import { parseKey } from "../resources/names.ts";
import { SCYLLA_CLUSTER } from "../resources/scylla-cluster.ts";
import { messageOf } from "../shared/log.ts";
import { isLoopback } from "../shared/loopback.ts";

/** The flags of the subcommands that call the REST API. */
export interface ApiOptions {
  namespace?: string;
  allNamespaces?: boolean;
  output?: "json" | "wide" | "yaml";
  server?: string;
  token?: string;
  kubeconfig?: string;
  certificateAuthority?: string;
  requestTimeout: string;
}

/** 1 is for a command that could not do its work. */
export const EXIT = { fine: 0, trouble: 2, changes: 3 } as const;

const DEFAULT_SERVER = "http://127.0.0.1:8080";
const GIVE_A_TOKEN = "pass --token or set SCYLLA_TASK_SYNC_TOKEN";
const MAKE_A_TOKEN = `make one with \`kubectl create token SERVICE_ACCOUNT\`, and ${GIVE_A_TOKEN}`;

/** Loaded only when needed, since the Kubernetes library takes longer to load than a request takes. */
const loadCredentials = () => import("../kubernetes/credentials.ts");

const kubeconfigOf = (options: ApiOptions, env: NodeJS.ProcessEnv) => options.kubeconfig || env.KUBECONFIG || undefined;

const isMissingFile = (error: unknown) => (error as NodeJS.ErrnoException).code === "ENOENT";

export function chooseServer(options: ApiOptions, env = process.env): URL {
  const text = options.server || env.SCYLLA_TASK_SYNC_URL || DEFAULT_SERVER;
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new Error(`${options.server ? "--server" : "SCYLLA_TASK_SYNC_URL"} is not a URL such as ${DEFAULT_SERVER}`);
}

export async function chooseToken(server: URL, options: ApiOptions, env = process.env): Promise<string> {
  const given = options.token ?? (env.SCYLLA_TASK_SYNC_TOKEN || undefined);
  // An empty flag is a script's failed `kubectl create token`, and must not fall back to a mightier token.
  if (given?.trim() === "") throw new Error(`the token is empty; ${MAKE_A_TOKEN}`);
  if (given && /[^!-~]/.test(given.trim())) throw new Error("the token is not one word of ASCII; pass the token alone");
  if (given) return given.trim();

  if (server.protocol === "http:" && !isLoopback(server.hostname)) {
    const remedy = `use HTTPS or kubectl port-forward, or ${GIVE_A_TOKEN}`;
    throw new Error(`the kubeconfig's token is not sent in clear to ${server.host}; ${remedy}`);
  }
  const { readCredentials } = await loadCredentials();
  const { headers, tls } = await readCredentials(kubeconfigOf(options, env)).catch((error) => {
    throw new Error(`no token can be read from the kubeconfig (${messageOf(error)}); ${GIVE_A_TOKEN}`);
  });
  const token = /^Bearer (.+)/.exec(headers.authorization ?? "")?.[1];
  if (token) return token;
  const lack = tls.cert ? "has only a client certificate, and the service needs a token" : "has no token";
  throw new Error(`the kubeconfig's user ${lack}; ${MAKE_A_TOKEN}`);
}

export async function chooseNamespace(options: ApiOptions, env = process.env): Promise<string> {
  if (options.namespace) return options.namespace;
  const { loadKubeconfig } = await loadCredentials();
  try {
    const config = loadKubeconfig(kubeconfigOf(options, env));
    return config.getContextObject(config.currentContext)?.namespace || "default";
  } catch (error) {
    if (isMissingFile(error) && !options.kubeconfig) return "default";
    throw new Error(`no namespace can be read from the kubeconfig (${messageOf(error)}); pass -n`);
  }
}

/** Undefined for all namespaces. */
export const chooseScope = async (options: ApiOptions): Promise<string | undefined> =>
  options.allNamespaces ? undefined : chooseNamespace(options);

/** From `NAME`, or from `NAMESPACE/NAME` as messages and Manager spell it. */
export async function chooseObject({ kind }: Kind, argument: string, options: ApiOptions): Promise<ObjectName> {
  if (options.allNamespaces) throw new Error(`a ${kind} cannot be named across all namespaces; use -n, not -A`);
  const key = argument.includes("/") ? argument : `${await chooseNamespace(options)}/${argument}`;
  const name = parseKey(key);
  if (!name) throw new Error(`no ${kind} can have the namespace and name ${JSON.stringify(key)}`);
  requireNamespace(name, options);
  return name;
}

export const chooseCluster = (argument: string, options: ApiOptions): Promise<ObjectName> =>
  chooseObject(SCYLLA_CLUSTER, argument, options);

export function requireNamespace({ namespace, name }: ObjectName, options: ApiOptions): void {
  if (!options.namespace || options.namespace === namespace) return;
  throw new Error(`${name} is in the namespace ${namespace}, but -n says ${options.namespace}`);
}
