import { setTimeout as sleep } from "node:timers/promises";
import { type Log, messageOf } from "../../shared/log.ts";
import { MINUTE_MS, SECOND_MS } from "../../shared/time.ts";
import type { DrillUses } from "./drill-steps.ts";

const MOST_ROUNDS = 10;

/** Removes what a drill has left by being deleted in mid-run. A finalizer would do that too, but could block a namespace. */
export class Janitor {
  constructor(private readonly uses: DrillUses & { log: Log }) {}

  start(signal: AbortSignal): void {
    const tidyAll = () => Promise.all(this.uses.drillNamespaces.map((namespace) => this.tidy(namespace)));
    const timer = setInterval(tidyAll, MINUTE_MS).unref();
    signal.addEventListener("abort", () => clearInterval(timer));
    void tidyAll();
  }

  async tidy(namespace: string): Promise<void> {
    const { scratch, drillNamespaces, log } = this.uses;
    if (!drillNamespaces.includes(namespace)) return;
    try {
      for (const name of await scratch.findAbandoned(namespace)) {
        log.info({ cluster: `${namespace}/${name}` }, "removing a scratch cluster that no drill has any more");
        // Its volume claims can go only once it has.
        for (let round = 0; round < MOST_ROUNDS && !(await scratch.remove({ namespace, name })); round++)
          await sleep(SECOND_MS / 2, undefined, { ref: false });
      }
    } catch (error) {
      log.warn(
        { namespace, error: messageOf(error) },
        "cannot look for scratch clusters that drills have left; trying again in a minute",
      );
    }
  }
}
