import { setTimeout as sleep } from "node:timers/promises";
import { request } from "undici";
import type { ClusterView } from "../src/api/shapes.ts";
import type { Rig } from "./rig.ts";

const ATTEMPTS = 5;

const POLL_MS = 100;

/** One request as the administrator, whatever its answer. */
export async function askService(rig: Rig, method: "GET" | "POST", path: string, body?: string) {
  const headers = { authorization: `Bearer ${rig.kube.adminToken}` };
  const response = await rig.wait(`${method} ${path}`, request(rig.replica.url + path, { method, headers, body }));
  return { ...response, text: await response.body.text() };
}

/** A request that must succeed. Time spent waiting out its rate limit is left out of the times. */
export async function callService(rig: Rig, method: "GET" | "POST", path: string, body?: string) {
  for (let attempt = 1; ; attempt++) {
    const sentAt = performance.now();
    const { text, ...response } = await askService(rig, method, path, body);
    if (response.statusCode < 300) return { text, sentAt, ms: performance.now() - sentAt };
    if (response.statusCode !== 429 || attempt === ATTEMPTS) {
      throw new Error(`${method} ${path} answered ${response.statusCode}\n${text}`);
    }
    await sleep(Number(response.headers["retry-after"] ?? 1) * 1000);
  }
}

/** Returns when the API had shown every cluster so. It stays on one page until that does, to add little load. */
export async function whenAllShow(rig: Rig, what: string, shows: (cluster: ClusterView) => boolean): Promise<number> {
  let [from, seen] = ["", 0];
  await rig.poll(`the API to show ${what}`, POLL_MS, async () => {
    for (;;) {
      const page = JSON.parse((await callService(rig, "GET", `/v1/clusters?nextRuns=0&continue=${from}`)).text);
      if (!page.items.every(shows)) return false;
      seen += page.items.length;
      if (!page.continue) return true;
      from = page.continue;
    }
  });
  if (seen !== rig.fleet.length) throw new Error(`the API listed ${seen} clusters instead of ${rig.fleet.length}`);
  return performance.now();
}
