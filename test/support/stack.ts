import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, inject } from "vitest";
import { startSimulator } from "../../dev/manager/simulator.ts";
import { clusterPath, createCluster, setToken } from "../../dev/stack/clusters.ts";
import { startKubernetes } from "../../dev/stack/kubernetes.ts";
import { CHART_CRDS, manifestsIn } from "../../dev/stack/manifests.ts";
import { startRedis } from "../../dev/stack/redis.ts";
import { startService } from "../../dev/stack/service.ts";

export const POLICY_CRD = "deploy/chart/crds/scyllataskpolicies.yaml";
export const NIGHTLY = { name: "nightly", cron: "0 3 * * *", location: ["s3:vault"] };
export const WEEKLY = { name: "weekly", cron: "0 5 * * 0" };

/** One kube-apiserver and one Redis for a test file. */
export function useStack({ policies = false, jobs = false } = {}) {
  const stack = {};
  beforeAll(async () => {
    [stack.kube, stack.redis] = await Promise.all([startKubernetes(), startRedis()]);
    const crds = jobs ? await manifestsIn(CHART_CRDS) : policies ? [POLICY_CRD] : [];
    await Promise.all(crds.map(stack.kube.applyCrd));
  });
  afterAll(() => Promise.all([stack.kube?.close(), stack.redis?.close()]));
  return stack;
}

/**
 * A namespace, a Manager and an instance id for one test, so that the tests of a file can run at once.
 * `context` is the test's own; what is started here ends with it.
 */
export async function openSite(stack, { onTestFinished, expect }, simulatorOptions) {
  const { kube } = stack;
  const namespace = `test-${randomUUID().slice(0, 8)}`;
  const manager = await startSimulator(simulatorOptions);
  const services = [];
  onTestFinished(async ({ task }) => {
    await Promise.all(services.map((service) => service.stop("SIGKILL")));
    await manager.close();
    if (task.result?.state === "fail") for (const service of services) console.log(service.output().slice(-6000));
  });

  const send = async (method, path, body, options) => {
    const reply = await kube.request(method, path, body, options);
    if (reply.status >= 300) throw new Error(`${method} ${path}: ${reply.status} ${reply.body?.message}`);
    return reply.body;
  };
  const policyPath = (name = "") =>
    `/apis/scylla-task-sync.dev/v1alpha1/namespaces/${namespace}/scyllataskpolicies/${name}`;

  const site = {
    kube,
    namespace,
    manager,
    instance: namespace,
    services,
    send,
    key: (name = "db") => `${namespace}/${name}`,

    /** Sweeps only at its start, unless `env` says otherwise. */
    async start(env = {}, { waitUntilReady = true, program = inject("program") } = {}) {
      const defaults = {
        KUBECONFIG: kube.kubeconfig,
        MANAGER_URL: manager.url,
        REDIS_URL: stack.redis.url,
        WATCH_NAMESPACES: namespace,
        INSTANCE_ID: site.instance,
        RESYNC_INTERVAL: "1h",
      };
      const service = await startService({ program, env: { ...defaults, ...env } });
      services.push(service);
      if (waitUntilReady) await expect.poll(service.isReady).toBe(true);
      return service;
    },

    create: (cluster = {}) => createCluster(kube, { namespace, name: "db", ...cluster }),
    read: (name = "db") => send("GET", clusterPath(namespace, name)),
    edit: (spec, name = "db") => send("PATCH", clusterPath(namespace, name), { spec }),
    patchStatus: (status, name = "db") => send("PATCH", `${clusterPath(namespace, name)}/status`, { status }),
    remove: (name = "db") => send("DELETE", clusterPath(namespace, name)),
    setToken: (token, name = "db") => setToken(kube, namespace, name, token),
    status: async (name = "db") => (await site.read(name)).status ?? {},

    /** Waits until status matches as `toMatchObject` has it, and returns it. */
    async statusShows(expected, name = "db") {
      let status;
      await expect
        .poll(async () => {
          status = await site.status(name);
          return status;
        })
        .toMatchObject(expected);
      return status;
    },

    /** Waits until every task of the spec has an id and no error, and returns status. */
    async inSync(name = "db") {
      let status;
      const summary = (list) => (list ?? []).map(({ name, id, error }) => [name, Boolean(id), error]);
      const { spec } = await site.read(name);
      const expected = [spec.backups, spec.repairs].map((list) =>
        (list ?? []).map(({ name }) => [name, true, undefined]),
      );
      await expect
        .poll(async () => {
          status = await site.status(name);
          return [Boolean(status.managerId), summary(status.backups), summary(status.repairs)];
        })
        .toEqual([true, ...expected]);
      return status;
    },

    async applyPolicy(spec, name = "db") {
      const policy = {
        apiVersion: "scylla-task-sync.dev/v1alpha1",
        kind: "ScyllaTaskPolicy",
        metadata: { name },
        spec,
      };
      return send("PATCH", `${policyPath(name)}?fieldManager=test`, policy, {
        contentType: "application/apply-patch+yaml",
      });
    },
    readPolicy: (name = "db") => send("GET", policyPath(name)),
    removePolicy: (name = "db") => send("DELETE", policyPath(name)),

    events: async () => (await send("GET", `/api/v1/namespaces/${namespace}/events`)).items,
    tasks: (name = "db") => manager.tasks(site.key(name)),
    task: (taskName, name = "db") => site.tasks(name).find((task) => task.name === taskName),
    writes: () => manager.requests.filter(({ method }) => method !== "GET"),

    /** A call to Manager as another client, such as sctool, would make it. */
    async sctool(method, path, body) {
      const reply = await fetch(manager.url + path, { method, body: body && JSON.stringify(body) });
      const text = await reply.text();
      if (!reply.ok) throw new Error(`${method} ${path}: ${reply.status} ${text}`);
      return text ? JSON.parse(text) : reply.headers.get("location")?.split("/").at(-1);
    },

    /** Get, change, put. */
    async sctoolUpdate(taskName, change, name = "db") {
      const { cluster_id, type, id } = site.task(taskName, name);
      const path = `/cluster/${cluster_id}/task/${type}/${id}`;
      const task = await site.sctool("GET", path);
      change(task);
      await site.sctool("PUT", path, task);
    },

    /** A call to the REST API of the service that was started last, by default as the administrator. */
    async api(method, path, { token = kube.adminToken, body, service = services.at(-1) } = {}) {
      const reply = await fetch(service.url + path, { method, body, headers: { authorization: `Bearer ${token}` } });
      return { status: reply.status, body: await reply.json() };
    },

    /** One whole sync that begins now; returns its outcome. It also ends the waits after refusals. */
    async resync(name = "db") {
      const { status, body } = await site.api("POST", `/v1/clusters/${site.key(name)}/resync?wait=true`);
      expect(status, JSON.stringify(body)).toBe(200);
      return body;
    },

    /** Asserts that further syncs write nothing, to Manager or to the object. */
    async expectRest(name = "db") {
      const [writes, { metadata }] = [site.writes().length, await site.read(name)];
      await site.resync(name);
      await site.resync(name);
      expect(site.writes().slice(writes)).toEqual([]);
      expect((await site.read(name)).metadata.resourceVersion).toBe(metadata.resourceVersion);
    },
  };
  return site;
}
