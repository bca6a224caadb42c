import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Kube } from "../dev/stack/kubernetes.ts";
import { freePort, type RunningProcess, startProcess } from "../dev/stack/process.ts";
import { HEAP_FLAGS } from "../dev/stack/service.ts";

export interface Controller {
  name: string;
  /** The program and its arguments. It must do the work itself, since its children are not measured. */
  command(stack: StackEnvironment): string[];
  env?(stack: StackEnvironment): Record<string, string>;
  /** For one that also builds the database: it makes its own token Secrets, and registers only a cluster that is up. */
  host?: { install(kube: Kube): Promise<void>; bringUpNodes(kube: Kube): Promise<void> };
}

/** What every controller finds in its environment, besides PATH and PORT. */
export interface StackEnvironment {
  KUBECONFIG: string;
  KUBE_URL: string;
  KUBE_CA_FILE: string;
  KUBE_TOKEN: string;
  MANAGER_URL: string;
  /** The simulator as an HTTP proxy: it answers for any host, and forwards nothing. */
  MANAGER_PROXY: string;
  REDIS_URL: string;
}

export const OURS = "ours";
export const PEER = "peer";
export const OPERATOR = "operator";
export const LIMIT = "limit";

export const SERVICE_ENTRY = fileURLToPath(new URL("../dist/main.js", import.meta.url));

export const ours = (nodeFlags: string[], settings: Record<string, string>): Controller => ({
  name: OURS,
  command: () => [process.execPath, ...HEAP_FLAGS, ...nodeFlags, SERVICE_ENTRY, "run"],
  env: () => settings,
});

export const limit: Controller = {
  name: LIMIT,
  command: () => [process.execPath, fileURLToPath(new URL("limit.js", import.meta.url))],
};

/**
 * Both peers have a fixed Manager URL, and the Operator may also call nodes, over TLS. Go sends nothing for loopback
 * through a proxy, so Kubernetes is reached directly.
 */
export const throughSimulator = ({ MANAGER_PROXY }: StackEnvironment) => ({
  HTTP_PROXY: MANAGER_PROXY,
  HTTPS_PROXY: MANAGER_PROXY,
});

export const peer = (path: string): Controller => ({
  name: PEER,
  command: ({ KUBECONFIG }) => [
    resolve(path),
    "manager-controller",
    `--kubeconfig=${KUBECONFIG}`,
    "--namespace=default",
    "--qps=2000",
    "--burst=4000",
    "--concurrent-syncs=32",
  ],
  env: throughSimulator,
});

export const fromCommandLine = (name: string, commandLine: string): Controller => ({
  name,
  command: () => ["/bin/sh", "-c", `exec ${commandLine}`],
});

export interface Replica {
  process: RunningProcess;
  url: string;
  startedAt: number;
}

export async function startReplica(
  controller: Controller,
  stack: StackEnvironment,
  settings: Record<string, string>,
): Promise<Replica> {
  const PORT = String(await freePort());
  // The peer sweeps every 12 hours, so no controller's own sweeps enter a measurement.
  const env = { PATH: process.env.PATH, RESYNC_INTERVAL: "12h", ...controller.env?.(stack), ...settings };
  const [program = "", ...args] = controller.command(stack);
  const startedAt = performance.now();
  const started = startProcess(program, args, { env: { ...env, ...stack, PORT } });
  const url = `http://127.0.0.1:${PORT}`;
  // As a kubelet would, so that the cost of serving HTTP is in every figure.
  const probes = setInterval(() => fetch(`${url}/readyz`).catch(() => {}), PROBE_MS);
  void started.exited.then(() => clearInterval(probes));
  return { process: started, url, startedAt };
}

const PROBE_MS = 1000;

/** Linux reports CPU time in hundredths of a second, whatever the kernel's own tick. */
const TICKS_PER_SECOND = 100;

/** From now on, the peak is the highest since this call. */
export const resetPeakMemory = ({ process: { child } }: Replica) => writeFileSync(`/proc/${child.pid}/clear_refs`, "5");

export function usageOf({ process: { child } }: Replica): { cpuSeconds: number; peakMiB: number; rssMiB: number } {
  const stat = readFileSync(`/proc/${child.pid}/stat`, "utf8");
  const afterName = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const status = readFileSync(`/proc/${child.pid}/status`, "utf8");
  const mebibytes = (field: string) => Number(new RegExp(`^${field}:\\s+(\\d+) kB`, "m").exec(status)?.[1]) / 1024;
  const [userTicks, systemTicks] = [Number(afterName[11]), Number(afterName[12])];
  return {
    cpuSeconds: (userTicks + systemTicks) / TICKS_PER_SECOND,
    peakMiB: mebibytes("VmHWM"),
    rssMiB: mebibytes("VmRSS"),
  };
}
