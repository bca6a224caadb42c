import { OPERATOR, OURS, PEER } from "./controllers.ts";
import { TimedOut } from "./measure.ts";
import { type Trial, withRig } from "./rig.ts";
import type { Figures, Scenario, SharedScenario } from "./scenario.ts";
import { cold, large, secrets, slowWrites } from "./scenarios/cold-start.ts";
import { coldEdits, edit, operatorWrites, restart } from "./scenarios/edits.ts";
import { managerHangs, managerRefuses } from "./scenarios/outages.ts";
import { managerFails, managerSlows } from "./scenarios/pressure.ts";
import { proof } from "./scenarios/proof.ts";
import { check, listing } from "./scenarios/reading.ts";
import { registered } from "./scenarios/registered.ts";
import { replicas } from "./scenarios/replicas.ts";
import { report } from "./scenarios/report.ts";
import { rest } from "./scenarios/rest.ts";
import { restore, restores } from "./scenarios/restores.ts";
import { runEnds } from "./scenarios/run-ends.ts";
import { snapshots } from "./scenarios/snapshots.ts";
import { stalls } from "./scenarios/stalls.ts";
import { hour, sweep, sweepEdits } from "./scenarios/sweeps.ts";

/** In the order in which they run. Those that all controllers share come first, so each meets them equally warm. */
export const SCENARIOS: Scenario[] = [
  cold,
  edit,
  operatorWrites,
  restart,
  sweep,
  sweepEdits,
  hour,
  listing,
  managerRefuses,
  managerHangs,
  // These leave policies and further clusters in the main fleet, so they are the last to use it.
  runEnds,
  ...stalls,
  registered,
  slowWrites,
  secrets,
  coldEdits,
  replicas,
  check,
  report,
  restore,
  restores,
  snapshots,
  proof,
  // It idles beside the next three, which count calls or last long enough for its one sweep not to matter.
  rest,
  managerSlows,
  managerFails,
  large,
];

export interface Outcome {
  controller: string;
  scenario: string;
  figures?: Figures;
  problem?: { kind: "timed out" | "failed" | "not run"; message: string };
}

function takesPart(controller: string, { oursOnly, withOperator = false }: Scenario): boolean {
  if (oursOnly) return controller === OURS;
  return withOperator ? controller !== PEER : controller !== OPERATOR;
}

/** Runs each scenario once for one controller. */
export async function runTrial(trial: Trial, selected: Scenario[]): Promise<Outcome[]> {
  const controller = trial.controller.name;
  const scenarios = selected.filter((scenario) => takesPart(controller, scenario));
  const outcomes: Outcome[] = [];

  async function attempt({ name: scenario }: Scenario, measure: () => Promise<Figures>): Promise<boolean> {
    console.error(`[${Math.round(process.uptime())} s] ${controller}: ${scenario}`);
    try {
      outcomes.push({ controller, scenario, figures: await measure() });
      return true;
    } catch (error) {
      const kind = error instanceof TimedOut ? "timed out" : "failed";
      const { message } = error as Error;
      console.error(`  ${kind}: ${message}`);
      outcomes.push({ controller, scenario, problem: { kind, message } });
      return false;
    }
  }

  const shared = scenarios.filter((scenario): scenario is SharedScenario => "onFleet" in scenario);
  if (shared.length > 0) {
    await withRig(trial, trial.clusters, async (rig) => {
      // The cold start is also what brings the fleet into sync for the others.
      let broken: string | undefined;
      for (const scenario of new Set([cold, ...shared])) {
        if (broken) {
          const message = `it shares its fleet with ${broken}, which did not finish`;
          outcomes.push({ controller, scenario: scenario.name, problem: { kind: "not run", message } });
          continue;
        }
        await rig.manager.reset();
        if (!(await attempt(scenario, () => scenario.onFleet(rig)))) broken = scenario.name;
      }
    });
  }
  const underWay: Promise<unknown>[] = [];
  for (const scenario of scenarios) {
    if (!("alone" in scenario)) continue;
    await new Promise<void>((letNextStart) => {
      underWay.push(attempt(scenario, () => scenario.alone(trial, letNextStart)).finally(letNextStart));
    });
  }
  await Promise.all(underWay);
  return outcomes;
}
