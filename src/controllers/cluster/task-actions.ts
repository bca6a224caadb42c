import type { ObjectName } from "../../resources/names.ts";
import { keyOf } from "../../resources/names.ts";
import type { ShownType, TaskName } from "../../resources/task-types.ts";
import { describeTask } from "../../resources/task-types.ts";
import { describeProblems } from "../../tasks/desired/problems.ts";
import { isPinned } from "../../tasks/plan/pins.ts";
import type { Intent, Step } from "../../tasks/plan/step.ts";
import type { Application } from "./apply.ts";
import type { ClusterPlanner, Plan, Sources } from "./cluster-plan.ts";
import { asFailure } from "./failure.ts";
import { Conflict, NotFound } from "./request-errors.ts";
import { startRun } from "./start-run.ts";

/** A request may give the id, since most clients cannot put the names `.` and `..` in a path. No name is a UUID. */
export const isMeant = (
  candidate: TaskName<ShownType> & { id?: string },
  { type, name }: TaskName<ShownType>,
): boolean => candidate.type === type && (candidate.name === name || candidate.id === name);

export const unknownTask = (cluster: ObjectName, task: TaskName<ShownType>): NotFound =>
  new NotFound(`ScyllaCluster ${keyOf(cluster)} has no ${describeTask(task)}`);

type Action = Intent["action"];

/** For each action: why it cannot be done to a task as it stands, and whether a plan has got there. */
const RULES: Record<
  Action,
  { objection(step: Step): string | undefined | false; isDone(step: Step | undefined, before: Step): boolean }
> = {
  run: {
    objection: (step) => isRetired(step) || step.hold || (step.held?.hasStandIns && STAND_INS),
    isDone: () => true,
  },
  pause: { objection: (step) => isRetired(step) || isSuspended(step), isDone: (step) => step?.held?.enabled === false },
  resume: {
    objection: (step) => isRetired(step) || isSuspended(step) || step.hold,
    isDone: (step) => step?.held?.enabled === true,
  },
  confirm: {
    objection: (step) =>
      isRetired(step) || (step.problems.length > 0 && `it has a problem: ${describeProblems(step.problems)}`),
    isDone: (step, before) => step !== undefined && !step.write && !(step.guard && step.guard === before.guard),
  },
  delete: {
    objection: ({ desired, stop, held, write }) =>
      ((desired || stop !== "retired") && "only a retired backup can be deleted; remove it from the spec first") ||
      ([held, write?.task].some((task) => task && isPinned(task)) &&
        "an unfinished restore needs the cluster's snapshots"),
    isDone: (step) => step === undefined,
  },
};

const STAND_INS = "Manager does not accept its location or its filters at present; mend those and resume it";

const isRetired = ({ stop }: Step) => stop === "retired" && "it is retired; list it in the spec to use it again";

/** The next sync would undo either a pause or a resumption. */
const isSuspended = ({ desired }: Step) =>
  desired?.rules.suspend === true && "it is suspended by the ScyllaTaskPolicy; change it there";

export const objectionTo = (action: Action, step: Step): string | undefined =>
  RULES[action].objection(step) || undefined;

export const findStep = ({ steps }: Plan, task: TaskName): Step | undefined =>
  steps.find((step) => (step.desired || step.stop === "retired") && isMeant({ ...step, id: step.held?.id }, task));

export interface Done {
  step: Step;
  /** Of the run that was started. */
  runId?: string;
}

/** Does to a task what a user asks, as part of a sync, so that all that guards a sync guards this too. */
export async function actOnTask(application: Application, asked: Intent, sources: Sources): Promise<Done> {
  const { planner } = application;
  const { action } = asked;

  // Stopping is always safe, and must not wait. Anything else goes by the database that is there now.
  if (action !== "pause") {
    planner.facts.askForHosts();
    await application.converge();
  }
  const before = findStep(await application.survey(), asked);
  if (!before) throw whyNotFound(planner, asked);
  const { held, type, name } = before;
  const refuse = (cause: string) => new Conflict(`cannot ${action} ${describeTask(before)}: ${cause}`);
  if (!held || !planner.registration) throw refuse("it is not in Manager yet; its status says why");

  // A deletion is planned only once it is allowed; the others may bring out an objection of their own.
  planner.intent = action === "delete" ? undefined : { action, type, name };
  const objection = objectionTo(action, findStep(await application.survey(), before) ?? before);
  planner.intent = objection ? undefined : { action, type, name };
  let runId: string | undefined;
  try {
    if (objection) throw refuse(objection);
    if (action === "run")
      runId = await startRun(sources.manager, planner.registration.id, held, [...planner.tasks.values()]);
    else await application.converge({ retriesRefused: true });
    const after = application.results.find(({ step }) => step.held?.id === held.id);
    const cause = after?.refusal
      ? `Manager refused: ${after.refusal}`
      : (application.error ?? after?.step.guard ?? "its status says why");
    if (!RULES[action].isDone(after?.step, before)) throw refuse(cause);
  } finally {
    planner.intent = undefined;
    application.forgetPlan();
  }
  // The act is done, so a list that fails must not make it look failed.
  await application.readTasks().catch(asFailure);
  return { step: before, runId };
}

function whyNotFound({ tasks, observation }: ClusterPlanner, asked: Intent): Error {
  const other = [...tasks.values()].find((task) => isMeant(task, asked));
  if (!other) return unknownTask(observation.cluster, asked);
  return new Conflict(
    `cannot ${asked.action} ${describeTask(other)}: the spec does not list it, so the service leaves it alone`,
  );
}
