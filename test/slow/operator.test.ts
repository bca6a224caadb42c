import { describe, test } from "vitest";
import { clusterPath } from "../../dev/stack/clusters.ts";
import { OWN_CRD } from "../../dev/stack/manifests.ts";
import { installNewOperator } from "../support/new-operator.ts";
import { NIGHTLY, openSite, useStack } from "../support/stack.ts";
import { storedState } from "../support/state.ts";

// These change things that are the same for every namespace, so they run one at a time.
const stack = useStack({ policies: true });
const RELEASED = { "scylla-operator.scylladb.com/disable-global-scylladb-manager-integration": "true" };
const ERASED = { managerId: null, backups: null, repairs: null };

async function expectObserving(site, expect, why) {
  const outcome = await site.resync();
  expect(outcome).toMatchObject({ observeOnly: true, notices: [expect.stringMatching(why)] });
  expect(site.writes()).toEqual([]);
  expect(await site.status()).toEqual({});
  await expect.poll(site.events).toMatchObject([{ reason: "OperatorActive", message: expect.stringMatching(why) }]);
  await expect.poll(site.services[0].output).toMatch(why);
}

describe("beside Scylla Operator", () => {
  test("nothing is written while its old controller holds its Lease, which counts in Manager's namespace alone", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY] });
    const leases = `/apis/coordination.k8s.io/v1/namespaces/${site.namespace}/leases`;
    const spec = {
      holderIdentity: "pod",
      leaseDurationSeconds: 60,
      renewTime: new Date().toISOString().replace("Z", "000Z"),
    };
    await site.send("POST", leases, { metadata: { name: "scylla-manager-controller-lock" }, spec });
    const elsewhere = await openSite(stack, context);
    await elsewhere.create({ backups: [NIGHTLY] });
    await elsewhere.start();
    await elsewhere.inSync();

    await site.start({ MANAGER_NAMESPACE: site.namespace });
    await expectObserving(site, expect, /scylla-manager-controller holds the Lease/);

    const release = (secondsAgo) => {
      const renewTime = new Date(Date.now() - secondsAgo * 1000).toISOString().replace("Z", "000Z");
      const released = { holderIdentity: "", leaseDurationSeconds: 1, renewTime };
      return site.send("PATCH", `${leases}/scylla-manager-controller-lock`, { spec: released });
    };
    await release(20);
    await expectObserving(site, expect, /scylla-manager-controller holds the Lease/);
    // The wait for a successor runs out with no further event.
    await release(29);
    await site.inSync();
  });

  test("nothing is written for a cluster that a newer Operator syncs, until it has the annotation", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await installNewOperator(site, context);
    await site.create({ backups: [NIGHTLY] });
    await site.start();
    await expectObserving(site, expect, /Scylla Operator syncs this cluster itself/);
    expect((await site.api("POST", `/v1/clusters/${site.key()}/tasks/backup/nightly/pause`)).status).toBe(409);

    await site.send("PATCH", clusterPath(site.namespace, "db"), { metadata: { annotations: RELEASED } });
    await site.inSync();

    // Until the annotation is in Git, an apply leaves it alone. From then on, an apply would remove it.
    const file = (annotations) =>
      site.read().then((cluster) => JSON.stringify({ ...cluster, metadata: { name: "db", annotations } }));
    const plan = async () => (await site.api("POST", `/v1/clusters/${site.key()}/plan`, { body: await file({}) })).body;
    expect(await plan()).toMatchObject({ error: null, notices: [expect.stringContaining("lacks the annotation")] });
    const applied = { "kubectl.kubernetes.io/last-applied-configuration": await file(RELEASED) };
    await site.send("PATCH", clusterPath(site.namespace, "db"), { metadata: { annotations: applied } });
    expect(await plan()).toMatchObject({ error: expect.stringContaining("handover"), owner: { after: "operator" } });
  });

  test("a policy gives credentials with no hand-over, and a plan tells what one would change", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await installNewOperator(site, context);
    await site.create({ backups: [{ ...NIGHTLY, retention: 7 }] });
    const labels = { "scylla-operator.scylladb.com/owner-uid": "theirs", "managed-hash": "abc" };
    const host = `db-client.${site.namespace}.svc`;
    await site.setToken("token");
    const id = await site.sctool("POST", "/clusters", {
      name: site.key(),
      host,
      auth_token: "token",
      labels,
      without_repair: true,
    });
    const { cron, location } = NIGHTLY;
    const task = { type: "backup", name: "nightly", enabled: true, schedule: { cron, num_retries: 3 } };
    await site.sctool("POST", `/cluster/${id}/tasks`, { ...task, properties: { location, retention: 7 } });
    await site.send("POST", `/api/v1/namespaces/${site.namespace}/secrets`, {
      metadata: { name: "cql", labels: { "scylla-task-sync.dev/use": "true" } },
      stringData: { username: "manager", password: "secret-word" },
    });
    await site.start({ RESYNC_INTERVAL: "1s" });
    const held = () => site.manager.cluster(site.key());
    const [registration, tasks] = [held(), site.tasks()];
    const ready = async () => (await site.readPolicy()).status?.conditions[0];

    const cql = { credentialsSecret: "cql" };
    await site.applyPolicy({ cql, backups: [{ name: "nightly", maxAge: "2d" }] });
    await expect.poll(ready).toMatchObject({ status: "True" });
    expect(held()).toEqual({ ...registration, username: "manager", password: "secret-word" });
    await site.expectRest();
    await site.sctool("DELETE", `/cluster/${id}?cql_creds=true`);
    await expect.poll(() => held().password).toBe("secret-word");

    const plan = `/v1/clusters/${site.key()}/plan`;
    expect((await site.api("GET", plan)).body).toMatchObject({
      error: null,
      owner: { now: "operator", after: "operator" },
      tasks: [{ action: "none", changes: [] }],
    });
    const cluster = await site.read();
    const body = JSON.stringify({ ...cluster, metadata: { name: "db", annotations: RELEASED } });
    expect((await site.api("POST", plan, { body })).body).toMatchObject({
      error: expect.stringContaining("handover"),
      owner: { now: "operator", after: "service" },
      restarts: ["the pods' annotations"],
    });

    await site.applyPolicy({ backups: [{ name: "nightly", retentionDays: 30 }] });
    const message = expect.stringContaining("backups[0].retentionDays has no effect");
    await expect.poll(ready).toMatchObject({ status: "False", reason: "OperatorActive", message });
    expect([held(), site.tasks()]).toEqual([registration, tasks]);
  });

  test("Manager's own database is left alone, until it is given a task", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create();
    await site.send("PATCH", clusterPath(site.namespace, "db"), { metadata: { annotations: RELEASED } });
    await site.start();
    expect(await site.resync()).toMatchObject({
      verdict: "ok",
      protection: { state: "unknown" },
      notices: [expect.stringContaining("left alone")],
    });
    expect([site.writes(), await site.status()]).toEqual([[], {}]);
    await site.edit({ backups: [NIGHTLY] });
    await site.inSync();
    await site.edit({ backups: [] });
    expect(await site.resync()).toMatchObject({ verdict: "unprotected" });
  });

  test("erased status is written back, and less often each time", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY] });
    await site.start({ RESYNC_INTERVAL: "1s" });
    const before = await site.inSync();
    site.manager.clearRequests();

    // The count sets the length of the wait, as test/unit/backoff.test.ts shows.
    for (const attempts of [1, 2, 3]) {
      await site.patchStatus(ERASED);
      expect(await site.inSync()).toEqual(before);
      await expect.poll(() => storedState(stack.redis, site.key())).toMatchObject({ erasure: { attempts } });
    }
    expect(site.writes()).toEqual([]);
    await site.patchStatus(ERASED);
    // Once a third sync has read the tasks, a whole one has seen the erasure.
    site.manager.clearRequests();
    await expect
      .poll(() => site.manager.requests.filter(({ path }) => path.endsWith("/tasks?all=true")).length)
      .toBeGreaterThan(2);
    expect(await site.status()).toEqual({});

    // Tasks are still synced meanwhile, by their labels.
    await site.edit({ backups: [{ ...NIGHTLY, name: "daily" }] });
    expect((await site.inSync()).backups).toEqual([{ ...before.backups[0], name: "daily" }]);
    expect((await site.events()).filter(({ message }) => message.includes("keeps erasing"))).toHaveLength(1);
  });

  test("a cluster that goes because its CRD is deleted is not taken for deleted", async (context) => {
    const { expect, onTestFinished } = context;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY] });
    await site.start({ ON_DELETE: "deregister", RESYNC_INTERVAL: "1s" });
    await site.inSync();
    site.manager.clearRequests();
    onTestFinished(() => site.kube.applyCrd(OWN_CRD));
    await site.kube.kubectl(["delete", "crd", "scyllaclusters.scylla.scylladb.com"]);
    await expect
      .poll(() => site.manager.requests.filter(({ path }) => path.endsWith("/clusters")).length)
      .toBeGreaterThan(2);
    expect(site.writes()).toEqual([]);
  });
});
