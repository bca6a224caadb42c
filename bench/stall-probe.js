// Asks for one URL over and over, and reports the slowest answer once it is told to stop.
// It has a thread of its own, so that the benchmark's own work on large bodies is not taken for a stall.
import { setTimeout as sleep } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";
import { request } from "undici";

const PAUSE_MS = 5;

async function timeAnswer() {
  const sentAt = performance.now();
  // After a long stall, the server may close the connection as idle instead of answering.
  await request(workerData).then(
    ({ body }) => body.dump(),
    () => {},
  );
  return performance.now() - sentAt;
}

let [isWanted, worstMs] = [true, 0];
parentPort.once("message", () => {
  isWanted = false;
});
await (await request(workerData)).body.dump();
parentPort.postMessage("ready");
while (isWanted) {
  worstMs = Math.max(worstMs, await timeAnswer());
  await sleep(PAUSE_MS);
}
parentPort.postMessage(worstMs);
