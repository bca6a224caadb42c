import { fileURLToPath } from "node:url";
import { freePort, type RunningProcess, startProcess } from "./process.ts";

const BUILT_PROGRAM = fileURLToPath(new URL("../../dist/main.js", import.meta.url));

/** V8 sizes its heap by the machine's memory, and would let garbage grow to several times what is in use. */
export const HEAP_FLAGS = ["--heap-growing-percent=50", "--max-semi-space-size=4"];

export interface ServiceOptions {
  /** `MANAGER_URL` is required, because its default is not on loopback. */
  env: NodeJS.ProcessEnv & { MANAGER_URL: string; KUBECONFIG: string; REDIS_URL: string };
  program?: string;
}

export interface RunningService extends RunningProcess {
  url: string;
  isReady(): Promise<boolean>;
}

/** Starts `scylla-task-sync run` on a free loopback port, with none of this process's own settings. */
export async function startService({ env, program = BUILT_PROGRAM }: ServiceOptions) {
  const port = env.PORT ?? String(await freePort());
  const url = `http://127.0.0.1:${port}`;
  const running = startProcess(process.execPath, [...HEAP_FLAGS, program, "run"], {
    env: { PATH: process.env.PATH, ...env, PORT: port },
  });
  const isReady = () =>
    fetch(`${url}/readyz`).then(
      ({ ok }) => ok,
      () => false,
    );
  return { ...running, url, isReady } satisfies RunningService;
}
