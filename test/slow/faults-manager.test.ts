import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test, vi } from "vitest";
import { selfSigned } from "../support/certificate.ts";
import { openSyncedSite } from "../support/faults.ts";
import { NIGHTLY, openSite, useStack } from "../support/stack.ts";

vi.setConfig({ maxConcurrency: 6 });
const stack = useStack();

describe.concurrent("Manager", () => {
  test("is down until the retries are at their slowest, and is caught up with by a retry, with no sweep", async (context) => {
    const { expect } = context;
    const site = await openSyncedSite(stack, context);
    const { id } = site.task("nightly");
    await site.manager.stop();
    await site.editTwoTasks();
    await site.statusShows({ backups: [{ id, error: expect.stringContaining("Manager is unreachable") }, {}] });
    for (let outages = 0; outages < 6; outages++) await site.resync();
    await site.manager.start();
    await site.expectUnharmed();
  });

  test.for([
    ["hangs on reads", { kind: "hang", method: "GET" }, "did not answer in time"],
    ["hangs on writes", { kind: "hang", method: "PUT" }, "did not answer in time"],
    ["answers reads with garbage", { kind: "garbage", method: "GET" }, "not what its API sends"],
    ["answers a create with garbage", { kind: "garbage", method: "POST", body: "{}" }, "not what its API sends"],
    ["is behind a gateway that answers 502", { kind: "status", status: 502 }, "HTTP 502"],
  ])("%s", async ([, fault, message], context) => {
    const site = await openSyncedSite(stack, context, { MANAGER_TIMEOUT: "2s" });
    const heal = site.manager.inject(fault);
    await site.editTwoTasks();
    await site.statusShows({ repairs: [{ error: context.expect.stringContaining(message) }] });
    heal();
    await site.expectUnharmed();
  });

  test("loses the reply after acting, and no write is repeated", async (context) => {
    const site = await openSyncedSite(stack, context);
    const before = site.serviceWrites().length;
    for (const method of ["PUT", "POST"]) site.manager.inject({ kind: "lose-reply", method });
    await site.editTwoTasks();
    await site.expectUnharmed();
    const methods = site.serviceWrites().map(({ method }) => method);
    context.expect(methods.slice(before)).toEqual(["PUT", "POST"]);
  });

  test("goes on with a create after the connection dropped, and gets no second one beside it", async (context) => {
    const site = await openSyncedSite(stack, context);
    site.manager.inject({ kind: "delay", method: "POST", ms: 900, times: 1 });
    await site.editTwoTasks();
    await site.writeUnderWay();
    await site.manager.stop();
    await site.manager.start();
    await site.resync();
    await site.expectUnharmed();
  });

  test("comes back empty, and the cluster keeps an id that was not derived", async (context) => {
    const { expect } = context;
    const site = await openSite(stack, context);
    const id = await site.sctool("POST", "/clusters", { name: site.key(), host: "old", without_repair: true });
    await site.create({ backups: [NIGHTLY] });
    await site.start({ RESYNC_INTERVAL: "1s" });
    await site.inSync();
    site.manager.wipe();
    await expect.poll(() => site.tasks()).toMatchObject([{ name: "nightly", cluster_id: id }]);
    await site.statusShows({ managerId: id, backups: [{ id: site.task("nightly").id }] });
  });

  test("comes back empty in the middle of a write", async (context) => {
    const site = await openSyncedSite(stack, context);
    site.manager.inject({ kind: "delay", method: "PUT", ms: 500, times: 1 });
    await site.editTwoTasks();
    await site.writeUnderWay();
    site.manager.wipe();
    await site.expectUnharmed({ managerLostData: true });
  });

  test.for([
    ["reads", "128", "GET"],
    ["writes", "128", "PUT"],
    ["reads", "16", "GET"],
    ["writes", "16", "PUT"],
  ])("hangs on the %s of eight clusters, with CONCURRENCY=%s: a ninth is served", async (row, context) => {
    const [, CONCURRENCY, method] = row;
    const { expect } = context;
    const site = await openSyncedSite(stack, context, { CONCURRENCY });
    const names = Array.from({ length: 8 }, (_, index) => `hung${index}`);
    for (const name of names) await site.create({ name, backups: [NIGHTLY] });
    for (const name of names) await site.inSync(name);
    // Failures take the concurrency to its lowest, as the timeouts of hung clusters do in time.
    const heal = site.manager.inject({ kind: "status", status: 503, cluster: site.key() });
    for (let failures = 0; failures < 8; failures++) await site.resync();
    heal();

    for (const name of names) site.manager.inject({ kind: "hang", method, cluster: site.key(name) });
    const from = site.manager.requests.length;
    for (const name of names) await site.retain(5, name);
    await site.editTwoTasks();
    await expect.poll(() => site.task("hourly")).toBeDefined();
    const hung = () =>
      site.manager.requests
        .slice(from)
        .filter((request) => request.method === method && request.clusterName?.includes("hung"));
    await expect.poll(() => new Set(hung().map(({ clusterName }) => clusterName)).size).toBe(8);
    expect(hung().filter(({ endedAt }) => endedAt)).toEqual([]);
    await site.expectUnharmed();

    site.manager.clearFaults();
    for (const name of names) await site.statusShows({ backups: [{ retention: 5 }] }, name);
  });

  test("over HTTPS is trusted by its CA, and is shown a client certificate", async (context) => {
    const { expect } = context;
    const [server, client] = [selfSigned(), selfSigned()];
    const site = await openSite(stack, context, { tls: { ...server, ca: client.cert } });
    const files = { MANAGER_CA_FILE: server.cert, MANAGER_CERT_FILE: client.cert, MANAGER_KEY_FILE: client.key };
    for (const [name, pem] of Object.entries(files)) {
      files[name] = join(stack.kube.dir, name);
      writeFileSync(files[name], pem);
    }
    await site.create({ backups: [NIGHTLY] });

    const untrusting = await site.start({ ...files, MANAGER_CA_FILE: "" });
    await site.statusShows({ backups: [{ error: expect.stringContaining("SELF_SIGNED_CERT") }] });
    await untrusting.stop("SIGTERM");
    expect(site.manager.requests).toEqual([]);
    await site.start(files);
    await site.inSync();
  });
});
