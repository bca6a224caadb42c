import { setTimeout as sleep } from "node:timers/promises";
import { describe, test } from "vitest";
import { startApiProxy } from "../../dev/soak/api-proxy.ts";
import { flushRedis } from "../../dev/soak/redis-faults.ts";
import { ownRedis } from "../support/faults.ts";
import { ALL_TABLES, openDrillSite } from "../support/recovery.ts";
import { useStack } from "../support/stack.ts";

const stack = useStack({ jobs: true });

/** A drill's own writes. Those of its restore are struck in restore-faults.test.ts. */
const isDrillWrite = ({ method, url }) =>
  method === "PATCH"
    ? url.includes("/scyllarestoredrills/")
    : method !== "GET" && /\/(scylla\w+|persistentvolumeclaims)\b/.test(url);

/** Runs a drill with a service that is killed at each such write, before the reply, and comes back to an empty Redis. */
async function runWithKills(context, site, spec) {
  await site.services[0].stop();
  const struck = [];
  let [service, restarting] = [];
  const start = async () => {
    service = await site.start(env);
  };
  const proxy = await startApiProxy(site.kube, async (request) => {
    const write = `${request.method} ${request.url}`;
    // A repeated create or delete changes nothing, so a kill at each would never end.
    if (!isDrillWrite(request) || (request.method !== "PATCH" && struck.includes(write))) return true;
    struck.push(write);
    await restarting;
    restarting = service.stop("SIGKILL").then(async () => {
      await flushRedis(redis.url);
      await start();
    });
    return false;
  });
  context.onTestFinished(proxy.close);
  const redis = await ownRedis(context);
  const KUBECONFIG = await site.kube.writeKubeconfig({ server: proxy.url });
  const env = { KUBECONFIG, REDIS_URL: redis.url, DRILL_NAMESPACES: site.namespace };
  await start();

  await site.drills.create("weekly", { ...site.drillSpec, ...spec });
  const hasEnded = async () => {
    const { history, scratch } = (await site.drills.read("weekly")).status ?? {};
    return history !== undefined && !scratch;
  };
  await context.expect.poll(hasEnded, { timeout: 200_000, interval: 200 }).toBe(true);
  await sleep(200);
  await restarting;
  for (const method of ["POST", "DELETE"])
    context.expect(struck.filter((write) => write.startsWith(method)).length).toBeGreaterThanOrEqual(3);
  context.expect(await site.leftovers()).toEqual([]);
  await context.expect.poll(() => site.task("nightly").properties.retention).toBe(3);
  return (await site.drills.read("weekly")).status.history;
}

describe.concurrent("a drill that is killed at each of its writes leaves nothing", { timeout: 300_000 }, () => {
  test("when it passes", async (context) => {
    const site = await openDrillSite(stack, context);
    context.expect(await runWithKills(context, site, {})).toMatchObject([{ result: "Succeeded" }]);
    const loaded = site.manager.loads().map(({ table }) => table);
    context.expect(loaded.sort()).toEqual(ALL_TABLES);
  });

  test("when it fails", async (context) => {
    const site = await openDrillSite(stack, context);
    site.manager.damageSnapshot(site.tags()[0], "missing-file");
    context.expect(await runWithKills(context, site, { keepOnFailure: "0s" })).toMatchObject([{ result: "Failed" }]);
  });
});
