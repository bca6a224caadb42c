import { isServiceWrite, overlaps } from "../../dev/soak/log-rules.ts";
import { startRedis } from "../../dev/stack/redis.ts";
import { NIGHTLY, openSite, WEEKLY } from "./stack.ts";

export const HOURLY = { name: "hourly", cron: "0 * * * *", location: ["s3:vault"] };

/** Ends a test that would never pass, with a diff. Some faults last until a lock or a watch has run out. */
const GIVE_UP_MS = 45_000;

/** A Redis for one test to break. */
export async function ownRedis({ onTestFinished }) {
  const redis = await startRedis();
  onTestFinished(() => redis.close());
  return redis;
}

/** A site whose cluster `db` is in sync and has a task of sctool's, so that a fault has something to damage. */
export async function openSyncedSite(stack, context, env = {}) {
  const { expect } = context;
  const site = await openSite(stack, context);
  const service = await site.start(env);
  await site.create({ backups: [NIGHTLY], repairs: [WEEKLY] });
  const { managerId, backups, repairs } = await site.inSync();
  const foreignTask = { type: "repair", name: "theirs", enabled: true, schedule: { cron: "0 0 1 * *" } };
  const foreignId = await site.sctool("POST", `/cluster/${managerId}/tasks`, { ...foreignTask, properties: {} });
  const foreign = site.task("theirs");
  const serviceWrites = () => site.manager.requests.filter(isServiceWrite);

  return Object.assign(site, {
    service,
    serviceWrites,
    retain: (retention, name = "db") => site.edit({ backups: [{ ...NIGHTLY, retention }] }, name),

    /** One edit that needs both an update and a create. */
    editTwoTasks: () => site.edit({ backups: [{ ...NIGHTLY, retention: 9 }, HOURLY] }),

    /** Resolves once Manager has begun a write that it has not finished. */
    writeUnderWay: () => expect.poll(() => serviceWrites().some(({ endedAt }) => !endedAt)).toBe(true),

    /** How every fault must end. Nothing here prompts a sync before the cluster is in sync by itself. */
    async expectUnharmed({ managerLostData = false } = {}) {
      const { spec } = await site.read();
      const shown = spec.backups.map(({ name, retention }) => ({ name, retention, id: expect.any(String) }));
      await expect
        .poll(async () => (await site.status()).backups.map(({ cron, location, numRetries, ...rest }) => rest), {
          timeout: GIVE_UP_MS,
        })
        .toEqual(shown);
      const status = await site.inSync();

      const entries = [...status.backups, ...status.repairs];
      const held = site.tasks().filter(({ id }) => id !== foreignId);
      expect(held.map(({ name, id, properties }) => [name, id, properties.retention]).sort()).toEqual(
        entries.map(({ name, id, retention }) => [name, id, retention]).sort(),
      );
      expect(site.manager.cluster(site.key()).id).toBe(managerId);
      expect(status.managerId).toBe(managerId);
      if (!managerLostData) {
        expect([site.task("nightly").id, site.task("weekly").id]).toEqual([backups[0].id, repairs[0].id]);
        expect(site.task("theirs")).toEqual(foreign);
      }
      expect(serviceWrites().filter(({ path }) => path.includes(foreignId))).toEqual([]);
      expect(overlaps(serviceWrites().filter(({ clusterId }) => clusterId === managerId))).toEqual([]);

      const running = site.services.filter(({ child }) => !child.killed);
      expect(running).not.toEqual([]);
      for (const { isReady, output } of running) {
        await expect.poll(isReady).toBe(true);
        expect(output()).not.toMatch(/"level":"(error|fatal)"|^\s+at /m);
      }
    },
  });
}
