import { generateKeyPairSync } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { freePort, type RunningProcess, run, startProcess } from "./process.ts";

/** Go programs take proxies, and etcd its settings, from the environment; they get none of it. */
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

export interface ApiServerSettings {
  dir: string;
  port: number;
  etcdUrl: string;
  adminToken: string;
}

/** Writes kube-apiserver's credentials, and returns a function that starts it. It makes `dir`/apiserver.crt itself. */
export async function prepareApiServer(program: string, settings: ApiServerSettings): Promise<() => RunningProcess> {
  const { dir, port, etcdUrl, adminToken } = settings;
  const tokenFile = join(dir, "tokens.csv");
  const signingKey = join(dir, "service-account.key");
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  await writeFile(tokenFile, `${adminToken},admin,admin,system:masters\n`);
  await writeFile(signingKey, privateKey.export({ type: "sec1", format: "pem" }));
  const args = [
    `--etcd-servers=${etcdUrl}`,
    `--cert-dir=${dir}`,
    `--secure-port=${port}`,
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    // The default reconciler refuses to publish a loopback address.
    "--endpoint-reconciler-type=none",
    "--service-cluster-ip-range=10.96.0.0/16",
    "--authorization-mode=RBAC",
    `--token-auth-file=${tokenFile}`,
    "--service-account-issuer=https://kubernetes.default.svc",
    `--service-account-key-file=${signingKey}`,
    `--service-account-signing-key-file=${signingKey}`,
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
  ];
  return () => startProcess(program, args, { env });
}
