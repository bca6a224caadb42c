import { generateKeyPairSync, randomBytes } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { freePort, type RunningProcess, run, startProcess } from "./process.ts";

/** etcd would take proxies and settings from the environment. */
const env = {};

export async function startEtcd(program: string, dir: string): Promise<{ url: string; server: RunningProcess }> {
  const url = `http://127.0.0.1:${await freePort()}`;
  const peerUrl = `http://127.0.0.1:${await freePort()}`;
  // etcd 3.6 dropped the prefix from this flag.
  const flagPrefix = /Version: 3\.[45]\./.test(await run(program, ["--version"], { env })) ? "experimental-" : "";
  const args = [
    `--data-dir=${join(dir, "etcd")}`,
    `--listen-client-urls=${url}`,
    `--advertise-client-urls=${url}`,
    `--listen-peer-urls=${peerUrl}`,
    `--initial-advertise-peer-urls=${peerUrl}`,
    `--initial-cluster=default=${peerUrl}`,
    `--${flagPrefix}watch-progress-notify-interval=1s`,
    // A lone member waits out one election before it serves.
    "--heartbeat-interval=20",
    "--election-timeout=100",
    "--unsafe-no-fsync",
  ];
  const server = startProcess(program, args, { env });
  await server.waitUntil(async () => (await fetch(`${url}/health`, { signal: AbortSignal.timeout(2000) })).ok);
  return { url, server };
}

const TOKEN_FILE = "tokens.csv";
const SIGNING_KEY_FILE = "service-account.key";

/** Writes what kube-apiserver needs into `dir`, and returns the administrator's token. */
export async function writeCredentials(dir: string): Promise<string> {
  const adminToken = randomBytes(24).toString("hex");
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  await writeFile(join(dir, TOKEN_FILE), `${adminToken},admin,admin,system:masters\n`);
  await writeFile(join(dir, SIGNING_KEY_FILE), privateKey.export({ type: "sec1", format: "pem" }));
  return adminToken;
}

/** kube-apiserver signs its own certificate, and leaves it in `dir` as apiserver.crt. */
export function apiServerArgs({ dir, port, etcdUrl }: { dir: string; port: number; etcdUrl: string }): string[] {
  return [
    `--etcd-servers=${etcdUrl}`,
    `--cert-dir=${dir}`,
    `--secure-port=${port}`,
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    // The default reconciler refuses to publish a loopback address.
    "--endpoint-reconciler-type=none",
    "--service-cluster-ip-range=10.96.0.0/16",
    "--authorization-mode=RBAC",
    `--token-auth-file=${join(dir, TOKEN_FILE)}`,
    "--service-account-issuer=https://kubernetes.default.svc",
    `--service-account-key-file=${join(dir, SIGNING_KEY_FILE)}`,
    `--service-account-signing-key-file=${join(dir, SIGNING_KEY_FILE)}`,
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
  ];
}

/** One context for each entry of `servers`; the first is current. */
export function renderKubeconfig(
  servers: Record<string, string>,
  caFile: string,
  user: { token: string } | { tokenFile: string },
): string {
  const entries = Object.entries(servers);
  return stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: entries.map(([name, server]) => ({ name, cluster: { server, "certificate-authority": caFile } })),
    users: [{ name: "local", user }],
    contexts: entries.map(([name]) => ({ name, context: { cluster: name, user: "local" } })),
    "current-context": entries[0]?.[0],
  });
}
