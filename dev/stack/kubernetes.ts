import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type ApiRequest, bodyOf, createApiClient, createIfAbsent, ensureNamespace } from "./api-client.ts";
import { apiServerArgs, renderKubeconfig, startEtcd, writeCredentials } from "./control-plane.ts";
import { applyCrd, OWN_CRD } from "./manifests.ts";
import { createTempDir, freePort, type RunningProcess, run, startProcess } from "./process.ts";
import { findPrograms } from "./programs.ts";

export interface KubeconfigOptions {
  /** With neither `token` nor `tokenFile`, the administrator's token. */
  token?: string;
  tokenFile?: string;
  /** Another address for the API server, such as a proxy's. */
  server?: string;
}

export interface Kube {
  url: string;
  caFile: string;
  /** A temporary directory, removed on close. */
  dir: string;
  /** Path of the administrator's kubeconfig. */
  kubeconfig: string;
  adminToken: string;
  request: ApiRequest;
  kubectl(args: string[], input?: string): Promise<string>;
  /** Creates or updates the CRD in a file, and waits until it is served. */
  applyCrd(path: string): Promise<void>;
  /** A new token for a service account. Creates the namespace and the account if absent. */
  serviceAccountToken(namespace: string, name: string): Promise<string>;
  writeKubeconfig(options?: KubeconfigOptions): Promise<string>;
  /** Kills kube-apiserver; etcd keeps the data. */
  stopApiServer(): Promise<void>;
  startApiServer(): Promise<void>;
  close(): Promise<void>;
}

/** Starts etcd and kube-apiserver on loopback. `crd` is the ScyllaCluster CRD to install, or false for none. */
export async function startKubernetes(options: { crd?: string | false } = {}): Promise<Kube> {
  const programs = await findPrograms(["etcd", "kube-apiserver", "kubectl"]);
  const tempDir = await createTempDir("kube");
  const dir = tempDir.path;
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  const caFile = join(dir, "apiserver.crt");
  const adminToken = await writeCredentials(dir);
  const etcd = await startEtcd(programs.etcd, dir);
  let apiServer: RunningProcess | undefined;
  let client: ReturnType<typeof createApiClient> | undefined;

  const request: ApiRequest = async (...args) => {
    if (!client) throw new Error("kube-apiserver is stopped");
    return client.request(...args);
  };

  async function startApiServer() {
    if (apiServer) return;
    apiServer = startProcess(programs["kube-apiserver"], apiServerArgs({ dir, port, etcdUrl: etcd.url }), { env: {} });
    await apiServer.waitUntil(async () => {
      const ca = await readFile(caFile, "utf8");
      if (!ca) return false;
      client ??= createApiClient(url, ca, adminToken);
      return (await request("GET", "/readyz")).status === 200;
    });
  }

  async function stopApiServer() {
    await apiServer?.stop();
    await client?.close();
    apiServer = client = undefined;
  }

  async function close() {
    await stopApiServer();
    await etcd.server.stop();
    await tempDir.remove();
  }

  let kubeconfigCount = 0;
  async function writeKubeconfig({ token = adminToken, tokenFile, server = url }: KubeconfigOptions = {}) {
    const path = join(dir, `kubeconfig${kubeconfigCount++ || ""}`);
    await writeFile(path, renderKubeconfig({ local: server }, caFile, tokenFile ? { tokenFile } : { token }), {
      mode: 0o600,
    });
    return path;
  }

  const kubeconfig = await writeKubeconfig();
  const kube: Kube = {
    url,
    caFile,
    dir,
    kubeconfig,
    adminToken,
    request,
    kubectl: (args, input) =>
      run(programs.kubectl, [`--kubeconfig=${kubeconfig}`, `--cache-dir=${join(dir, "cache")}`, ...args], { input }),
    applyCrd: (path) => applyCrd(request, path),
    serviceAccountToken: (namespace, name) => serviceAccountToken(request, namespace, name),
    writeKubeconfig,
    stopApiServer,
    startApiServer,
    close,
  };

  try {
    await startApiServer();
    // The uid of kube-system is the service's default INSTANCE_ID, and readiness does not wait for that namespace.
    await Promise.all(["kube-system", "default"].map((name) => ensureNamespace(request, name)));
    const crd = options.crd ?? (process.env.SCYLLACLUSTER_CRD || OWN_CRD);
    if (crd) await kube.applyCrd(crd);
    return kube;
  } catch (error) {
    await close();
    throw error;
  }
}

async function serviceAccountToken(request: ApiRequest, namespace: string, name: string): Promise<string> {
  const accounts = `/api/v1/namespaces/${namespace}/serviceaccounts`;
  await ensureNamespace(request, namespace);
  await createIfAbsent(request, accounts, { metadata: { name } });
  const response = await request("POST", `${accounts}/${name}/token`, { spec: { expirationSeconds: 7 * 86_400 } });
  return bodyOf(response).status.token;
}
