import { randomBytes } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse, stringify } from "yaml";
import {
  type ApiRequest,
  bodyOf,
  createApiClient,
  createIfAbsent,
  ensureNamespace,
  serverSideApply,
} from "./api-client.ts";
import { prepareApiServer, startEtcd } from "./control-plane.ts";
import { createTempDir, freePort, type RunningProcess, run, waitFor } from "./process.ts";
import { findPrograms } from "./programs.ts";

const OWN_CRD = fileURLToPath(new URL("../crds/scyllaclusters.yaml", import.meta.url));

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
  const adminToken = randomBytes(24).toString("hex");
  const etcd = await startEtcd(programs.etcd, dir);
  const launch = await prepareApiServer(programs["kube-apiserver"], { dir, port, etcdUrl: etcd.url, adminToken });
  let apiServer: RunningProcess | undefined;
  let client: ReturnType<typeof createApiClient> | undefined;

  const request: ApiRequest = async (...args) => {
    if (!client) throw new Error("kube-apiserver is stopped");
    return client.request(...args);
  };

  async function startApiServer() {
    if (apiServer) return;
    apiServer = launch();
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
    await writeFile(path, renderKubeconfig(server, caFile, tokenFile ? { tokenFile } : { token }), { mode: 0o600 });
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

function renderKubeconfig(server: string, caFile: string, user: KubeconfigOptions): string {
  return stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "local", cluster: { server, "certificate-authority": caFile } }],
    users: [{ name: "local", user }],
    contexts: [{ name: "local", context: { cluster: "local", user: "local" } }],
    "current-context": "local",
  });
}

async function applyCrd(request: ApiRequest, path: string): Promise<void> {
  const crd = parse(await readFile(path, "utf8"));
  await serverSideApply(request, `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${crd.metadata.name}`, crd);
  const { group, names, versions } = crd.spec;
  const version = versions.find((candidate: { storage: boolean }) => candidate.storage).name;
  await waitFor(`${crd.metadata.name} to be served`, async () => {
    const discovery = await request("GET", `/apis/${group}/${version}`);
    const isListed = discovery.body.resources?.some((resource: { name: string }) => resource.name === names.plural);
    return isListed && (await request("GET", `/apis/${group}/${version}/${names.plural}?limit=1`)).status === 200;
  });
}

async function serviceAccountToken(request: ApiRequest, namespace: string, name: string): Promise<string> {
  const accounts = `/api/v1/namespaces/${namespace}/serviceaccounts`;
  await ensureNamespace(request, namespace);
  await createIfAbsent(request, accounts, { metadata: { name } });
  const response = await request("POST", `${accounts}/${name}/token`, { spec: { expirationSeconds: 7 * 86_400 } });
  return bodyOf(response).status.token;
}
