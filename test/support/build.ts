import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findPrograms } from "../../dev/stack/programs.ts";

/** Tests run the bundle that users run. Programs are fetched here, where no test's time limit applies. */
export default async function setup({ provide }) {
  await findPrograms([
    "redis-server",
    "valkey-server",
    "etcd",
    "kube-apiserver",
    "kubectl",
    "kube-scheduler",
    "helm",
    "docker-compose",
  ]);
  const directory = mkdtempSync(join(tmpdir(), "scylla-task-sync-build-"));
  execFileSync(process.execPath, ["--import", "tsx", "scripts/build.ts", directory], { stdio: "inherit" });
  writeFileSync(join(directory, "package.json"), '{ "type": "module" }');
  provide("program", join(directory, "main.js"));
  return () => rmSync(directory, { recursive: true, force: true });
}
