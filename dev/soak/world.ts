import { setTimeout as sleep } from "node:timers/promises";
import { startSimulator } from "../manager/simulator.ts";
import { startKubernetes } from "../stack/kubernetes.ts";
import { CHART_CRDS, manifestsIn } from "../stack/manifests.ts";
import { startRedis } from "../stack/redis.ts";
import { type RunningService, startService } from "../stack/service.ts";
import { startTcpProxy } from "../stack/tcp-proxy.ts";
import { createAccount } from "./account.ts";
import { startApiProxy } from "./api-proxy.ts";

export const SWEEP_SECONDS = 5;
/** No call to Manager is acted on later than this after it arrived. */
export const SLOWEST_CALL_MS = 800;
const REPLICAS = 3;

export type World = Awaited<ReturnType<typeof startWorld>>;

/** The stack and three replicas, each behind its own proxies, so that one can be cut off or lag. */
export async function startWorld(program: string | undefined, version: string) {
  const [kube, redis, manager] = await Promise.all([startKubernetes(), startRedis(), startSimulator({ version })]);
  await Promise.all((await manifestsIn(CHART_CRDS)).map(kube.applyCrd));
  const account = await createAccount(kube);
  const violations: string[] = [];
  manager.setLatency({ read: 2, write: 100 });

  async function startReplica() {
    const proxy = await startApiProxy(kube);
    const toRedis = await startTcpProxy(Number(new URL(redis.url).port));
    const env = {
      KUBECONFIG: await kube.writeKubeconfig({ server: proxy.url, tokenFile: account.tokenFile }),
      MANAGER_URL: manager.url,
      MANAGER_TIMEOUT: "4s",
      REDIS_URL: `redis://127.0.0.1:${toRedis.port}`,
      RESYNC_INTERVAL: `${SWEEP_SECONDS}s`,
    };
    const launch = async () => {
      const service = await startService({ program, env });
      void service.exited.then((code) => {
        const lines = service.output().split("\n");
        const alarms = lines.filter((line) => /"level":"(error|fatal)"|^\s+at /.test(line));
        if (alarms.length) violations.push(`a replica logged: ${alarms.slice(0, 3).join("\n")}`);
        if (!service.child.killed || code) violations.push(`a replica ended with ${code}: ${lines.slice(-4)}`);
      });
      return service;
    };
    let service: RunningService = await launch();
    return {
      proxy,
      toRedis,
      url: () => service.url,
      output: () => service.output(),
      isReady: () => service.isReady(),
      stop: () => service.stop(),
      async restart(signal: NodeJS.Signals, pauseMs: number) {
        await service.stop(signal);
        await sleep(pauseMs);
        service = await launch();
      },
    };
  }

  const replicas = await Promise.all(Array.from({ length: REPLICAS }, startReplica));
  let apiCalls = 0;
  const turns = new Map<string, Promise<void>>();
  return {
    kube,
    redis,
    manager,
    account,
    replicas,
    violations,
    version,
    /** When Manager lost its data. */
    wipes: [] as number[],

    /** A call to the REST API, at each replica in turn. Undefined unless it succeeded, though it may have taken effect. */
    async callApi(method: string, path: string): Promise<{ error?: string | null } | undefined> {
      const url = `${replicas[apiCalls++ % REPLICAS]?.url()}/v1/clusters/${path}`;
      try {
        const reply = await fetch(url, { method, headers: { authorization: `Bearer ${kube.adminToken}` } });
        const body = (await reply.json()) as { error?: string | null };
        return reply.ok ? body : undefined;
      } catch {
        return undefined;
      }
    },

    /** Runs `work` after all that came before it under the same name. */
    inTurn(name: string, work: () => Promise<unknown>): Promise<void> {
      const turn = (turns.get(name) ?? Promise.resolve()).then(work).then(() => {});
      turns.set(name, turn);
      return turn;
    },

    async close() {
      await Promise.all(replicas.map((replica) => replica.stop()));
      for (const { proxy, toRedis } of replicas) for (const relay of [proxy, toRedis]) relay.close();
      await Promise.all([kube.close(), redis.close(), manager.close()]);
    },
  };
}

/** Repeats a call to the API server through its restarts. The call must be safe to repeat. */
export async function persist<Result>(call: () => Promise<Result>): Promise<Result> {
  for (const deadline = Date.now() + 120_000; ; await sleep(200)) {
    try {
      return await call();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}
