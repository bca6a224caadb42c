import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, inject, test } from "vitest";
import { findPrograms } from "../../dev/stack/programs.ts";
import { cells, kubeconfigFor } from "../support/command-line.ts";
import { ALL_TABLES, openRecoverySite } from "../support/recovery.ts";
import { useStack } from "../support/stack.ts";

const stack = useStack({ jobs: true });
const SECTIONS = readFileSync("docs/restore.md", "utf8").split(/^## /m);

/** The page's examples, which a reader replaces with their own. */
const [TABLE, TIME, TAG] = ["shop.orders", "2027-01-15T09:00:00Z", "sm_20270115030000UTC"];
const [CLUSTER_ID, RESTORE] = ["5f1c9b52-3e7a-5d08-9c64-0b8e2a71d3f9", "db-20270115-100000"];

// Where the reader answers yes, the test passes --yes. cqlsh only keeps what it is given.
const PROGRAMS = `
scylla-task-sync() { "$NODE" "$PROGRAM" "$@" $([ "$1" = restore ] && echo --yes); }
kubectl() { "$KUBECTL" "$@"; }
cqlsh() { [ "$1" = -f ] && cat "$2" >> executed.cql; }
`;

/** `next` runs the section's next block of commands, and returns what they print. None may be left out. */
async function openSection(context, title, options) {
  const site = await openRecoverySite(stack, context, options);
  // Runs in quick succession have tags ahead of the clock.
  site.manager.ageSnapshots(3_600_000);
  const section = SECTIONS.find((text) => text.startsWith(`${title}\n`));
  const blocks = [...section.matchAll(/^```sh\n(.*?)^```/gms)].map(([, commands]) => commands);
  context.onTestFinished(() => context.expect(blocks).toEqual([]));

  const cwd = mkdtempSync(join(stack.kube.dir, "runbook-"));
  const { apiVersion, kind, spec } = await site.read();
  writeFileSync(join(cwd, "db.yaml"), JSON.stringify({ apiVersion, kind, metadata: { name: "db" }, spec }));
  const env = {
    ...{ PATH: process.env.PATH, HOME: cwd, NODE: process.execPath, PROGRAM: inject("program") },
    KUBECTL: (await findPrograms(["kubectl"])).kubectl,
    KUBECONFIG: kubeconfigFor(stack, site),
  };
  const next = async (own = {}) => {
    const commands = Object.entries(own).reduce((text, pair) => text.replaceAll(...pair), blocks.shift());
    const options = { cwd, env: { ...env, SCYLLA_TASK_SYNC_URL: site.services.at(-1).url }, signal: context.signal };
    const { stdout } = await promisify(execFile)("bash", ["-ec", PROGRAMS + commands], options).catch((error) => {
      throw new Error(`${error.message}${error.stdout}`);
    });
    return stdout;
  };
  const executed = () => readFileSync(join(cwd, "executed.cql"), "utf8");
  return { site, manager: site.manager, next, executed, expect: context.expect };
}

describe.concurrent("the runbook", () => {
  test("A backup before an upgrade", async (context) => {
    const { site, next, expect } = await openSection(context, context.task.name);
    expect(await next()).toContain(site.tags()[1]);
    expect(await next()).toContain(site.tags()[2]);
    expect(site.tags()).toHaveLength(3);
  });

  test("A dropped table", async (context) => {
    const { site, manager, next, executed, expect } = await openSection(context, context.task.name, { nights: 2 });
    const { tables } = manager.database(site.key());
    const good = site.tags().at(-1);
    const accident = new Date(Date.now() - 60_000).toISOString();
    manager.dropTable(site.key(), "ks1.t1");
    await site.night();

    const [, [tag]] = cells(await next({ [TABLE]: "ks1.t1", [TIME]: accident }));
    expect(tag).toBe(good);
    await next({ [TABLE]: "ks1.t1", [TAG]: tag });
    expect(executed()).toContain("CREATE MATERIALIZED VIEW");
    for (const [, table] of executed().matchAll(/^CREATE TABLE (\S+)/gm)) manager.createTable(site.key(), table);
    await next({ [TABLE]: "ks1.t1", [TAG]: tag });
    expect(manager.loads(site.key())).toMatchObject([{ table: "ks1.t1", snapshotTag: good, intoData: false }]);
    expect(manager.database(site.key()).tables).toEqual(tables);
  });

  test("A cluster rebuilt under its own name", async (context) => {
    const { site, manager, next, expect } = await openSection(context, context.task.name, { nights: 2 });
    const [before, tags] = [manager.database(site.key()), site.tags()];
    await site.remove();
    manager.replaceDatabase(site.key(), { empty: true });

    expect(await next()).toContain(`restored 4 tables from ${tags.at(-1)}`);
    expect(manager.database(site.key())).toEqual(before);
    expect(site.tags()).toEqual(tags);
  });

  test("Only the bucket is left", async (context) => {
    const { site, manager, next, expect } = await openSection(context, context.task.name, { nights: 2 });
    const [before, tags] = [manager.database(site.key()), site.tags()];
    await site.services[0].stop("SIGKILL");
    await site.remove();
    manager.wipe();
    manager.replaceDatabase(site.key(), { empty: true });
    // Another instance finds nothing of the first in Redis.
    await site.start({ INSTANCE_ID: `${site.instance}-rebuilt` });

    const listing = await next();
    expect(listing).toMatch(/ks1,ks2 +nodes unchecked/);
    await next({ [CLUSTER_ID]: /\S+(?= +ks1,ks2)/.exec(listing)[0] });
    expect(site.loaded("db")).toEqual(ALL_TABLES);
    expect(manager.database(site.key())).toEqual(before);
    expect(manager.snapshots().map(({ tag }) => tag)).toEqual([...tags, expect.any(String)]);
  });

  test("A restore that stops half-way", async (context) => {
    const { site, manager, next, executed, expect } = await openSection(context, context.task.name);
    const failIn = async (cluster, spec) => {
      manager.failRestore(site.key(cluster), "DATA");
      await site.restores.create(`into-${cluster}`, { cluster, into: "ExistingTables", ...spec });
      await site.restores.shows(`into-${cluster}`, { phase: "Failed", reason: "RunFailed" });
      manager.failRestore(site.key(cluster));
    };
    const spec = { keyspace: ["ks1.t1"], snapshot: site.tags()[0] };
    manager.createTable(site.key("new"), "ks1.t1");
    await Promise.all([failIn("new", { ...spec, from: { cluster: "db" } }), failIn("db", { ...spec, merge: true })]);

    await next({ [RESTORE]: "into-new" });
    expect(site.loaded()).toEqual(["ks1.t1"]);
    await next({ [RESTORE]: "into-db" });
    expect(executed()).toMatch(/^ALTER TABLE ks1\.t1 WITH tombstone_gc/m);
    expect(executed()).toMatch(/^CREATE MATERIALIZED VIEW/m);
    expect((await site.resync()).restore).toBeNull();
  });
});
