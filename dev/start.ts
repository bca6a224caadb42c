// `npm start`: the whole system on loopback, with sample clusters.
import { fileURLToPath } from "node:url";
import type { ClusterView } from "../src/api/shapes.ts";
import { messageOf } from "../src/shared/log.ts";
import { describeNextSteps, describeSamples } from "./demo/guide.ts";
import { showLog } from "./demo/log.ts";
import { DRILL_NAMESPACE, showProof } from "./demo/proof.ts";
import { askService, loadSamples } from "./demo/samples.ts";
import { startSimulator } from "./manager/simulator.ts";
import { startKubernetes } from "./stack/kubernetes.ts";
import { CHART_CRDS, manifestsIn } from "./stack/manifests.ts";
import { run } from "./stack/process.ts";
import { findPrograms } from "./stack/programs.ts";
import { startRedis } from "./stack/redis.ts";
import { startScratchOperator } from "./stack/scratch-operator.ts";
import { type RunningService, type ServiceOptions, startService } from "./stack/service.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const PROGRAM = `${ROOT}dist/main.js`;
const USUAL_PORT = "8080";

const closers: (() => Promise<unknown>)[] = [];
let isStopping = false;

/** What is still starting has no closer yet; the stack removes it when this process ends. */
async function stop(exitCode: number, farewell: string): Promise<void> {
  if (isStopping) return;
  isStopping = true;
  console.error(farewell);
  for (const close of closers.toReversed()) await close().catch((error) => console.error(messageOf(error)));
  process.exit(exitCode);
}

async function closedOnStop<Part extends { close(): Promise<void> }>(starting: Promise<Part>): Promise<Part> {
  const part = await starting;
  closers.push(() => part.close());
  return part;
}

async function listen(env: ServiceOptions["env"], port: string | undefined): Promise<RunningService> {
  const service = await startService({ env: { ...env, PORT: port }, program: PROGRAM });
  closers.push(() => service.stop());
  try {
    // Until the service says that the port is its own, another program may be answering there.
    await service.waitUntil(() => service.output().includes('"listening"') && service.isReady());
    return service;
  } catch (error) {
    if (port && service.output().includes("EADDRINUSE")) return listen(env, undefined);
    throw error;
  }
}

async function start(): Promise<void> {
  await findPrograms(["redis-server", "etcd", "kube-apiserver", "kubectl"]);
  console.log("Building, and starting Redis, etcd, kube-apiserver and the Manager simulator…");
  const [kube, redis, manager] = await Promise.all([
    closedOnStop(startKubernetes()),
    closedOnStop(startRedis()),
    closedOnStop(startSimulator()),
    run(process.execPath, ["--import", "tsx", "scripts/build.ts"], { cwd: ROOT }),
  ]);
  manager.setLogging(false);
  for (const file of await manifestsIn(CHART_CRDS)) await kube.applyCrd(file);
  const env = {
    KUBECONFIG: kube.kubeconfig,
    REDIS_URL: redis.url,
    MANAGER_URL: manager.url,
    DRILL_NAMESPACES: DRILL_NAMESPACE,
  };
  closers.push(startScratchOperator(kube, manager, DRILL_NAMESPACE).close);
  const service = await listen(env, USUAL_PORT);
  service.exited.then(() => stop(1, `The service ended:\n${service.output().slice(-3000)}`));
  console.log(`
  Service     ${service.url}
  Simulator   ${manager.url}
  Redis       ${redis.url}
  Kubernetes  ${kube.url}  KUBECONFIG=${kube.kubeconfig}

Applying dev/samples…
`);

  const demo = { kube, manager, serviceUrl: service.url };
  await loadSamples(demo);
  const proof = await showProof(demo);
  const { items } = await askService<{ items: ClusterView[] }>(demo, "/clusters");
  console.log(`${describeSamples(items)}\n\n${proof}\n`);
  console.log(await describeNextSteps(demo, PROGRAM));
  console.log("\nWhat the service does shows below. Ctrl-C stops and removes everything.\n");
  showLog(service);
}

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stop(0, "\nStopping."));
await start().catch((error) => stop(1, messageOf(error)));
