import { chromium } from "playwright-core";
import { expect } from "vitest";
import { findOnPath } from "../../dev/stack/programs.ts";

export const MARKUP = "<img src=x onerror=alert(1)>";
export const executablePath = process.env.CHROMIUM || ["chromium", "chromium-browser"].map(findOnPath).find(Boolean);

export const launchChromium = () => chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });

export const containing = (...parts) => parts.map((part) => expect.stringContaining(part));

/** Every test also holds the page to its origin, its policy, and no script error. */
export async function openPage(browser, { onTestFinished }, fragment, { token, url, ...options }) {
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
    expect(requests.filter((asked) => !asked.startsWith(`${url}/`))).toEqual([]);
  });
  await page.clock.install();
  const response = await page.goto(`${url}/#${fragment}${token ? `&token=${token}` : ""}`);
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
