import { setTimeout as sleep } from "node:timers/promises";
import type { Fault } from "../manager/simulator.ts";
import type { Random } from "./random.ts";
import { flushRedis, freezeRedis } from "./redis-faults.ts";
import { persist, SLOWEST_CALL_MS, type World } from "./world.ts";

interface FaultKind {
  weight: number;
  /** Resolves when the fault is over. `keys` are those of the fleet. */
  strike(world: World, random: Random, keys: string[]): Promise<unknown>;
}

const moment = (random: Random) => random.between(200, 2000);

async function lasting(milliseconds: number, end: () => unknown): Promise<void> {
  await sleep(milliseconds);
  await end();
}

/** Strikes all calls or those of one method, for the fleet or for eight clusters. */
const inManager = (weight: number, describe: (random: Random) => Fault): FaultKind => ({
  weight,
  strike({ manager }, random, keys) {
    const fault = { ...describe(random), method: random.pick([undefined, "GET", "PUT", "PUT", "POST", "DELETE"]) };
    const clusters = random.below(2) ? [undefined] : Array.from({ length: 8 }, () => random.pick(keys));
    const removals = clusters.map((cluster) => manager.inject({ ...fault, cluster }));
    return lasting(moment(random) * (clusters.length > 1 ? 3 : 1), () => removals.map((remove) => remove()));
  },
});

const outage = (weight: number, name: "manager" | "redis"): FaultKind => ({
  weight,
  strike: (world, random) =>
    world.inTurn(name, async () => {
      await world[name].stop();
      await lasting(moment(random), () => world[name].start());
    }),
});

const restart = (weight: number, signal: NodeJS.Signals): FaultKind => ({
  weight,
  strike(world, random) {
    const replica = random.pick(world.replicas);
    return world.inTurn(replica.proxy.url, () => replica.restart(signal, moment(random)));
  },
});

const GARBAGE = ["<html>It works!</html>", "{}", '[{"id":', '"text"', "[1]"];

export const FAULTS: Record<string, FaultKind> = {
  "manager down": outage(6, "manager"),
  "manager hangs": inManager(14, () => ({ kind: "hang" })),
  "manager is silent for long": {
    weight: 1,
    strike: ({ manager }) => lasting(8000, manager.inject({ kind: "hang" })),
  },
  "manager garbage": inManager(12, (random) => ({ kind: "garbage", body: random.pick(GARBAGE) })),
  "manager loses reply": inManager(20, () => ({ kind: "lose-reply" })),
  "manager resets": inManager(8, () => ({ kind: "reset" })),
  "manager 5xx": inManager(10, (random) => ({ kind: "status", status: random.pick([500, 502, 503, 504]) })),
  "manager slow": inManager(14, (random) => ({ kind: "delay", ms: random.between(100, SLOWEST_CALL_MS - 200) })),
  "manager huge reply": inManager(2, () => ({ kind: "huge", times: 1 })),
  "manager empty": {
    weight: 2,
    async strike({ manager, wipes }) {
      wipes.push(performance.now());
      manager.wipe();
    },
  },
  "redis restarts": outage(4, "redis"),
  "redis flushed": { weight: 5, strike: (world) => world.inTurn("redis", () => flushRedis(world.redis.url)) },
  "redis hangs": {
    weight: 3,
    strike: (world, random) =>
      world.inTurn("redis", async () => lasting(random.pick([500, 1500, 6000]), await freezeRedis(world.redis.url))),
  },
  "redis vanishes for a replica": {
    weight: 4,
    strike: async ({ replicas }, random) => random.pick(replicas).toRedis.silence(),
  },
  "redis vanishes": { weight: 1, strike: async ({ replicas }) => replicas.map(({ toRedis }) => toRedis.silence()) },
  "tenant takes the Operator's Lease": {
    weight: 2,
    async strike({ kube }, random, keys) {
      const [namespace] = random.pick(keys).split("/");
      const spec = {
        holderIdentity: "tenant",
        leaseDurationSeconds: 86_400,
        renewTime: new Date().toISOString().replace("Z", "000Z"),
      };
      const lease = { metadata: { name: "scylla-manager-controller-lock" }, spec };
      await persist(() => kube.request("POST", `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`, lease));
    },
  },
  "api server restarts": {
    weight: 1,
    strike: (world) => world.inTurn("kube", () => world.kube.stopApiServer().then(world.kube.startApiServer)),
  },
  "api server 410": { weight: 10, strike: async ({ replicas }, random) => random.pick(replicas).proxy.expireWatches() },
  "api server 429": {
    weight: 10,
    strike: ({ replicas }, random) => lasting(moment(random) * 2, random.pick(replicas).proxy.throttle()),
  },
  "silent watch": { weight: 6, strike: async ({ replicas }, random) => random.pick(replicas).proxy.silenceWatches() },
  "account token rotates": { weight: 4, strike: (world) => world.inTurn("kube", () => persist(world.account.rotate)) },
  "replica killed": restart(6, "SIGKILL"),
  "replica terminated": restart(3, "SIGTERM"),
};
