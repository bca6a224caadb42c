import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { startApiProxy } from "../../dev/soak/api-proxy.ts";
import { bodyOf, ensureNamespace } from "../../dev/stack/api-client.ts";
import { createCluster } from "../../dev/stack/clusters.ts";
import { startKubernetes } from "../../dev/stack/kubernetes.ts";
import { OWN_CRD } from "../../dev/stack/manifests.ts";
import { KubernetesApi } from "../../src/kubernetes/api.ts";
import { readCredentials } from "../../src/kubernetes/credentials.ts";
import { resourcePath, Watcher } from "../../src/kubernetes/watcher.ts";
import { startRelay } from "../support/relay.ts";
import { spyLog } from "./support.ts";

const CONFIG_MAPS = { root: "/api/v1", plural: "configmaps" };
let kube;

beforeAll(async () => {
  kube = await startKubernetes({ crd: false });
});
afterAll(() => kube?.close());

const healthOf = ({ hasListed, outage }) => ({ hasListed, outage });

/** A new namespace, and ways to change its ConfigMaps. */
async function openNamespace() {
  const namespace = `test-${randomUUID().slice(0, 8)}`;
  await ensureNamespace(kube.request, namespace);
  const send = async (method, name, body) =>
    bodyOf(await kube.request(method, resourcePath(CONFIG_MAPS, namespace, name), body));
  return {
    namespace,
    create: (name, labels) => send("POST", "", { metadata: { name, labels }, data: { value: "new" } }),
    set: (name, value) => send("PATCH", name, { data: { value } }),
    label: (name, labels) => send("PATCH", name, { metadata: { labels } }),
    remove: (name) => send("DELETE", name),
  };
}

/** By default it keeps the `value` of each ConfigMap. `changes` has `[name, before, after]` for each call. */
async function startWatcher(options, access = {}) {
  const kubeconfig = await kube.writeKubeconfig(access);
  const api = new KubernetesApi(() => readCredentials(kubeconfig));
  const [lists, watches, log] = [vi.spyOn(api, "request"), vi.spyOn(api, "stream"), spyLog()];
  const watcher = new Watcher(api, { resource: CONFIG_MAPS, trim: ({ data }) => data.value, ...options }, log);
  const changes = [];
  watcher.onChange = (key, before, after) => changes.push([key.split("/")[1], before, after]);
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  await watcher.start(stop.signal);
  const holds = (expected) => expect.poll(() => Object.fromEntries(watcher.items)).toEqual(expected);
  return { watcher, changes, holds, lists, watches, log, stop };
}

/** Resolves when the watches are open: it creates `first` in each namespace, which only a watch can tell of. */
async function startBehindProxy(...spaces) {
  const proxy = await startApiProxy(kube);
  onTestFinished(() => proxy.close());
  const started = await startWatcher({ namespaces: spaces.map(({ namespace }) => namespace) }, { server: proxy.url });
  for (const space of spaces) await space.create("first");
  await expect.poll(() => started.watcher.items.size).toBe(spaces.length);
  return { ...started, proxy };
}

test("lists, then tells of each change with what was there before, until it is stopped", async () => {
  const { namespace, create, set, remove } = await openNamespace();
  await create("a");
  const trim = ({ data }) => (data.value === "unwanted" ? undefined : data.value);
  const { watcher, changes, lists, watches, stop } = await startWatcher({ namespaces: [namespace], trim });
  expect([watcher.hasListed, watcher.outage, [...watcher.items.keys()]]).toEqual([true, undefined, [`${namespace}/a`]]);
  await create("b");
  await set("a", "edited");
  await set("b", "unwanted");
  await remove("b");
  await remove("a");
  await expect
    .poll(() => changes)
    .toEqual([
      ["a", undefined, "new"],
      ["b", undefined, "new"],
      ["a", "new", "edited"],
      ["b", "new", undefined],
      ["a", "edited", undefined],
    ]);
  expect(lists).toHaveBeenCalledOnce();
  stop.abort();
  expect(watches.mock.lastCall[1].aborted).toBe(true);
});

test("lists in pages", async () => {
  const { namespace, create } = await openNamespace();
  await Promise.all(Array.from({ length: 251 }, (_, index) => create(`map${index}`)));
  const { watcher, changes, lists } = await startWatcher({ namespaces: [namespace] });
  expect([watcher.items.size, changes.length]).toEqual([251, 251]);
  expect(lists.mock.settledResults.map(({ value }) => value.items.length)).toEqual([250, 1]);
});

test("lists again after a 410, and notices what was deleted meanwhile, in that namespace alone", async () => {
  const [one, two] = [await openNamespace(), await openNamespace()];
  const { proxy, changes, holds, log } = await startBehindProxy(one, two);
  proxy.silenceWatches();
  await Promise.all([one.remove("first"), one.create("second"), two.set("first", "edited")]);
  proxy.expireWatches();
  await holds({ [`${one.namespace}/second`]: "new", [`${two.namespace}/first`]: "edited" });
  expect(changes.filter(([, , after]) => !after)).toEqual([["first", "new", undefined]]);
  expect(log.warn).not.toHaveBeenCalled();
});

test("without HTTP/2, drops a watch that outlasts its time, and goes on from where it was", async () => {
  const space = await openNamespace();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
  const { proxy, watcher, changes, holds, lists, watches } = await startBehindProxy(space);
  proxy.silenceWatches();
  await space.set("first", "edited");
  const [, signal] = watches.mock.lastCall;
  vi.advanceTimersByTime(28_000);
  expect(signal.aborted).toBe(true);
  await holds({ [`${space.namespace}/first`]: "edited" });
  expect(changes.map(([, , after]) => after)).toEqual(["new", "edited"]);
  expect([watcher.outage, lists.mock.calls.length]).toEqual([undefined, 1]);
});

test("over HTTP/2, keeps a watch whose pings are answered, and replaces one whose pings are not", async () => {
  const { namespace, create, set } = await openNamespace();
  const relay = await startRelay(kube.url);
  onTestFinished(() => relay.close());
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => vi.useRealTimers());
  const { watcher, holds, lists, watches, log } = await startWatcher(
    { namespaces: [namespace] },
    { server: relay.url },
  );
  await create("a");
  // expect.poll would move the clock.
  const roundTrip = async (value) => {
    const changed = new Promise((resolve) => {
      watcher.onChange = (_key, _before, after) => after === value && resolve();
    });
    await set("a", value);
    await changed;
  };
  for (let ping = 0; ping < 5; ping++) {
    await roundTrip(`before ${ping}`);
    await roundTrip(`just before ${ping}`);
    vi.advanceTimersByTime(10_000);
  }
  await roundTrip("last");
  expect(watches.mock.settledResults).toMatchObject([{ value: { seconds: 100 } }]);

  relay.silence();
  await set("a", "unseen");
  vi.advanceTimersByTime(20_000);
  expect(watches.mock.settledResults[0].value.events.destroyed).toBe(true);
  await holds({ [`${namespace}/a`]: "unseen" });
  expect([watches.mock.calls.length, lists.mock.calls.length]).toEqual([2, 1]);
  expect(log.warn.mock.calls).toMatchObject([[{ error: "configmaps: the watch went silent" }, expect.anything()]]);
});

async function openSilencedApi() {
  const relay = await startRelay(kube.url);
  onTestFinished(() => relay.close());
  const kubeconfig = await kube.writeKubeconfig({ server: relay.url });
  const api = new KubernetesApi(() => readCredentials(kubeconfig));
  const read = () => api.request({ path: "/api" });
  await Promise.all([read(), read(), read()]);
  relay.silence();
  return { api, read };
}

test("when the connections are dropped, a read that was under way is sent again, and a write is not", async () => {
  const { api, read } = await openSilencedApi();
  const write = api.request({ method: "POST", path: "/api/v1/namespaces", body: { metadata: { name: "once" } } });
  const outcomes = Promise.allSettled([read(), write]);
  await setImmediate();
  api.dropConnections();
  expect(await outcomes).toMatchObject([{ value: { kind: "APIVersions" } }, { status: "rejected" }]);
});

test("after one request has timed out, no other is sent on the connections beside it", async () => {
  const { read } = await openSilencedApi();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => vi.useRealTimers());
  const first = read();
  await setImmediate();
  vi.advanceTimersByTime(15_000);
  await expect(first).rejects.toThrow("ETIMEDOUT");
  vi.useRealTimers();
  expect(await Promise.all([read(), read(), read()])).toMatchObject(Array(3).fill({ kind: "APIVersions" }));
});

test("takes an optional kind that is not installed for empty, and finds it later; a required one is an outage", async () => {
  const { namespace } = await openNamespace();
  const resource = { root: "/apis/scylla.scylladb.com/v1", plural: "scyllaclusters" };
  const optional = await startWatcher({ resource, trim: () => true, optional: true });
  const required = await startWatcher({ resource, trim: () => true });
  expect(healthOf(optional.watcher)).toEqual({ hasListed: true, outage: undefined });
  expect(healthOf(required.watcher)).toEqual({
    hasListed: false,
    outage: expect.stringMatching(/^scyllaclusters: .*404/),
  });

  await kube.applyCrd(OWN_CRD);
  await createCluster(kube, { namespace, name: "db" });
  for (const { watcher, holds } of [optional, required]) {
    await holds({ [`${namespace}/db`]: true });
    await expect.poll(() => healthOf(watcher)).toEqual({ hasListed: true, outage: undefined });
  }
  expect([optional.log.warn.mock.calls.length, required.log.warn.mock.calls.length]).toEqual([0, 1]);
});

test("does not take an optional kind that it may not read for empty", async () => {
  const { namespace } = await openNamespace();
  const token = await kube.serviceAccountToken(namespace, "nobody");
  const { watcher } = await startWatcher({ namespaces: [namespace], optional: true }, { token });
  expect(healthOf(watcher)).toEqual({ hasListed: false, outage: expect.stringContaining("403") });
});

test("sees only its namespaces and labels, and an object that loses the label is gone", async () => {
  const spaces = [await openNamespace(), await openNamespace(), await openNamespace()];
  const [one, two, unwatched] = spaces;
  for (const { create } of spaces)
    await Promise.all([create("red", { team: "red" }), create("blue", { team: "blue" })]);
  const { holds } = await startWatcher({ namespaces: [one.namespace, two.namespace], labelSelector: "team in (red)" });
  await holds({ [`${one.namespace}/red`]: "new", [`${two.namespace}/red`]: "new" });
  await unwatched.label("blue", { team: "red" });
  await one.label("red", { team: "blue" });
  await two.label("blue", { team: "red" });
  await holds({ [`${two.namespace}/red`]: "new", [`${two.namespace}/blue`]: "new" });
});

test("follows one name in every namespace, by its metadata alone", async () => {
  const [one, two] = [await openNamespace(), await openNamespace()];
  const options = { fieldSelector: "metadata.name=chosen", metadataOnly: true, trim: ({ data }) => data ?? "no data" };
  const early = await startWatcher(options);
  expect(early.watcher.outage).toBeUndefined();
  for (const { create } of [one, two]) for (const name of ["other", "chosen"]) await create(name);
  for (const { holds } of [early, await startWatcher(options)]) {
    await holds({ [`${one.namespace}/chosen`]: "no data", [`${two.namespace}/chosen`]: "no data" });
  }
  expect(await early.watcher.readLive()).toEqual(["no data", "no data"]);
});
