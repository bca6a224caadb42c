import type { Piecewise } from "../../shared/breathing.ts";
import { comingRunTimes, type Scheduled } from "../../tasks/coming-runs.ts";

/** Above the runs of an every-minute cron in the 180 days for which Manager keeps them. */
export const MOST_DUE = 300_000;
const FIRST_PIECE = 16;
const LARGEST_PIECE = 256;
/** A timer may fire a moment early. */
const EARLY_MS = 100;

export interface Span {
  from: number;
  to: number;
}

export interface Tally {
  due: number;
  succeeded: number;
  /** The last time that was due, if no run has succeeded since. */
  open?: number;
}

type Schedule = NonNullable<Scheduled["schedule"]>;

function* dueTimes(schedule: Schedule, { from, to }: Span): Generator<number> {
  // Without a start, an interval would begin anew with each piece.
  const anchored = schedule.cron ? schedule : { ...schedule, start: schedule.start ?? from };
  for (let [after, size] = [from, FIRST_PIECE]; ; size = Math.min(2 * size, LARGEST_PIECE)) {
    const times = comingRunTimes({ schedule: anchored }, after, size);
    yield* times.filter((at) => at <= to);
    const last = times[size - 1];
    if (last === undefined || last >= to) return;
    after = last + 1;
  }
}

/**
 * A time that was due is met by a success that began between it and the next. So however many retries and manual runs
 * there are, they meet it once, and make up for no other.
 */
export function* tallyRuns(schedule: Schedule, span: Span, successes: number[]): Piecewise<Tally> {
  const starts = successes.map((at) => at + EARLY_MS).sort((a, b) => a - b);
  const tally: Tally = { due: 0, succeeded: 0 };
  let next = 0;
  for (const at of dueTimes(schedule, span)) {
    const first = next;
    while ((starts[next] ?? Infinity) < at) next++;
    if (tally.due && next > first) tally.succeeded++;
    if (tally.due === MOST_DUE) return { ...tally, open: undefined };
    tally.due++;
    tally.open = at;
    if (tally.due % FIRST_PIECE === 0) yield;
  }
  return tally.due && next < starts.length ? { due: tally.due, succeeded: tally.succeeded + 1 } : tally;
}

/**
 * Each snapshot was taken at some moment of its span, and the gap is the longest that this allows. One that reaches
 * into the period counts in full.
 */
export function longestGap(snapshots: Span[], period: Span): Span {
  const before = snapshots.filter(({ to }) => to <= period.from);
  const within = snapshots.filter(({ to }) => to > period.from).sort((a, b) => a.to - b.to);
  let last = before.length ? before.reduce((latest, { from }) => Math.max(latest, from), -Infinity) : period.from;
  let longest = { from: period.to, to: period.to };
  for (const { from, to } of [...within, { from: period.to, to: period.to }]) {
    const gap = { from: last, to: Math.min(to, period.to) };
    if (gap.to - gap.from > longest.to - longest.from) longest = gap;
    last = Math.max(last, from);
  }
  return longest;
}
