import { describe, test } from "vitest";
import { clusterPath } from "../../dev/stack/clusters.ts";
import { OWN_CRD } from "../../dev/stack/manifests.ts";
import { NIGHTLY, openSite, useStack } from "../support/stack.ts";
import { storedState } from "../support/state.ts";

// These change things that are the same for every namespace, so they run one at a time.
const stack = useStack();
const CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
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

    // It runs out with no further event, as when the pod was killed.
    const leaseDurationSeconds = Math.ceil((Date.now() - Date.parse(spec.renewTime)) / 1000) + 1;
    await site.send("PATCH", `${leases}/scylla-manager-controller-lock`, { spec: { leaseDurationSeconds } });
    await site.inSync();
  });

  test("nothing is written for a cluster that a newer Operator syncs, until it has the annotation", async (context) => {
    const { expect, onTestFinished } = context;
    const site = await openSite(stack, context);
    const name = "scylladbmanagertasks.scylla.scylladb.com";
    await site.send("POST", CRDS, {
      metadata: { name },
      spec: {
        group: "scylla.scylladb.com",
        scope: "Namespaced",
        names: { plural: "scylladbmanagertasks", kind: "ScyllaDBManagerTask" },
        versions: [{ name: "v1alpha1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
      },
    });
    onTestFinished(() => site.kube.kubectl(["delete", "crd", name]));
    await site.create({ backups: [NIGHTLY] });
    await site.start();
    await expectObserving(site, expect, /Scylla Operator syncs this cluster itself/);
    expect((await site.api("POST", `/v1/clusters/${site.key()}/tasks/backup/nightly/pause`)).status).toBe(409);

    await site.send("PATCH", clusterPath(site.namespace, "db"), { metadata: { annotations: RELEASED } });
    await site.inSync();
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
