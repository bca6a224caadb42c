import { describe, test, vi } from "vitest";
import { createAccount } from "../../dev/soak/account.ts";
import { startApiProxy } from "../../dev/soak/api-proxy.ts";
import { startKubernetes } from "../../dev/stack/kubernetes.ts";
import { openSyncedSite } from "../support/faults.ts";
import { startRelay } from "../support/relay.ts";
import { NIGHTLY, useStack } from "../support/stack.ts";

vi.setConfig({ maxConcurrency: 5 });
const stack = useStack({ jobs: true });

async function openBehindProxy(context) {
  const proxy = await startApiProxy(stack.kube);
  context.onTestFinished(() => proxy.close());
  const KUBECONFIG = await stack.kube.writeKubeconfig({ server: proxy.url });
  return { proxy, site: await openSyncedSite(stack, context, { KUBECONFIG }) };
}

describe.concurrent("the API server", () => {
  test("leaves every connection silent, and no request waits on one once a watch has shown that", async (context) => {
    const relay = await startRelay(stack.kube.url);
    context.onTestFinished(() => relay.close());
    const KUBECONFIG = await stack.kube.writeKubeconfig({ server: relay.url });
    const site = await openSyncedSite(stack, context, { KUBECONFIG });
    relay.silence();
    await site.editTwoTasks();
    await site.expectUnharmed();
    context.expect(site.service.output()).not.toContain("unreachable (ETIMEDOUT)");
  });

  test("stops taking the service account's token, which has been replaced in its file", async (context) => {
    const { kube } = stack;
    const account = await createAccount(kube);
    const KUBECONFIG = await kube.writeKubeconfig({ tokenFile: account.tokenFile });
    const site = await openSyncedSite(stack, context, { KUBECONFIG });
    await account.rotate();
    const tryOldToken = () => kube.request("GET", "/api", undefined, { token: account.firstToken });
    await context.expect.poll(tryOldToken, { interval: 250 }).toMatchObject({ status: 401 });
    await site.editTwoTasks();
    await site.expectUnharmed();
  });

  test("restarts between a write to Manager and its report", async (context) => {
    const { expect } = context;
    const kube = await startKubernetes();
    context.onTestFinished(() => kube.close());
    const site = await openSyncedSite({ ...stack, kube }, context);
    site.manager.inject({ kind: "delay", method: "PUT", ms: 1000, times: 1 });
    await site.editTwoTasks();
    await site.writeUnderWay();
    await kube.stopApiServer();
    await expect.poll(site.service.isReady).toBe(false);
    await kube.startApiServer();
    await site.expectUnharmed();
    await site.retain(4);
    await site.expectUnharmed();
  });

  test("answers 410, after an edit, a new token and a deletion that the watch never told of", async (context) => {
    const { expect } = context;
    const { proxy, site } = await openBehindProxy(context);
    await site.create({ name: "other", backups: [NIGHTLY] });
    await site.inSync("other");
    proxy.silenceWatches();
    await Promise.all([site.editTwoTasks(), site.setToken("renewed"), site.remove("other")]);
    proxy.expireWatches();
    await site.expectUnharmed();
    await expect.poll(() => site.manager.cluster(site.key()).auth_token).toBe("renewed");
    await expect.poll(() => site.task("nightly", "other").enabled).toBeFalsy();
  });

  test("answers 429 for longer than one request keeps trying", async (context) => {
    const { expect } = context;
    const { proxy, site } = await openBehindProxy(context);
    site.manager.inject({ kind: "delay", method: "PUT", ms: 500, times: 1 });
    await site.retain(4);
    await site.writeUnderWay();
    const relent = proxy.throttle();
    await site.editTwoTasks();
    await expect.poll(site.service.output).toMatch(/status cannot be written: .* 429/);
    relent();
    await site.expectUnharmed();
  });
});
