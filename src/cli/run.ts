import { setTimeout as sleep } from "node:timers/promises";
import pino from "pino";
import { serve } from "../api/server.ts";
import { KubernetesApi } from "../kubernetes/api.ts";
import { readCredentials } from "../kubernetes/credentials.ts";
import { messageOf } from "../shared/log.ts";
import { logOutput } from "./log-output.ts";
import { RunningService } from "./running-service.ts";
import { readSettings, SettingError } from "./settings.ts";

/** Within the 30 seconds that Kubernetes allows a pod by default. */
const SHUTDOWN_MS = 25_000;

/** Runs the service until SIGTERM or SIGINT. Throws SettingError where it cannot start. */
export async function run(env: NodeJS.ProcessEnv): Promise<void> {
  const signalled = new Promise((resolve) => process.on("SIGTERM", resolve).on("SIGINT", resolve));
  const settings = readSettings(env);
  const log = pino(
    {
      level: settings.logLevel,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    logOutput(),
  );
  // Node would print the error's fields, and a library's error may hold a request or a password.
  process.on("uncaughtException", (error) => {
    log.fatal({ error: messageOf(error), stack: error?.stack }, "unexpected failure");
    process.exit(1);
  });

  const api = new KubernetesApi(() => readCredentials(settings.kubeconfig));
  await api.checkCredentials().catch((error) => {
    throw new SettingError(`KUBECONFIG: ${messageOf(error)}`);
  });
  const service = new RunningService(settings, api, log);
  const server = await serve(service, settings.listen, log).catch((error) => {
    throw new SettingError(`HOST and PORT: ${messageOf(error)}`);
  });

  await Promise.race([signalled, service.start().then(() => signalled)]);
  log.info({}, "stopping; running syncs may finish");
  const requestsEnded = new Promise((resolve) => server.close(resolve));
  const stopped = service.stop().then(() => Promise.race([requestsEnded, sleep(1000)]));
  await Promise.race([stopped, sleep(SHUTDOWN_MS)]);
}
