import { describe, test } from "vitest";
import { selfSigned } from "../support/certificate.ts";
import { NIGHTLY, openSite, POLICY_CRD, useStack, WEEKLY } from "../support/stack.ts";

const stack = useStack();
const USE = { "scylla-task-sync.dev/use": "true" };
const base64 = (text) => Buffer.from(text).toString("base64");

const switches = (site) => Object.fromEntries(site.tasks().map((task) => [task.name, task.enabled === true]));
const conditions = ({ status }) =>
  Object.fromEntries(status.conditions.map((c) => [c.type, `${c.status} ${c.reason}`]));

/** Applies a policy, and returns it once its status describes it. */
async function apply(site, expect, spec) {
  const { metadata } = await site.applyPolicy(spec);
  await expect.poll(async () => (await site.readPolicy()).status?.observedGeneration).toBe(metadata.generation);
  return site.readPolicy();
}

function putSecret(site, name, stringData, labels = USE) {
  const path = `/api/v1/namespaces/${site.namespace}/secrets/${name}?fieldManager=test`;
  const data = Object.fromEntries(Object.entries(stringData).map(([key, value]) => [key, base64(value)]));
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name, labels }, data };
  return site.send("PATCH", path, secret, { contentType: "application/apply-patch+yaml" });
}

async function syncedSite(context, { env, simulator, repairs = [WEEKLY] } = {}) {
  const site = await openSite(stack, context, simulator);
  await site.create({ backups: [NIGHTLY], repairs });
  await site.start(env);
  await site.inSync();
  return site;
}

test("the CRD can be installed while the service runs", async (context) => {
  const { expect } = context;
  const site = await syncedSite(context);
  await site.kube.applyCrd(POLICY_CRD);
  await site.applyPolicy({ repairs: [{ name: "weekly", window: ["sat-00:00", "Sun-23:00"] }] });
  await site.kube.kubectl([
    "wait",
    "-n",
    site.namespace,
    "scyllataskpolicy/db",
    "--for=condition=Ready",
    "--timeout=20s",
  ]);
  expect(site.task("weekly").schedule.window).toEqual(["Sat-0:00", "Sun-23:00"]);
  expect(await site.kube.kubectl(["get", "-n", site.namespace, "scyllataskpolicies"])).toMatch(
    /READY.*\n *db +True +False/,
  );
});

describe.concurrent("a policy", () => {
  test("manages the window that it sets, gives back the one it found, and leaves the others", async (context) => {
    const { expect } = context;
    const site = await syncedSite(context);
    const windows = () => site.tasks().map(({ schedule }) => schedule.window);
    const byHand = ["1:00", "2:00"];
    for (const name of ["nightly", "weekly"])
      await site.sctoolUpdate(name, (task) => Object.assign(task.schedule, { window: byHand }));

    await apply(site, expect, { backups: [{ name: "nightly", window: ["22:00", "06:00"] }] });
    await site.sctoolUpdate("nightly", (task) => Object.assign(task.schedule, { window: null }));
    await site.resync();
    await site.expectRest();
    expect(windows()).toEqual([["22:00", "6:00"], byHand]);
    await site.removePolicy();
    await expect.poll(windows).toEqual([byHand, byHand]);
    await site.expectRest();
  });

  test("keeps snapshots by age, and goes on doing so when it is taken away, until retention is chosen anew", async (context) => {
    const { expect } = context;
    const site = await syncedSite(context);
    const retention = () => [site.task("nightly").properties.retention, site.task("nightly").properties.retention_days];
    await apply(site, expect, { backups: [{ name: "nightly", retentionDays: 30 }] });
    expect(retention()).toEqual([undefined, 30]);
    await site.sctoolUpdate("nightly", (task) => Object.assign(task.properties, { retention: 1, retention_days: 2 }));
    await site.resync();
    await expect.poll(async () => (await site.events()).map(({ reason }) => reason)).toContain("TaskPutBack");
    await site.resync();

    await site.removePolicy();
    await site.expectRest();
    expect(retention()).toEqual([undefined, 30]);
    expect((await site.resync()).tasks[0]).toMatchObject({
      error: null,
      notice: expect.stringMatching(/still kept for 30 days/),
    });

    await site.edit({ backups: [{ ...NIGHTLY, retention: 10 }] });
    await site.statusShows({ backups: [{ retention: 10 }] });
    expect(retention()).toEqual([10, undefined]);
  });

  test.for(["3.12.0", "3.6.0"])(
    "suspends with the database down, and resumes only its own, on Manager %s",
    async (version, context) => {
      const { expect } = context;
      const site = await syncedSite(context, { simulator: { version }, repairs: [WEEKLY, { ...WEEKLY, name: "off" }] });
      await site.sctoolUpdate("off", (task) => Object.assign(task, { enabled: false }));
      site.manager.setNodes("unreachable");

      const policy = await apply(site, expect, { suspend: true });
      expect(switches(site)).toEqual({ nightly: false, off: false, weekly: false });
      expect(policy.status.repairs).toMatchObject([{ verdict: "paused", suspended: true }, { verdict: "paused" }]);
      await site.statusShows({ backups: [{ error: "paused: suspended by the ScyllaTaskPolicy" }] });

      await apply(site, expect, { suspend: false });
      await site.statusShows({ backups: [{ error: expect.stringMatching(/^Manager refused/) }] });
      site.manager.setNodes("up");
      await site.resync();
      await site.expectRest();
      expect(switches(site)).toEqual({ nightly: true, off: false, weekly: true });

      await site.sctoolUpdate("weekly", (task) => Object.assign(task, { enabled: false }));
      await site.resync();
      expect(switches(site).weekly).toBe(false);
    },
  );

  test("suspends one task, also a new one and one enabled by hand, until it is deleted", async (context) => {
    const { expect } = context;
    const site = await syncedSite(context);
    await apply(site, expect, {
      backups: [{ name: "nightly", suspend: true }],
      repairs: [{ name: "once", suspend: true }],
    });
    await site.edit({ repairs: [WEEKLY, { name: "once" }] });
    await site.sctoolUpdate("nightly", (task) => Object.assign(task, { enabled: true }));
    await site.resync();
    await site.expectRest();
    expect(switches(site)).toEqual({ nightly: false, once: false, weekly: true });
    expect(site.task("once").success_count).toBe(0);

    await site.removePolicy();
    await site.inSync();
    expect(switches(site)).toEqual({ nightly: true, once: true, weekly: true });
    await expect.poll(() => site.task("once").success_count).toBe(1);
    expect(site.manager.cluster(site.key()).labels).not.toHaveProperty(["scylla-task-sync.dev/suspended-tasks"]);
  });

  test("sends CQL credentials from a labelled Secret only, follows them, and takes them away", async (context) => {
    const { expect } = context;
    const site = await syncedSite(context, { env: { RESYNC_INTERVAL: "1s" } });
    const held = () => site.manager.cluster(site.key());
    await putSecret(site, "cql", { username: "manager", password: "first-password" }, {});
    const refused = await apply(site, expect, { cql: { credentialsSecret: "cql" } });
    expect(refused.status.conditions[0]).toMatchObject({
      status: "False",
      message: expect.stringMatching(/lacks the label/),
    });
    expect(held().username).toBeFalsy();

    await putSecret(site, "cql", { username: "manager", password: "first-password" });
    await expect.poll(held).toMatchObject({ username: "manager", password: "first-password" });
    await putSecret(site, "cql", { username: "manager", password: "second-password\n" });
    await expect.poll(() => held().password).toBe("second-password");
    await site.sctool("DELETE", `/cluster/${held().id}?cql_creds=true`);
    await expect.poll(() => held().password).toBe("second-password");

    await site.send("DELETE", `/api/v1/namespaces/${site.namespace}/secrets/cql`);
    await site.resync();
    expect(held().password).toBe("second-password");
    await apply(site, expect, { suspend: false });
    expect(held().password).toBeFalsy();
    await site.expectRest();
  });

  test("sends Alternator's credentials to a Manager that knows them, and deletes them only once it does", async (context) => {
    const { expect } = context;
    const site = await syncedSite(context, { env: { RESYNC_INTERVAL: "1s" } });
    const held = () => site.manager.cluster(site.key());
    const spec = { alternator: { credentialsSecret: "dynamo" } };
    await putSecret(site, "dynamo", { accessKeyId: "manager", secretAccessKey: "salted-hash\n" });
    site.manager.setVersion("3.6.0");
    const [ready] = (await apply(site, expect, spec)).status.conditions;
    expect(ready.reason).toBe("AlternatorError");
    expect(ready.message).toMatch(/alternator\.credentialsSecret: .* from version 3\.7/);

    site.manager.setVersion("3.7.0");
    await site.resync();
    expect(held()).toMatchObject({ alternator_access_key_id: "manager", alternator_secret_access_key: "salted-hash" });
    await site.sctool("DELETE", `/cluster/${held().id}?alternator_creds=true`);
    await expect.poll(() => held().alternator_access_key_id).toBe("manager");
    await apply(site, expect, { suspend: false });
    expect(held().alternator_access_key_id).toBeUndefined();

    await apply(site, expect, spec);
    site.manager.setVersion("3.6.0");
    site.manager.clearRequests();
    expect(conditions(await apply(site, expect, { suspend: false })).Ready).toBe("False AlternatorError");
    expect(site.writes().filter(({ method }) => method === "DELETE")).toEqual([]);
    site.manager.setVersion("3.7.0");
    await expect.poll(() => held().alternator_access_key_id).toBeUndefined();
    await expect.poll(async () => conditions(await site.readPolicy()).Ready).toBe("True InSync");
    const missing = { alternator: { credentialsSecret: "missing" } };
    expect(conditions(await apply(site, expect, missing)).Ready).toBe("False AlternatorError");
  });

  test("is not Ready while the database refuses its password, which Manager takes without a word", async (context) => {
    const { expect } = context;
    const site = await syncedSite(context);
    site.manager.setPassword(site.key(), "right-password");
    await putSecret(site, "cql", { username: "manager", password: "wrong-password" });
    expect(conditions(await apply(site, expect, { cql: { credentialsSecret: "cql" } })).Ready).toBe("False CqlError");
    expect((await site.resync()).verdict).toBe("error");
    await putSecret(site, "cql", { username: "manager", password: "right-password" });
    await site.resync();
    expect(conditions(await site.readPolicy()).Ready).toBe("True InSync");
    await site.sctool("DELETE", `/cluster/${site.key().replace("/", "%2F")}?cql_creds=true`);
    await site.resync();
    expect(site.manager.cluster(site.key()).password).toBe("right-password");
  });

  test("turns CQL over TLS on and off, and a pair that Manager refuses costs no task", async (context) => {
    const { expect } = context;
    const site = await syncedSite(context);
    const held = () => site.manager.cluster(site.key());
    const { key, cert: crt } = selfSigned();

    await putSecret(site, "tls", { "tls.crt": crt, "tls.key": "not a key" });
    expect(conditions(await apply(site, expect, { cql: { tlsSecret: "tls" } })).Ready).toBe("False CqlError");
    await site.edit({ backups: [{ ...NIGHTLY, retention: 5 }] });
    await site.statusShows({ backups: [{ retention: 5 }] });

    await putSecret(site, "tls", { "tls.crt": crt, "tls.key": key });
    await site.resync();
    await site.expectRest();
    const flags = (on) => ({ force_tls_disabled: on, force_non_ssl_session_port: on });
    expect(held()).toMatchObject({ ...flags(false), ssl_user_cert_file: base64(crt), ssl_user_key_file: base64(key) });
    await site.removePolicy();
    await expect.poll(held).toMatchObject(flags(true));
    expect(held().ssl_user_key_file).toBeFalsy();
  });

  test("reports objectives and unknown names in a status that is written only when it changes", async (context) => {
    const { expect } = context;
    const site = await syncedSite(context);
    const objective = { backups: [{ name: "nightly", maxAge: "2h" }] };
    const mistyped = await apply(site, expect, { ...objective, repairs: [{ name: "weeky" }] });
    expect(conditions(mistyped)).toEqual({ Ready: "False UnknownTask", Protected: "False NoSuccessYet" });
    expect(mistyped.status.repairs).toMatchObject([
      { name: "weekly", verdict: "pending" },
      { name: "weeky", verdict: "error" },
    ]);

    const succeed = (hoursAgo) => {
      const at = new Date(Date.now() - hoursAgo * 3_600_000);
      site.manager.recordRun(site.key(), "backup", "nightly", { status: "DONE", startedAt: at, endedAt: at });
    };
    succeed(3);
    expect(conditions(await apply(site, expect, objective))).toEqual({
      Ready: "True InSync",
      Protected: "False Overdue",
    });
    expect((await site.resync()).tasks[0].verdict).toBe("overdue");

    succeed(0);
    await site.resync();
    const met = await site.readPolicy();
    expect(conditions(met)).toEqual({ Ready: "True InSync", Protected: "True ObjectivesMet" });
    expect(met.status.backups).toEqual([
      {
        name: "nightly",
        id: site.task("nightly").id,
        verdict: "ok",
        lastSuccess: expect.any(String),
        deadline: expect.any(String),
      },
    ]);
    // Not by a resync, which lists the bucket again.
    await site.edit({ repairs: (await site.read()).spec.repairs.map((repair) => ({ ...repair, parallel: 2 })) });
    await expect.poll(async () => (await site.status()).repairs[0].parallel).toBe(2);
    expect(await site.readPolicy()).toEqual(met);

    await site.remove();
    await expect.poll(async () => conditions(await site.readPolicy()).Ready).toBe("False NoScyllaCluster");
  });

  test("that cannot be read is not taken for absent", async (context) => {
    const { expect } = context;
    const site = await syncedSite(context);
    await apply(site, expect, { suspend: true, backups: [{ name: "nightly", window: ["22:00", "6:00"] }] });
    await site.services[0].stop("SIGTERM");

    const token = await site.kube.serviceAccountToken(site.namespace, "blind");
    const apiGroups = ["", "scylla.scylladb.com", "apiextensions.k8s.io", "coordination.k8s.io"];
    const rbac = "/apis/rbac.authorization.k8s.io/v1";
    const metadata = { name: site.namespace };
    await site.send("POST", `${rbac}/clusterroles`, {
      metadata,
      rules: [{ apiGroups, resources: ["*"], verbs: ["*"] }],
    });
    await site.send("POST", `${rbac}/clusterrolebindings`, {
      metadata,
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: site.namespace },
      subjects: [{ kind: "ServiceAccount", namespace: site.namespace, name: "blind" }],
    });
    site.manager.clearRequests();
    await site.start({ KUBECONFIG: await site.kube.writeKubeconfig({ token }) });
    await site.statusShows({
      backups: [{ id: site.task("nightly").id, error: expect.stringMatching(/ScyllaTaskPolicy cannot be read.*403/) }],
    });
    expect(site.writes()).toEqual([]);
  });
});
