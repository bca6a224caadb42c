import { tableOf } from "../contents.ts";
import { failure } from "../errors.ts";
import type { Conditions, Manager, Registration } from "../manager.ts";
import type { Job } from "../scheduler.ts";
import type { Run, Task } from "../task.ts";
import { planRestore } from "./plan.ts";
import { restoreSchema } from "./schema.ts";
import { restoreTables } from "./tables.ts";
import { checkRestore, type RestoreTarget } from "./target.ts";
import { type Pause, RESTORE_STAGES, type RestoreWork, type Steps, stagePause } from "./work.ts";

/**
 * An unfinished task keeps its plan, whatever its properties have become. Unless told not to continue, it also keeps its
 * stage and what it has loaded.
 */
function workOf(conditions: Conditions, task: Task, target: RestoreTarget, afresh: boolean): RestoreWork {
  const last = task.runs.find(({ restore }) => restore)?.restore;
  const unfinished = last?.stage === "DONE" ? undefined : last;
  const { tag } = target;
  if (unfinished && target.continues && !afresh) return { ...unfinished, tag, loaded: new Map(unfinished.loaded) };
  const { units, views } = unfinished ?? planRestore(conditions, target);
  return { units, views, tag, stage: "INIT", loaded: new Map(), viewStatus: "", heldData: last?.heldData ?? new Map() };
}

/** A run that takes its steps as the clock and the controls allow. */
export function beginRestore(manager: Manager, registration: Registration, task: Task, run: Run, afresh: boolean): Job {
  const { clock, restoreHolds, restoreFailures, restoreDurations, runModes } = manager.conditions;
  const { name } = registration.cluster;
  const { properties } = task;

  function* steps(): Steps {
    if (yield stagePause("INIT")) throw failure("create worker: failed to force update cluster config cache");
    const target = checkRestore(manager, registration, properties);
    const work = workOf(manager.conditions, task, target, afresh);
    const lost = work.units.find((unit) => !tableOf(target.nodes.contents, unit.name));
    if (lost) throw failure(`table ${lost.name} not found`);
    run.restore = work;
    job.ignoresStop = target.schemaOwner !== undefined;
    yield* (target.schema ? restoreSchema : restoreTables)({ manager, registration, task, run, target, work });
    work.stage = "DONE";
  }

  const strikes = (pause: Pause | undefined, stage: string | undefined, runMode: string) => {
    if (!pause?.isGate) return false;
    const isUnderWay = RESTORE_STAGES.indexOf(pause.stage) >= RESTORE_STAGES.indexOf("DATA");
    return pause.stage === stage || (isUnderWay && runModes.get(name) === runMode);
  };

  const remaining = steps();
  let pause: Pause | undefined;
  let dueAt = Number.NEGATIVE_INFINITY;
  const job: Job = {
    advance() {
      while (dueAt <= clock.now()) {
        if (strikes(pause, restoreHolds.get(name), "hold")) return "held";
        const next = remaining.next(strikes(pause, restoreFailures.get(name), "fail"));
        if (next.done) return "done";
        pause = next.value;
        dueAt = clock.now() + Math.floor(pause.share * restoreDurations.get(name));
      }
      return dueAt - clock.now();
    },
  };
  return job;
}
