import { expect, test } from "vitest";
import { ensureNamespace } from "../../dev/stack/api-client.ts";
import { createCluster } from "../../dev/stack/clusters.ts";
import { startRelay } from "../support/relay.ts";
import { NIGHTLY, openSite, useStack } from "../support/stack.ts";
import { release, SERVICE } from "./helm.ts";

const stack = useStack();
const RBAC = "/apis/rbac.authorization.k8s.io/v1";

test("a namespace that is forbidden, or deleted, affects only itself", async (context) => {
  const { kube } = stack;
  const site = await openSite(stack, context);
  const tenant = "tenant";
  const key = `${tenant}/db`;
  await site.create({ backups: [NIGHTLY] });
  await createCluster(kube, { namespace: tenant, name: "db", backups: [NIGHTLY] });
  const watchNamespaces = [site.namespace, tenant];
  await release(kube, "install", "ops", { watchNamespaces });
  const relay = await startRelay(kube.url);
  context.onTestFinished(() => relay.close());
  const token = await kube.serviceAccountToken("ops", SERVICE);
  const KUBECONFIG = await kube.writeKubeconfig({ server: relay.url, token });
  const clusters = `/apis/scylla.scylladb.com/v1/namespaces/${tenant}/scyllaclusters`;
  // The authorizer learns of a change a moment later.
  const forbidden = () =>
    expect.poll(() => kube.request("GET", clusters, undefined, { token })).toMatchObject({ status: 403 });
  const start = (env) => site.start({ KUBECONFIG, WATCH_NAMESPACES: watchNamespaces.join(), ...env });
  const metrics = async () => (await fetch(`${site.services.at(-1).url}/metrics`)).text();
  const shows = (line) => expect.poll(metrics).toContain(`scylla_task_sync_${line}`);
  const isEnabled = () => site.manager.tasks(key).map(({ enabled }) => Boolean(enabled));
  async function expectOthersServed(retention) {
    await shows(`namespace_unwatched{cluster_namespace="${tenant}"} 1`);
    await site.edit({ backups: [{ ...NIGHTLY, retention }] });
    await site.statusShows({ backups: [{ retention }] });
    await shows(`cluster_error{cluster_namespace="${site.namespace}",cluster="db"} 0`);
    expect(await site.services.at(-1).isReady()).toBe(true);
    expect((await site.api("GET", "/v1/clusters")).status).toBe(200);
  }

  const first = await start();
  await shows(`cluster_error{cluster_namespace="${tenant}",cluster="db"} 0`);
  const bindings = `${RBAC}/namespaces/${tenant}/rolebindings`;
  const { metadata, ...binding } = await site.send("GET", `${bindings}/${SERVICE}.ops`);
  const revoke = () => site.send("DELETE", `${bindings}/${metadata.name}`).then(forbidden);
  await revoke();
  // An open watch outlives the right to it.
  relay.drop(({ offersHttp2 }) => offersHttp2);
  await shows(`cluster_error{cluster_namespace="${tenant}",cluster="db"} 1`);
  await expectOthersServed(8);

  await first.stop();
  const second = await start({ RESYNC_INTERVAL: "1s" });
  await expectOthersServed(9);
  await expect.poll(second.output).toMatch(/"namespace":"tenant".*403.*cannot watch Kubernetes/);
  expect(isEnabled()).toEqual([true]);
  expect((await site.api("GET", "/v1/clusters")).body.unlistedNamespaces).toEqual([tenant]);

  await site.send("POST", bindings, { ...binding, metadata: { name: metadata.name } });
  await expect.poll(metrics).not.toContain("namespace_unwatched");
  await shows(`cluster_error{cluster_namespace="${tenant}",cluster="db"} 0`);

  // With only the right to watch ScyllaClusters gone, a sweep finds nothing amiss.
  const role = `${RBAC}/namespaces/${tenant}/roles/${metadata.name}`;
  const [ofClusters, ...rules] = (await site.send("GET", role)).rules;
  await site.send("PATCH", role, { rules: [{ ...ofClusters, verbs: ["get"] }, ...rules] });
  await forbidden();
  relay.drop(({ offersHttp2 }) => offersHttp2);
  await expect
    .poll(async () => (await site.api("GET", `/v1/clusters/${key}`)).body.error)
    .toMatch(/^its namespace cannot be watched: .*403/);

  // What the namespace controller would do, with the service's rights going first.
  await revoke();
  const terminating = await site.send("DELETE", `/api/v1/namespaces/${tenant}`);
  await site.send("DELETE", clusters);
  await site.send("PUT", `/api/v1/namespaces/${tenant}/finalize`, { ...terminating, spec: { finalizers: [] } });
  relay.drop(({ offersHttp2 }) => offersHttp2);
  await expect.poll(isEnabled).toEqual([false]);
  await expectOthersServed(10);
  await expect.poll(metrics).not.toContain(`"${tenant}",cluster=`);
});

test("the right to see the Lease is narrowed to Manager's namespace, once that exists", async () => {
  const { kube } = stack;
  const values = { manager: { namespace: "manager" } };
  await release(kube, "install", "early", values);
  const token = await kube.serviceAccountToken("early", SERVICE);
  const query = "fieldSelector=metadata.name=scylla-manager-controller-lock";
  const statusIn = async (namespace) =>
    (
      await kube.request("GET", `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases?${query}`, undefined, {
        token,
      })
    ).status;
  await expect.poll(() => statusIn("manager")).toBe(200);
  await ensureNamespace(kube.request, "manager");
  await release(kube, "upgrade", "early", values);
  await expect.poll(async () => [await statusIn("manager"), await statusIn("default")]).toEqual([200, 403]);
});

test("Kubernetes's own roles select the chart's, so that view reads every kind, and admin and edit write all but drills", async () => {
  const get = async (path) => (await stack.kube.request("GET", `${RBAC}/clusterroles${path}`)).body;
  await release(stack.kube, "install", "users");
  const rulesOf = ({ rules }) => rules.map(({ resources, verbs }) => [verbs.includes("create"), ...resources]);
  const added = {};
  for (const name of ["admin", "edit", "view"]) {
    const [{ matchLabels }] = (await get(`/${name}`)).aggregationRule.clusterRoleSelectors;
    const { items } = await get(`?labelSelector=${new URLSearchParams(matchLabels)}`);
    added[name] = items.filter(({ metadata }) => metadata.name.startsWith(`${SERVICE}.users.`)).flatMap(rulesOf);
  }
  const kinds = ["scyllataskpolicies", "scyllabackups", "scyllarestores"];
  expect(added).toEqual({
    admin: [[true, ...kinds]],
    edit: [[true, ...kinds]],
    view: [[false, ...kinds, "scyllarestoredrills"]],
  });
  expect(rulesOf(await get(`/${SERVICE}.users.drill-author`))).toEqual([[true, "scyllarestoredrills"]]);
});
