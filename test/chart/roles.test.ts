import { afterAll, beforeAll, expect, inject, onTestFinished, test } from "vitest";
import { startSimulator } from "../../dev/manager/simulator.ts";
import { bodyOf, ensureNamespace } from "../../dev/stack/api-client.ts";
import { clusterPath, createCluster, setToken } from "../../dev/stack/clusters.ts";
import { type Kube, startKubernetes } from "../../dev/stack/kubernetes.ts";
import { startRedis } from "../../dev/stack/redis.ts";
import { startScratchOperator } from "../../dev/stack/scratch-operator.ts";
import { startService } from "../../dev/stack/service.ts";
import { ALL_TABLES, objectsOf } from "../support/recovery.ts";
import { NIGHTLY } from "../support/stack.ts";
import { installedPodTemplate, plainEnv, release, SERVICE } from "./helm.ts";

let kube: Kube;

beforeAll(async () => {
  kube = await startKubernetes();
});
afterAll(() => kube?.close());

const get = async (path) => bodyOf(await kube.request("GET", path));

/** How many requests the API server has forbidden, to anyone. */
async function forbiddenCount() {
  return Number(/^authorization_attempts_total\{result="no-opinion"\} (\d+)/m.exec(await get("/metrics"))?.[1] ?? 0);
}

/** Runs the service as the installed Deployment would, with its account and settings, but on local addresses. */
async function startInstalledService(namespace, token) {
  const [redis, manager] = await Promise.all([startRedis(), startSimulator()]);
  const [container] = (await installedPodTemplate(kube, namespace, SERVICE)).spec.containers;
  const env = {
    ...plainEnv(container),
    KUBECONFIG: await kube.writeKubeconfig({ token }),
    MANAGER_URL: manager.url,
    REDIS_URL: redis.url,
    HOST: "127.0.0.1",
    PORT: undefined,
  };
  const service = await startService({ env, program: inject("program") });
  onTestFinished(async () => {
    await service.stop();
    await Promise.all([redis.close(), manager.close()]);
  });
  await service.waitUntil(service.isReady);
  for (const { httpGet } of [container.startupProbe, container.livenessProbe, container.readinessProbe]) {
    expect((await fetch(service.url + httpGet.path)).status).toBe(200);
  }
  return { manager, url: service.url };
}

test.for([
  { namespace: "listed", values: { watchNamespaces: ["listed"], instanceId: "a" }, secretsElsewhere: 403 },
  { namespace: "anywhere", values: {}, secretsElsewhere: 200 },
])("the chart's roles are enough for a cluster in $namespace", async ({ namespace, values, secretsElsewhere }) => {
  const home = `ops-${namespace}`;
  const key = `${namespace}/db`;
  await ensureNamespace(kube.request, namespace);
  await release(kube, "install", home, values);
  const token = await kube.serviceAccountToken(home, SERVICE);
  const forbiddenBefore = await forbiddenCount();
  const { manager, url } = await startInstalledService(home, token);

  const backups = [{ name: "nightly", cron: "0 3 * * *", location: ["s3:backups"] }];
  await createCluster(kube, { namespace, name: "db", backups });
  await expect.poll(async () => (await get(clusterPath(namespace, "db"))).status?.backups?.[0].id).toBeTruthy();
  await expect.poll(async () => (await get(`/api/v1/namespaces/${namespace}/events`)).items).not.toEqual([]);
  await expect.poll(async () => (await fetch(`${url}/metrics`)).text()).toContain("scylla_task_sync_task_verdict{");

  await setToken(kube, namespace, "db", "rotated");
  await expect.poll(() => manager.cluster(key)?.auth_token).toBe("rotated");

  const policies = `/apis/scylla-task-sync.dev/v1alpha1/namespaces/${namespace}/scyllataskpolicies`;
  const policy = {
    apiVersion: "scylla-task-sync.dev/v1alpha1",
    kind: "ScyllaTaskPolicy",
    metadata: { name: "db" },
    spec: {},
  };
  bodyOf(await kube.request("POST", policies, policy));
  await expect.poll(async () => (await get(`${policies}/db`)).status?.observedGeneration).toBe(1);

  const headers = { authorization: `Bearer ${kube.adminToken}` };
  expect((await fetch(`${url}/v1/clusters/${key}/resync?wait=true`, { method: "POST", headers })).status).toBe(200);

  bodyOf(await kube.request("DELETE", clusterPath(namespace, "db")));
  await expect.poll(() => manager.tasks(key).map((task) => Boolean(task.enabled))).toEqual([false]);
  expect(await forbiddenCount()).toBe(forbiddenBefore);

  const statusOf = async (method, path, body = undefined) => (await kube.request(method, path, body, { token })).status;
  expect(await statusOf("GET", "/api/v1/namespaces/default/secrets")).toBe(secretsElsewhere);
  expect(await statusOf("PATCH", clusterPath(namespace, "db"), {})).toBe(403);
  expect(await statusOf("DELETE", `/api/v1/namespaces/${namespace}/secrets/db-auth-token`)).toBe(403);
  expect(await statusOf("GET", "/apis/coordination.k8s.io/v1/leases")).toBe(403);
  expect(await forbiddenCount()).toBeGreaterThan(forbiddenBefore);
});

test("they are enough for a backup, a restore and a drill, and make or delete nothing outside the drills' namespace", async () => {
  const [prod, drills] = ["prod", "drills"];
  for (const namespace of [prod, drills]) await ensureNamespace(kube.request, namespace);
  await release(kube, "install", "ops", { watchNamespaces: [prod, drills], drills: { namespaces: [drills] } });
  const token = await kube.serviceAccountToken("ops", SERVICE);
  const forbiddenBefore = await forbiddenCount();
  const { manager } = await startInstalledService("ops", token);
  onTestFinished(startScratchOperator(kube, manager, drills).close);
  const site = { send: async (...request) => bodyOf(await kube.request(...request)) };
  async function complete(kind, namespace, spec) {
    const objects = objectsOf(site, kind, expect, namespace);
    await objects.create("it", spec);
    await objects.shows("it", "Succeeded");
  }

  manager.emptyDatabase("prod/new");
  const { spec } = await createCluster(kube, { namespace: prod, name: "new" });
  await createCluster(kube, { namespace: prod, name: "db", backups: [NIGHTLY] });
  await site.send("POST", `/apis/scylla-task-sync.dev/v1alpha1/namespaces/${prod}/scyllataskpolicies`, {
    apiVersion: "scylla-task-sync.dev/v1alpha1",
    kind: "ScyllaTaskPolicy",
    metadata: { name: "db" },
    spec: { allowRestoreTo: [drills] },
  });
  await expect.poll(() => manager.tasks("prod/db")).toHaveLength(1);
  await complete("ScyllaBackup", prod, { cluster: "db" });
  await complete("ScyllaRestore", prod, { cluster: "new", from: { cluster: "db" } });
  await complete("ScyllaRestoreDrill", drills, { from: { namespace: prod, cluster: "db" }, template: { spec } });
  expect(manager.loads()).toHaveLength(2 * ALL_TABLES.length);
  const claims = (namespace) => `/api/v1/namespaces/${namespace}/persistentvolumeclaims`;
  const drill = objectsOf(site, "ScyllaRestoreDrill", expect, drills);
  await expect.poll(async () => (await drill.read("it")).status.scratch).toBeUndefined();
  for (const path of [clusterPath(drills), claims(drills)]) expect((await get(path)).items).toEqual([]);
  expect(await forbiddenCount()).toBe(forbiddenBefore);

  const ours = (namespace, plural) => `/apis/scylla-task-sync.dev/v1alpha1/namespaces/${namespace}/${plural}`;
  for (const [method, path] of [
    ["POST", clusterPath(prod)],
    ["DELETE", clusterPath(prod, "db")],
    ["POST", ours(prod, "scyllarestores")],
    ["GET", claims(prod)],
    ["DELETE", `${claims(prod)}/data`],
    ["POST", ours(drills, "scyllarestoredrills")],
    ["DELETE", claims(drills)],
  ]) {
    const { status } = await kube.request(method, path, method === "POST" ? {} : undefined, { token });
    expect(status, `${method} ${path}`).toBe(403);
  }
});
