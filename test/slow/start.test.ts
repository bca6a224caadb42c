import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { run, startProcess } from "../../dev/stack/process.ts";
import { VERDICTS } from "../../src/tasks/status/verdicts.ts";

/** Runs in a copy, so that its build replaces nobody's dist, and all that it starts names one directory. */
function npmStart({ onTestFinished }) {
  const root = mkdtempSync(join(tmpdir(), "npm-start-"));
  const [project, temp] = [join(root, "user's project"), join(root, "tmp")];
  for (const path of ["package.json", "tsconfig.json", "deploy/chart/crds", "dev", "openapi", "scripts", "src"]) {
    cpSync(path, join(project, path), { recursive: true });
  }
  symlinkSync(resolve("node_modules"), join(project, "node_modules"));
  mkdirSync(temp);
  const env = { ...process.env, TMPDIR: temp, TSX_DISABLE_CACHE: "1", npm_config_update_notifier: "false" };
  const npm = startProcess("npm", ["start"], { cwd: project, env });
  /** A terminal signals the whole foreground group. */
  const pressCtrlC = () => {
    if (npm.child.exitCode === null && npm.child.signalCode === null) process.kill(-npm.child.pid, "SIGINT");
    return npm.exited;
  };
  onTestFinished(async () => {
    await pressCtrlC();
    rmSync(root, { recursive: true, force: true });
  });

  const files = () => readdirSync(temp).filter((name) => name.startsWith("scylla-task-sync"));
  const processes = async () =>
    (await run("ps", ["-A", "-ww", "-o", "args="])).split("\n").filter((line) => line.includes(root));
  async function expectNothingLeft() {
    await pressCtrlC();
    await expect.poll(processes).toEqual([]);
    expect(files()).toEqual([]);
  }
  return { npm, processes, expectNothingLeft };
}

test("npm start shows every verdict, its commands work as pasted, and Ctrl-C leaves nothing", async (context) => {
  // Whether this test or another program holds the usual port, the service must take another.
  const squatter = createServer().listen(8080, "127.0.0.1");
  await once(squatter, "listening").catch(() => {});
  context.onTestFinished(() => void squatter.close());
  const { npm, processes, expectNothingLeft } = npmStart(context);
  await npm.waitUntil(() => npm.output().includes("Ctrl-C"));

  const rows = [...npm.output().matchAll(/^ {2}\S+\/\S+ +(?:backup|repair|validation|-) +\S+ +(\w+) +(\S+)$/gm)];
  expect(new Set(rows.map(([, verdict]) => verdict))).toEqual(new Set(VERDICTS));
  // Of the two in error, one is refused, and the other is guarded.
  expect(rows.filter(([, , id]) => !/^[0-9a-f-]{36}$/.test(id)).map((row) => row.slice(1))).toEqual([
    ["error", "(refused)"],
  ]);

  const commands = [...npm.output().matchAll(/^ {2}# .*\n {2}(.*)$/gm)].map(([, command]) => command);
  const [edit, patch, readStatus, seeTasks, resync, listVerdicts, listSnapshots, restore, seeDrill, ...untried] =
    commands;
  expect(untried).toEqual([]);
  const env = { PATH: process.env.PATH, KUBE_EDITOR: "perl -pi -e s/retention:.7/retention:\\\\x2012/" };
  const paste = (command) => run("sh", ["-c", command], { cwd: "/", env });
  const pasteJson = async (command) => JSON.parse(await paste(command));

  expect(await paste(edit)).toContain("edited");
  expect(await paste(patch)).toContain("patched");
  await expect.poll(() => pasteJson(readStatus)).toMatchObject([{ backups: [{ cron: "30 4 * * *", retention: 12 }] }]);
  const [backup] = await pasteJson(seeTasks);
  expect([backup.schedule.cron, backup.properties.retention]).toEqual([expect.stringContaining("30 4 * * *"), 12]);
  expect(await pasteJson(resync)).toMatchObject({ verdict: "ok", tasks: [{ id: backup.id }, {}, {}] });
  const table = await paste(`${listVerdicts}; test $? = 2`);
  for (const verdict of VERDICTS) expect(table).toContain(verdict);
  await expect.poll(npm.output).toMatch(/shop\/orders {2}updated backup "nightly": cron "0 3 \* \* \*" → "30 4/);

  const [, brokenTag] = /staging\/catalog has a broken snapshot, (sm_\w+)/.exec(npm.output());
  expect(await paste(listSnapshots)).toMatch(new RegExp(`${brokenTag}.*broken`));
  expect(await paste(`${restore} --yes`)).toContain("restored 4 tables");
  expect(await paste(seeDrill)).toMatch(/orders +Succeeded +sm_/);

  const [, origin, token] = /Open the page: (\S+)\/#token=(\S+)/.exec(npm.output());
  expect(origin).not.toContain(":8080");
  expect(await (await fetch(origin)).text()).toContain("page/main.js");
  const fleet = await fetch(`${origin}/v1/clusters`, { headers: { authorization: `Bearer ${token}` } });
  const ofClusters = new Set((await fleet.json()).items.map(({ verdict }) => verdict));
  expect(VERDICTS.filter((verdict) => !ofClusters.has(verdict))).toEqual(["paused", "retired"]);

  expect((await processes()).join("\n")).toContain("dist/main.js run");
  await expectNothingLeft();
}, 120_000);

test("Ctrl-C during start-up leaves nothing", async (context) => {
  const { npm, processes, expectNothingLeft } = npmStart(context);
  await npm.waitUntil(async () => (await processes()).some((line) => line.includes("kube-apiserver")));
  await expectNothingLeft();
  expect(npm.output()).not.toContain("Open the page");
});
