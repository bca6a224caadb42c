import { expect, test } from "vitest";
import { RedisUnavailable } from "../../src/queue/redis.ts";
import { gate, openQueue, useRedis } from "./support.ts";

const server = useRedis();
const HOUR = 3_600_000;

/** Notes each run as it begins. Those of a key named `held` wait for `release`. */
function recorder() {
  const { passed, open } = gate();
  const runs = [];
  const handle = async (key, urgent) => {
    runs.push(urgent ? `${key}!` : key);
    if (key.startsWith("held")) await passed;
    return "done";
  };
  return { runs, handle, release: open, ran: (...expected) => expect.poll(() => runs).toEqual(expected) };
}

test("a key waits once in each lane, and can be queued again after its run", async () => {
  const { queue, work, emptied } = await openQueue(server);
  const { runs, handle } = recorder();
  for (const rank of ["sweep", "behind", "sweep"]) {
    await queue.addUrgent("a");
    await queue.addBackground(["a", "b"], rank);
  }
  expect(await queue.depth()).toBe(3);
  work(handle);
  await emptied();
  expect(runs.splice(0).sort()).toEqual(["a", "a!", "b"]);
  await queue.addUrgent("a");
  await queue.addBackground(["a"], "sweep");
  await emptied();
  expect(runs.sort()).toEqual(["a", "a!"]);
});

test("events during a run cause exactly one more, after it", async () => {
  const { queue, work, emptied } = await openQueue(server);
  const { runs, handle, release, ran } = recorder();
  work(handle, { concurrency: 4 });
  await queue.addUrgent("held");
  await ran("held!");
  for (const key of ["held", "held", "held", "later"]) await queue.addUrgent(key);
  await ran("held!", "later!");
  release();
  await emptied();
  expect(runs).toEqual(["held!", "later!", "held!"]);
});

test("a retry that waits swallows neither an edit nor a sweep, and is not counted as due", async () => {
  const { queue, work, jobs } = await openQueue(server);
  const { handle, ran } = recorder();
  await queue.addRetry("a", HOUR);
  await queue.addBackground(["a"], "sweep");
  expect(await queue.depth()).toBe(1);
  work(handle);
  await ran("a");
  await queue.addUrgent("a");
  await ran("a", "a!");
  await expect.poll(jobs).toEqual(["a"]);
});

test("a key has one retry, the latest, even if that is asked for during a retry", async () => {
  const { queue, work, jobs, emptied } = await openQueue(server);
  const { runs, handle, release, ran } = recorder();
  await queue.addRetry("held", HOUR);
  await queue.addRetry("held", 0);
  expect(await jobs()).toEqual(["held"]);
  work(handle);
  await ran("held");
  await queue.addRetry("held", 0);
  release();
  await emptied();
  expect(runs).toEqual(["held", "held"]);
});

test("an edit does not wait behind background jobs that fill their worker", async () => {
  const { queue, work } = await openQueue(server);
  const { handle, ran } = recorder();
  await queue.addBackground(["held1", "held2", "a"], "behind");
  work(handle, { concurrency: 2 });
  await ran("held1", "held2");
  await queue.addUrgent("a");
  await ran("held1", "held2", "a!");
});

test("keys that are behind go before a sweep, which reaches every key of several batches", async () => {
  const { queue, work, emptied } = await openQueue(server);
  const { runs, handle } = recorder();
  const swept = Array.from({ length: 201 }, (_, index) => `key${index}`);
  await queue.addBackground(swept, "sweep");
  await queue.addBackground(["behind"], "behind");
  work(handle);
  await emptied();
  expect(runs).toEqual(["behind", ...swept]);
});

test("a busy key is offered again, and holds up no other", async () => {
  const { queue, work, emptied } = await openQueue(server);
  const done = [];
  for (const key of ["busy", "free"]) await queue.addUrgent(key);
  work(async (key) => {
    if (key === "busy" && !done.length) return "busy";
    done.push(key);
    return "done";
  });
  await emptied();
  expect(done).toEqual(["free", "busy"]);
});

test("two kinds do not share a queue, and two replicas do", async () => {
  const widgets = await openQueue(server);
  const gadgets = await openQueue(server, { prefix: widgets.prefix, name: "gadgets" });
  const replica = await openQueue(server, { prefix: widgets.prefix });
  const { handle, ran } = recorder();
  for (const { queue } of [gadgets, widgets, replica]) await queue.addUrgent("a");
  expect([await widgets.queue.depth(), await gadgets.queue.depth()]).toEqual([1, 1]);
  replica.work(handle);
  await ran("a!");
  expect([await widgets.queue.depth(), await gadgets.queue.depth()]).toEqual([0, 1]);
});

test("a running job is locked for no longer than a claim, so a killed replica's is soon free", async () => {
  const { queue, work, redis, prefix } = await openQueue(server);
  const { handle, ran } = recorder();
  await queue.addUrgent("held");
  work(handle);
  await ran("held!");
  const [lock] = await redis.keys(`${prefix}:*:lock`);
  expect(await redis.pttl(lock)).toSatisfy((lifetime) => lifetime > 0 && lifetime <= 10_000);
});

test("draining finishes the running job, and leaves the others queued", async () => {
  const { queue, work, jobs } = await openQueue(server);
  const { handle, release, ran } = recorder();
  for (const key of ["held", "next"]) await queue.addUrgent(key);
  work(handle);
  await ran("held!");
  const jobsOnceDrained = queue.drain().then(jobs);
  expect(await jobs()).toEqual(["held", "next"]);
  release();
  expect(await jobsOnceDrained).toEqual(["next"]);
});

test("without Redis, each call fails and says so", async () => {
  const { queue, redis } = await openQueue(server);
  await queue.depth();
  redis.disconnect();
  const calls = [queue.addUrgent("a"), queue.addBackground(["a"], "sweep"), queue.addRetry("a", 1), queue.depth()];
  await Promise.all(calls.map((call) => expect(call).rejects.toThrow(RedisUnavailable)));
});
