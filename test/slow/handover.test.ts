import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import https from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { beforeAll, describe, inject, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { clusterPath, createCluster } from "../../dev/stack/clusters.ts";
import { LAST_APPLIED } from "../../src/resources/pod-metadata.ts";
import { contractClient } from "../support/contract.ts";
import { NIGHTLY, openSite, useStack } from "../support/stack.ts";
import { installNewCrds, OWNER, RELEASE, startStandIn } from "../support/stand-in-operator.ts";

// A hand-over looks at every namespace, so these run one at a time.
const stack = useStack({ policies: true });
const backup = (name, more = {}) => ({ ...NIGHTLY, name, retention: 7, keyspace: [name, "*"], ...more });

/** Stands between the command and the API server. `afterWrite` runs before the command hears of a stored write. */
async function startGate({ onTestFinished }, afterWrite) {
  const { url, caFile, dir } = stack.kube;
  const [cert, key] = [readFileSync(caFile), readFileSync(join(dir, "apiserver.key"))];
  const server = https.createServer({ cert, key }, async (request, response) => {
    const { method, headers } = request;
    const body = await text(request);
    const [reply] = await once(https.request(url + request.url, { method, headers, ca: cert }).end(body), "response");
    const isStored = method !== "GET" && reply.statusCode < 300 && !request.url.includes("dryRun");
    if (isStored) await afterWrite(`${method} ${request.url} ${body.replace(/"resourceVersion":"\d+"/, "")}`);
    reply.pipe(response.writeHead(reply.statusCode, reply.headers));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return stack.kube.writeKubeconfig({ server: `https://127.0.0.1:${server.address().port}` });
}

/** A cluster `db` that the service has synced, and then an Operator beside it. */
async function openHandover(context, deployment, cluster, simulator = undefined) {
  const site = await openSite(stack, context, simulator);
  await site.create(cluster);
  const { url } = await site.start({ MANAGER_NAMESPACE: site.namespace });
  await site.inSync();
  const operator = await startStandIn(site, context, deployment);

  let onWrite;
  const KUBECONFIG = await startGate(context, (write) => onWrite(write));
  const handover = (args, afterWrite = () => {}) =>
    new Promise((resolve) => {
      const argv = [inject("program"), "handover", "--timeout=10s", ...args.split(" ")];
      const child = execFile(
        process.execPath,
        argv,
        { env: { KUBECONFIG, SCYLLA_TASK_SYNC_URL: url } },
        (error, stdout, stderr) => resolve({ code: error ? error.code : 0, stdout, stderr }),
      );
      onWrite = (write) => afterWrite(write, child);
    });
  const state = async () => [
    site.manager.clusters().map(({ id }) => id),
    site.tasks().map(({ id }) => id),
    await operator.podTemplate(),
  ];
  const expectRefusal = async (args, ...reasons) => {
    const writes = [];
    const { code, stderr } = await handover(args, (write) => writes.push(write));
    for (const reason of reasons) context.expect(stderr).toMatch(reason);
    context.expect([code, writes]).toEqual([2, []]);
  };
  return { site, operator, handover, state, expectRefusal, api: contractClient(url, stack.kube.adminToken) };
}

describe("up to Operator 1.17", () => {
  test("all clusters move together, and go back only if the controller would delete nothing", async (context) => {
    const { expect } = context;
    const cluster = { backups: [backup("nightly"), backup("old")], annotations: { [LAST_APPLIED]: "{}", team: "yes" } };
    const { site, operator, handover, state, expectRefusal } = await openHandover(
      context,
      "scylla-manager-controller",
      cluster,
    );
    const before = await state();
    await expectRefusal(site.key(), "pass -A");
    await site.sctoolUpdate("nightly", (task) => Object.assign(task.schedule, { num_retries: 9 }));
    await expectRefusal("-A", /backup "nightly" .* would change numRetries from 9 to 3/);
    await site.sctoolUpdate("nightly", (task) => Object.assign(task.schedule, { num_retries: 3 }));

    expect(await handover("-A --back")).toMatchObject({ code: 0, stdout: expect.not.stringContaining("podMetadata") });

    const undone = await handover("-A", (write) => write.includes("compare") && operator.scale(1));
    expect([undone.code, undone.stderr]).toEqual([1, expect.stringMatching(/something else .* is scaled to 1;/)]);
    const { code, stdout } = await handover("-A");
    expect([code, await operator.replicas(), await state()]).toEqual([0, 0, before]);
    expect(
      parseAllDocuments(stdout.slice(stdout.indexOf("---")), { version: "1.1" }).map((lines) => lines.toJS()),
    ).toEqual([
      {
        metadata: { annotations: { [RELEASE]: "true" } },
        spec: { podMetadata: { annotations: { team: "yes", "prometheus.io/scrape": "true" } } },
      },
      { spec: { replicas: 0 } },
    ]);

    site.manager.recordRun(site.key(), "backup", "old", { status: "DONE" });
    await site.edit({ backups: [backup("nightly")] });
    await site.resync();
    await expectRefusal("-A --back", 'backup "old" is retired, and the old controller would delete it');
    await site.edit({ backups: cluster.backups });
    await site.resync();
    await operator.setFaults({ isStalled: true });
    for (const run of ["first", "second"]) {
      expect(await handover("-A --back --timeout=2s"), run).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('the controller has not synced backup "nightly"'),
      });
    }
    await operator.setFaults({ isStalled: false });
    expect(await handover("-A --back")).toMatchObject({ code: 0, stdout: expect.stringContaining("is already") });
    expect(await handover("-A")).toMatchObject({ code: 0, stderr: "" });
    expect(await handover("-A --back")).toMatchObject({ code: 0, stdout: expect.stringContaining("same ids") });
    expect([await operator.replicas(), await state()]).toEqual([3, before]);
    expect(site.task("nightly").labels).not.toHaveProperty([OWNER]);
  });
});

describe("from Operator 1.18", () => {
  beforeAll(() => installNewCrds(stack.kube));
  const open = (context, backups, simulator = undefined) =>
    openHandover(context, "scylla-operator", { backups, annotations: { [RELEASE]: "true" } }, simulator);

  test("killed after each write, with the Operator running in between, it keeps every id and pod", async (context) => {
    const { expect } = context;
    const { site, operator, handover, state, api } = await open(context, [NIGHTLY]);
    const before = await state();
    const path = `/v1/clusters/${site.key()}/handover`;
    expect((await api.post(path)).status).toBe(409);

    for (const [args, owner] of [
      [`${site.key()} --back`, "other"],
      [site.key(), "service"],
    ]) {
      const seen = new Set();
      const killAtNewWrite = (write, child) => {
        if (!seen.has(write) && child.kill("SIGKILL")) seen.add(write);
      };
      let result = await handover(args, killAtNewWrite);
      for (; result.code === null; result = await handover(args, killAtNewWrite)) await operator.runOnce();
      expect(seen.size).toBeGreaterThan(5);
      expect(result).toMatchObject({ code: 0, stderr: "" });
      expect([await operator.replicas(), await state()]).toEqual([3, before]);
      expect((await api.get(path)).body.tasks).toMatchObject([{ name: "nightly", owner }]);
    }
  });

  test("it stops for an Operator that is started again, undoes a failed release, and reports a lost id", async (context) => {
    const { expect } = context;
    const { site, operator, handover, expectRefusal } = await open(context, [NIGHTLY]);
    const back = `${site.key()} --back`;
    const interrupted = await handover(back, (write) => write.includes('\\"isHalfDone\\":true') && operator.scale(1));
    expect(interrupted).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("something else has changed or started"),
    });
    await expectRefusal(site.key(), `run \`scylla-task-sync handover ${back}\` to finish it`);

    site.manager.inject({ kind: "status", method: "PUT", path: "/task/backup/", status: 400, times: 1 });
    expect(await handover(back)).toMatchObject({ code: 2, stderr: expect.stringContaining("could not be released") });
    expect([await operator.replicas(), (await site.read()).metadata.annotations]).toEqual([3, { [RELEASE]: "true" }]);

    const { cluster_id, id } = site.task("nightly");
    const extra = await site.sctool("POST", `/cluster/${cluster_id}/tasks`, {
      type: "repair",
      name: "extra",
      properties: {},
      schedule: { cron: "0 1 * * *" },
    });
    const lose = (write) =>
      write.includes("compare") && site.sctool("DELETE", `/cluster/${cluster_id}/task/repair/${extra}`);
    expect(await handover(back, lose)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`${extra} is gone`),
    });
    expect(site.task("nightly").id).toBe(id);
  });

  test("an interruption or an outage leaves the Operator running, and the next run finishes", async (context) => {
    const { expect } = context;
    const { site, operator, handover, state } = await open(context, [NIGHTLY]);
    const [before, back] = [await state(), `${site.key()} --back`];
    const interruptAt = (word) => (write, child) => {
      if (!write.includes(word) || child.killed) return;
      child.kill("SIGINT");
      return once(child.stderr, "data");
    };
    const expectEnd = async (result, reason) => {
      expect(await result).toMatchObject({ code: 1, stderr: expect.stringMatching(reason) });
      expect(await operator.replicas()).toBe(3);
    };

    await expectEnd(handover(back, interruptAt("deployments")), /interrupted. No hand-over is under way/);
    const outage = (write) => write.includes("scyllaclusters") && site.manager.stop();
    await expectEnd(handover(back, outage), /Manager is unreachable.* No hand-over is under way/);
    expect((await site.read()).metadata.annotations).toEqual({ [RELEASE]: "true" });
    await site.manager.start();

    await operator.setFaults({ isStalled: true });
    await expectEnd(handover(back, interruptAt("scyllaclusters")), /interrupted. The hand-over is unfinished/);
    await operator.setFaults({ isStalled: false });
    site.manager.inject({ kind: "status", method: "GET", path: "/tasks", times: 1 });
    await operator.scale(0);
    expect(await handover(back)).toMatchObject({ code: 0, stdout: expect.stringContaining("Waiting out an outage") });
    expect([await operator.replicas(), await state()]).toEqual([3, before]);
  });

  test("it refuses where it cannot see or stop what would act on the cluster", async (context) => {
    const { expect } = context;
    const { site, operator, handover, expectRefusal } = await open(context, [NIGHTLY]);
    const back = `${site.key()} --back`;
    expect(await handover(`${back} --dry-run`)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("no admission policy guards its annotation"),
    });

    const elsewhere = { namespace: `${site.namespace}-other`, name: "db" };
    await createCluster(site.kube, elsewhere);
    await expectRefusal(`${elsewhere.namespace}/db`, "the service does not watch it");
    await site.send("DELETE", clusterPath(elsewhere.namespace, "db"));
    await expectRefusal(`-A --server=${site.services[0].url}/typo`, "the service watches none of them; check --server");

    await operator.setFaults({ lacksLease: true });
    await operator.createOwnTask("nightly", "Backup");
    site.manager.setNodes("unreachable");
    await expectRefusal(
      back,
      "does not hold its Lease",
      "the ScyllaDBManagerTask nightly has the name of another task",
      "Manager cannot reach the database",
    );
  });

  test("going back is refused for whatever the Operator would purge, run or refuse", async (context) => {
    const names = ["aged", "guarded", "parked", "windowed", "Odd name"];
    const backups = names.map((name) => backup(name, { keyspace: [name.replace(" ", ""), "*"] }));
    const { site, handover, expectRefusal } = await open(context, backups, { version: "3.10.0" });
    const rules = [
      { name: "aged", retentionDays: 30 },
      { name: "parked", suspend: true },
      { name: "windowed", window: ["2:00", "6:00"] },
    ];
    for (const name of names) site.manager.recordRun(site.key(), "backup", name, { status: "DONE" });
    await site.applyPolicy({ backups: rules });
    await site.edit({ backups: backups.map((task) => (task.name === "guarded" ? { ...task, retention: 3 } : task)) });
    await site.resync();
    await expectRefusal(
      "-A --back",
      '"aged" keeps every snapshot for 30 days, which the Operator would cut to the last 7 snapshots',
      '"guarded" is guarded',
      '"parked" is parked',
      '"windowed" has a window',
      'would not start again while a task is named "Odd name"',
    );
    context
      .expect(await handover("--back"))
      .toMatchObject({ code: 1, stderr: context.expect.stringContaining("or pass -A") });
  });
});
