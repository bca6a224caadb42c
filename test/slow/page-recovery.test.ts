import { readFile } from "node:fs/promises";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { containing, executablePath, launchChromium, MARKUP, openPage } from "../support/browser.ts";
import { ALL_TABLES, openDrillSite } from "../support/recovery.ts";
import { NIGHTLY, useStack } from "../support/stack.ts";
import { tokenWith } from "../support/users.ts";

// The tests share one site, and each goes on from what the one before has left.
describe.runIf(executablePath)("snapshots, restores and proof on the page", () => {
  const stack = useStack({ jobs: true });
  const cleanups = [];
  let [browser, site] = [];

  // A site waits with expect.poll, which works only within a test.
  beforeEach(async () => {
    if (site) return;
    const context = { expect, onTestFinished: (cleanup) => cleanups.push(cleanup) };
    [browser, site] = await Promise.all([launchChromium(), openDrillSite(stack, context)]);
    await site.night();
    // Runs in quick succession have tags ahead of the clock.
    site.manager.ageSnapshots(600_000);
    await site.resync();
  });
  afterAll(() => Promise.all([browser?.close(), ...cleanups.map((cleanup) => cleanup({ task: {} }))]));

  async function open(context, fragment, options) {
    const tab = await openPage(browser, context, fragment, {
      token: site.kube.adminToken,
      url: site.services[0].url,
      ...options,
    });
    /** Lets the page's clock run ahead, so that it asks again at once. */
    const soon = (selector) =>
      expect.poll(
        async () => {
          await tab.page.clock.fastForward(5000);
          return tab.page.locator(selector).allTextContents();
        },
        { interval: 150 },
      );
    async function downloadOf(press) {
      const [file] = await Promise.all([tab.page.waitForEvent("download"), press()]);
      return [file.suggestedFilename(), await readFile(await file.path(), "utf8")];
    }
    return { ...tab, soon, downloadOf };
  }
  const snapshotsOf = (name) => `cluster=${site.key(name)}&view=snapshots`;
  const listings = (requests) => requests.filter((url) => url.includes("/snapshots?"));

  test("lists snapshots only when asked, filters them, shows a schema, and backs up now", async (context) => {
    const { page, texts, button, requests, soon, refresh, focused, downloadOf } = await open(
      context,
      `cluster=${site.key()}`,
    );
    await texts(".proof dd").toEqual(containing("ago", "none on record", "none on record"));
    expect(listings(requests)).toEqual([]);
    await page.getByRole("link", { name: "Snapshots" }).press("Enter");
    const [older, newer] = site.tags();
    await texts(".snapshots code").toEqual([newer, older]);
    await texts(".snapshots tbody tr >> nth=0").toEqual([
      expect.stringMatching(/10 min ago.*nightly.*s3:vault.*KiB on 4 nodes.*ks1, ks2in /),
    ]);
    await refresh();
    await refresh();
    expect(listings(requests)).toHaveLength(1);

    await page.keyboard.press("/");
    await page.keyboard.type("ks9.gone\n");
    await texts("[aria-label=Snapshots] .callout").toEqual(containing("none of the 2 snapshots passes"));
    await page.getByRole("searchbox").fill("ks1.t1");
    await page.keyboard.press("Enter");
    await button(`Schema of ${older}`).press("Enter");
    await texts("dialog pre").toEqual([expect.stringMatching(/^CREATE TABLE ks1\.t1/)]);
    expect(await downloadOf(() => button("Download the CQL").press("Enter"))).toEqual([
      `${older}.cql`,
      expect.not.stringContaining("ks2"),
    ]);
    await page.keyboard.press("Escape");
    expect(await focused()).toBe(`Schema of ${older}`);

    site.manager.setRunMode("hold", site.key());
    await button("Back up now").press("Enter");
    await page.getByLabel("Days to keep it").fill("99999");
    await page.keyboard.press("Enter");
    await texts("dialog .callout").toEqual(containing("keepDays is not a number of days"));
    await page.getByLabel("Days to keep it").fill("7");
    await page.keyboard.press("Enter");
    await soon(".job:has(progress) .badge").toEqual(["running"]);
    site.manager.setRunMode("normal", site.key());
    await soon(".job .badge").toEqual(["succeeded"]);
    await texts(".job .facts").toEqual([
      expect.stringMatching(new RegExp(`${site.tags()[2]}.*May be purgedin [67] days`)),
    ]);
    await texts(".snapshots code").toEqual(site.tags().toReversed());

    site.manager.setBucket("vault", "denied");
    await button("Read the buckets again").click();
    await texts("[aria-label=Snapshots] .callout").toEqual(containing("may be out of date: s3:vault cannot be listed"));
    site.manager.setBucket("vault", "ok");
  });

  test("checks a restore, sends what was checked once, and follows it through outages", async (context) => {
    const { page, texts, button, soon } = await open(context, snapshotsOf("db"));
    const [tag] = site.tags();
    const tables = page.getByLabel("Keyspaces or tables");
    await button(`Restore ${tag}`).press("Enter");
    await tables.press("Enter");
    await texts("dialog .outcome").toEqual(containing("nothing was changed: the target is not empty"));
    await page.getByLabel("Target").selectOption("new");
    await tables.press("Enter");
    await texts("dialog .checks").toEqual([expect.stringMatching(/^4 tables.*the target has no keyspace/)]);
    await tables.fill("ks1, ks2.{t1,t2}");
    await texts("dialog .outcome").toEqual([""]);
    expect(await button("Restore").isEnabled()).toBe(false);

    const [checked] = await Promise.all([page.waitForResponse(/dryRun=true/), tables.press("Enter")]);
    const { name, spec } = await checked.json();
    site.manager.holdRestore(site.key("new"), "DATA");
    const loseReply = async (route) => {
      await route.fetch();
      await route.abort();
    };
    await page.route("**/restores", (route) =>
      route.request().method() === "POST" ? loseReply(route) : route.continue(),
    );
    await expect.poll(() => button("Restore").isEnabled()).toBe(true);
    for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await texts("dialog .trouble").toEqual(containing("may or may not have taken effect"));
    await page.unrouteAll();
    await button("Restore").click();
    await texts("dialog .trouble").toEqual(containing("already exists"));
    expect((await site.restores.read(name)).spec).toEqual(spec);
    await page.getByRole("link", { name: "See the restores" }).click();
    await soon("h1, .job h3, .job .badge").toEqual([site.key("new"), name, "restoring schema"]);

    site.manager.holdRestore(site.key("new"), "REPAIR");
    await soon(".job .message, .job .progress").toEqual(["repairing the tables", "99%"]);
    await page.route("**/v1/**", (route) => route.abort());
    await soon(".job .badge, .jobs .callout").toEqual(containing("cannot be reached", "was restoring tables"));
    await page.unrouteAll();
    site.manager.inject({ kind: "status", status: 503, cluster: site.key("new") });
    await soon(".job .badge, .job .message").toEqual(containing("was restoring tables", "waiting for Manager"));
    site.manager.clearFaults();
    site.manager.holdRestore(site.key("new"));
    await soon(".job .badge, .jobs .callout").toEqual(["succeeded"]);
    expect(site.loaded()).toEqual(ALL_TABLES);
    await page.goto(page.url().replace("/new", "/db"));
    await soon(".proof dd >> nth=2").toEqual([expect.stringMatching(/ago, .*, in \d+ s$/)]);
  });

  test("says that a cluster is half restored, continues the restore, and abandons it after showing the CQL", async (context) => {
    const options = { colorScheme: "dark", viewport: { width: 360, height: 700 } };
    const { page, texts, button, soon } = await open(context, `${snapshotsOf("db")}&table=ks1.t1`, options);
    const [tag] = site.tags();
    site.manager.failRestore(site.key("new"), "DATA");
    await button(`Restore ${tag}`).click();
    await page.getByLabel("Target").selectOption("new");
    await page.getByLabel("Merge").check();
    await button("Check").click();
    await texts("dialog .checks").toEqual(containing("no rollback"));
    expect(
      await page.locator("html, dialog").evaluateAll((all) => all.map((each) => each.scrollWidth - each.clientWidth)),
    ).toEqual([0, 0]);
    await button("Restore").click();
    await soon(".half-restored h2, .job button").toEqual(["Half restored", "Continue", "Abandon"]);
    const { name } = (await site.view("new")).restore;
    await button(`Continue restore "${name}"`).click();
    await button("Continue").click();
    await site.restores.shows(name, { phase: "Failed", attempt: 2 });

    const viewer = await open(context, "", {
      token: await tokenWith(site.kube, { verb: "list", namespace: site.namespace }),
    });
    await viewer.soon(".reason").toContainEqual(expect.stringContaining(`half restored: the restore "${name}"`));
    await viewer.page.getByRole("link", { name: site.key("new") }).click();
    await viewer.soon("main button[aria-disabled=true]").toEqual(["Back up now", "Resync", "Continue", "Abandon"]);
    await viewer.page.goto(`${site.services[0].url}/#${snapshotsOf("db")}`);
    await viewer.texts(".snapshots button[title*='may not create']").toEqual(Array(3).fill("Restore"));
    await viewer.texts(".snapshots .badge").toContain("pinned");

    await soon(".job button[aria-disabled=false]").toEqual(["Continue", "Abandon"]);
    await button(`Abandon restore "${name}"`).click();
    await texts("dialog pre").toEqual(containing("CREATE MATERIALIZED VIEW"));
    expect((await site.view("new")).restore).toEqual({ name, halfRestored: true });
    await button("Abandon").click();
    await soon(".half-restored, .job .badge").toEqual(["abandoned", "succeeded"]);
    site.manager.failRestore(site.key("new"));
  });

  test("tells the fleet of a failed drill and a broken snapshot, and counts no scratch cluster", async (context) => {
    const newest = await site.night();
    site.manager.damageSnapshot(newest, "missing-file");
    await site.drills.create("weekly", site.drillSpec);
    await site.applyPolicy({ verify: { cron: "0 12 * * 6" } });
    const { page, texts, button, soon } = await open(context, `cluster=${site.key()}`);
    const { scratch } = await site.drills.shows("weekly", "Failed");
    await soon(".task:has-text('validation') button").toEqual(["Run"]);
    await button('Run validation "verify-s3-vault"').click();
    await button("Run").click();
    await soon(".task:has(h3:text('verify')) .note").toEqual(containing(`files are missing from ${newest}`));
    await soon(".proof p").toEqual(containing(`failed Drill ${site.key("weekly")}`));
    await page.getByRole("link", { name: "Snapshots" }).click();
    await texts(".snapshots tr:has(.badge:text('broken')) :is(code, [aria-disabled=true])").toEqual([
      newest,
      "Restore",
    ]);

    await page.getByRole("link", { name: "All clusters" }).click();
    await texts("tbody a").toEqual(["db", "new", scratch.name].map(site.key));
    await texts(".summary strong, .cover, .drill").toEqual([
      "2 need attention",
      "bad snapshot",
      "drill failed",
      "no backup",
    ]);
    await texts(".troubles >> nth=0").toEqual([
      expect.stringMatching(/"nightly" succeeded, but.*validation.*files are missing.*drill .* failed/),
    ]);
    await texts(".tiles button >> nth=0").toEqual(["no backup 1"]);
  });

  test("tells the fleet of a snapshot that cannot be listed", async (context) => {
    await site.night();
    site.manager.setBucket("vault", "denied");
    await site.resync();
    const { texts } = await open(context, "protection=unknown");
    await texts(".cover, [data-label='Last repair']").toEqual(["unknown", "no repairs"]);
    await texts(".reason >> nth=0").toEqual(containing("its snapshot cannot be listed"));
    site.manager.setBucket("vault", "ok");
  });

  test("shows a run's progress, keeps markup as text, and takes no purge for a snapshot", async (context) => {
    await site.create({ name: "odd", backups: [{ ...NIGHTLY, name: `slow ${MARKUP}`, location: ["s3:odd"] }] });
    const { managerId } = await site.inSync("odd");
    const properties = { location: ["s3:odd"], purge_only: true };
    await site.sctool("POST", `/cluster/${managerId}/tasks`, {
      name: "purge",
      type: "backup",
      enabled: true,
      schedule: { cron: "0 9 * * *" },
      properties,
    });
    site.manager.recordRun(site.key("odd"), "backup", "purge", { status: "DONE" });
    await site.resync("odd");
    const { page, texts, button, soon } = await open(context, `cluster=${site.key("odd")}`);
    await texts(".task .badge").toEqual(["pending", "ok"]);
    await texts(".protection").toEqual([expect.not.stringContaining("Last snapshot")]);
    await page.getByRole("button", { name: "Run backup" }).click();
    await button("Run").click();
    await soon(".task .progress").toEqual([expect.stringMatching(/^\d+%$/)]);

    await site.backups.create("odd", { cluster: "odd", like: MARKUP });
    await soon(".job .message").toEqual(containing(MARKUP));
    await button("Back up now").click();
    await texts("option >> nth=0").toEqual([`slow ${MARKUP}`]);
    expect(await page.locator("main img").count()).toBe(0);
  });

  test("pages 2,000 snapshots, with their marks, and finds those before a time", async (context) => {
    const { body } = await site.api("GET", `/v1/clusters/${site.key()}/snapshots`);
    const items = Array.from({ length: 2000 }, (_, hours) => ({
      ...body.items.at(-1),
      ...{ tag: `sm_${hours}`, backup: MARKUP, pinned: false },
      takenAt: new Date(Date.UTC(2026, 5, 1, -hours)).toISOString(),
      ...(hours === 25 && { complete: false, halfRestored: true, hasSchema: false, earlier: true }),
    }));
    const { page, texts, button } = await open(context, `cluster=${site.key()}`, { timezoneId: "UTC" });
    await page.route("**/snapshots?*", (route) => route.fulfill({ json: { ...body, items, warnings: [MARKUP] } }));
    await page.getByRole("link", { name: "Snapshots" }).click();
    await texts("[aria-label=Snapshots] .callout, .pager span").toEqual([MARKUP, "1–25 of 2,000 snapshots"]);
    await button("Next").click();
    await texts(".snapshots .badge").toEqual(["incomplete", "half restored", "no schema", "earlier database"]);
    await page.getByLabel("Taken before").fill("2026-05-22T00:00");
    await texts(".snapshots code >> nth=0").toEqual(["sm_241"]);
    expect(await page.locator("main img").count()).toBe(0);
  });

  test("makes the report page by page, and downloads it in each format", async (context) => {
    const { page, texts, button, requests, downloadOf } = await open(context, "");
    await button("Report").press("Enter");
    await page.getByLabel("Period").fill("a while");
    await page.keyboard.press("Enter");
    await texts("dialog .callout").toEqual(containing("expected a duration"));

    await page.route("**/report?*", async (route) => {
      const url = route.request().url();
      if (url.includes("continue")) await texts("dialog .progress").toEqual([expect.stringMatching(/^[1-9]\d%$/)]);
      await route.continue({ url: `${url}&limit=2` });
    });
    await page.getByLabel("Period").fill("30d");
    const [fileName, csv] = await downloadOf(() => page.keyboard.press("Enter"));
    expect(fileName).toMatch(/^backup-report-.*\.csv$/);
    expect(csv.match(/^[^,]*,[^,]*/gm)).toEqual([
      "namespace,cluster",
      ...["db", "new", "odd"].map((name) => `${site.namespace},${name}`),
    ]);
    await texts("dialog .outcome").toEqual(containing("Backups of 3 clusters"));
    await page.getByLabel("Format").selectOption("Markdown");
    expect((await downloadOf(() => button("Download").click()))[1]).toMatch(/^# Backup report/);
    await page.getByLabel("Format").selectOption("JSON");
    expect(JSON.parse((await downloadOf(() => button("Download").click()))[1]).items).toHaveLength(3);
    expect(requests.filter((url) => url.includes("/report?"))).toHaveLength(3);
  });
});
