import { expect, onTestFinished, test, vi } from "vitest";
import { startRedis } from "../../dev/stack/redis.ts";
import { describeFailure } from "../../src/queue/redis.ts";
import { checkRedis } from "../../src/queue/redis-check.ts";
import { connect, gate, openQueue, useRedis } from "./support.ts";

const server = useRedis();
const evicting = (policy) => ["maxmemory 100mb", `maxmemory-policy ${policy}`];

async function flawOf(options, database = "") {
  const redis = await startRedis(options);
  onTestFinished(() => redis.close());
  return (await checkRedis(await connect({ url: redis.url + database }, "test"), "test")).flaw;
}

test.for([
  [{ config: evicting("allkeys-lru") }, /allkeys-lru.*set it to noeviction/],
  [{ config: evicting("volatile-lru"), program: "valkey-server" }, /volatile-lru.*set it to noeviction/],
  [{ config: ["cluster-enabled yes"] }, /cluster mode/],
  [{ config: ["cluster-enabled yes"], program: "valkey-server" }, /cluster mode/],
  [{ sentinel: true }, /REDIS_SENTINELS/],
  [{ config: ["user default on nopass ~other:* +@all"] }, /NOPERM.*key.*the ACL/],
  [{ config: ["user default on nopass ~* +@all -@scripting"] }, /NOPERM.*eval.*the ACL/],
  [{ config: ["user default on nopass ~* +@all -@blocking"] }, /does not allow BZPOPMIN;/],
  [{ config: ["databases 2"] }, /no database/, "/2"],
])("%j is unfit", async ([options, flaw, database]) => {
  expect(await flawOf(options, database)).toMatch(flaw);
});

test.for([[evicting("noeviction")], [["maxmemory-policy allkeys-lru"]], [['rename-command INFO ""']]])(
  "%j is fit",
  async ([config]) => expect(await flawOf({ config }, "/1")).toBeUndefined(),
);

test.for([
  ["5.0.14", "Redis 5.0.14 is too old; use 6.2 or later"],
  ["6.0.20", "Redis 6.0.20 is too old; use 6.2 or later"],
  ["6.2.6", undefined],
  ["10.0.0", undefined],
])("a Redis that gives its version as %s has the flaw %j", async ([version, flaw]) => {
  const redis = await connect(server, "test");
  vi.spyOn(redis, "info").mockResolvedValue(`redis_version:${version}`);
  expect((await checkRedis(redis, "test")).flaw).toBe(flaw);
});

test("Redis 6's refusal of a script's command is told with the remedy", () => {
  const refusal =
    "ERR Error running script (call to f_1e9b): @user_script:98: @user_script: 98: " +
    "The user executing the script can't run this command or subcommand";
  expect(describeFailure(refusal)).toBe("its ACL forbids a command (give its user the ACL in docs/redis.md)");
});

test("workers that are full of slow jobs are healthy, and one with room that has stopped asking is not", async () => {
  const [full, idle] = [await openQueue(server), await openQueue(server)];
  const { passed } = gate();
  const handle = vi.fn(() => passed.then(() => "done"));
  await full.queue.addUrgent("slow");
  for (const { work } of [full, idle]) work(handle, { lanes: ["urgent"] });
  const outages = () => [full.queue.health.outage, idle.queue.health.outage];
  await expect.poll(() => [handle.mock.calls.length, ...outages()]).toEqual([1, undefined, undefined]);

  const clock = vi.spyOn(performance, "now").mockReturnValue(performance.now() + 60_000);
  const later = outages();
  clock.mockRestore();
  expect(later).toEqual([undefined, expect.stringContaining("stopped asking")]);
});

test("a worker that Redis refuses is unhealthy, and goes on when that ends", async () => {
  const { queue, work, redis, prefix } = await openQueue(server);
  const handle = vi.fn(async () => "done");
  await redis.set(`${prefix}:widgets.urgent:wait`, "not a list");
  work(handle, { lanes: ["urgent"] });
  await expect.poll(() => queue.health.outage).toContain("WRONGTYPE");
  await redis.del(`${prefix}:widgets.urgent:wait`);
  await queue.addUrgent("a");
  await expect.poll(() => handle.mock.calls.length).toBe(1);
});
