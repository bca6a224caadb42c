import { once } from "node:events";
import http from "node:http";
import { describe, test } from "vitest";
import { stringify } from "yaml";
import { createCluster } from "../../dev/stack/clusters.ts";
import { chooseToken } from "../../src/cli/api-options.ts";
import { cells, commandLine, kubeconfigFor, writeKubeconfig } from "../support/command-line.ts";
import { NIGHTLY, openSite, useStack, WEEKLY } from "../support/stack.ts";
import { borrowedTls, tokenWith } from "../support/users.ts";

const stack = useStack();

/** A synced cluster `db`, and a command line whose kubeconfig has its namespace and the administrator's token. */
async function openCli(context, cluster, env = () => ({})) {
  const site = await openSite(stack, context);
  await site.create(cluster);
  const { url } = await site.start(env(site));
  await site.resync();
  const KUBECONFIG = kubeconfigFor(stack, site);
  return { site, url, cli: commandLine(stack, url, { KUBECONFIG }) };
}

describe.concurrent("the command line", () => {
  test("status shows tables or JSON, and its exit code tells of trouble", async (context) => {
    const { expect } = context;
    const watchTwo = ({ namespace }) => ({ WATCH_NAMESPACES: `${namespace},${namespace}b` });
    const { site, url, cli } = await openCli(context, { backups: [NIGHTLY], repairs: [WEEKLY] }, watchTwo);
    const other = `${site.namespace}b`;
    await createCluster(site.kube, {
      namespace: other,
      name: "x",
      repairs: [{ name: "\x1b[2J\u009b\nok", cron: "?" }],
    });
    await site.api("POST", `/v1/clusters/${other}/x/resync?wait=true`);
    const lister = await tokenWith(site.kube, { verb: "list", namespace: site.namespace });
    const asLister = commandLine(stack, url, { SCYLLA_TASK_SYNC_TOKEN: lister });

    const own = await cli("status");
    expect(own).toMatchObject({ code: 0, stderr: "" });
    expect(cells(own.stdout)).toEqual([
      ["CLUSTER", "TASK", "VERDICT", "LAST SUCCESS", "NEXT RUN", "MESSAGE"],
      ["db", "backup/nightly", "pending", "<none>", expect.stringMatching(/^in \d+[smh]$/)],
      ["db", "repair/weekly", "pending", "<none>", expect.stringMatching(/^in \d+[smhd]$/)],
    ]);

    const all = await cli("status -A -o wide");
    const [header, first, , cluster, last] = all.stdout.split("\n");
    expect(cluster).toMatch(/unprotected .* the cluster has no recurring backup$/);
    expect(all.code).toBe(2);
    expect(first.indexOf(site.task("nightly").id)).toBe(header.indexOf(" ID ") + 1);
    expect(last).toContain("repair/\\u001b[2J\\u009b\\u000aok");
    expect(last.indexOf("error")).toBe(header.indexOf("VERDICT"));

    const json = await cli(`status x -n ${other} -o json`);
    expect(JSON.parse(json.stdout)).toEqual((await site.api("GET", `/v1/clusters/${other}/x`)).body);
    expect(json.stdout + all.stdout).not.toMatch(/[^\P{Cc}\n]/u);

    expect(await cli("status -n nowhere")).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining("No Scylla"),
    });
    expect(await asLister("status")).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(/Forbidden: .* may not list ScyllaClusters in the namespace default\n$/),
    });
  });

  test("plan shows what files would change, and sends nothing else of them", async (context) => {
    const { expect } = context;
    const { site, cli } = await openCli(context, { backups: [NIGHTLY], repairs: [WEEKLY] });
    const cluster = (name, spec) => ({
      apiVersion: "scylla.scylladb.com/v1",
      kind: "ScyllaCluster",
      metadata: { name },
      spec,
    });
    const documents = (...objects) => objects.map((object) => stringify(object)).join("---\n");
    const edited = cluster("db", { repairs: [{ ...WEEKLY, cron: "0 6 * * 0" }] });
    // Too large for a request, had it been sent along.
    const secret = { apiVersion: "v1", kind: "Secret", data: { key: "x".repeat(3 * 2 ** 20) } };
    site.manager.clearRequests();

    expect(await cli("plan db --exit-code")).toEqual({ code: 0, stdout: `${site.key()}: no changes\n`, stderr: "" });
    const changed = await cli("plan -f - --exit-code", documents(secret, edited));
    expect(changed.code).toBe(3);
    expect(changed.stdout.split("\n")).toEqual([
      `${site.key()}:`,
      '  update repair "weekly"',
      '    cron: "0 5 * * 0" -> "0 6 * * 0"',
      '  remove backup "nightly"',
      "",
    ]);

    const two = await cli("plan -f - -o json", documents(edited, cluster("next", { backups: [{ name: "b" }] })));
    expect(two.code).toBe(2);
    expect(JSON.parse(two.stdout).items).toMatchObject([{ name: "db" }, { tasks: [{ action: "refuse" }] }]);
    expect(await cli("plan -f -", "a: b\n c: d: e")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("-:2: "),
    });
    expect(site.writes()).toEqual([]);
  });

  test("resync and task act, and report", async (context) => {
    const { expect } = context;
    const backups = ["a/b c%", ".."].map((name) => ({ ...NIGHTLY, name }));
    const { site, cli } = await openCli(context, { backups });

    const paused = await cli(["task", "pause", "db", "backup/a/b c%"]);
    expect(paused).toEqual({ code: 0, stdout: `${site.key()} backup "a/b c%" paused\n`, stderr: "" });
    expect(site.task("a/b c%").enabled).toBeFalsy();
    const resumed = await cli(["task", "resume", site.key(), "backup", "a/b c%", "-o", "json"]);
    expect(JSON.parse(resumed.stdout)).toMatchObject({ verdict: "pending" });
    expect((await cli("task run db backup/..")).code).toBe(0);
    await expect.poll(() => site.task("..").status).toBe("DONE");
    expect(await cli("task run db repair/x")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no repair "x"'),
    });

    await site.sctoolUpdate("..", (task) => Object.assign(task.properties, { retention: 9 }));
    expect((await cli("resync db --wait")).code).toBe(0);
    expect(site.task("..").properties.retention).toBe(3);
    await site.create({ name: "tokenless", token: false });
    await site.resync("tokenless");
    expect(await cli("resync -A")).toMatchObject({ code: 0, stdout: "2 ScyllaClusters queued\n" });
    const waited = await cli("resync --wait");
    expect(waited.code).toBe(2);
    expect(cells(waited.stdout).at(-1).slice(0, 3)).toEqual(["tokenless", "<none>", "error"]);
  });

  test("task confirm releases a guard, and task delete says what a retired backup gives up", async (context) => {
    const { expect } = context;
    const old = { ...NIGHTLY, name: "old", cron: "0 4 * * *" };
    const { site, cli } = await openCli(context, { backups: [{ ...NIGHTLY, retention: 30 }, old] });
    for (let night = 0; night < 4; night++) {
      await site.manager.runScheduled();
      site.manager.ageSnapshots(12 * 86_400_000);
    }
    await site.edit({ backups: [NIGHTLY] });
    await site.resync();
    expect((await cli("status db")).stdout).toMatch(/backup\/nightly .* guarded: .*\n.*backup\/old +retired /);
    expect((await cli("plan db")).stdout).toContain("would, once confirmed, purge 2 of its 4 snapshots");
    expect((await cli("task confirm db backup/nightly")).code).toBe(0);
    expect(site.task("nightly").properties.retention).toBe(3);

    expect(await cli("task delete db backup/nightly")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("only a retired"),
    });
    expect((await cli("task delete db backup/old --dry-run")).stdout).toMatch(
      /its 3 snapshots .* 30 days .* 1 of them [^\n]*\n$/,
    );
    expect(site.task("old")).toBeDefined();
    expect((await cli("task delete db backup/old")).stdout).toMatch(/its 3 snapshots .*\n.* deleted\n$/);
    expect(site.task("old")).toBeUndefined();
  });

  test("task run --wait follows its own run, and exits by its result", async (context) => {
    const { expect } = context;
    const { site, cli } = await openCli(context, { backups: [{ ...NIGHTLY, numRetries: 0 }] });
    site.manager.setRunMode("hold");
    const waiting = cli("task run db backup/nightly --wait");
    await expect
      .poll(() => site.manager.requests.some(({ path }) => /\/backup\/[\w-]{36}\/[\w-]{36}$/.test(path)))
      .toBe(true);
    expect(await cli("task run db backup/nightly")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("running already"),
    });
    site.manager.setRunMode("normal");
    const done = await waiting;
    const [{ tag }] = site.manager.snapshots();
    expect(done).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`succeeded: snapshot ${tag}`),
      stderr: expect.stringContaining("%"),
    });
    site.manager.setRunMode("fail");
    expect(await cli("task run db backup/nightly --wait")).toMatchObject({
      code: 2,
      stdout: expect.stringContaining("failed: "),
    });
  });

  test("trusts the CA that it is given, and no other", async (context) => {
    const { expect } = context;
    const { kube } = stack;
    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY] });
    const { url } = await site.start(borrowedTls(kube), { waitUntilReady: false });
    await site.inSync();
    const cli = commandLine(stack, url.replace("http:", "https:"), { SCYLLA_TASK_SYNC_TOKEN: kube.adminToken });
    await expect.poll(async () => (await cli(`status -A --certificate-authority ${kube.caFile}`)).code).toBe(0);
    expect(await cli("status -A")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("--certificate-authority"),
    });
  });

  test("fetches every page, waits out a rate limit, and follows no redirect", async ({ expect, onTestFinished }) => {
    const page = (name, next) => [200, { items: [{ name, verdict: "ok" }], continue: next }];
    const answers = [page("a", "next"), [429, {}], page("b", null), [302, {}]];
    const asked = [];
    const server = http.createServer((request, response) => {
      asked.push(request.url);
      const [status, body] = answers.shift() ?? [];
      if (!status) return;
      const type = status === 429 ? "application/problem+json" : "application/json";
      response.writeHead(status, { "Content-Type": type, Location: "/elsewhere" }).end(JSON.stringify(body));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close());
    const cli = commandLine(stack, `http://127.0.0.1:${server.address().port}/prefix/`, {
      SCYLLA_TASK_SYNC_TOKEN: "t",
    });

    expect(JSON.parse((await cli("status -A -o json")).stdout).items).toMatchObject([{ name: "a" }, { name: "b" }]);
    expect(asked.at(-1)).toBe("/prefix/v1/clusters?limit=1000&continue=next");
    expect(await cli("status -A")).toMatchObject({ code: 1, stderr: expect.stringContaining("answered 302") });
    const silence = await cli("status -A --request-timeout 1s");
    expect(silence).toMatchObject({ code: 1, stderr: expect.stringContaining("none came in 1 s") });
    expect(asked).not.toContain("/elsewhere");
  });

  test("--wait outlasts a proxy's outage and its own token", async ({ expect, onTestFinished }) => {
    const job = { namespace: "prod", name: "now", spec: { cluster: "db" }, status: {} };
    const setToken = (token) =>
      writeKubeconfig(stack, "expiring", ({ users }) => {
        users[0].user = { token };
      });
    const answers = [
      [200, "application/json", job],
      [201, "application/json", job],
      [503, "text/html", "no upstream"],
      [401, "application/problem+json", {}],
      [200, "application/json", { ...job, ended: true, status: { phase: "Succeeded", message: "done" } }],
    ];
    const tokens = [];
    const server = http.createServer((request, response) => {
      tokens.push(request.headers.authorization);
      setToken("second");
      const [status, type, body] = answers.shift();
      response.writeHead(status, { "Content-Type": type }).end(JSON.stringify(body));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close());
    const cli = commandLine(stack, `http://127.0.0.1:${server.address().port}`, { KUBECONFIG: setToken("first") });

    expect(await cli("backup prod/db --wait")).toEqual({
      code: 0,
      stdout: "ScyllaBackup prod/now succeeded: done\n",
      stderr: expect.stringMatching(/^trying again: .* answered 503/),
    });
    expect(tokens.slice(-2)).toEqual(["Bearer first", "Bearer second"]);
  });

  // Choosing a token opens no connection.
  test("keeps the kubeconfig's token from a network in clear", async ({ expect }) => {
    const { kubeconfig, adminToken, caFile } = stack.kube;
    const choose = (server, options) => chooseToken(new URL(server), { kubeconfig, ...options }, {});
    for (const server of ["http://127.0.0.1", "http://localhost:1", "http://[::1]", "https://sync.example"]) {
      expect(await choose(server)).toBe(adminToken);
    }
    for (const server of ["http://sync.example", "http://127.0.0.1.example", "http://localhost@sync.example"]) {
      await expect(choose(server)).rejects.toThrow("not sent in clear");
    }
    expect(await choose("http://sync.example", { token: "mine\n" })).toBe("mine");
    await expect(choose("http://127.0.0.1", { token: "" })).rejects.toThrow("the token is empty");
    await expect(choose("http://127.0.0.1", { token: "Bearer x" })).rejects.toThrow("pass the token alone");

    const certificateOnly = writeKubeconfig(stack, "certificate-only", ({ users }) => {
      users[0].user = { "client-certificate": caFile, "client-key": borrowedTls(stack.kube).TLS_KEY_FILE };
    });
    const choice = choose("http://127.0.0.1", { kubeconfig: certificateOnly });
    await expect(choice).rejects.toThrow(/only a client certificate.*kubectl create token/);
  });
});
