import { accessSync, constants, existsSync } from "node:fs";
import { mkdir, readlink, rm, symlink, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startProcess } from "./process.ts";

const CONDA_PACKAGES = {
  "redis-server": "redis-server",
  "valkey-server": "valkey-server",
  etcd: "etcd",
  "kube-apiserver": "kubernetes-server=1.34",
  "kube-scheduler": "kubernetes-server=1.34",
  kubectl: "kubernetes-client=1.34",
  helm: "kubernetes-helm",
  "docker-compose": "docker-compose",
} as const;

export type ProgramName = keyof typeof CONDA_PACKAGES;

/** Paths of the named programs: from PATH, else from conda-forge by way of a cache. */
export async function findPrograms<Name extends ProgramName>(names: readonly Name[]): Promise<Record<Name, string>> {
  const missing = names.filter((name) => !locate(name));
  if (missing.length > 0) await install(missing);
  const paths = names.map((name) => {
    const path = locate(name);
    if (!path) throw new Error(`conda-forge's ${CONDA_PACKAGES[name]} has no ${name} here. Put ${name} on PATH.`);
    return [name, path];
  });
  return Object.fromEntries(paths);
}

const cacheDir = () => join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "scylla-task-sync");
const prefixOf = (name: ProgramName) => join(cacheDir(), CONDA_PACKAGES[name].replace("=", "-"));
/** Written last, so an interrupted installation is never used. */
const markerOf = (name: ProgramName) => join(prefixOf(name), ".installed");

function locate(name: ProgramName): string | undefined {
  return findOnPath(name) ?? (existsSync(markerOf(name)) ? executableIn(join(prefixOf(name), "bin"), name) : undefined);
}

export function findOnPath(name: string): string | undefined {
  const directories = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return directories.map((directory) => executableIn(directory, name)).find(Boolean);
}

function executableIn(directory: string, name: string): string | undefined {
  const path = resolve(directory, name);
  try {
    accessSync(path, constants.X_OK);
    return path;
  } catch {
    return undefined;
  }
}

async function install(names: ProgramName[]): Promise<void> {
  const installer = ["micromamba", "mamba", "conda"].map(findOnPath).find(Boolean);
  if (!installer) {
    throw new Error(
      `Not found on PATH: ${names.join(", ")}. Install them, or install micromamba, mamba or conda so that they ` +
        "can be fetched from conda-forge. With Docker, `docker compose up` runs the same stack.",
    );
  }
  await whileLocked(async () => {
    for (const name of names) {
      if (!existsSync(markerOf(name))) await installPackage(installer, name);
    }
  });
}

async function installPackage(installer: string, name: ProgramName): Promise<void> {
  const [spec, prefix] = [CONDA_PACKAGES[name], prefixOf(name)];
  process.stderr.write(`Fetching ${spec} from conda-forge into ${prefix} (first run only)\n`);
  await rm(prefix, { recursive: true, force: true });
  const args = ["create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", spec];
  const installation = startProcess(installer, args);
  const started = Date.now();
  const progress = setInterval(() => {
    process.stderr.write(`  still fetching ${spec}, ${Math.round((Date.now() - started) / 1000)} s\n`);
  }, 5000);
  const code = await installation.exited;
  clearInterval(progress);
  if (code !== 0) throw new Error(`${installer} could not install ${spec}:\n${installation.output().slice(-3000)}`);
  await writeFile(markerOf(name), "");
}

/** The lock is a symbolic link to its holder's pid: made in one step, and seen to be stale once the holder dies. */
async function whileLocked(work: () => Promise<void>): Promise<void> {
  const lock = join(cacheDir(), "lock");
  await mkdir(cacheDir(), { recursive: true });
  for (let attempt = 0; !(await tryLock(lock)); attempt++) {
    if (attempt === 1) process.stderr.write(`Waiting for another installation to release ${lock}\n`);
    // Uneven waits keep two waiters from clearing a stale lock at the same moment.
    await sleep(100 + Math.random() * 400);
    const holder = await readlink(lock).catch(() => undefined);
    if (holder && !isAlive(Number(holder))) await rm(lock, { force: true });
  }
  try {
    await work();
  } finally {
    await rm(lock, { force: true });
  }
}

async function tryLock(lock: string): Promise<boolean> {
  try {
    await symlink(String(process.pid), lock);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
