import { setTimeout as sleep } from "node:timers/promises";
import { request } from "undici";
import type { Rig } from "./rig.ts";

const ATTEMPTS = 5;

/** Calls the service as the administrator. Time spent waiting out its rate limit is left out of the times. */
export async function callService(rig: Rig, method: "GET" | "POST", path: string) {
  const headers = { authorization: `Bearer ${rig.kube.adminToken}` };
  for (let attempt = 1; ; attempt++) {
    const sentAt = performance.now();
    const response = await rig.wait(`${method} ${path}`, request(rig.replica.url + path, { method, headers }));
    const text = await response.body.text();
    if (response.statusCode < 300) return { text, sentAt, ms: performance.now() - sentAt };
    if (response.statusCode !== 429 || attempt === ATTEMPTS) {
      throw new Error(`${method} ${path} answered ${response.statusCode}\n${text}`);
    }
    await sleep(Number(response.headers["retry-after"] ?? 1) * 1000);
  }
}
