import { describe, test } from "vitest";
import { MAX_LIST_ITEMS, MAX_TASKS, MAX_VALUE_LENGTH } from "../../src/resources/limits.ts";
import { HOURLY, openSyncedSite } from "../support/faults.ts";
import { NIGHTLY, useStack, WEEKLY } from "../support/stack.ts";

const stack = useStack();
const many = (count, task) => Array.from({ length: count }, (_, index) => ({ ...task, name: `task-${index}` }));

describe.concurrent("limits", () => {
  test("500 tasks sync, and then rest", async (context) => {
    const { expect } = context;
    const site = await openSyncedSite(stack, context);
    await site.create({ name: "big", backups: many(250, NIGHTLY), repairs: many(250, { cron: "0 5 * * 0" }) });
    await expect.poll(() => site.writes().length).toBeGreaterThan(500);
    const { backups, repairs } = await site.inSync("big");
    const ids = (tasks) => tasks.map(({ id }) => id).sort();
    expect(ids(site.tasks("big"))).toEqual(ids([...backups, ...repairs]));
    await site.expectRest("big");
  });

  test("one task too many is refused with no write, and those that ran keep running", async (context) => {
    const { expect } = context;
    const site = await openSyncedSite(stack, context);
    await site.create({ name: "big", backups: [NIGHTLY] });
    const { id } = (await site.inSync("big")).backups[0];
    const writes = site.writes().length;
    await site.edit({ backups: [NIGHTLY, ...many(MAX_TASKS, HOURLY)] }, "big");
    const error = `the spec has ${MAX_TASKS + 1} backups and repairs; the limit is ${MAX_TASKS}`;
    await expect.poll(async () => (await site.status("big")).backups[0]).toMatchObject({ id, error });
    expect(site.writes()).toHaveLength(writes);
    await site.editTwoTasks();
    await site.expectUnharmed();
  });

  test("a spec that is refused leaves in status the running tasks that it does not list", async (context) => {
    const { expect } = context;
    const site = await openSyncedSite(stack, context);
    const { backups, repairs } = await site.status();
    await site.edit({ backups: many(MAX_TASKS + 1, HOURLY), repairs: [] });
    const error = expect.stringContaining("the limit is");
    const expected = {
      backups: [
        { name: "task-0", error },
        { ...backups[0], error },
      ],
      repairs: [{ ...repairs[0], error }],
    };
    await site.statusShows(expected);
    await site.expectRest();
    expect(await site.status()).toMatchObject(expected);
    await site.edit({ backups: [NIGHTLY], repairs: [WEEKLY] });
    await site.expectUnharmed();
  });

  test("a spec that would leave no room for its status is refused, in its status", async (context) => {
    const { expect } = context;
    const site = await openSyncedSite(stack, context);
    const keyspace = Array.from({ length: 200 }, (_, index) => `keyspace_${index}`);
    await site.edit({ backups: [...many(400, { ...HOURLY, keyspace }), NIGHTLY] });
    const error = expect.stringMatching(/take 1\d{3} KiB as JSON; the limit is 384 KiB/);
    await site.statusShows({ backups: [{ error }, { id: site.task("nightly").id, error }] });
    await site.editTwoTasks();
    await site.expectUnharmed();
  });

  test("many large plans at once are all answered, and aliases cannot make a body larger than its limit", async (context) => {
    const { expect } = context;
    const site = await openSyncedSite(stack, context);
    const head = `{ apiVersion: scylla.scylladb.com/v1, kind: ScyllaCluster, metadata: { name: db }, spec: { repairs: `;
    const plan = (repairs) => site.api("POST", `/v1/clusters/${site.key()}/plan`, { body: `${head}${repairs} } }` });
    const plans = await Promise.all(
      Array.from({ length: 10 }, () => plan(JSON.stringify(many(150, { cron: "@daily" })))),
    );
    expect(plans.map(({ body }) => body.tasks.filter(({ action }) => action === "create").length)).toEqual(
      Array(10).fill(150),
    );
    const aliases = await plan(`[{ name: a, keyspace: [&k ${"k".repeat(1000)}${", *k".repeat(2500)}] }]`);
    expect(aliases).toMatchObject({ status: 413, body: { detail: expect.stringContaining("as JSON") } });
  });

  test("a value or a list that is too long fails its own task only", async (context) => {
    const { expect } = context;
    const site = await openSyncedSite(stack, context);
    const backups = [
      { ...HOURLY, name: "value", keyspace: ["k".repeat(200_000)] },
      { ...HOURLY, name: "list", keyspace: Array(MAX_LIST_ITEMS + 1).fill("ks1") },
      NIGHTLY,
    ];
    await site.create({ name: "long", backups });
    const refusal = (limit) => ({ error: expect.stringMatching(`^keyspace.{0,200} too long; the limit is ${limit}`) });
    const expected = [refusal(`${MAX_VALUE_LENGTH} characters`), refusal(`${MAX_LIST_ITEMS} items`), {}];
    await site.statusShows({ backups: expected }, "long");
    expect(site.tasks("long")).toMatchObject([{ name: "nightly" }]);
  });

  test("a reply that is too large is not read to its end, and other clusters carry on", async (context) => {
    const { expect } = context;
    const site = await openSyncedSite(stack, context);
    await site.create({ name: "flood", backups: [NIGHTLY] });
    await site.inSync("flood");
    const heal = site.manager.inject({ kind: "huge", cluster: site.key("flood"), path: "/tasks$", bytes: 2 ** 30 });
    await site.retain(5, "flood");
    await site.statusShows({ backups: [{ error: "Manager's reply is too large; the limit is 8 MiB" }] }, "flood");
    await site.editTwoTasks();
    await site.expectUnharmed();
    expect(Math.max(...site.manager.requests.map(({ bytesOut }) => bytesOut))).toBeLessThan(64 * 2 ** 20);
    heal();
    await site.statusShows({ backups: [{ retention: 5 }] }, "flood");
  });
});
