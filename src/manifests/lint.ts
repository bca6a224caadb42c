import { describeTask, listOf, TASK_TYPES, type TaskType } from "../resources/task-types.ts";
import { addToGroup } from "../shared/grouping.ts";
import { DAY_MS, formatTime, MINUTE_MS, SECOND_MS } from "../shared/time.ts";
import { runsOnce, type Task } from "../tasks/model.ts";
import { retentionOf } from "../tasks/plan/retention.ts";
import { formatInterval } from "../values/duration.ts";
import { quote } from "../values/value-error.ts";
import { cronTraps } from "./cron-traps.ts";
import { type FileProblem, type InFile, locate } from "./findings.ts";
import { earlyRuns, firstRuns, GC_GRACE_MS, gapOfAtLeast, longGap } from "./forecast.ts";
import type { PolicyManifest } from "./objects.ts";

/** A task as it would be created. */
export interface NewTask {
  task: Task;
  /** In seconds. */
  maxAge?: number;
  /** Places a message at one of the task's fields. */
  at(field: string, message: string): FileProblem;
}

/** For the tasks of one cluster. */
export function lintSchedules(created: NewTask[], now: number): FileProblem[] {
  const running = (type: TaskType) => created.filter(({ task }) => task.type === type && task.enabled);
  return [
    ...created.flatMap(({ task, at }) =>
      cronTraps(task, now).map((trap) => at("cron", `${describeTask(task)}: cron ${quote(task.cron)} ${trap}`)),
    ),
    ...TASK_TYPES.flatMap((type) => collisions(running(type), now)),
    ...repairGaps(running("repair"), now),
  ];
}

const spell = (ms: number): string => formatInterval(Math.ceil(ms / SECOND_MS));

/** A run takes time, so a `maxAge` that only equals the wait is missed too. */
export function lintMaxAge({ task, maxAge }: NewTask, policy: InFile<PolicyManifest>, now: number): FileProblem[] {
  const gap = maxAge && task.enabled && !runsOnce(task) && gapOfAtLeast(task, maxAge * SECOND_MS, now);
  if (!gap) return [];
  const list = listOf(task.type);
  const index = policy.spec[list]?.findIndex(({ name }) => name === task.name) ?? 0;
  const message =
    `${describeTask(task)} leaves up to ${spell(gap)} between runs, so it cannot meet its maxAge of ` +
    `${formatInterval(maxAge)} and will be overdue; run it more often, or raise maxAge`;
  return [locate(policy, { path: ["spec", list, index, "maxAge"], message })];
}

export function lintRetentionDays({ task, at }: NewTask, now: number): FileProblem[] {
  const { days } = retentionOf(task.properties);
  const gap = days < Infinity && task.enabled && !runsOnce(task) && gapOfAtLeast(task, days * DAY_MS, now);
  if (!gap) return [];
  const message =
    `${describeTask(task)} leaves up to ${spell(gap)} between runs and has a retentionDays of ${days}, so another ` +
    "backup's run can purge its only snapshot; run it more often, or raise retentionDays";
  return [at(scheduleField(task), message)];
}

const scheduleField = ({ cron }: Task): string => (cron ? "cron" : "interval");

/** Manager runs one task of a type at a time in a cluster. How long a run takes is unknown, so starts are compared. */
function collisions(tasks: NewTask[], now: number): FileProblem[] {
  if (tasks.length < 2) return [];
  const firstAt = new Map<number, Task>();
  return tasks.flatMap((entry) => {
    const { task } = entry;
    let message: string | undefined;
    for (const at of earlyRuns(task, now)) {
      const minute = Math.floor(at / MINUTE_MS);
      const other = firstAt.get(minute);
      if (!other) firstAt.set(minute, task);
      else if (other !== task) {
        message ??=
          `${describeTask(task)} collides with ${describeTask(other)}: both start at ${formatTime(at)}, and Manager ` +
          `runs one ${task.type} at a time, so one of them fails and is left to its retries`;
      }
    }
    return message ? entry.at(scheduleField(task), message) : [];
  });
}

const WHOLE_CLUSTER = JSON.stringify([null, null, null]);

/** Repairs of the same data count together, and frequent ones of the whole cluster cover all others. */
function repairGaps(repairs: NewTask[], now: number): FileProblem[] {
  const byScope = new Map<string, NewTask[]>();
  for (const repair of repairs.filter(({ task }) => !runsOnce(task))) {
    const { dc, keyspace, host } = repair.task.properties;
    const scope = JSON.stringify([dc, keyspace, host].map((filter) => (String(filter) === "*" ? null : filter)));
    addToGroup(byScope, scope, repair);
  }
  const whole = byScope.get(WHOLE_CLUSTER);
  if (whole && gapsInScope(whole, now).length === 0) return [];
  return [...byScope.values()].flatMap((group) => gapsInScope(group, now));
}

const PAST_GRACE = "more than the default gc_grace_seconds of 10 days, so deleted data can come back";

function gapsInScope(repairs: NewTask[], now: number): FileProblem[] {
  const tasks = repairs.map(({ task }) => task);
  const gap = longGap(tasks, GC_GRACE_MS, now);
  if (gap > 0) {
    const problem = `leaves up to ${spell(gap)} between repairs, ${PAST_GRACE}`;
    return repairs.map(({ task, at }) => at(scheduleField(task), `${describeTask(task)} ${problem}`));
  }
  const wait = Math.min(...tasks.flatMap((task) => firstRuns(task, now, 1))) - now;
  if (wait <= GC_GRACE_MS || wait === Infinity) return [];
  const problem = `leaves ${spell(wait)} before the first repair, ${PAST_GRACE}; give it an earlier startDate`;
  return repairs.map(({ task, at }) => at("startDate", `${describeTask(task)} ${problem}`));
}
