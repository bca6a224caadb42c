import { once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { ClaimLost, Claims, ClaimTaken } from "../../src/queue/claims.ts";
import { connectFailingFast, RedisUnavailable } from "../../src/queue/redis.ts";
import { connect, spyLog, useRedis } from "./support.ts";

const server = useRedis();
const KEY = "shop/db";
const [CLAIM, EPOCH, QUARANTINE] = [`test:claim:${KEY}`, "test:ledger:epoch", "test:ledger:quarantine"];
const SAVED = { state: "a state", report: "a report" };
let admin;

// The tests say when a heartbeat comes and when a confirmation grows old.
beforeEach(async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "performance"] });
  admin = await connect(server, "admin");
  await admin.flushall();
});
afterEach(() => vi.useRealTimers());

async function startReplica(statePrefix = "state") {
  const redis = connectFailingFast(server, "test");
  onTestFinished(() => redis.disconnect());
  const claims = new Claims(redis, { prefix: "test", statePrefix, stateLastsMs: 3_600_000 }, spyLog());
  claims.onRecovery = vi.fn();
  await claims.start();
  await admin.del(QUARANTINE);
  const cutOff = () => Promise.all([once(redis, "end"), redis.disconnect()]);
  return Object.assign(claims, { connection: redis, cutOff });
}

const twoReplicas = async () => [await startReplica(), await startReplica()];

/** Every replica beats once. Redis answers in order, so those named have their reply when this resolves. */
async function heartbeat(...replicas) {
  vi.advanceTimersByTime(500);
  await nextTurn();
  await Promise.all(replicas.map(({ connection }) => connection.ping()));
  await nextTurn();
}

describe("a key", () => {
  test("has one holder, of all who ask at once in any replica, until it is released", async () => {
    const [one, two] = await twoReplicas();
    const outcomes = await Promise.allSettled([one, two, one, two].map((replica) => replica.claim(KEY)));
    expect(outcomes.flatMap(({ reason }) => reason ?? [])).toEqual(Array(3).fill(expect.any(ClaimTaken)));
    await expect(two.claim("shop/other")).resolves.toBeDefined();
    await outcomes.find(({ value }) => value).value.release();
    await expect(two.claim(KEY)).resolves.toBeDefined();
  });

  test("goes to a patient caller after its holder, with what that one saved", async () => {
    const [one, two] = await twoReplicas();
    const first = await one.claim(KEY);
    const waiting = two.claim(KEY, 60_000);
    await expect(two.claim(KEY)).rejects.toThrow(ClaimTaken);
    await first.release(SAVED);
    expect(first).toMatchObject({ isFirst: true, stored: { state: undefined, report: undefined } });
    expect(await waiting).toMatchObject({ isFirst: false, stored: SAVED });
  });

  test("keeps its state over a release that saves none, and loses its report to an empty one", async () => {
    const claims = await startReplica();
    await (await claims.claim(KEY)).release(SAVED);
    await (await claims.claim(KEY)).release();
    expect(await claims.readReports([KEY, "shop/other"])).toEqual([SAVED.report, null]);
    const claim = await claims.claim(KEY);
    expect(claim.stored).toEqual(SAVED);
    await claim.release({ state: "later", report: "" });
    expect(await claims.readReports([KEY])).toEqual([null]);
  });

  test("has its requests served by a save, but not those that came during the claim", async () => {
    const claims = await startReplica();
    await claims.addRequest(KEY, "early");
    await (await claims.claim(KEY)).release();
    const claim = await claims.claim(KEY);
    expect(claim.requests).toEqual(["early"]);
    await claims.addRequest(KEY, "late");
    await claim.release(SAVED);
    expect([await claims.isRequestOpen(KEY, "early"), await claims.isRequestOpen(KEY, "late")]).toEqual([false, true]);
  });

  test("has one claim but a state for each installation", async () => {
    const [ours, theirs] = [await startReplica("ours"), await startReplica("theirs")];
    const claim = await ours.claim(KEY);
    await expect(theirs.claim(KEY)).rejects.toThrow(ClaimTaken);
    await claim.release(SAVED);
    expect(await theirs.claim(KEY)).toMatchObject({ isFirst: true, stored: { state: undefined } });
  });
});

describe("a claim", () => {
  test("is set to lapse, and each heartbeat sets that anew", async () => {
    const claims = await startReplica();
    const claim = await claims.claim(KEY);
    const secondsLeft = async () => Math.ceil((await admin.pttl(CLAIM)) / 1000);
    const lifetime = expect.toSatisfy((seconds) => seconds > 0 && seconds <= 10);
    expect(await secondsLeft()).toEqual(lifetime);
    await admin.persist(CLAIM);
    await heartbeat(claims);
    expect(await secondsLeft()).toEqual(lifetime);
    await expect(claim.confirm()).resolves.toHaveProperty("aborted", false);
  });

  test("that lapsed and went to another is lost, and its release neither frees the key nor saves", async () => {
    const [one, two] = await twoReplicas();
    const lapsed = await one.claim(KEY);
    await admin.del(CLAIM);
    const current = await two.claim(KEY);
    await heartbeat(one, two);
    await expect(lapsed.confirm()).rejects.toThrow(ClaimLost);
    await expect(current.confirm()).resolves.toHaveProperty("aborted", false);
    await lapsed.release(SAVED);
    await expect(one.claim(KEY)).rejects.toThrow(ClaimTaken);
    expect(await one.readReports([KEY])).toEqual([null]);
  });

  test("whose heartbeats are late is confirmed by asking Redis, and not while Redis is out of reach", async () => {
    const claims = await startReplica();
    const claim = await claims.claim(KEY);
    vi.clearAllTimers();
    vi.advanceTimersByTime(1000);
    await expect(claim.confirm()).resolves.toHaveProperty("aborted", false);
    await claims.cutOff();
    vi.advanceTimersByTime(1000);
    await expect(claim.confirm()).rejects.toThrow(ClaimLost);
  });
});

describe("Redis", () => {
  test.for([
    ["is flushed", () => admin.flushall()],
    ["was reached by no replica for so long that all ran out", () => admin.del(EPOCH, CLAIM)],
  ])("%s: no claim is granted in the quarantine, and a holder puts its own back", async ([, empty]) => {
    const [holder, other] = await twoReplicas();
    const claim = await holder.claim(KEY);
    await empty();
    await expect(other.claim(KEY)).rejects.toThrow(ClaimTaken);

    await heartbeat(holder, other);
    // The answer is 1 for a key that was set to lapse. From here on, the test says when the quarantine ends.
    expect(await admin.persist(QUARANTINE)).toBe(1);
    await expect(other.claim("shop/other")).rejects.toThrow(ClaimTaken);
    await admin.del(QUARANTINE);
    await expect(other.claim("shop/other")).resolves.toBeDefined();

    await expect(other.claim(KEY)).rejects.toThrow(ClaimTaken);
    await expect(claim.confirm()).rejects.toThrow(ClaimLost);
    await claim.release();
    await expect(other.claim(KEY)).resolves.toBeDefined();
    await heartbeat(holder, other);
    for (const { onRecovery } of [holder, other]) expect(onRecovery).toHaveBeenCalledOnce();
  });

  test("is out of reach: that is an outage, and its end is a recovery that keeps the claims", async () => {
    const claims = await startReplica();
    const claim = await claims.claim(KEY);
    await claims.cutOff();
    expect(claims.outage).toBe("Redis: not connected");
    await expect(claims.claim("shop/other")).rejects.toThrow(RedisUnavailable);
    expect(claims.onRecovery).not.toHaveBeenCalled();
    await claims.connection.connect();
    await heartbeat(claims);
    expect(claims.outage).toBeUndefined();
    expect(claims.onRecovery).toHaveBeenCalledOnce();
    await expect(claim.confirm()).resolves.toHaveProperty("aborted", false);
  });

  test("gives each turn to one replica", async () => {
    const [one, two] = await twoReplicas();
    const turns = await Promise.all([one, two].map((replica) => replica.takeTurn("sweep", 3_600_000)));
    expect(turns.sort()).toEqual([false, true]);
    expect(await two.takeTurn("another", 3_600_000)).toBe(true);
  });
});
