import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { DAY_MS, HOUR_MS } from "../../src/shared/time.ts";
import { containing, executablePath, launchChromium, MARKUP, openPage } from "../support/browser.ts";
import { NIGHTLY, openSite, useStack, WEEKLY } from "../support/stack.ts";
import { tokenWith } from "../support/users.ts";

if (!executablePath) {
  test("the page in Chromium", ({ skip }) => {
    const reason = "Chromium was not found: put chromium on PATH, or set CHROMIUM to its path";
    if (process.env.CI) throw new Error(reason);
    console.warn(`The page is not tested. ${reason}.`);
    skip(reason);
  });
}

describe.runIf(executablePath)("the page in Chromium", () => {
  const stack = useStack();
  const cleanups = [];
  let [browser, site, service] = [];

  beforeAll(async () => {
    site = await openSite(stack, { expect, onTestFinished: (cleanup) => cleanups.push(cleanup) });
    const bulk = Array.from({ length: 45 }, (_, n) => ({ ...NIGHTLY, name: `b${n}`, cron: `${n} 3 * * *` }));
    const clusters = {
      big: { backups: [...bulk, { ...NIGHTLY, name: "last", cron: "never" }] },
      db: { backups: [NIGHTLY, { ...NIGHTLY, name: MARKUP }, { ...NIGHTLY, name: "..", cron: "0 9 * * *" }] },
      fine: { backups: [NIGHTLY], repairs: [WEEKLY] },
      locked: { backups: [{ ...NIGHTLY, location: ["s3:denied"] }] },
    };
    for (const [name, spec] of Object.entries(clusters)) await site.create({ name, ...spec });
    [browser, service] = await Promise.all([launchChromium(), site.start({}, { waitUntilReady: false })]);
    await service.waitUntil(service.isReady);
    for (const name of Object.keys(clusters)) await site.resync(name);
    const ago = (days) => ({ startedAt: new Date(Date.now() - days * DAY_MS) });
    site.manager.recordRun(site.key("fine"), "backup", "nightly", { status: "DONE" });
    site.manager.recordRun(site.key("fine"), "repair", "weekly", { status: "DONE" });
    site.manager.recordRun(site.key(), "backup", MARKUP, { status: "DONE", ...ago(3) });
    site.manager.recordRun(site.key(), "backup", MARKUP, { status: "ERROR", cause: `lost ${MARKUP}`, ...ago(2) });
    for (const name of ["db", "fine"]) await site.resync(name);
  });
  afterAll(() => Promise.all([browser?.close(), ...cleanups.map((cleanup) => cleanup({ task: {} }))]));

  const open = (context, fragment, options) =>
    openPage(browser, context, fragment, { token: site.kube.adminToken, url: service.url, ...options });
  const keys = (...names) => names.map((name) => site.key(name));

  test("takes the link's token, and lists the fleet worst first, with search and filters", async (context) => {
    const { page, response, texts, button } = await open(context, "");
    await texts("tbody a").toEqual(keys("db", "big", "locked", "fine"));
    await texts("tbody .badge").toEqual(["overdue", "error", "error", "ok"]);
    expect(response.headers()["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
    const kept = await page.evaluate(() => [navigation.entries().map(({ url }) => url), localStorage.length]);
    expect(kept).toEqual([[`${service.url}/#`], 0]);

    await button("error 2").click();
    await texts("tbody a").toEqual(keys("big", "locked"));
    await page.keyboard.press("/");
    await page.keyboard.type("AccessDenied");
    await page.reload();
    await texts("tbody a").toEqual(keys("locked"));

    await page.getByRole("link", { name: site.key("locked") }).press("Enter");
    await texts(".task .note").toEqual([expect.stringContaining("Manager refused the task")]);
    await texts(".plan h3").toEqual(['create backup "nightly"']);
    await page.goBack();
    await texts("tbody a").toEqual(keys("locked"));
  });

  test("asks for a token, and tells a bad one from one that lacks the right", async (context) => {
    const { page, texts, button } = await open(context, `cluster=${site.key()}`, { token: null });
    const signIn = async (token) => {
      await page.getByLabel("Kubernetes token").fill(token);
      await page.keyboard.press("Enter");
    };
    await signIn("tökén");
    await texts("form [role=alert]").toEqual([expect.stringContaining("not a token")]);
    await signIn("expired");
    await texts("form [role=alert]").toEqual([expect.stringContaining("does not accept the token")]);
    await signIn(await site.kube.serviceAccountToken(site.namespace, "nobody"));
    await texts("#stale").toEqual([expect.stringContaining(`may not get the ScyllaCluster ${site.key()}`)]);
    await button("Sign out").click();
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
    await signIn(` ${site.kube.adminToken} `);
    await texts(".task h3").toHaveLength(3);
  });

  test("draws runs, gaps and collisions, keeps markup as text, and fits a narrow dark window", async (context) => {
    const options = { colorScheme: "dark", viewport: { width: 360, height: 700 } };
    const { page, texts } = await open(context, `cluster=${site.key()}`, options);
    await texts(".task h3").toEqual(["nightly", MARKUP, ".."]);
    await expect
      .poll(() => page.locator(".lane").evaluateAll((lanes) => lanes.map((lane) => lane.ariaLabel)))
      .toEqual(["Runs: 7 colliding", "Runs: 1 succeeded, 1 failed, 7 colliding; 1 gap", "Runs: 7 coming"]);
    await texts(".note").toEqual([
      expect.stringContaining(`collides with backup "${MARKUP}"`),
      "overdue: no success by its deadline",
      `last run failed: lost ${MARKUP}`,
      expect.stringContaining('collides with backup "nightly"'),
    ]);
    const [lane, gap] = await Promise.all([".lane >> nth=1", ".lane .gap"].map((at) => page.locator(at).boundingBox()));
    expect((gap.x - lane.x) / lane.width).toBeCloseTo(4 / 14, 2);
    expect(gap.width / lane.width).toBeCloseTo(3 / 14, 2);
    expect(await page.locator("main img").count()).toBe(0);
    const root = await page
      .locator("html")
      .evaluate((html) => [html.scrollWidth, getComputedStyle(html).backgroundColor]);
    expect(root).toEqual([360, "rgb(15, 18, 24)"]);
  });

  test("pauses, resumes, runs and resyncs by keyboard, and says when it cannot", async (context) => {
    const { page, texts, button, focused } = await open(context, `cluster=${site.key()}`);
    const press = async (...names) => {
      for (const name of names) await page.keyboard.press(name);
    };
    const waitForButton = (name) => expect.poll(() => button(name).isEnabled()).toBe(true);
    await button('Pause backup ".."').focus();
    await press("Enter", "Escape");
    expect(site.task("..").enabled).toBe(true);
    await press("Enter", "Tab", "Enter");
    await waitForButton('Resume backup ".."');
    expect([site.task("..").enabled, await focused()]).toEqual([undefined, 'Resume backup ".."']);
    await press("Enter");
    await waitForButton('Pause backup ".."');
    expect(site.task("..").enabled).toBe(true);
    await press("Shift+Tab", "Enter", "Tab", "Enter");
    await texts(".task .badge").toEqual(["pending", "overdue", "ok"]);
    expect(site.task("..").success_count).toBe(1);

    await button("Check again").press("Enter");
    await waitForButton("Check again");
    await site.sctoolUpdate("nightly", ({ properties }) => Object.assign(properties, { retention: 9 }));
    await texts(".plan .body").toEqual([expect.stringMatching(/^Nothing to do as of .* ago/)]);
    await page.clock.fastForward(61_000);
    await texts(".plan td").toEqual(["retention", "9", "3"]);
    await button("Resync").press("Enter");
    await texts(".plan .body").toEqual([expect.stringContaining("Nothing to do")]);
    expect(site.task("nightly").properties.retention).toBe(3);

    site.manager.inject({ kind: "status", status: 500, message: "no room", path: "/start", times: 1 });
    await button('Run backup "nightly"').press("Enter");
    await press("Tab", "Enter");
    await texts("#toast").toEqual([expect.stringMatching(/^Run backup "nightly" .* failed: .*no room/)]);

    await page.getByRole("link", { name: "All clusters" }).press("Enter");
    await expect.poll(focused).toBe("Clusters");
    await texts("#toast").toEqual([""]);
  });

  test("pages a large cluster, reads only the history shown, and refreshes in place", async (context) => {
    const { page, texts, button, requests, focused, refresh } = await open(context, `cluster=${site.key("big")}`);
    await texts(".task h3").toEqual(["last", ...Array.from({ length: 19 }, (_, n) => `b${n}`)]);
    await texts("[aria-busy=true]").toEqual([]);
    expect(requests.filter((url) => url.includes("/runs?"))).toHaveLength(19);

    await page.locator("summary").nth(10).click();
    await button('Pause backup "b9"').focus();
    const place = () => button('Pause backup "b9"').boundingBox();
    const before = await place();
    site.manager.recordRun(site.key("big"), "backup", "b44", { status: "ERROR" });
    await site.resync("big");
    await refresh();
    await texts(".task h3 >> nth=0").toEqual(["b44"]);
    expect(await focused()).toBe('Pause backup "b9"');
    expect((await place()).y).toBeCloseTo(before.y, -1);
    await texts(".task:has(details[open]) h3").toEqual(["b9"]);

    await button('Pause backup "b9"').click();
    const pointedAt = await place();
    await button("Pause").click();
    await expect.poll(() => button('Resume backup "b9"').isEnabled()).toBe(true);
    expect((await button('Resume backup "b9"').boundingBox()).y).toBeCloseTo(pointedAt.y, -1);
    await texts(".task h3 >> nth=11").toEqual(["b9"]);

    await button("Next").click();
    await texts(".pager span").toEqual(["21–40 of 46 tasks"]);
    expect(await page.evaluate(() => scrollY)).toBe(0);
    await page.goBack();
    await texts(".pager span").toEqual(["1–20 of 46 tasks"]);
  });

  test("never shows an old ok as current", async (context) => {
    const { page, texts, button, refresh } = await open(context, "search=fine");
    const shows = async (verdict, warning) => {
      await texts("tbody .badge").toEqual([verdict]);
      await texts("#stale").toEqual([warning ? expect.stringMatching(warning) : ""]);
    };
    await shows("ok");

    await page.route("**/v1/**", (route) => route.abort());
    await refresh();
    await shows("was ok", /^Not current.*cannot be reached/);
    await page.unrouteAll();
    await refresh();
    await shows("ok");

    // As after a laptop's sleep: no request has failed yet.
    await page.route("**/v1/**", () => {});
    await page.clock.setSystemTime(Date.now() + HOUR_MS);
    await shows("was ok", /^Not current.*Waiting/);
    await page.route("**/v1/**", (route) => route.continue());
    await button("Try again").click();
    await shows("ok");

    await page.route("**/v1/**", (route) => route.fulfill({ json: { items: 1 } }));
    await refresh();
    await shows("was ok", /failed: the page cannot read the service's answer/);
  });

  /** A site of its own, for a test that changes what the others count on. */
  async function openOwn(context, clusters) {
    const own = await openSite(stack, context);
    for (const [name, spec] of Object.entries(clusters)) await own.create({ name, ...spec });
    const { url } = await own.start();
    for (const name of Object.keys(clusters)) await own.resync(name);
    const record = (cluster, task, status, daysAgo = 0, cause = undefined) => {
      const startedAt = daysAgo ? new Date(Date.now() - daysAgo * DAY_MS) : undefined;
      own.manager.recordRun(own.key(cluster), task === "weekly" ? "repair" : "backup", task, {
        status,
        startedAt,
        cause,
      });
    };
    return { own, url, record };
  }

  test("says which clusters lack a backup, puts a backup's trouble first, and tells an outage once", async (context) => {
    const both = { backups: [NIGHTLY], repairs: [WEEKLY] };
    const { own, url, record } = await openOwn(context, {
      bare: { repairs: [WEEKLY] },
      db: both,
      "db-new": both,
      old: both,
    });
    const cause = `${"the bucket is full, ".repeat(12)}the end`;
    record("db", "nightly", "DONE");
    record("old", "nightly", "DONE", 3);
    record("db-new", "nightly", "ERROR", 0, cause);
    record("db-new", "weekly", "ERROR", 0, "a node is down");
    for (const name of ["db", "db-new", "old"]) await own.resync(name);
    const { page, texts, button, refresh } = await open(context, "", { url });
    const lists = (...names) => texts("tbody a").toEqual(names.map((name) => own.key(name)));
    await texts(".tiles button").toEqual([
      "no backup 1",
      "none succeeded 1",
      "bad snapshot 0",
      "too old 1",
      "unknown 0",
      "protected 1",
    ]);
    await button("none succeeded 1").click();
    await lists("db-new");
    await texts(".reason").toEqual(containing("has not succeeded yet", cause, "a node is down"));
    expect(await page.locator(".reason >> nth=1").evaluate((line) => line.scrollHeight - line.clientHeight)).toBe(0);
    await button("none succeeded 1").click();
    await page.getByRole("searchbox").fill("No backup");
    await lists("bare");
    await page.getByRole("searchbox").fill(own.key("db"));
    await lists("db", "db-new");

    for (const name of ["db", "db-new", "db-unread"])
      own.manager.inject({ kind: "status", status: 503, cluster: own.key(name) });
    await own.create({ name: "db-unread", ...both });
    await own.resync("db-unread");
    await own.resync("db-new");
    const { error, readAt } = await own.resync("db");
    await refresh();
    await texts("main > .callout").toEqual([expect.stringMatching(/^Manager cannot be read for 3 clusters/)]);
    expect((await page.locator("main").textContent()).split(error)).toHaveLength(2);
    await texts("tr:has-text('db-unread') [data-label]").toEqual(Array(5).fill("unknown"));
    await page.getByRole("link", { name: own.key("db"), exact: true }).click();
    await texts(".protection h2").toEqual(["Protected"]);
    expect(await page.locator(".freshness time").getAttribute("datetime")).toBe(readAt);
    await page.goto(`${url}/#cluster=${own.key("db-unread")}`);
    await texts(".protection h2").toEqual(["Protection unknown"]);
    await texts(".times").toEqual(containing("Last success unknown", "Last success unknown"));
  });

  test("releases a guard and deletes a retired backup, each after saying what is lost", async (context) => {
    const backups = [
      { ...NIGHTLY, retention: 7 },
      { ...NIGHTLY, name: "old", cron: "0 9 * * *" },
    ];
    const { own, url, record } = await openOwn(context, { db: { backups } });
    for (const daysAgo of [5, 4, 3, 2, 0]) record("db", "nightly", "DONE", daysAgo);
    record("db", "old", "DONE", 1);
    own.manager.inject({ kind: "status", status: 400, method: "PUT" });
    await own.edit({ backups: [NIGHTLY] });
    const { id } = own.task("old");
    const { page, texts, button, requests } = await open(context, `cluster=${own.key()}`, { url });
    await texts(".plan h3").toContain('retire backup "old"');
    own.manager.clearFaults();
    await button("Resync").click();
    await texts("#toast").toEqual(containing("still not in sync"));
    await texts(".retired .story").toEqual(containing("retired: it left the spec"));
    await texts(".retired button").toEqual(["Delete"]);
    await texts(".plan .callout").toEqual(containing("of its 5 snapshots"));
    await texts(".plan .step").toEqual(containing("guarded:"));

    await button('Release backup "nightly"').click();
    await texts("dialog p").toEqual(containing("guarded:", "purge 3 of its 5 snapshots", "cannot be got back"));
    expect(own.task("nightly").properties.retention).toBe(7);
    await button("Release").click();
    await texts(".task button").toEqual(["Run", "Pause", "Delete"]);
    expect(own.task("nightly").properties.retention).toBe(3);

    await button('Delete backup "old"').click();
    await texts("dialog p").toEqual(containing("its 1 snapshot in s3:vault", "cannot be undone"));
    expect(own.task("old").id).toBe(id);
    await button("Delete").click();
    await texts(".retired").toEqual([]);
    expect(own.task("old")).toBeUndefined();
    expect(requests.filter((asked) => asked.includes(`${id}?dryRun=`))).toHaveLength(2);

    await button('Run backup "nightly"').click();
    await texts("dialog h2").toHaveLength(1);
    await page.evaluate(() => location.assign("#"));
    await texts("h1, dialog, .toast").toEqual(["Clusters"]);
  });

  test("shows other people's tasks, catches up with a run, and tells why one cannot start", async (context) => {
    const farDay = new Date(Date.now() + 14 * DAY_MS).getUTCDate();
    const monthly = { ...NIGHTLY, name: "monthly", cron: `0 3 ${farDay} * *` };
    const { own, url, record } = await openOwn(context, { db: { backups: [NIGHTLY, monthly] } });
    const { managerId } = await own.resync();
    for (const cron of ["0 5 * * 1", "0 5 * * 2"]) {
      const nameless = { type: "repair", enabled: true, schedule: { cron }, properties: {} };
      await own.sctool("POST", `/cluster/${managerId}/tasks`, nameless);
    }
    await own.resync();
    record("db", "nightly", "DONE", 2.99);
    record("db", "nightly", "ERROR");
    const { page, texts, button } = await open(context, `cluster=${own.key()}`, { url });
    await texts(".task h3").toEqual(["nightly", "monthly", "(no name)", "(no name)"]);
    await texts(".task .badge").toEqual(["overdue", "pending", "pending", "pending"]);
    await texts(".times >> nth=0").toEqual([
      expect.stringMatching(/^Last success 2 days 23 h ago, .*Last failure <1 min ago, .*Deadline/),
    ]);
    await texts(".protection").toEqual(containing('Unprotectedbackup "nightly" is overdue'));
    await texts(".task:has(h3:text-is('monthly')) .note").toEqual(containing('collides with backup "nightly"'));
    await texts(".task:has(.maker) button").toEqual([]);
    expect(new Set(await page.locator(".maker").allTextContents()).size).toBe(2);

    await button('Pause backup "monthly"').click();
    await button("Pause").click();
    const resume = button('Resume backup "monthly"');
    await expect.poll(() => resume.isEnabled()).toBe(true);
    await resume.click();
    await expect.poll(() => button('Pause backup "monthly"').isEnabled()).toBe(true);
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await button("Resync").click();
    await texts("#toast").toEqual([`${own.key()} is in sync.`]);
    await texts("dialog").toEqual([]);

    record("db", "nightly", "RUNNING");
    await button('Run backup "monthly"').click();
    await button("Run").click();
    await texts("#toast").toEqual([expect.stringMatching(/failed: .*"nightly".* running/)]);
    await button("Dismiss").click();
    await texts("#toast").toEqual([""]);
  });

  test("shows the ids that Manager lost", async (context) => {
    const { own, url, record } = await openOwn(context, { db: { backups: [NIGHTLY] } });
    record("db", "nightly", "DONE");
    const { managerId, tasks } = await own.resync();
    await own.sctool("DELETE", `/cluster/${managerId}/task/backup/${tasks[0].id}`);
    await own.resync();
    const { texts, refresh } = await open(context, `cluster=${own.key()}`, { url });
    await texts(".task .note code").toEqual([tasks[0].id]);
    own.manager.wipe();
    await own.resync();
    await refresh();
    await texts(".overview .callout code").toEqual([managerId]);
  });

  test("turns off the buttons of a reader, and clears the screen when the right is gone", async (context) => {
    const token = await tokenWith(site.kube, { verb: "list", namespace: site.namespace });
    const { page, texts, refresh } = await open(context, `cluster=${site.key("fine")}`, { token });
    await texts(".why-off").toEqual(containing("may not patch"));
    await texts("main button[aria-disabled=true][title*='may not patch']").toEqual([
      "Resync",
      "Run",
      "Pause",
      "Run",
      "Pause",
    ]);
    await site.send("DELETE", `/apis/rbac.authorization.k8s.io/v1/namespaces/${site.namespace}/rolebindings`);
    await expect
      .poll(async () => (await site.api("GET", `/v1/clusters/${site.key("fine")}`, { token })).status)
      .toBe(403);
    await refresh();
    await texts("#stale").toEqual([expect.stringMatching(/^Nothing to show.*may not get/)]);
    expect(await page.locator(".task, .badge, .protection, .plan").count()).toBe(0);
  });
});
