import { readFileSync } from "node:fs";
import { describe, test } from "vitest";
import { stringify } from "yaml";
import { createCluster } from "../../dev/stack/clusters.ts";
import { startRedis } from "../../dev/stack/redis.ts";
import contract from "../../openapi/openapi.json" with { type: "json" };
import { assertInContract, contractClient, OPERATIONS, seriesOf } from "../support/contract.ts";
import { NIGHTLY, openSite, useStack, WEEKLY } from "../support/stack.ts";
import { borrowedTls, tokenWith } from "../support/users.ts";

const stack = useStack({ jobs: true });
const DAY = 86_400_000;
const GUARDED = OPERATIONS.filter(({ template }) => template.startsWith("/v1/"));
/** These need rights over other kinds, or a restore. backup.test.ts has them. */
const isOfRecovery = ({ template }) => /\/(snapshots|backups|restores)/.test(template);
const OF_ONE_CLUSTER = GUARDED.filter((operation) => operation.template.includes("{name}") && !isOfRecovery(operation));
const READS = ["getClusterReport", "getCluster", "getHandover", "getPlan", "planManifest", "listRuns", "getRun"];

const manifest = (name, spec, kind = "ScyllaCluster") => ({
  apiVersion: kind === "ScyllaCluster" ? "scylla.scylladb.com/v1" : "scylla-task-sync.dev/v1alpha1",
  kind,
  metadata: { name },
  spec,
});

/** A sound request for an operation, about the backup `nightly` of a cluster. */
function attempt(client, { method, template, operationId }, key) {
  const path = template
    .replace("{namespace}/{name}", key)
    .replace("{type}/{task}", operationId === "deleteTask" ? "backup/old" : "backup/nightly");
  const body = operationId === "planManifest" ? manifest(key.split("/")[1], { backups: [NIGHTLY] }) : undefined;
  return client.send(method, path, { body });
}

/** A site whose cluster `db` is in sync, with the administrator's client. */
async function openApi(context, cluster = { backups: [NIGHTLY], repairs: [WEEKLY] }, env = {}) {
  const site = await openSite(stack, context);
  await site.create(cluster);
  const { url } = await site.start(env);
  await site.resync();
  return { site, url, api: contractClient(url, stack.kube.adminToken), db: `/v1/clusters/${site.key()}` };
}

describe.concurrent("the REST API", () => {
  test("shows and allows each user only what RBAC does", async (context) => {
    const { expect } = context;
    const { kube } = stack;
    const site = await openSite(stack, context);
    const { namespace } = site;
    // They sort on both sides of the user's own, where a page's `continue` could give them away.
    const [before, after] = [`hidden-${namespace}`, `zz-hidden-${namespace}`];
    const keys = [`${before}/db`, site.key(), site.key("other"), `${after}/db`];
    for (const [namespace, name] of keys.map((key) => key.split("/"))) {
      await createCluster(kube, { namespace, name, backups: [NIGHTLY] });
    }
    const { url } = await site.start({ WATCH_NAMESPACES: [before, namespace, after].join() });
    await site.inSync();
    const rights = [
      {},
      { verb: "get", namespace },
      { verb: "list", namespace },
      { verb: "patch", namespace, name: "db" },
      { verb: "patch", namespace },
    ];
    const [nobody, getter, lister, dbPatcher, patcher] = await Promise.all(
      rights.map(async (right) => contractClient(url, await tokenWith(kube, right))),
    );
    const admin = contractClient(url, kube.adminToken);

    for (const client of [contractClient(url), contractClient(url, "not-a-token")]) {
      for (const operation of GUARDED) expect((await attempt(client, operation, site.key())).status).toBe(401);
    }

    const allowed = async (client, key) => {
      const statuses = [];
      for (const operation of OF_ONE_CLUSTER) statuses.push((await attempt(client, operation, key)).status);
      // There is no retired backup to delete, and no Operator to release the tasks to.
      expect(statuses.filter((status) => ![200, 202, 403, 404, 409].includes(status))).toEqual([]);
      return OF_ONE_CLUSTER.filter((_, index) => statuses[index] !== 403).map(({ operationId }) => operationId);
    };
    expect(await allowed(nobody, site.key())).toEqual([]);
    expect(await allowed(getter, site.key())).toEqual(READS);
    expect(await allowed(lister, site.key())).toEqual(READS);
    expect(await allowed(dbPatcher, site.key())).toEqual([
      "resyncCluster",
      "releaseTasks",
      "runTask",
      "pauseTask",
      "resumeTask",
      "confirmTask",
      "deleteTask",
    ]);
    expect(await allowed(dbPatcher, site.key("other"))).toEqual([]);
    expect((await getter.get(`/v1/clusters/${site.key("absent")}`)).status).toBe(404);

    // A namespace that exists and one that does not get the same answer, but for the name that the caller sent.
    const answersAbout = async (client, hidden) => {
      const responses = await Promise.all([
        ...OF_ONE_CLUSTER.map((operation) => attempt(client, operation, `${hidden}/db`)),
        client.get(`/v1/clusters?namespace=${hidden}`),
        client.post(`/v1/resync?namespace=${hidden}`),
      ]);
      for (const { status } of responses) expect(status).toBe(403);
      return responses.map(({ text }) => text.replaceAll(hidden, "X"));
    };
    for (const client of [lister, patcher]) {
      expect(await answersAbout(client, before)).toEqual(await answersAbout(client, "nowhere"));
    }

    const pages = async (client, query) => {
      const found = [];
      for (let next = ""; next !== null; ) {
        const { body } = await client.get(`/v1/clusters?${query}&continue=${next}`);
        found.push(body.items.map(({ namespace, name }) => `${namespace}/${name}`));
        next = body.continue;
        if (next) expect(Buffer.from(next, "base64url").toString()).toBe(found.at(-1).at(-1));
      }
      return found;
    };
    expect(await pages(admin, "limit=3")).toEqual([keys.slice(0, 3), keys.slice(3)]);
    expect(await pages(admin, "limit=4")).toEqual([keys]);
    expect(await pages(admin, `namespace=${after}`)).toEqual([[keys[3]]]);
    expect(await pages(lister, "limit=1")).toEqual([[keys[1]], [keys[2]]]);
    expect(await pages(getter, "")).toEqual([[]]);

    expect((await admin.post("/v1/resync")).body).toEqual({ queued: 4 });
    expect((await admin.post(`/v1/resync?namespace=${before}`)).body).toEqual({ queued: 1 });
    expect((await patcher.post("/v1/resync")).body).toEqual({ queued: 2 });
    for (const client of [lister, dbPatcher]) {
      const { status, text } = await client.post("/v1/resync");
      expect([status, text.includes("hidden")]).toEqual([403, false]);
    }
  });

  // The service polls the run that is under way, which on a busy machine may fall among the reads.
  test("gives each verdict alike in the listing, the cluster and the metrics, from either replica", {
    retry: 2,
  }, async (context) => {
    const { expect } = context;
    const backups = ["ok", "pending", "running", "paused", "failed", "overdue"].map((name, index) => ({
      ...NIGHTLY,
      // The simulator fails every run of a task with "fail" in its name, which suits that one.
      name,
      cron: `${index} 3 * * *`,
    }));
    const { site, api, db } = await openApi(context, { backups, repairs: [{ name: "error", cron: "never" }] });
    await site.create({ name: "empty" });
    const replica = contractClient((await site.start()).url, stack.kube.adminToken);
    const lastSuccess = new Date(Math.floor(Date.now() / 1000) * 1000);
    const record = (name, run) => site.manager.recordRun(site.key(), "backup", name, run);
    record("ok", { status: "DONE", endedAt: lastSuccess });
    record("running", { status: "RUNNING" });
    record("failed", { status: "ERROR", cause: "the bucket is full" });
    record("overdue", { status: "DONE", endedAt: new Date(Date.now() - 3 * DAY) });
    await api.post(`${db}/tasks/backup/paused/pause`);
    await site.resync("empty");
    const { body: cluster } = await api.post(`${db}/resync?wait=true`);

    expect(cluster).toMatchObject({ verdict: "overdue", inSync: false, protection: { state: "protected" } });
    const expected = [...backups.map(({ name }) => [name, name]), ["error", "error"]];
    const [ok, , , paused, failed] = cluster.tasks;
    expect(ok).toMatchObject({ id: site.task("ok").id, lastSuccess: lastSuccess.toISOString().replace(".000", "") });
    expect(ok.nextRuns).toHaveLength(5);
    expect(paused.nextRuns).toEqual([]);
    expect(failed.error).toBe("last run failed: the bucket is full");

    site.manager.clearRequests();
    for (const client of [api, replica]) {
      const { tasks } = (await client.get(db)).body;
      expect(tasks.map(({ name, verdict }) => [name, verdict])).toEqual(expected);
      expect((await client.get("/v1/clusters")).body.items).toMatchObject([
        { tasks },
        { verdict: "unprotected", tasks: [] },
      ]);
      const series = seriesOf((await client.get("/metrics")).text, "task_verdict");
      expect(series.map(({ task, verdict }) => [task, verdict])).toEqual(expected);
    }
    const names = async (query) => (await replica.get(`/v1/clusters?${query}`)).body.items.map(({ name }) => name);
    expect(await names("verdict=overdue")).toEqual(["db"]);
    expect(await names("verdict=ok")).toEqual(["db"]);
    expect(await names("protection=unprotected")).toEqual(["empty"]);
    expect(await names(`continue=${(await api.get("/v1/clusters?limit=1")).body.continue}`)).toEqual(["empty"]);
    for (const count of [0, 1, 40]) {
      expect((await api.get(`${db}?nextRuns=${count}`)).body.tasks[0].nextRuns).toHaveLength(count);
    }
    expect(site.manager.requests).toEqual([]);
  });

  test("plans field by field, and writes nothing", async (context) => {
    const { expect } = context;
    const { site, api, db } = await openApi(context);
    const { id } = site.task("nightly");
    const actions = ({ tasks }) => tasks.map(({ name, action }) => `${action} ${name}`);
    const propose = async (spec, kind) => (await api.post(`${db}/plan`, stringify(manifest("db", spec, kind)))).body;
    expect(actions((await api.get(`${db}/plan`)).body)).toEqual(["none nightly", "none weekly"]);
    await site.sctoolUpdate("nightly", (task) => Object.assign(task.properties, { retention: 9, keyspace: ["ks1"] }));
    site.manager.clearRequests();
    const { metadata } = await site.read();

    const drift = (await api.get(`${db}/plan`)).body;
    expect(drift).toMatchObject({ error: null, registration: { action: "none" }, orphanedBackups: [] });
    expect(drift.tasks[0]).toMatchObject({ id, action: "update" });
    expect(drift.tasks[0].changes).toEqual([
      { field: "keyspace", from: ["ks1"] },
      { field: "retention", from: 9, to: 3 },
    ]);

    const removal = await propose({ repairs: [{ ...WEEKLY, cron: "0 6 * * 0" }, { name: "once" }] });
    expect(actions(removal)).toEqual(["update weekly", "create once", "remove nightly"]);
    expect(removal.tasks[0].changes).toEqual([{ field: "cron", from: "0 5 * * 0", to: "0 6 * * 0" }]);
    expect(removal.tasks.map(({ runsAtOnce }) => runsAtOnce)).toEqual([false, true, false]);

    const rename = await propose({ backups: [{ ...NIGHTLY, name: "daily" }], repairs: [WEEKLY] });
    expect(rename.tasks[0]).toMatchObject({
      id,
      action: "rename",
      changes: [{ from: "nightly", to: "daily" }, ...drift.tasks[0].changes],
    });
    expect(rename.orphanedBackups).toEqual([]);

    const bad = await propose({
      backups: [{ name: "new", cron: "61 * * * *", location: ["s3:b"] }],
      repairs: [WEEKLY],
    });
    expect(actions(bad)).toEqual(["refuse new", "none weekly", "keep nightly"]);
    expect(bad).toMatchObject({ tasks: [{ error: expect.stringContaining("cron") }, {}, {}], orphanedBackups: [] });

    const rules = { backups: [{ name: "nightly", retentionDays: 30 }, { name: "typo" }] };
    const policy = await propose({ ...rules, repairs: [{ name: "weekly", suspend: true }] }, "ScyllaTaskPolicy");
    expect(actions(policy)).toEqual(["update nightly", "suspend weekly"]);
    expect(policy.tasks[0].changes).toContainEqual({ field: "retentionDays", to: 30 });
    expect(policy.notices).toEqual([`the policy's backup "typo" matches no task`]);

    const future = await api.post(`/v1/clusters/${site.key("next")}/plan`, manifest("next", { backups: [NIGHTLY] }));
    expect(future.body).toMatchObject({ error: null, managerId: null, registration: { action: "create" } });
    expect(future.body.tasks[0].changes).toContainEqual({ field: "location", to: ["s3:vault"] });
    expect((await api.post("/v1/clusters/unwatched/db/plan", manifest("db", {}))).status).toBe(404);

    expect(site.writes()).toEqual([]);
    expect((await site.read()).metadata).toEqual(metadata);

    await api.post("/v1/resync");
    await expect.poll(() => site.task("nightly").properties.retention).toBe(3);
  });

  test("runs, pauses and resumes a task, whatever its name", async (context) => {
    const { expect } = context;
    const names = ["two words", "a/b/../c", "100% %2F", "v1.2?x#y", "<img src=x onerror=alert(1)>", "夜間", ".", ".."];
    const backups = names.map((name, index) => ({ ...NIGHTLY, name, cron: `${index} 3 * * *` }));
    const { site, api, db } = await openApi(context, { backups, repairs: [{ name: "bad", cron: "never" }, WEEKLY] });

    for (const name of names) {
      const { id } = site.task(name);
      const task = `${db}/tasks/backup/${/^\.+$/.test(name) ? id : encodeURIComponent(name)}`;
      expect((await api.post(`${task}/pause`)).body).toMatchObject({ name, id, verdict: "paused" });
      expect(site.tasks().flatMap((held) => (held.enabled ? [] : held.name))).toEqual([name]);
      expect((await api.post(`${task}/resume`)).body).toMatchObject({ name, verdict: "pending", error: null });
      expect(await api.post(`${task}/run`)).toMatchObject({ status: 202, body: { name } });
      await expect.poll(async () => (await api.get(`${task}/runs`)).body.items).toMatchObject([{ status: "DONE" }]);
    }
    await expect
      .poll(async () => (await site.events()).map(({ message }) => message))
      .toContainEqual(expect.stringMatching(/^backup "\.\." paused by "/));

    const weekly = `${db}/tasks/repair/weekly`;
    for (const [daysAgo, status] of [
      [2, "DONE"],
      [1, "ERROR"],
    ]) {
      site.manager.recordRun(site.key(), "repair", "weekly", { status, endedAt: new Date(Date.now() - daysAgo * DAY) });
    }
    expect((await api.get(`${weekly}/runs?limit=1`)).body.items).toMatchObject([{ cause: "stub runner failure" }]);

    await api.post(`${weekly}/pause`);
    await site.expectRest();
    expect((await site.status()).repairs[1].error).toMatch(/^paused/);
    await api.post(`${weekly}/resume`);
    const writes = site.writes().length;
    expect((await api.post(`${weekly}/resume`)).status).toBe(200);
    expect(site.writes()).toHaveLength(writes);

    const refusal = async (path) => (await api.post(path)).body;
    expect(await refusal(`${db}/tasks/repair/bad/run`)).toMatchObject({ status: 409 });
    expect((await api.get(`${db}/tasks/repair/bad/runs`)).body.items).toEqual([]);
    for (const task of ["backup/weekly", "healthcheck/cql", `backup/${site.task("weekly").id}`]) {
      expect(await refusal(`${db}/tasks/${task}/pause`)).toMatchObject({ status: 404 });
      expect((await api.get(`${db}/tasks/${task}/runs`)).status).toBe(404);
    }
    const lift = site.manager.inject({ kind: "status", method: "PUT", status: 400, message: "not today" });
    expect(await refusal(`${weekly}/run`)).toMatchObject({ status: 409, detail: "Manager refused: not today" });
    lift();
    await site.applyPolicy({ repairs: [{ name: "weekly", suspend: true, maxAge: "9d" }] });
    await expect
      .poll(async () => (await api.get(db)).body.tasks.at(-1))
      .toMatchObject({ suspended: true, maxAge: "9d" });
    expect(await refusal(`${weekly}/resume`)).toMatchObject({ status: 409, detail: expect.stringContaining("Policy") });
  });

  test("answers bad requests with problem documents", async (context) => {
    const { expect } = context;
    const { site, url, api, db } = await openApi(context);
    const badPolicy = stringify(manifest("db", { backups: [{ name: "nightly", maxAge: 5 }] }, "ScyllaTaskPolicy"));
    const binary = { "Content-Type": "application/octet-stream" };
    for (const [request, status, detail, options] of [
      ["GET /v2/clusters", 404, "no such endpoint"],
      ["GET /v1/clusters/Not_A_Name/db", 404, "no ScyllaCluster can have"],
      ["POST /", 405, "GET"],
      ["GET /v1/clusters?verdict=fine", 400, 'verdict "fine"'],
      ["GET /v1/clusters?limit=0", 400, "from 1 to 1000"],
      ["GET /v1/clusters?limit=1001", 400, "from 1 to 1000"],
      ["GET /v1/clusters?namespace=a&namespace=b", 400, "more than once"],
      ["GET /v1/clusters?continue=zzz", 400, "continue"],
      [`POST ${db}/resync?wait=yes`, 400, "wait"],
      [`GET ${db}/tasks/backup/%E0%A4/runs`, 400, "decode"],
      [`POST ${db}/plan`, 400, "the body has no"],
      [`POST ${db}/plan`, 400, "the body has no", { body: manifest("another", {}) }],
      [`POST ${db}/plan`, 400, "line 2", { body: "a: b\n c: d: e" }],
      [`POST ${db}/plan`, 400, "line 8", { body: badPolicy }],
      [`POST ${db}/plan`, 400, "UTF-8", { body: Buffer.from([0xff, 0xfe]), headers: binary }],
      [`POST ${db}/plan`, 413, "2 MiB", { body: "#".repeat(2 * 2 ** 20 + 1) }],
      [`POST ${db}/plan`, 415, "encoding", { body: "x", headers: { "Content-Encoding": "zip" } }],
    ]) {
      const { body } = await api.send(...request.split(" "), options);
      expect(body, request).toMatchObject({ status, detail: expect.stringContaining(detail) });
    }
    const largest = `${stringify(manifest("db", {}))}#`.padEnd(2 * 2 ** 20, "#");
    expect((await api.post(`${db}/plan`, largest)).status).toBe(200);

    for (const operation of OF_ONE_CLUSTER.filter(({ operationId }) => operationId !== "planManifest")) {
      expect((await attempt(api, operation, site.key("absent"))).status).toBe(404);
    }
    for (const operation of OPERATIONS) {
      const { status, headers } = await attempt(api, { ...operation, method: "PUT" }, site.key());
      expect([status, headers.allow]).toEqual([405, expect.stringContaining(operation.method)]);
    }

    const { body, ...response } = await api.get(db);
    const held = (changed) => () => assertInContract("GET", db, { ...response, body: changed });
    expect(held(body)).not.toThrow();
    expect(held({ ...body, stray: 1 })).toThrow("additional properties");
    expect(held({ ...body, tasks: [{ ...body.tasks[0], id: undefined }] })).toThrow("required property 'id'");

    // Tokens refill meanwhile, so it takes more than the burst. One caller's excess costs another nothing.
    const flood = async (client) => {
      for (let sent = 0; sent < 5000; sent += 25) {
        const responses = await Promise.all(Array.from({ length: 25 }, () => client.get("/v1/clusters?limit=0")));
        const limited = responses.find(({ status }) => status === 429);
        if (limited) return limited.body.detail;
      }
    };
    expect(await flood(contractClient(url, "not-a-token"))).toContain("20 a second, in bursts of 100");
    expect((await api.get(db)).status).toBe(200);
  });

  test("serves HTTPS, and says which of Manager and Redis is away", async (context) => {
    const { expect, onTestFinished } = context;
    const { kube } = stack;
    const redis = await startRedis();
    onTestFinished(() => redis.close());
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY] });
    const { url } = await site.start({ ...borrowedTls(kube), REDIS_URL: redis.url }, { waitUntilReady: false });
    const api = contractClient(url.replace("http:", "https:"), kube.adminToken, { ca: readFileSync(kube.caFile) });
    const db = `/v1/clusters/${site.key()}`;
    await expect.poll(async () => (await api.get("/readyz")).status).toBe(200);
    await site.inSync();
    expect((await api.get("/openapi.json")).body).toEqual(contract);
    await expect(fetch(`${url}/healthz`)).rejects.toThrow();

    await site.manager.stop();
    const statuses = async () => {
      const found = {};
      for (const operation of GUARDED)
        found[operation.operationId] = (await attempt(api, operation, site.key())).status;
      return found;
    };
    const withoutManager = { getPlan: 502, planManifest: 502, runTask: 502, pauseTask: 502, listRuns: 502 };
    expect(await statuses()).toMatchObject({ ...withoutManager, listClusters: 200, getCluster: 200 });
    const { body } = await api.post(`${db}/resync?wait=true`);
    expect(body).toMatchObject({ verdict: "error", error: expect.stringContaining("Manager") });

    await site.manager.start();
    await redis.stop();
    await expect.poll(async () => (await api.get("/readyz")).body.detail).toContain("Redis");
    const withoutRedis = { listClusters: 503, getCluster: 503, resyncCluster: 503, resyncFleet: 503, pauseTask: 503 };
    expect(await statuses()).toMatchObject({ ...withoutRedis, getPlan: 200 });
    expect((await api.get("/healthz")).status).toBe(200);
    const { text } = await api.get("/metrics");
    expect([seriesOf(text, "ready"), seriesOf(text, "task_verdict")]).toEqual([[{ value: 0 }], []]);
  });

  test("gives every successful answer in the contract", async (context) => {
    const { site, api } = await openApi(context, { backups: [NIGHTLY, { ...NIGHTLY, name: "old", retention: 9 }] });
    site.manager.recordRun(site.key(), "backup", "old", { status: "DONE" });
    await site.edit({ backups: [NIGHTLY] });
    await site.resync();
    // This one needs a cluster that the Operator syncs, as in handover.test.ts.
    const operations = OPERATIONS.filter(
      (operation) => operation.operationId !== "releaseTasks" && !isOfRecovery(operation),
    );
    const promised = operations.flatMap(({ operationId, responses }) =>
      Object.keys(responses).flatMap((status) => (status < 300 ? `${operationId} ${status}` : [])),
    );
    const resync = OPERATIONS.find(({ operationId }) => operationId === "resyncCluster");
    const { runId } = (await api.post(`/v1/clusters/${site.key()}/tasks/backup/nightly/run`)).body;
    const given = [];
    for (const operation of [...operations, { ...resync, template: `${resync.template}?wait=true` }]) {
      const request = { ...operation, template: operation.template.replace("{run}", runId) };
      given.push(`${operation.operationId} ${(await attempt(api, request, site.key())).status}`);
    }
    context.expect(given.sort()).toEqual(promised.sort());
  });
});
