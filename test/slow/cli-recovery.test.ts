import { spawn } from "node:child_process";
import { once } from "node:events";
import { describe, inject, test } from "vitest";
import { parse } from "yaml";
import { cells, commandLine, kubeconfigFor } from "../support/command-line.ts";
import { ALL_TABLES, objectsOf, openRecoverySite } from "../support/recovery.ts";
import { useStack } from "../support/stack.ts";

const stack = useStack({ jobs: true });

async function open(context, options) {
  const site = await openRecoverySite(stack, context, options);
  const env = { KUBECONFIG: kubeconfigFor(stack, site), SCYLLA_TASK_SYNC_URL: site.services[0].url };
  const run = commandLine(stack, env.SCYLLA_TASK_SYNC_URL, env);
  const cli = (...args) => {
    const running = run(...args);
    context.onTestFinished(() => void running.child.kill("SIGKILL"));
    return running;
  };
  return { site, cli, env, expect: context.expect };
}

/** `script`, of util-linux, gives the program a terminal. */
function inTerminal(context, env, args) {
  const command = `exec "$NODE" "$PROGRAM" ${args}`;
  const child = spawn("script", ["--quiet", "--return", "--command", command, "/dev/null"], {
    env: { ...env, PATH: process.env.PATH, NODE: process.execPath, PROGRAM: inject("program") },
  });
  context.onTestFinished(() => void child.kill("SIGKILL"));
  let screen = "";
  child.stdout.on("data", (text) => {
    screen += text;
  });
  const code = once(child, "close").then(([code]) => code);
  return { code, screen: () => screen, type: (keys) => child.stdin.write(keys) };
}

describe.concurrent("the command line", { timeout: 120_000 }, () => {
  test("snapshots lists, filters and marks them, and status says what is wrong with them", async (context) => {
    const { site, cli, expect } = await open(context, { nights: 2 });
    const { manager } = site;
    manager.ageSnapshots(3 * 3_600_000);
    const [older, newer] = site.tags();
    manager.damageSnapshot(older, "missing-file");
    await site.applyPolicy({ verify: { cron: "0 12 * * 6" } });
    await expect.poll(async () => (await site.view()).tasks).toHaveLength(2);
    expect(await cli("task run db validation/verify-s3-vault --wait")).toMatchObject({
      code: 2,
      stdout: expect.stringContaining(`files are missing from ${older}`),
    });
    const history = cells((await cli("task history db validation/verify-s3-vault")).stdout);
    expect(history[1].slice(2)).toEqual(["failed", expect.stringContaining(older)]);

    const all = await cli("snapshots db --refresh");
    const row = (tag) => [tag, expect.stringMatching(/^[23]h ago$/), expect.stringMatching(/^[\d.]+ [KMG]iB$/)];
    expect(cells(all.stdout).map((line) => line.slice(0, 3))).toEqual([
      ["TAG", "TAKEN", "SIZE"],
      row(newer),
      row(older),
    ]);
    expect(cells(all.stdout)[2].slice(4)).toEqual([
      "nightly",
      expect.stringMatching(/^in /),
      expect.stringMatching(/^broken/),
    ]);
    expect(all.stderr).toMatch(/^Listed in full \d+s ago/);
    expect(JSON.parse((await cli("snapshots new --from db -o json")).stdout).items).toHaveLength(2);
    expect(await cli("snapshots db --table ks1.none")).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining("warning: none of the 2 snapshots"),
    });
    const schema = await cli(`snapshots db --schema ${newer} --table ks1.t1`);
    const reply = await site.api("GET", `/v1/clusters/${site.key()}/snapshots/${newer}/schema?table=ks1.t1`);
    expect(schema).toEqual({ code: 0, stdout: reply.body.cql, stderr: "" });

    manager.removeSnapshots({ cluster: site.key() });
    await site.resync();
    const status = await cli("status db");
    expect(status.code).toBe(2);
    expect(cells(status.stdout)[1].at(-1)).toMatch(/succeeded, but .*s3:vault/);
  });

  test("status names the drill that makes a cluster red", async (context) => {
    const { site, cli, expect } = await open(context);
    await objectsOf(site, "ScyllaRestoreDrill", expect).create("weekly", {
      from: { cluster: "db" },
      template: { spec: {} },
      cron: "soon",
    });
    await expect.poll(async () => (await site.resync()).proof.drill).toMatchObject({ state: "noCluster" });
    const { code, stdout } = await cli("status db");
    expect([code, cells(stdout)[1].at(-1)]).toEqual([
      2,
      expect.stringContaining(`the drill ${site.key("weekly")} got no cluster`),
    ]);
  });

  test("backup takes a snapshot, or prints an object that check and Kubernetes take", async (context) => {
    const { site, cli, expect } = await open(context);
    site.manager.createTable(site.key(), "no.t");
    const printed = await cli("backup db --name git --keyspace no --keyspace ks1 --keep-days 0 --dry-run -o yaml");
    expect(parse(printed.stdout, { version: "1.1" }).spec).toEqual({
      cluster: "db",
      keyspace: ["no", "ks1"],
      keepDays: 0,
    });
    expect(await cli("check -", printed.stdout)).toMatchObject({ code: 0 });
    await site.kube.kubectl(["create", "--dry-run=server", "-f", "-"], printed.stdout);
    expect(await cli("backup db -o yaml")).toMatchObject({ code: 1, stderr: expect.stringContaining("--dry-run") });
    expect(await cli(["backup", "db", "--like", ""])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("empty"),
    });
    expect(site.tags()).toHaveLength(1);

    expect(await cli("backup db --like nighty --name typo --wait")).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/is refused: .*"nightly"/),
    });
    site.manager.setRunMode("hold", site.key());
    const interrupted = cli("backup db --name now --wait");
    await expect.poll(interrupted.said).toContain("% taking the snapshot");
    interrupted.child.kill("SIGINT");
    expect(await interrupted).toMatchObject({
      code: 130,
      stderr: expect.stringMatching(/goes on.* delete scyllabackup now` stops it/),
    });
    site.manager.setRunMode("normal", site.key());
    await site.backups.shows("now", "Succeeded");
  });

  test("restore asks first, and restores the snapshot that it showed", async (context) => {
    const { site, cli, env, expect } = await open(context);
    const [shown] = site.tags();
    expect(await cli("restore new --from db", "y\n")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("--yes"),
    });
    expect(await cli(`restore db --snapshot ${shown} --yes`)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/refused: the target is not empty.*\nNothing was changed/),
    });
    const printed = await cli(`restore new --from ${site.key()} --parallel 1 --dry-run -o yaml`);
    expect(parse(printed.stdout).spec).toEqual({
      cluster: "new",
      from: { cluster: "db" },
      snapshot: shown,
      parallel: 1,
    });

    for (const keys of ["\n", "\x03", "\x04"]) {
      const declined = inTerminal(context, env, "restore new --from db");
      await expect.poll(declined.screen).toContain("[y/N]");
      declined.type(keys);
      expect([await declined.code, declined.screen()]).toEqual([1, expect.stringContaining("nothing was restored")]);
    }

    const terminal = inTerminal(context, env, "restore new --from db --wait");
    await expect.poll(terminal.screen).toMatch(new RegExp(`${shown}.*\\[y/N\\]`, "s"));
    await site.night();
    site.manager.holdRestore(site.key("new"), "REPAIR");
    terminal.type("y\n");
    await expect.poll(terminal.screen).toMatch(/\[K\[#+\.*\] 99% repairing/);
    site.manager.holdRestore(site.key("new"));
    expect(await terminal.code).toBe(0);
    expect(site.manager.loads(site.key("new")).map(({ snapshotTag }) => snapshotTag)).toEqual(
      ALL_TABLES.map(() => shown),
    );

    await expect.poll(async () => (await site.view()).proof.restoredAt).not.toBeNull();
    const [header, row] = cells((await cli("status db -o wide")).stdout);
    expect(Object.fromEntries(header.map((title, at) => [title, row[at]]))).toMatchObject({
      LISTED: expect.stringMatching(/Z$/),
      VALIDATED: "<none>",
      RESTORED: expect.stringMatching(/Z$/),
      "RESTORE TOOK": expect.stringMatching(/^\d+s$/),
    });
  });

  test("restore --wait waits for the nodes, outlives the service, and is continued after a failure", async (context) => {
    const { site, cli, expect } = await open(context);
    const { manager } = site;
    manager.setNodes("degraded", site.key("new"));
    expect(await cli("restore new --from db --yes")).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/cannot begin yet: waiting for 1 node.*--wait/s),
    });
    const restore = cli("restore new --from db --name copy --yes --wait");
    await expect.poll(restore.said).toContain("waiting for 1 node");
    manager.holdRestore(site.key("new"), "REPAIR");
    manager.setNodes("up", site.key("new"));
    await expect.poll(restore.said).toContain("repairing");

    await site.services[0].stop();
    await expect.poll(restore.said).toContain("trying again");
    manager.failRestore(site.key("new"), "RECREATE_VIEWS");
    manager.holdRestore(site.key("new"));
    await site.start({ PORT: new URL(site.services[0].url).port });
    expect(await restore).toMatchObject({ code: 2, stderr: expect.stringContaining("restore continue") });
    await site.resync("new");
    expect((await cli("status new")).stdout).toContain("half restored by the ScyllaRestore copy");

    manager.failRestore(site.key("new"));
    expect(await cli("restore continue copy --wait")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("succeeded: restored 4 tables"),
    });
    expect(site.loaded()).toEqual(ALL_TABLES);
  });

  test.for([
    ["its object", (site) => site.restores.remove("copy"), ""],
    ["its cluster", (site) => site.remove("abandon"), ""],
    ["both", (site) => Promise.all([site.restores.remove("copy"), site.remove("abandon")]), " --cluster abandon"],
  ])("restore abandon finds a restore that has lost %s", async ([, lose, flag], context) => {
    const { site, cli, expect } = await open(context);
    const restoreTasks = () => site.tasks("abandon").filter(({ type }) => type === "restore");
    site.manager.emptyDatabase(site.key("abandon"));
    await site.create({ name: "abandon" });
    site.manager.failRestore(site.key("abandon"), "REPAIR");
    expect(await cli("restore abandon --from db --name copy --yes --wait")).toMatchObject({
      code: 2,
      stdout: expect.stringContaining("`scylla-task-sync restore abandon copy`"),
    });
    await site.resync("abandon");
    await lose(site);

    if (flag) expect((await cli("restore abandon copy --yes")).stderr).toContain("--cluster");
    expect(await cli(`restore abandon copy${flag}`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("--yes"),
    });
    const { stdout } = await cli(`restore abandon copy --dry-run${flag}`);
    expect(stdout).toMatch(/^(ALTER|CREATE) .*;\n$/s);
    expect(restoreTasks()).not.toEqual([]);
    expect(await cli(`restore abandon copy --yes${flag}`)).toMatchObject({ code: 0, stdout });
    expect(restoreTasks()).toEqual([]);
  });
});
