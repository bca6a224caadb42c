import { ownsSnapshots } from "../../resources/task-types.ts";
import { MINUTE_MS, SECOND_MS } from "../../shared/time.ts";
import { isRunning } from "../../tasks/model.ts";
import { DUE_SOON_MS } from "../../tasks/plan/plan.ts";
import { START_SHOWS_WITHIN_MS } from "../../tasks/plan/switch.ts";
import type { Report, TaskReport } from "../../tasks/status/report.ts";

const LEAD_MS = 15 * SECOND_MS;
const POLL_EVERY_MS = 3 * SECOND_MS;
const MOST_POLLS_PER_SECOND = 250;

/** Finds when a cluster needs a sync that the next sweep may be too late for. */
export class NextChecks {
  #lastPollAt = 0;

  constructor(private readonly resyncIntervalMs: number) {}

  /** Infinity if it needs none. */
  after({ tasks, error, observeOnly }: Report, now: number): number {
    const horizon = now + this.resyncIntervalMs + DUE_SOON_MS;
    const points = [...tasks.flatMap(turningPoints), ...(observeOnly ? tasks.flatMap(looksForOperator) : [])];
    const times = points.filter((at) => at > now && at < horizon);
    // Manager tells nobody when a run ends.
    if (!error && tasks.some((task) => mayEndSoon(task, now))) times.push(this.#takePollTime(now));
    return Math.min(...times);
  }

  #takePollTime(now: number): number {
    this.#lastPollAt = Math.max(now + POLL_EVERY_MS, this.#lastPollAt + SECOND_MS / MOST_POLLS_PER_SECOND);
    return this.#lastPollAt;
  }
}

const turningPoints = ({ type, nextRun, deadline, startsAt, listing }: TaskReport): number[] =>
  [
    // The database is asked for its hosts just before a backup.
    nextRun && ownsSnapshots({ type }) ? nextRun - LEAD_MS : [],
    nextRun ? nextRun + SECOND_MS : [],
    // A verdict goes by the clock, so it must not be given on old news.
    deadline ? [deadline - LEAD_MS, deadline + SECOND_MS] : [],
    startsAt ? startsAt + START_SHOWS_WITHIN_MS : [],
    listing?.dueAt ?? [],
  ].flat();

/** The Operator is about to make a task that was just listed, and tells nobody when it has. */
const looksForOperator = ({ id, firstSeen = 0 }: TaskReport): number[] =>
  id ? [] : [2, 5, 15, 30].map((seconds) => firstSeen + seconds * SECOND_MS);

/** Manager's clock may be a little behind this one. */
const mayEndSoon = ({ status = "", nextRun = 0 }: TaskReport, now: number): boolean =>
  isRunning({ runs: { status } }) || (nextRun <= now && now < nextRun + MINUTE_MS);
