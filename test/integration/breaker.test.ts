import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { Breaker } from "../../src/manager/breaker.ts";
import { Bulletin } from "../../src/queue/bulletin.ts";
import { connect, useRedis } from "./support.ts";

const server = useRedis();
const CAUSE = "Manager is unavailable: it did not answer in time";

/** Two replicas, of which the first finds an outage. Returns the second, which has made no call of its own. */
async function besideAnOutage(probe) {
  const key = randomUUID();
  const newBreaker = async (probe) => new Breaker(probe, new Bulletin(await connect(server, key), key));
  const [finder, other] = [await newBreaker(() => Promise.reject(new Error(CAUSE))), await newBreaker(probe)];
  other.onChange = vi.fn();
  finder.suspect();
  return other;
}

test("an outage that one replica finds ends the reads of another, before its own probe has failed", async () => {
  const probe = vi.fn(() => new Promise(() => {}));
  const other = await besideAnOutage(probe);
  await once(other.signal, "abort");
  await expect(other.admit(false)).rejects.toThrow(CAUSE);
  expect(other.onChange).not.toHaveBeenCalled();

  probe.mockResolvedValue(undefined);
  await expect.poll(() => other.onChange.mock.calls).toHaveLength(1);
  await expect(other.admit(false)).resolves.toBeUndefined();
});

test("a replica that Manager answers carries on, and asks only once", async () => {
  const probe = vi.fn(async () => {});
  const other = await besideAnOutage(probe);
  const { signal } = other;
  await expect.poll(() => probe.mock.calls).toHaveLength(1);
  // Past the time in which it would have taken the other's word.
  await sleep(1200);
  expect([signal.aborted, probe.mock.calls.length]).toEqual([false, 1]);
});
