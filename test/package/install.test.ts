import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, test } from "vitest";
import { NIGHTLY, openSite, useStack } from "../support/stack.ts";

// These need the npm registry, so they are not part of `npm test`. They install what is committed.
const stack = useStack();
const scratch = mkdtempSync(join(tmpdir(), "scylla-task-sync-install-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe" });

const SOURCES = {
  "npm pack"() {
    const clone = join(scratch, "clone");
    run(".", "git", "clone", "--quiet", ".", clone);
    run(clone, "npm", "ci");
    run(clone, "npm", "pack");
    return join(
      clone,
      readdirSync(clone).find((file) => file.endsWith(".tgz")),
    );
  },
  "a git URL": () => `git+file://${process.cwd()}`,
};

test.for(Object.keys(SOURCES))(
  "installed from %s, it syncs a cluster",
  { timeout: 300_000 },
  async (source, context) => {
    const { expect } = context;
    const folder = join(scratch, source);
    mkdirSync(folder);
    writeFileSync(join(folder, "package.json"), "{}");
    run(folder, "npm", "install", SOURCES[source]());
    const installed = readdirSync(join(folder, "node_modules", "scylla-task-sync"));
    expect(installed.filter((name) => ["dev", "test", "bench", "src"].includes(name))).toEqual([]);
    const sbom = JSON.parse(readFileSync(join(folder, "node_modules/scylla-task-sync/dist/sbom.json"), "utf8"));
    expect(sbom.components.map(({ name }) => name)).toContain("express");
    const program = join(folder, "node_modules", ".bin", "scylla-task-sync");
    expect(run(folder, program, "--help")).toContain("run");

    const site = await openSite(stack, context);
    await site.create({ backups: [NIGHTLY] });
    const service = await site.start({}, { program });
    await site.inSync();
    expect(await (await fetch(service.url)).text()).toContain("<title>");
    expect(await service.stop("SIGTERM")).toBe(0);
  },
);
