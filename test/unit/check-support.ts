import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { vi } from "vitest";
import { check } from "../../src/cli/check.ts";

export const NOW = "2027-01-15T10:20:30Z";

/** `spec` starts on line 5. */
export const cluster = (spec, name = "db") =>
  `apiVersion: scylla.scylladb.com/v1\nkind: ScyllaCluster\nmetadata: { name: ${name} }\nspec:\n${spec}\n`;

export const policy = (spec, name = "db") =>
  `apiVersion: scylla-task-sync.dev/v1alpha1\nkind: ScyllaTaskPolicy\nmetadata: { name: ${name} }\nspec:\n${spec}\n`;

/** Spares a cluster the warning that it has no backup. */
export const WAIVER = `---\n${policy("  expect: { backup: false }")}`;

export async function checkPaths(paths, options = {}) {
  const output = { stdout: "", stderr: "" };
  const spies = Object.keys(output).map((name) =>
    vi.spyOn(process[name], "write").mockImplementation((text, done) => {
      output[name] += text;
      done();
      return true;
    }),
  );
  try {
    const code = await check(paths, { now: NOW, ...options });
    return { code, ...output };
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}

/** Checks files of these names and contents, or only `paths`. A function makes its own file. The output shows the names without their directory. */
export async function checkFiles(files, { paths: names = Object.keys(files), ...options } = {}) {
  const dir = await mkdtemp(join(tmpdir(), "check-"));
  try {
    for (const [name, text] of Object.entries(files)) {
      await mkdir(dirname(join(dir, name)), { recursive: true });
      await (typeof text === "function" ? text(join(dir, name)) : writeFile(join(dir, name), text));
    }
    const paths = names.map((name) => join(dir, name));
    const { code, stdout, stderr } = await checkPaths(paths, options);
    return { code, stdout: stdout.replaceAll(`${dir}/`, ""), stderr: stderr.replaceAll(`${dir}/`, "") };
  } finally {
    await rm(dir, { recursive: true });
  }
}

export async function checkJson(files, options = {}) {
  const { code, stdout, stderr } = await checkFiles(typeof files === "string" ? { f: files } : files, {
    json: true,
    ...options,
  });
  return { code, results: JSON.parse(stdout), warnings: stderr.split("\n").filter(Boolean) };
}
