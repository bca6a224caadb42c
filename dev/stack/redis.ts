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

export async function startRedis(): Promise<Redis> {
  const programs = await findPrograms(["redis-server"]);
  const port = await freePort();
  const dir = await createTempDir("redis");
  const args = ["--bind", "127.0.0.1", "--port", String(port), "--dir", dir.path, "--save", "", "--appendonly", "no"];
  let server: RunningProcess | undefined;

  async function start() {
    if (server) return;
    const started = startProcess(programs["redis-server"], args);
    await started.waitUntil(() => /ready to accept connections/i.test(started.output()));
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
