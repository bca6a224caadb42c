import { formatTime, phase } from "../../shared/time.ts";
import type { Timing } from "../../values/schedule.ts";
import type { StartDate } from "../../values/start-date.ts";
import type { DesiredTask } from "../desired/desired-tasks.ts";
import { LABEL } from "../labels.ts";
import { type HeldTask, runsOnce } from "../model.ts";

export interface Start {
  /** Undefined on a new task leaves it to Manager, which takes the moment of creation. */
  at: number | undefined;
  /** An update never triggers a run, so one that should is followed by a start. */
  runNow?: boolean;
  /** A task that runs once would never run. */
  missed?: boolean;
  labels: Record<string, string | undefined>;
}

type Repetition = Pick<Timing, "cron" | "intervalSeconds">;

/** Manager stamps a new task with its own clock, which may be ahead of ours. */
const CLOCK_SKEW_MS = 5 * 60_000;

export function resolveStart(
  desired: DesiredTask,
  repetition: Repetition,
  held: HeldTask | undefined,
  now: number,
): Start {
  const { startDate } = desired;
  const literal = startDate ? String(desired.spec.startDate) : undefined;
  // A task that has never been ours carries no literal, and whatever start it has stands for the spec's.
  const adopted =
    held !== undefined && [LABEL.instance, LABEL.retired, LABEL.startDate].every((name) => !(name in held.labels));
  const unchanged = held !== undefined && (adopted || held.labels[LABEL.startDate] === literal);

  if (startDate?.kind === "absolute") {
    const kept = held?.start !== undefined && standsFor(held.start, startDate.at, repetition, now);
    const at = kept ? held.start : firstStart(startDate.at, repetition, now);
    const missed = !kept && !unchanged && runsOnce(repetition) && startDate.at <= now;
    return { at, missed, labels: { [LABEL.startDate]: literal, [LABEL.startAt]: undefined } };
  }

  const start = unchanged ? { at: keptStart(held, adopted, now) } : freshStart(startDate, repetition, held, now);
  const startAt = start.at === undefined ? undefined : formatTime(start.at);
  return { ...start, labels: { [LABEL.startDate]: literal, [LABEL.startAt]: startAt } };
}

/** Manager refuses a new interval that starts in the past; whole intervals later, it keeps its hour. */
function firstStart(at: number, { intervalSeconds }: Repetition, now: number): number {
  if (intervalSeconds === 0 || at > now) return at;
  const period = intervalSeconds * 1000;
  return now + period - phase(now - at, period);
}

/** Whether Manager's start is the spec's, or what `firstStart` made of it at some earlier time. */
function standsFor(held: number, at: number, { intervalSeconds }: Repetition, now: number): boolean {
  if (held === at) return true;
  const period = intervalSeconds * 1000;
  return period > 0 && held > at && (held - at) % period === 0 && held - period <= now + CLOCK_SKEW_MS;
}

function keptStart(held: HeldTask, adopted: boolean, now: number): number | undefined {
  if (adopted) return held.start;
  const recorded = Date.parse(held.labels[LABEL.startAt] ?? "");
  if (!Number.isNaN(recorded)) return recorded;
  // It was created to start at once, so a start in the future is drift, and one that would stop it until then.
  return held.start !== undefined && held.start > now + CLOCK_SKEW_MS ? now : held.start;
}

function freshStart(
  startDate: Exclude<StartDate, { kind: "absolute" }> | undefined,
  repetition: Repetition,
  held: HeldTask | undefined,
  now: number,
): Omit<Start, "labels"> {
  if (startDate?.kind === "relative") {
    const at = now + startDate.offsetMs;
    return { at: firstStart(at, repetition, now), missed: runsOnce(repetition) && at <= now };
  }
  if (!held) return { at: undefined };
  const stillWaiting = held.start !== undefined && held.start > now;
  if (!startDate && !stillWaiting) return { at: held.start };
  return { at: now, runNow: repetition.cron === "" };
}
