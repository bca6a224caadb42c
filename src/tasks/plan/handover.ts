import { describeTask, ownsSnapshots } from "../../resources/task-types.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import { describeProblems } from "../desired/problems.ts";
import { FIELDS_OF } from "../fields.ts";
import { LABEL, readList } from "../labels.ts";
import type { HeldTask, Registration } from "../model.ts";
import { isOnDemand } from "../on-demand.ts";
import type { Change } from "./diff.ts";
import { isPinned } from "./pins.ts";
import { describeRetention, keepsLess, retentionOf } from "./retention.ts";
import type { Step } from "./step.ts";

/** Who is to sync a cluster: this service, Operator 1.18 or later, or the controller of 1.17 or earlier. */
export const SUCCESSORS = ["service", "operator", "controller"] as const;
export type Successor = (typeof SUCCESSORS)[number];

export interface Assessment {
  /** Any of these stops the hand-over. */
  objections: string[];
  warnings: string[];
}

export interface Holding {
  /** What the service would do if it synced the cluster now. */
  steps: Step[];
  tasks: HeldTask[];
  registration: Registration | undefined;
  /** The ScyllaCluster's. */
  uid: string;
}

const about = (task: Step | HeldTask, text: string | false | undefined): string[] =>
  text ? [`${describeTask({ type: task.type, name: task.name || ("id" in task ? task.id : "") })} ${text}`] : [];

const describeChange = ({ field, from, to }: Change) =>
  `${field} from ${JSON.stringify(from) ?? "unset"} to ${JSON.stringify(to) ?? "unset"}`;

/** What the service would do to a task, beyond labelling it. */
function pendingWork({ desired, held, write, disable, remove, awaits, start }: Step): string | undefined {
  if (!held) return "create it";
  if (remove || awaits === "removal") return "delete it";
  if (!desired && (awaits || write)) return "retire it";
  if (disable) return "stop it";
  if (start || write?.runNow) return "run it";
  const changes = write?.changes.filter(({ field }) => !field.startsWith("labels.")) ?? [];
  return changes.length ? `change ${changes.map(describeChange).join(", ")}` : undefined;
}

function objectionToAdopting(step: Step): string | undefined {
  if (step.problems.length) return `would be refused by the service: ${describeProblems(step.problems)}`;
  const stop = step.guard ?? step.hold;
  if (stop) return `would be ${stop}`;
  const work = pendingWork(step);
  const remedy = "make the spec and Manager agree first, and add a policy's rules for it afterwards";
  return work && `is not in Manager as specified, so the service would ${work}; ${remedy}`;
}

export const assessAdoption = ({ steps }: Holding): Assessment => ({
  objections: steps.flatMap((step) => about(step, objectionToAdopting(step))),
  warnings: [],
});

function objectionToReturning(step: Step): string | undefined {
  if (step.problems.length) return `has a problem: ${describeProblems(step.problems)}`;
  if (step.guard) return `is guarded, and the Operator would purge what the guard keeps (${step.guard})`;
  if (step.hold) return `is held back, and the Operator would run it (${step.hold})`;
  if (step.held && isPinned(step.held))
    return "keeps every snapshot for an unfinished restore, and the Operator would purge them";
  if (step.isUnparked) return "is disabled and not parked, so this Manager would purge its snapshots at 30 days";
  const work = pendingWork(step);
  if (work) return `is not in sync, since the service has yet to ${work}; see \`scylla-task-sync status\``;
  return step.desired && step.held && objectionToRewriting(step.desired, step.held);
}

/** The Operator writes a task from the spec alone: from 1.18 at once, and before that at some later edit. */
function objectionToRewriting(desired: DesiredTask, held: HeldTask): string | undefined {
  const [now, after] = [retentionOf(held.properties), retentionOf({ retention: desired.values.retention })];
  if (ownsSnapshots(held) && keepsLess(after, now)) {
    return (
      `keeps ${describeRetention(now)}, which the Operator would cut to ${describeRetention(after)}; ` +
      "raise retention to cover those days, then set retentionDays to 0 in the policy"
    );
  }
  if (!held.enabled) {
    const state = held.isParked ? "parked" : "paused or suspended";
    return `is ${state}, and the Operator would run it again; resume it, or take it out of the spec`;
  }
  return held.window.length
    ? "has a window, which the Operator would drop; remove it, and move the cron into it"
    : undefined;
}

function droppedProperties({ type, properties }: HeldTask): string | undefined {
  const known = FIELDS_OF[type].flatMap(({ place }) => ("property" in place ? place.property : []));
  const dropped = Object.keys(properties).filter((name) => !known.includes(name));
  return dropped.length
    ? `loses what the spec cannot say, when the Operator rewrites it: ${dropped.join(", ")}`
    : undefined;
}

function assessRegistration({ registration, uid }: Holding, to: Successor): Assessment {
  if (!registration) return { objections: [], warnings: [] };
  const { labels, forceTlsDisabled } = registration;
  const isForeign = to === "controller" ? labels[LABEL.ownerUid] !== uid : !(LABEL.ownerUid in labels);
  const earlierIds = readList(labels[LABEL.earlierIds]);
  return {
    objections: [
      isForeign &&
        "the Operator would delete the cluster from Manager, since its owner-uid label is not right; resync it",
      (LABEL.tlsVersion in labels || !forceTlsDisabled) &&
        "the Operator would turn off CQL over TLS; let Manager reach the plain port, and remove cql.tlsSecret",
    ].filter((text) => text !== false),
    warnings: [
      (LABEL.credentialsVersion in labels || LABEL.alternatorVersion in labels) &&
        "the Operator cannot send the policy's credentials for CQL or Alternator, so keep the service and the policy",
      earlierIds.length > 0 &&
        `the Operator drops the record of the cluster's earlier ids, so note them: ${earlierIds.join(", ")}`,
    ].filter((text) => text !== false),
  };
}

export function assessReturn(holding: Holding, to: Successor): Assessment {
  const { steps, tasks } = holding;
  const listed = new Set(steps.flatMap(({ desired, held }) => (desired && held ? held.id : [])));
  const retired = new Set(steps.flatMap(({ stop, held }) => (stop === "retired" && held ? held.id : [])));
  const deletion = (task: HeldTask) =>
    isOnDemand(task)
      ? "is a ScyllaBackup's, and the old controller would delete it; wait for its keepDays, or delete it with sctool"
      : retired.has(task.id)
        ? "is retired, and the old controller would delete it; list it in the spec, or give it up with `task delete`"
        : "is not in the spec, so the old controller would delete it; list it there by name, or delete it";
  const { objections, warnings } = assessRegistration(holding, to);
  for (const step of steps) objections.push(...about(step, objectionToReturning(step)));
  for (const task of tasks) {
    if (listed.has(task.id)) warnings.push(...about(task, droppedProperties(task)));
    else if (to === "controller") objections.push(...about(task, deletion(task)));
    else if (retired.has(task.id))
      warnings.push(...about(task, "stays retired, with its snapshots; the Operator refuses a new task of that name"));
  }
  return { objections, warnings };
}
