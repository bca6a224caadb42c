import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createTempDir, freePort, type RunningProcess, startProcess } from "./process.ts";
import { findPrograms } from "./programs.ts";

export interface Redis {
  url: string;
  port: number;
  /** Kills the server. Its data is lost. */
  stop(): Promise<void>;
  /** Starts it again, empty, on the same port. */
  start(): Promise<void>;
  close(): Promise<void>;
}

export interface RedisOptions {
  program?: "redis-server" | "valkey-server";
  /** Lines of its configuration file. */
  config?: string[];
  sentinel?: boolean;
}

export async function startRedis(options: RedisOptions = {}): Promise<Redis> {
  const { program = "redis-server", config = [], sentinel } = options;
  const programs = await findPrograms([program]);
  const port = await freePort();
  const dir = await createTempDir("redis");
  const file = join(dir.path, "redis.conf");
  await writeFile(file, ["bind 127.0.0.1", `port ${port}`, `dir "${dir.path}"`, 'save ""', ...config].join("\n"));
  let server: RunningProcess | undefined;

  async function start() {
    if (server) return;
    const started = startProcess(programs[program], sentinel ? [file, "--sentinel"] : [file]);
    await started.waitUntil(() => /ready to accept connections|Sentinel ID is/i.test(started.output()));
    server = started;
  }

  async function stop() {
    await server?.stop();
    server = undefined;
  }

  async function close() {
    await stop();
    await dir.remove();
  }

  await start();
  return { url: `redis://127.0.0.1:${port}`, port, start, stop, close };
}
