import { setTimeout as sleep } from "node:timers/promises";
import type { RunProgressView } from "../api/shapes.ts";
import { messageOf } from "../shared/log.ts";
import { MINUTE_MS } from "../shared/time.ts";
import type { ApiClient } from "./api-client.ts";
import { Unavailable } from "./api-client.ts";
import { printToStderr } from "./api-output.ts";

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2000;
/** A run lasts hours, and outlives a restart of the service or of Manager. */
const OUTAGE_PATIENCE_MS = 5 * MINUTE_MS;
const BAR_WIDTH = 30;

/** Resolves with the run once it has ended. Progress goes to standard error: a bar in a terminal, and else a line a tenth. */
export async function followRun(client: ApiClient, path: string, subject: string): Promise<RunProgressView> {
  const { stderr } = process;
  let [shownTenth, answeredAt] = [-1, Date.now()];
  const show = (percent: number) => {
    if (stderr.isTTY) stderr.write(`\r${bar(percent)}`);
    else if (Math.floor(percent / 10) > shownTenth) printToStderr([bar(percent)]);
    shownTenth = Math.floor(percent / 10);
  };
  try {
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS)) {
      const run = await client.call<RunProgressView>("GET", path).catch((error) => {
        if (error instanceof Unavailable && Date.now() - answeredAt < OUTAGE_PATIENCE_MS) return undefined;
        throw new Error(`${subject} was started, but cannot be followed any more: ${messageOf(error)}`);
      });
      if (run && !["NEW", "RUNNING", "STOPPING"].includes(run.status)) return run;
      if (run) {
        answeredAt = Date.now();
        show(run.percent ?? 0);
      }
      await sleep(pause);
    }
  } finally {
    if (stderr.isTTY) stderr.write("\r\u001b[K");
  }
}

export const bar = (percent: number) =>
  `[${"#".repeat((BAR_WIDTH * percent) / 100).padEnd(BAR_WIDTH, ".")}] ${percent}%`;
