import { execFileSync, spawnSync } from "node:child_process";
import { symlink } from "node:fs/promises";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, beforeEach } from "vitest";
import { createTempDir, run } from "../../dev/stack/process.ts";

/** Release 0.1.0, which stores format 1. */
const COMMIT = "e72c3a0";
const ABSENT = `this checkout lacks release 0.1.0 (commit ${COMMIT}); get it with git fetch --unshallow`;

/** Gives the tests of a file or suite the chart of 0.1.0 and, with `built`, its program. Without the commit they skip. */
export function useFirstRelease({ built = false } = {}) {
  const release = {};
  const isPresent = spawnSync("git", ["cat-file", "-e", `${COMMIT}^{commit}`]).status === 0;
  let directory;

  beforeAll(async () => {
    if (!isPresent && process.env.CI) throw new Error(ABSENT);
    if (!isPresent) return;
    directory = await createTempDir("first-release");
    const cwd = directory.path;
    execFileSync("tar", ["-x"], { cwd, input: execFileSync("git", ["archive", COMMIT], { maxBuffer: 2 ** 28 }) });
    release.chart = join(cwd, "deploy/chart");
    if (!built) return;
    await symlink(resolve("node_modules"), join(cwd, "node_modules"));
    await run(process.execPath, ["--import", "tsx", "scripts/build.ts"], { cwd });
    release.program = join(cwd, "dist/main.js");
  });
  beforeEach(({ skip }) => skip(!isPresent, ABSENT));
  afterAll(() => directory?.remove());
  return release;
}
