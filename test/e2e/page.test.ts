import { chromium } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { findOnPath } from "../../dev/stack/programs.ts";
import { findCollisions, findGaps, findMarks } from "../../src/page/screens/cluster/lanes.ts";
import { DAY_MS, HOUR_MS } from "../../src/shared/time.ts";
import { NIGHTLY, openSite, useStack, WEEKLY } from "../support/stack.ts";

const MARKUP = "<img src=x onerror=alert(1)>";
const executablePath = process.env.CHROMIUM || ["chromium", "chromium-browser"].map(findOnPath).find(Boolean);

describe("the timeline's arithmetic", () => {
  const now = Date.parse("2027-03-10T12:00:00Z");
  const at = (hours) => now + hours * HOUR_MS;
  const iso = (hours) => new Date(at(hours)).toISOString();
  const task = (name, hours, rest) => ({ type: "backup", name, id: name, nextRuns: hours.map(iso), ...rest });
  const past = (...runs) => ({
    runs: runs.map(([from, to, status = "DONE"]) => ({ status, startedAt: iso(from), endedAt: iso(to) })),
  });

  test("runs of one type collide when they share a start, or one is likely to be still running", () => {
    const [long, during, after] = [task("long", [1]), task("during", [2]), task("after", [3])];
    const [twin, other, repair] = [task("twin", [9]), task("other", [9]), task("repair", [1], { type: "repair" })];
    const historyOf = (each) => (each === long ? past([-23, -21]) : undefined);
    const found = findCollisions([long, during, after, twin, other, repair], historyOf, at(24));
    expect([...found].map(([{ name }, others]) => [name, ...[...others.values()].map(({ name }) => name)])).toEqual([
      ["long", "during"],
      ["during", "long"],
      ["after"],
      ["twin", "other"],
      ["other", "twin"],
      ["repair"],
    ]);
  });

  test("a gap is a missed run, not a schedule's own longest wait", () => {
    const history = past([-10, -9], [-34, -33, "ERROR"], [-58, -57], [-82, -81]);
    expect(findGaps(task("daily", [14, 38, 62]), history, now)).toEqual([{ from: at(-57), to: at(-10) }]);
    expect(findGaps(task("uneven", [14, 38, 86]), history, now)).toEqual([]);
    const overdue = task("overdue", [], { verdict: "overdue", lastSuccess: iso(-9) });
    expect(findGaps(overdue, history, now)).toEqual([{ from: at(-9), to: now }]);
  });

  test("dense runs merge, and hide no failure", () => {
    const runs = Array.from({ length: 600 }, (_, n) => [-(n + 1) / 10, -n / 10, n === 300 ? "ERROR" : "DONE"]);
    const marks = findMarks(task("dense", []), past(...runs), undefined, { from: at(-168), now, to: at(168) });
    expect(marks.map(({ kind, runs }) => `${runs} ${kind}`)).toEqual(["599 success", "1 failure"]);
  });
});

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
      fine: { repairs: [WEEKLY] },
      locked: { backups: [{ ...NIGHTLY, location: ["s3:denied"] }] },
    };
    for (const [name, spec] of Object.entries(clusters)) await site.create({ name, ...spec });
    [browser, service] = await Promise.all([
      chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] }),
      site.start({}, { waitUntilReady: false }),
    ]);
    await service.waitUntil(service.isReady);
    for (const name of Object.keys(clusters)) await site.resync(name);
    const ago = (days) => ({ startedAt: new Date(Date.now() - days * DAY_MS) });
    site.manager.recordRun(site.key("fine"), "repair", "weekly", { status: "DONE" });
    site.manager.recordRun(site.key(), "backup", MARKUP, { status: "DONE", ...ago(3) });
    site.manager.recordRun(site.key(), "backup", MARKUP, { status: "ERROR", cause: `lost ${MARKUP}`, ...ago(2) });
    for (const name of ["db", "fine"]) await site.resync(name);
  });
  afterAll(() => Promise.all([browser?.close(), ...cleanups.map((cleanup) => cleanup({ task: {} }))]));

  /** Every test also holds the page to its origin, its policy, and no script error. */
  async function open({ onTestFinished }, fragment, { token = site.kube.adminToken, ...options } = {}) {
    const page = await browser.newPage(options);
    page.setDefaultTimeout(20_000);
    const [requests, faults] = [[], []];
    page.on("request", (request) => requests.push(request.url()));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => faults.push(`a script opened ${dialog.type()}`) && dialog.dismiss());
    page.on("console", (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
      expect(requests.filter((url) => !url.startsWith(`${service.url}/`))).toEqual([]);
    });
    await page.clock.install();
    const response = await page.goto(`${service.url}/#${fragment}${token ? `&token=${token}` : ""}`);
    return {
      page,
      requests,
      response,
      texts: (selector) => expect.poll(() => page.locator(selector).allTextContents()),
      button: (name) => page.getByRole("button", { name, exact: true }),
      focused: () => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent),
      refresh: () => page.clock.fastForward(21_000),
    };
  }
  const keys = (...names) => names.map((name) => site.key(name));

  test("takes the link's token, and lists the fleet worst first, with search and filters", async (context) => {
    const { page, response, texts, button } = await open(context, "");
    await texts("tbody a").toEqual(keys("big", "locked", "db", "fine"));
    await texts("tbody .badge").toEqual(["error", "error", "failed", "ok"]);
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
    await texts(".task .badge").toEqual(["pending", "failed", "ok"]);
    expect(site.task("..").success_count).toBe(1);

    await site.sctoolUpdate("nightly", ({ properties }) => Object.assign(properties, { retention: 9 }));
    await page.reload();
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
    await button("Dismiss").press("Enter");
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
    await texts(".task h3 >> nth=1").toEqual(["b44"]);
    expect(await focused()).toBe('Pause backup "b9"');
    expect((await place()).y).toBeCloseTo(before.y, -1);
    await texts(".task:has(details[open]) h3").toEqual(["b9"]);

    await button("Next").click();
    await texts(".pager span").toEqual(["21–40 of 46 tasks"]);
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
  });
});
