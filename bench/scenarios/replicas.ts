import { type Trial, withRig } from "../rig.ts";
import { type LoneScenario, within } from "../scenario.ts";
import { SLOW_WRITE_MS } from "./cold-start.ts";

/** Fifteen rounds of work for one replica and five for three, so that neither ends on a half-empty round. */
const ROUNDS = 15;
const concurrencyFor = (clusters: number) => Math.min(8, Math.ceil(clusters / ROUNDS));

/** The replicas are ready before the fleet arrives: starting three at once would measure the machine's cores. */
function timeReplicas(trial: Trial, replicas: number): Promise<number> {
  const concurrency = concurrencyFor(trial.clusters);
  return withRig(trial, concurrency * ROUNDS, async (rig) => {
    await rig.manager.setLatency({ write: SLOW_WRITE_MS });
    await rig.startWatch();
    for (let started = 0; started < replicas; started++) {
      const { url } = await rig.start({ CONCURRENCY: String(concurrency) });
      await rig.poll("a replica to be ready", 50, async () => !!(await fetch(`${url}/readyz`).catch(() => null))?.ok);
    }
    const startedAt = performance.now();
    await rig.createFleet();
    const seconds = ((await rig.inSync()) - startedAt) / 1000;
    await rig.verify();
    return seconds;
  });
}

export const replicas: LoneScenario = {
  name: "replicas",
  oursOnly: true,
  alone: async (trial) => ({ one: await timeReplicas(trial, 1), three: await timeReplicas(trial, 3) }),
  rows(clusters) {
    const concurrency = concurrencyFor(clusters);
    const label = `${concurrency * ROUNDS} new clusters with slow writes, one replica of concurrency ${concurrency}`;
    const faster = { ...within(1 / 2.5, "one", "replicas", "one"), text: "2.5× as fast as one" };
    return [
      { figure: "one", label, unit: "s" },
      { figure: "three", label: "The same, three replicas", unit: "s", targets: [faster] },
    ];
  },
};
