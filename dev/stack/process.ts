import { type ChildProcess, execFile, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const KEPT_OUTPUT_CHARACTERS = 64_000;
const START_TIMEOUT_MS = 90_000;

export interface ProcessOptions {
  env?: NodeJS.ProcessEnv;
  cwd?: string;
}

export interface RunningProcess {
  child: ChildProcess;
  /** Resolves with the exit code, or null after a signal or a failure to start. */
  exited: Promise<number | null>;
  /** The latest part of stdout and stderr. */
  output(): string;
  /** Polls until `isReady` resolves to true; throws, with the output, if the process ends first. */
  waitUntil(isReady: () => boolean | Promise<boolean>): Promise<void>;
  stop(signal?: NodeJS.Signals): Promise<number | null>;
}

/**
 * Has a shell run `script` when this process dies, unless the returned function is called first.
 * The shell waits on a pipe, so unlike a signal handler it also works after SIGKILL.
 */
function afterOurDeath(script: string, argument: string): () => void {
  const guard = spawn("/bin/sh", ["-c", `read released || { ${script}; }`, "guard", argument], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  guard.unref();
  (guard.stdin as Socket).unref();
  guard.stdin.on("error", () => {});
  return () => guard.stdin.end("\n");
}

/** Starts a program that cannot outlive this process. Ctrl-C reaches only us, so we choose the order of shutdown. */
export function startProcess(command: string, args: string[], options: ProcessOptions = {}): RunningProcess {
  const child = spawn(command, args, { ...options, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  if (child.pid) child.once("exit", afterOurDeath('kill -s KILL -- "-$1"', String(child.pid)));

  let output = "";
  const keep = (text: string) => {
    output = (output + text).slice(-KEPT_OUTPUT_CHARACTERS);
  };
  child.stdout.setEncoding("utf8").on("data", keep);
  child.stderr.setEncoding("utf8").on("data", keep);
  child.on("error", (error) => keep(error.message));

  let hasEnded = false;
  const exited = new Promise<number | null>((resolve) =>
    child.once("close", () => {
      hasEnded = true;
      resolve(child.pid ? child.exitCode : null);
    }),
  );
  const stop = (signal: NodeJS.Signals = "SIGKILL") => {
    child.kill(signal);
    return exited;
  };

  async function waitUntil(isReady: () => boolean | Promise<boolean>) {
    try {
      await waitFor(`${basename(command)} to be ready`, async () => {
        if (hasEnded) throw new Error(`${basename(command)} ended before it was ready`);
        return Promise.resolve()
          .then(isReady)
          .catch(() => false);
      });
    } catch (error) {
      await stop();
      throw new Error(`${(error as Error).message}:\n${output.slice(-3000)}`);
    }
  }

  return { child, exited, output: () => output, waitUntil, stop };
}

/** Runs a program to its end and returns its stdout. A failure throws, with what the program printed. */
export function run(command: string, args: string[], options: ProcessOptions & { input?: string } = {}) {
  return new Promise<string>((resolve, reject) => {
    const { input, ...rest } = options;
    const child = execFile(command, args, { ...rest, maxBuffer: 256 * 1024 * 1024 }, (error, stdout) => {
      if (error) reject(new Error(`${error.message}${stdout}`));
      else resolve(stdout);
    });
    // A program that fails early closes its stdin; its exit status tells more than the broken pipe.
    child.stdin?.on("error", () => {}).end(input);
  });
}

export async function waitFor(what: string, isDone: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await isDone())) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}`);
    await sleep(40);
  }
}

/** A private directory that goes away on `remove()`, or when this process dies. */
export async function createTempDir(label: string): Promise<{ path: string; remove(): Promise<void> }> {
  const path = await mkdtemp(join(tmpdir(), `scylla-task-sync-${label}-`));
  // The second pass takes what a child wrote in the moment before it was killed.
  const release = afterOurDeath('rm -rf -- "$1"; sleep 1; rm -rf -- "$1"', path);
  return {
    path,
    async remove() {
      await rm(path, { recursive: true, force: true });
      release();
    },
  };
}

const givenPorts = new Set<number>();

/** A loopback port below the ephemeral range, so no outgoing connection takes it while its server restarts. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(12_000, 32_000);
    if (givenPorts.has(port)) continue;
    givenPorts.add(port);
    if (await canListen(port)) return port;
  }
}

function canListen(port: number): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const server = createServer();
    server.once("error", (error: NodeJS.ErrnoException) =>
      error.code === "EADDRINUSE" ? resolve(false) : reject(error),
    );
    server.listen(port, "127.0.0.1", () => server.close(() => resolve(true)));
  });
}
